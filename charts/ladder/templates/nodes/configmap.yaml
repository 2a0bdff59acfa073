{{- if .Values.multiNode.enabled }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "ladder.metadata" (list . "nodes") | nindent 2 }}
data:
  job.json: {{ include "ladder.nodesJob" . | fromYaml | toJson | quote }}
{{- end }}
