apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "deltagate.metadata" . | nindent 2 }}
data:
  pipeline.yaml: {{ include "deltagate.pipeline" . | toJson }}
