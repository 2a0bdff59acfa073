{{- /* Reaches S3 and MLflow with the label, account, variables and volumes of a task of the role cpu. */}}
{{- define "ladder.testPod" -}}
metadata:
  labels:
    {{- include "ladder.podLabels" (list . "test") | nindent 4 }}
    {{- include "ladder.client" . | nindent 4 }}
  annotations: {{- include "ladder.hook" "test" | nindent 4 }}
  name: {{ include "ladder.name" . }}-test
  namespace: {{ quote .Release.Namespace }}
spec:
  {{- include "ladder.pod" (list . .Values) | nindent 2 }}
  serviceAccountName: {{ include "ladder.serviceAccount" . }}
  restartPolicy: Never
  containers:
    - name: stores
      {{- include "ladder.errand" . | nindent 6 }}
      command: [python, -m, ladder.kubeflow.stores]
      env: {{- include "ladder.taskEnv" . | nindent 8 }}
      volumeMounts:
        - {name: tmp, mountPath: /tmp}
  volumes:
    - {name: tmp, emptyDir: {}}
{{- end }}
apiVersion: v1
kind: Pod
{{ include "ladder.extended" (list . (include "ladder.testPod" .) (pick .Values.tasks "env") (omit .Values.tasks.cpu "podLabels" "podAnnotations")) }}
