{{- if and .Values.mlflow.enabled (not .Values.mlflow.databaseSecret) }}
{{ include "ladder.volumeClaim" (list . "mlflow") }}
{{- end }}
