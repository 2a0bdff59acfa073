{{- if and (eq .Values.kubeflow.registration "api") .Values.kubeflow.multiUser }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "ladder.metadata" (list . "register") | nindent 2 }}
{{- end }}
