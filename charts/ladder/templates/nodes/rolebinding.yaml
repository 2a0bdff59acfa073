{{- if and .Values.multiNode.enabled .Values.multiNode.rbac.create }}
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "ladder.metadata" (list . "nodes") | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ include "ladder.name" . }}-nodes}
subjects:
  {{- range concat (include "ladder.runAccounts" . | fromJsonArray) .Values.multiNode.rbac.serviceAccounts | uniq }}
  - {kind: ServiceAccount, name: {{ quote . }}, namespace: {{ quote $.Release.Namespace }}}
  {{- end }}
{{- end }}
