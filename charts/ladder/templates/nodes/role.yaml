{{- if and .Values.multiNode.enabled .Values.multiNode.rbac.create }}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "ladder.metadata" (list . "nodes") | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [{{ include "ladder.name" . }}-nodes], verbs: [get]}
  - {apiGroups: [batch], resources: [jobs], verbs: [create, get, delete]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  {{- /* Only an event says that a quota keeps a Job's pods out. */}}
  - {apiGroups: [""], resources: [events], verbs: [list]}
{{- end }}
