{{- if .Values.seaweedfs.enabled }}
{{ include "ladder.networkPolicy" (list . "seaweedfs" list) }}
{{- end }}
