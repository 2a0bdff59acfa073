{{- if .Values.mlflow.enabled }}
{{ include "ladder.service" (list . "mlflow" 5000) }}
{{- end }}
