{{- if .Values.mlflow.enabled }}
{{- $self := list . "mlflow" }}
{{- $ui := urlParse (include "ladder.mlflowUi" .) }}
{{- $host := include "ladder.host" $self }}
{{- $hosts := list }}
{{- range uniq (list $host (printf "%s.*" $host) "localhost" "127.0.0.1" $ui.hostname) }}
{{- $hosts = concat $hosts (list . (printf "%s:*" .)) }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "ladder.metadata" $self | nindent 2 }}
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- include "ladder.selector" $self | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "ladder.podLabels" $self | nindent 8 }}
        {{- include "ladder.client" . | nindent 8 }}
    spec:
      {{- include "ladder.pod" (list . .Values) | nindent 6 }}
      serviceAccountName: {{ include "ladder.serviceAccount" . }}
      containers:
        - name: mlflow
          image: {{ include "ladder.image" (list . "cpu") | quote }}
          {{- include "ladder.container" . | nindent 10 }}
          command:
            - mlflow
            - server
            - --host=0.0.0.0
            - --port=5000
            - --workers=2
            - --artifacts-destination=s3://{{ .Values.s3.bucket }}/mlflow
            - {{ printf "--allowed-hosts=%s" (join "," $hosts) | quote }}
            - --cors-allowed-origins={{ $ui.scheme }}://{{ $ui.host }}
          env:
            - name: MLFLOW_BACKEND_STORE_URI
              {{- with .Values.mlflow.databaseSecret }}
              valueFrom:
                secretKeyRef: {name: {{ quote . }}, key: uri}
              {{- else }}
              value: sqlite:////data/mlflow.db
              {{- end }}
            - {name: MLFLOW_DISABLE_TELEMETRY, value: "true"}
            - {name: MLFLOW_MODEL_CATALOG_URI, value: ""}
            - {name: MLFLOW_SERVER_ENABLE_JOB_EXECUTION, value: "false"}
            {{- range $name, $value := include "ladder.s3Settings" . | fromYaml }}
            - {name: {{ $name }}, value: {{ quote $value }}}
            {{- end }}
          {{- with include "ladder.s3Secret" . }}
          envFrom:
            - secretRef: {name: {{ quote . }}}
          {{- end }}
          ports:
            - {name: http, containerPort: 5000}
          startupProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 5
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /health, port: http}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /health, port: http}
            timeoutSeconds: 10
            failureThreshold: 6
          resources: {{ toJson .Values.mlflow.resources }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- if not .Values.mlflow.databaseSecret }}
            - {name: data, mountPath: /data}
            {{- end }}
      volumes:
        - {name: tmp, emptyDir: {}}
        {{- if not .Values.mlflow.databaseSecret }}
        - name: data
          persistentVolumeClaim: {claimName: {{ include "ladder.claim" $self | quote }}}
        {{- end }}
{{- end }}
