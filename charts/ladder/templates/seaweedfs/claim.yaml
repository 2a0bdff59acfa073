{{- if .Values.seaweedfs.enabled }}
{{ include "ladder.volumeClaim" (list . "seaweedfs") }}
{{- end }}
