{{- if .Values.serviceAccount.create }}
{{- /* These are for Argo and KFP's launcher, which share a task's pod. */}}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "ladder.metadata" (list . "tasks") | nindent 2 }}
rules:
  - {apiGroups: [argoproj.io], resources: [workflowtaskresults], verbs: [create, patch]}
  - {apiGroups: [""], resources: [pods], verbs: [get]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [kfp-launcher], verbs: [get]}
  {{- with .Values.kubeflow.artifactSecrets }}
  - {apiGroups: [""], resources: [secrets], resourceNames: {{ toJson . }}, verbs: [get]}
  {{- end }}
{{- end }}
