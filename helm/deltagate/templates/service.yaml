{{- if include "deltagate.servePort" . }}
# One TaskManager serves the results. Only that one is ready, so only it is behind this address.
apiVersion: v1
kind: Service
metadata:
  name: {{ printf "%s-results" (include "deltagate.name" .) | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "deltagate.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "deltagate.labels" . | nindent 4 }}
    component: taskmanager
  ports:
    - name: http
      port: 80
      targetPort: results
{{- end }}
