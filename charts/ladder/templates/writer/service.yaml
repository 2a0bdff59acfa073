{{- if .Values.writer.enabled }}
{{ include "ladder.service" (list . "writer" 8000) }}
{{- end }}
