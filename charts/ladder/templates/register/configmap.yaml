{{- if eq .Values.kubeflow.registration "api" }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "ladder.metadata" (list . "register") | nindent 2 }}
data:
  {{- range $name, $pipeline := include "ladder.pipelines" . | fromJson }}
  {{ $name }}.yaml: {{ printf "%s\n---\n%s\n" (toYaml $pipeline.spec) (toYaml $pipeline.platform) | toJson }}
  {{- end }}
{{- end }}
