{{/* The Job that trains on several nodes. A task adds the rest: see ladder/kubeflow/job.py. */}}
{{- define "ladder.nodesJob" -}}
{{- $values := .Values.multiNode }}{{ $name := printf "%s-nodes" (include "ladder.name" .) }}
{{- $pod := include "ladder.taskPodTemplate" (list . "training" "nodes") | fromYaml }}
{{- $container := first $pod.spec.containers }}
{{- $index := dict "fieldPath" "metadata.annotations['batch.kubernetes.io/job-completion-index']" }}
{{- $_ := set $container "env" (append $container.env (dict "name" "PET_NODE_RANK" "valueFrom" (dict "fieldRef" $index))) }}
{{- $_ := set $container "command" (list "python" "-m" "ladder.nodes" (printf "--abandoned-after=%d" (int64 $values.abandonedSeconds))) }}
{{- $_ := set $container "terminationMessagePolicy" "FallbackToLogsOnError" }}
{{- $_ := set $pod.spec "restartPolicy" "Never" }}
{{- $_ := set $pod.spec "subdomain" $name }}
{{- $_ := set $pod.spec "terminationGracePeriodSeconds" (int64 $values.graceSeconds) }}
{{- with $values.priorityClassName }}{{ $_ := set $pod.spec "priorityClassName" . }}{{ end }}
{{- $labels := merge (include "ladder.labels" (list . "nodes") | fromYaml) (include "ladder.client" . | fromYaml) $values.labels }}
{{- with $values.queue }}{{ $_ := set $labels "kueue.x-k8s.io/queue-name" . }}{{ end -}}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  labels: {{ toJson $labels }}
  annotations: {{ toJson ($values.annotations | default dict) }}
spec:
  completionMode: Indexed
  suspend: {{ not (empty $values.queue) }}
  activeDeadlineSeconds: {{ int64 $values.deadlineSeconds }}
  ttlSecondsAfterFinished: 86400
  backoffLimit: {{ int64 $values.restarts }}
  {{- /* A first node that is told to stop is still uploading, and its successor must not write beside it. */}}
  podReplacementPolicy: Failed
  podFailurePolicy:
    rules:
      - {action: Ignore, onPodConditions: [{type: DisruptionTarget, status: "True"}]}
      {{- /* ladder's code for an error that would come back. */}}
      - {action: FailJob, onExitCodes: {containerName: main, operator: In, values: [3]}}
  template: {{ toJson $pod }}
{{- end }}
