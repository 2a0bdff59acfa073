{{- if .Values.mlflow.enabled }}
{{ include "ladder.networkPolicy" (list . "mlflow" .Values.networkPolicy.mlflowFrom) }}
{{- end }}
