{{/* Takes (list $ COMPONENT). A sidecar would keep a Job alive, and shut out the tasks, which have none. */}}
{{- define "ladder.podLabels" -}}
{{ include "ladder.labels" . }}
sidecar.istio.io/inject: "false"
{{- end }}

{{/* What every pod's spec holds. Takes (list $ PLACE), where PLACE has a nodeSelector and tolerations. */}}
{{- define "ladder.pod" -}}
{{- $ := first . }}{{ $place := last . -}}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
  fsGroupChangePolicy: OnRootMismatch
  {{- range $key, $id := $.Values.podSecurityContext }}
  {{- if not (kindIs "invalid" $id) }}
  {{ $key }}: {{ int64 $id }}
  {{- end }}
  {{- end }}
{{- with $.Values.images.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
nodeSelector: {{ toJson $place.nodeSelector }}
tolerations: {{ include "ladder.tolerations" $place }}
{{- end }}

{{- define "ladder.container" -}}
imagePullPolicy: {{ .Values.images.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* A container that runs one short command from the CPU image. */}}
{{- define "ladder.errand" -}}
image: {{ include "ladder.image" (list . "cpu") | quote }}
{{ include "ladder.container" . }}
resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {cpu: 1, memory: 1Gi}
{{- end }}
