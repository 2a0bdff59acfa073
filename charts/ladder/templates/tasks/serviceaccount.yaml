{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "ladder.serviceAccount" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "ladder.labels" (list . "tasks") | nindent 4 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
{{- end }}
