{{- if eq .Values.kubeflow.registration "resources" }}
{{- range $name, $pipeline := include "ladder.pipelines" . | fromJson }}
{{- /* A version cannot be changed, so it is named by its content. */}}
{{- $version := printf "%s-%s" $name (toJson $pipeline | sha256sum | trunc 12) }}
---
apiVersion: pipelines.kubeflow.org/v2beta1
kind: Pipeline
metadata:
  name: {{ $name }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- include "ladder.labels" (list $ "pipeline") | nindent 4 }}
spec:
  displayName: {{ $name }}
  description: {{ quote $pipeline.spec.pipelineInfo.description }}
---
apiVersion: pipelines.kubeflow.org/v2beta1
kind: PipelineVersion
metadata:
  name: {{ $version }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- include "ladder.labels" (list $ "pipeline") | nindent 4 }}
spec:
  displayName: {{ $version }}
  pipelineName: {{ $name }}
  pipelineSpec: {{ toJson $pipeline.spec }}
  platformSpec: {{ toJson $pipeline.platform }}
{{- end }}
{{- end }}
