{{/* A task's container, in KFP's words. Takes (list $ ROLE), like the next. */}}
{{- define "ladder.taskContainer" -}}
{{- $ := first . }}{{ $role := get $.Values.tasks (last .) }}
{{- $image := include "ladder.image" (list $ (ternary "gpu" "cpu" (gt (int $role.gpus) 0))) }}
{{- $limit := toString $role.resources.limits.cpu }}
{{- $cores := divf (trimSuffix "m" $limit) (ternary 1000 1 (hasSuffix "m" $limit)) | ceil -}}
image: {{ quote $image }}
env:
  - {name: LADDER_IMAGE, value: {{ quote $image }}}
  {{- /* A container sees all the cores of its node, and would start a thread or a verifier for each. */}}
  - {name: PYTHON_CPU_COUNT, value: {{ quote $cores }}}
  - {name: OMP_NUM_THREADS, value: {{ divf $cores (max 1 (int $role.gpus)) | ceil | quote }}}
  {{- if and $.Values.cache.enabled (hasKey $role "gpus") }}
  - {name: XDG_CACHE_HOME, value: /cache}
  {{- end }}
resources:
  resourceCpuRequest: {{ quote $role.resources.requests.cpu }}
  resourceCpuLimit: {{ quote $limit }}
  resourceMemoryRequest: {{ $role.resources.requests.memory }}
  resourceMemoryLimit: {{ $role.resources.limits.memory }}
  {{- if $role.gpus }}
  accelerator:
    type: {{ $role.gpuType }}
    count: {{ quote $role.gpus }}
    resourceType: {{ $role.gpuType }}
    resourceCount: {{ quote $role.gpus }}
  {{- end }}
{{- end }}

{{/* The rest of its pod, as kfp-kubernetes would compile it. */}}
{{- define "ladder.taskPod" -}}
{{- $ := first . }}{{ $role := get $.Values.tasks (last .) -}}
podMetadata:
  labels:
    ladder/role: {{ last . }}
    {{- include "ladder.client" $ | nindent 4 }}
securityContext:
  runAsNonRoot: true
  {{- range $key, $id := omit $.Values.podSecurityContext "fsGroup" }}
  {{- if not (kindIs "invalid" $id) }}
  {{ $key }}: {{ int64 $id | quote }}
  {{- end }}
  {{- end }}
imagePullPolicy: {{ $.Values.images.pullPolicy }}
imagePullSecret: [
  {{- range $.Values.images.pullSecrets }}
  {secretName: {{ quote . }}, secretNameParameter: {{ include "ladder.constant" . }}},
  {{- end }}
  ]
nodeSelector:
  labels: {{ toJson $role.nodeSelector }}
tolerations: {{ include "ladder.tolerations" $role }}
configMapAsEnv:
  {{- $settings := printf "%s-tasks" (include "ladder.name" $) }}
  - configMapName: {{ $settings }}
    configMapNameParameter: {{ include "ladder.constant" $settings }}
    keyToEnv:
      {{- range $key, $_ := include "ladder.settings" $ | fromYaml }}
      - {configMapKey: {{ quote $key }}, envVar: {{ quote $key }}}
      {{- end }}
{{- with include "ladder.secrets" $ | fromYamlArray }}
secretAsEnv:
  {{- range . }}
  - secretName: {{ quote .name }}
    secretNameParameter: {{ include "ladder.constant" .name }}
    optional: {{ .optional }}
    keyToEnv:
      {{- range .keys }}
      - {secretKey: {{ . }}, envVar: {{ . }}}
      {{- end }}
  {{- end }}
{{- end }}
{{- if hasKey $role "gpus" }}
emptyDirMounts:
  - {volumeName: shm, mountPath: /dev/shm, medium: Memory, sizeLimit: {{ $role.sharedMemory }}}
{{- if $.Values.cache.enabled }}
{{- $claim := include "ladder.claim" (list $ "cache") }}
pvcMount:
  - {mountPath: /cache, constant: {{ quote $claim }}, pvcNameParameter: {{ include "ladder.constant" $claim }}}
{{- end }}
{{- end }}
{{- end }}

{{- define "ladder.constant" -}}
{runtimeValue: {constant: {{ quote . }}}}
{{- end }}
