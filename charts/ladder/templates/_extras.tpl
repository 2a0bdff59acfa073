{{/*
A pod template of one container, with the user's labels, annotations, variables and volumes added.
Takes (list $ POD LAYER...): the template as YAML, and the values that apply after allPods. A later one wins.
*/}}
{{- define "ladder.extended" -}}
{{- $ := first . }}{{ $pod := fromYaml (index . 1) }}{{ $container := first $pod.spec.containers }}
{{- $env := dict }}
{{- range $container.env }}{{ $_ := set $env .name . }}{{ end }}

{{- range $layer := prepend (slice . 2) $.Values.allPods }}
  {{- range $field, $entries := dict "labels" $layer.podLabels "annotations" $layer.podAnnotations }}
    {{- range $key, $value := $entries }}
      {{- $_ := set $pod.metadata $field (set (get $pod.metadata $field | default dict) $key $value) }}
    {{- end }}
  {{- end }}

  {{- range $source := $layer.envFrom }}
    {{- range $name := $source.keys }}
      {{- $kind := ternary "secretKeyRef" "configMapKeyRef" (hasKey $source "secretRef") }}
      {{- $key := merge (dict "key" $name) ($source.secretRef | default $source.configMapRef) }}
      {{- $_ := set $env $name (dict "name" $name "valueFrom" (dict $kind $key)) }}
    {{- else }}
      {{- $_ := set $container "envFrom" (append ($container.envFrom | default list) $source) }}
    {{- end }}
  {{- end }}
  {{- range $name, $value := $layer.env }}
    {{- $_ := set $env $name (dict "name" $name (ternary "valueFrom" "value" (kindIs "map" $value)) $value) }}
  {{- end }}

  {{- $_ := set $pod.spec "volumes" (concat $pod.spec.volumes ($layer.volumes | default list)) }}
  {{- $_ := set $container "volumeMounts" (concat $container.volumeMounts ($layer.volumeMounts | default list)) }}
{{- end }}

{{- $variables := list }}
{{- range $env }}{{ $variables = append $variables . }}{{ end }}
{{- $_ := set $container "env" $variables }}
{{- include "ladder.checkVolumes" $pod.spec }}
{{- toYaml $pod }}
{{- end }}

{{/* KFP would find such a mistake only when a task starts, or never. Takes a pod's spec. */}}
{{- define "ladder.checkVolumes" -}}
{{- $unmounted := dict }}{{ $paths := dict }}
{{- range .volumes }}
  {{- if hasKey $unmounted .name }}{{ fail (printf "volumes: a pod has two named %q. Rename yours." .name) }}{{ end }}
  {{- $_ := set $unmounted .name true }}
{{- end }}
{{- range (first .containers).volumeMounts }}
  {{- if not (hasKey $unmounted .name) }}{{ fail (printf "volumeMounts names %q, which is not in volumes." .name) }}{{ end }}
  {{- if hasKey $paths .mountPath }}{{ fail (printf "volumeMounts: a pod has two on %s. Move yours." .mountPath) }}{{ end }}
  {{- $_ := set $unmounted .name false }}{{ $_ := set $paths .mountPath true }}
{{- end }}
{{- range $name, $is := $unmounted }}
  {{- if $is }}{{ fail (printf "volumes has %q, which is not in volumeMounts." $name) }}{{ end }}
{{- end }}
{{- end }}
