{{- if and .Values.seaweedfs.enabled (not .Values.s3.existingSecret) }}
{{- $known := (lookup "v1" "Secret" .Release.Namespace (include "ladder.s3Secret" .)).data | default dict }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "ladder.metadata" (list . "seaweedfs") | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
data:
  AWS_ACCESS_KEY_ID: {{ $known.AWS_ACCESS_KEY_ID | default (randAlphaNum 20 | b64enc) | quote }}
  AWS_SECRET_ACCESS_KEY: {{ $known.AWS_SECRET_ACCESS_KEY | default (randAlphaNum 40 | b64enc) | quote }}
{{- end }}
