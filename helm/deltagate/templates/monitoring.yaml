{{- if .Values.monitoring.podMonitor }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "deltagate.metadata" . | nindent 2 }}
    {{- range $label, $value := .Values.monitoring.labels }}
    {{ $label | quote }}: {{ $value | quote }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "deltagate.labels" . | nindent 6 }}
  podTargetLabels: [app.kubernetes.io/instance]
  podMetricsEndpoints:
    - port: metrics
{{- end }}
{{- if .Values.monitoring.alerts }}
{{- $job := printf "{namespace=%q, app_kubernetes_io_instance=%q}" .Release.Namespace .Release.Name }}
{{- $operator := "flink_taskmanager_job_task_operator" }}
{{- $alerts := list
  (list "DeltagateDown" (printf "absent(%s_deltagate_gateOpen%s)" $operator $job) "The pipeline is not running, and its slots hold WAL.")
  (list "DeltagateBehind" (printf "%s_deltagate_source_lagSeconds%s > %d" $operator $job (int64 .Values.monitoring.lagSeconds)) "A source is behind.")
  (list "DeltagateHoldsWal" (printf "%s_walHeldBytes%s > %d" $operator $job (int64 .Values.monitoring.walHeldBytes)) "A slot holds much WAL.")
  (list "DeltagateQueryInError" (printf "%s_deltagate_queriesInError%s > 0" $operator $job) "A query's output is held by an error in the data.")
  (list "DeltagateSinkFailing" (printf "increase(%s_sinkRetries%s[5m]) > 0" $operator $job) "A sink is retrying, and holds the pipeline back.")
}}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "deltagate.metadata" . | nindent 2 }}
    {{- range $label, $value := .Values.monitoring.labels }}
    {{ $label | quote }}: {{ $value | quote }}
    {{- end }}
spec:
  groups:
    - name: deltagate
      rules:
        {{- range $alerts }}
        - alert: {{ index . 0 }}
          expr: {{ index . 1 | quote }}
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: {{ index . 2 | quote }}
        {{- end }}
{{- end }}
