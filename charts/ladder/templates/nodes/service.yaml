{{- if .Values.multiNode.enabled }}
{{- /* It names the pods of all Jobs, so no task needs the right to create one. A lost pod loses its name. */}}
apiVersion: v1
kind: Service
metadata: {{- include "ladder.metadata" (list . "nodes") | nindent 2 }}
spec:
  clusterIP: None
  selector: {{- include "ladder.selector" (list . "nodes") | nindent 4 }}
{{- end }}
