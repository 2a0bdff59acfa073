{{- if .Values.serviceAccount.create }}
{{- /* ladder never calls Kubernetes. These are for Argo and KFP's launcher, which share its pods. */}}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "ladder.metadata" (list . "tasks") | nindent 2 }}
rules:
  - {apiGroups: [argoproj.io], resources: [workflowtaskresults], verbs: [create, patch]}
  - {apiGroups: [""], resources: [pods], verbs: [get]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [kfp-launcher], verbs: [get]}
  - {apiGroups: [""], resources: [secrets], resourceNames: [mlpipeline-minio-artifact], verbs: [get]}
{{- end }}
