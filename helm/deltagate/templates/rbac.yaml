{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "deltagate.serviceAccount" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
---
# The JobManager starts TaskManager pods, and keeps its leases in ConfigMaps.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "deltagate.metadata" . | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [pods, configmaps]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [apps]
    resources: [deployments, deployments/finalizers]
    resourceNames: [{{ include "deltagate.name" . | quote }}]
    verbs: [get, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "deltagate.metadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ include "deltagate.name" . | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ include "deltagate.serviceAccount" . | quote }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
