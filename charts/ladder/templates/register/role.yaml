{{- if and (eq .Values.kubeflow.registration "api") .Values.kubeflow.multiUser }}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "ladder.metadata" (list . "register") | nindent 2 }}
rules:
  - {apiGroups: [pipelines.kubeflow.org], resources: [pipelines], verbs: [create, get, list]}
{{- end }}
