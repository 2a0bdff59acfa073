{{- if .Values.seaweedfs.enabled }}
{{ include "ladder.service" (list . "seaweedfs" 8333) }}
{{- end }}
