{{- if .Values.serviceAccount.create }}
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "ladder.metadata" (list . "tasks") | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ include "ladder.name" . }}-tasks}
subjects:
  - {kind: ServiceAccount, name: {{ include "ladder.serviceAccount" . }}, namespace: {{ quote .Release.Namespace }}}
{{- end }}
