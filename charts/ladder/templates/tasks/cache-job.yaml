{{- /*
KFP cannot give a pod an fsGroup, so a new volume would stay root's. This pod has one, and mounts it once.
It runs where training does, since the first pod decides a volume's zone.
*/}}
{{- define "ladder.cachePod" -}}
metadata:
  labels: {{- include "ladder.podLabels" (list . "cache") | nindent 4 }}
spec:
  {{- include "ladder.pod" (list . .Values.tasks.training) | nindent 2 }}
  restartPolicy: Never
  containers:
    - name: cache
      {{- include "ladder.errand" . | nindent 6 }}
      command: [test, -w, /cache]
      volumeMounts:
        - {name: cache, mountPath: /cache}
  volumes:
    - name: cache
      persistentVolumeClaim: {claimName: {{ include "ladder.claim" (list . "cache") }}}
{{- end }}
{{- if and .Values.cache.enabled (not .Values.cache.persistence.existingClaim) }}
{{- $pod := include "ladder.cachePod" . }}
apiVersion: batch/v1
kind: Job
metadata:
  {{- /* A Job cannot be changed, only replaced. */}}
  name: {{ include "ladder.name" . }}-cache-{{ sha256sum $pod | trunc 8 }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "ladder.labels" (list . "cache") | nindent 4 }}
spec:
  backoffLimit: 2
  template: {{- $pod | nindent 4 }}
{{- end }}
