{{- /* Reaches S3 and MLflow with a task's label, account, settings and secrets. */}}
apiVersion: v1
kind: Pod
metadata:
  name: {{ include "ladder.name" . }}-test
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "ladder.podLabels" (list . "test") | nindent 4 }}
    {{- include "ladder.client" . | nindent 4 }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  {{- include "ladder.pod" (list . .Values) | nindent 2 }}
  serviceAccountName: {{ include "ladder.serviceAccount" . }}
  restartPolicy: Never
  containers:
    - name: stores
      {{- include "ladder.errand" . | nindent 6 }}
      command: [python, -m, ladder.tasks.stores]
      envFrom:
        - configMapRef: {name: {{ include "ladder.name" . }}-tasks}
        {{- range include "ladder.secrets" . | fromYamlArray }}
        - secretRef: {name: {{ quote .name }}}
        {{- end }}
      volumeMounts:
        - {name: tmp, mountPath: /tmp}
  volumes:
    - {name: tmp, emptyDir: {}}
