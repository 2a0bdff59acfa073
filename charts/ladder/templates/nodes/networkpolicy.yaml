{{- if and .Values.multiNode.enabled .Values.networkPolicy.enabled }}
{{- /* torch's connections have no login, and take any free port. */}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "ladder.metadata" (list . "nodes") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "ladder.selector" (list . "nodes") | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {{- include "ladder.selector" (list . "nodes") | nindent 14 }}
{{- end }}
