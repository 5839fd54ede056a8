{{/* The operator allows 45 characters. */}}
{{- define "deltagate.name" -}}
{{ .Release.Name | trunc 45 | trimSuffix "-" }}
{{- end }}

{{- define "deltagate.labels" -}}
app.kubernetes.io/name: deltagate
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "deltagate.metadata" -}}
name: {{ include "deltagate.name" . | quote }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "deltagate.labels" . | nindent 2 }}
{{- end }}

{{- define "deltagate.serviceAccount" -}}
{{- if .Values.serviceAccount.create -}}
{{ .Values.serviceAccount.name | default (include "deltagate.name" .) }}
{{- else -}}
{{ required "serviceAccount.name is needed when serviceAccount.create is false" .Values.serviceAccount.name }}
{{- end }}
{{- end }}

{{- define "deltagate.pipeline" -}}
{{- if not .Values.pipeline }}
{{- fail "pipeline is needed: give the pipeline file with --set-file pipeline=FILE" }}
{{- else if kindIs "string" .Values.pipeline }}
{{- .Values.pipeline }}
{{- else }}
{{- toYaml .Values.pipeline }}
{{- end }}
{{- end }}

{{- define "deltagate.storage" -}}
{{- if eq (empty .Values.storage.s3.uri) (empty .Values.storage.claimName) }}
{{- fail "give exactly one of storage.s3.uri and storage.claimName: without it a restart loses the state" }}
{{- end }}
{{- .Values.storage.s3.uri | trimSuffix "/" | default (printf "file:///deltagate/%s" (include "deltagate.name" .)) }}
{{- end }}

{{- define "deltagate.flinkConfiguration" -}}
{{- $storage := include "deltagate.storage" . -}}
taskmanager.numberOfTaskSlots: {{ .Values.taskManager.slots | quote }}
state.backend.type: rocksdb
execution.checkpointing.dir: {{ printf "%s/checkpoints" $storage | quote }}
execution.checkpointing.savepoint-dir: {{ printf "%s/savepoints" $storage | quote }}
high-availability.type: kubernetes
high-availability.storageDir: {{ printf "%s/ha" $storage | quote }}
job.autoscaler.enabled: "false"
{{- with .Values.savepoints.interval }}
kubernetes.operator.periodic.savepoint.interval: {{ . | quote }}
{{- end }}
kubernetes.operator.savepoint.history.max.count: {{ .Values.savepoints.keep | quote }}
# The operator's defaults would forget a savepoint after 24 hours, and never delete its files.
kubernetes.operator.savepoint.history.max.age: "36500 d"
kubernetes.operator.savepoint.dispose-on-delete: "true"
metrics.reporter.prometheus.factory.class: org.apache.flink.metrics.prometheus.PrometheusReporterFactory
metrics.reporter.prometheus.port: "9249"
{{- with .Values.storage.s3.endpoint }}
s3.endpoint: {{ . | quote }}
s3.path.style.access: "true"
{{- end }}
{{- end }}

{{/* Empty unless the pipeline serves on an address that other pods can reach. */}}
{{- define "deltagate.servePort" -}}
{{- $serve := (include "deltagate.pipeline" . | fromYaml).serve | default dict }}
{{- if and $serve.host (not (regexMatch "^(localhost$|127\\.|::1$)" $serve.host)) }}
{{- $port := hasKey $serve "port" | ternary $serve.port 8080 | int }}
{{- if not $port }}
{{- fail "the pipeline's serve.port must be a number above 0, since the Service and the probe need it" }}
{{- end }}
{{- $port }}
{{- end }}
{{- end }}
