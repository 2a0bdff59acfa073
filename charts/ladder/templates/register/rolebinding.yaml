{{- if and (eq .Values.kubeflow.registration "api") .Values.kubeflow.multiUser }}
{{- $name := printf "%s-register" (include "ladder.name" .) }}
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "ladder.metadata" (list . "register") | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }}}
{{- end }}
