{{- if .Values.writer.enabled }}
{{ include "ladder.networkPolicy" (list . "writer" list) }}
{{- end }}
