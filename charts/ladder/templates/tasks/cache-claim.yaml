{{- if .Values.cache.enabled }}
{{ include "ladder.volumeClaim" (list . "cache") }}
{{- end }}
