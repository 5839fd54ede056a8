apiVersion: flink.apache.org/v1beta1
kind: FlinkDeployment
metadata:
  {{- include "deltagate.metadata" . | nindent 2 }}
spec:
  image: {{ printf "%s:%s" (required "image.repository is needed" .Values.image.repository) (.Values.image.tag | default .Chart.AppVersion) | quote }}
  imagePullPolicy: {{ .Values.image.pullPolicy }}
  flinkVersion: v2_2
  serviceAccount: {{ include "deltagate.serviceAccount" . | quote }}
  flinkConfiguration:
    {{- range $option, $value := mergeOverwrite (include "deltagate.flinkConfiguration" . | fromYaml) .Values.flinkConfiguration }}
    {{ $option | quote }}: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}
    {{- end }}
  jobManager:
    replicas: {{ .Values.jobManager.replicas }}
    resource:
      cpu: {{ .Values.jobManager.cpu }}
      memory: {{ .Values.jobManager.memory | quote }}
  taskManager:
    resource:
      cpu: {{ .Values.taskManager.cpu }}
      memory: {{ .Values.taskManager.memory | quote }}
    {{- with include "deltagate.servePort" . }}
    podTemplate:
      spec:
        containers:
          - name: flink-main-container
            # Flink's operator merges lists by position, so this one repeats the first port.
            ports:
              - name: metrics
                containerPort: 9249
              - name: results
                containerPort: {{ . }}
            # There is no liveness probe, which would end the TaskManagers that do not serve.
            readinessProbe:
              httpGet:
                path: /healthz
                port: results
              periodSeconds: 2
              failureThreshold: 2
    {{- end }}
  job:
    jarURI: local:///opt/deltagate/deltagate-cluster.jar
    args: {{ concat (list "run" "/etc/deltagate/pipeline.yaml" "--parallelism" (toString .Values.parallelism)) .Values.args | toJson }}
    parallelism: {{ .Values.parallelism }}
    state: {{ ternary "suspended" "running" .Values.suspended }}
    # The operator's default, stateless, would discard the state at each upgrade.
    upgradeMode: {{ .Values.upgradeMode | default "savepoint" }}
    # A removed query leaves its sinks' state behind.
    allowNonRestoredState: true
    {{- with .Values.initialSavepointPath }}
    initialSavepointPath: {{ . | quote }}
    {{- end }}
    {{- with .Values.savepointRedeployNonce }}
    savepointRedeployNonce: {{ int64 . }}
    {{- end }}
  podTemplate:
    metadata:
      labels:
        {{- include "deltagate.labels" . | nindent 8 }}
      annotations:
        # The operator does not watch ConfigMaps, so this makes an edit an upgrade.
        checksum/pipeline: {{ include "deltagate.pipeline" . | sha256sum | quote }}
    spec:
      securityContext:
        runAsNonRoot: true
        runAsUser: 9999
        runAsGroup: 9999
        fsGroup: 9999
        seccompProfile:
          type: RuntimeDefault
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ . | quote }}
        {{- end }}
      {{- end }}
      {{- with .Values.nodeSelector }}
      nodeSelector: {{ toJson . }}
      {{- end }}
      {{- with .Values.tolerations }}
      tolerations: {{ toJson . }}
      {{- end }}
      containers:
        - name: flink-main-container
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          ports:
            - name: metrics
              containerPort: 9249
          {{- with .Values.envFromSecrets }}
          envFrom:
            {{- range . }}
            - secretRef:
                name: {{ . | quote }}
            {{- end }}
          {{- end }}
          volumeMounts:
            - name: pipeline
              mountPath: /etc/deltagate
              readOnly: true
            {{- range $index, $secret := .Values.secretFiles }}
            - name: secret-{{ $index }}
              mountPath: {{ printf "/etc/deltagate-secrets/%s" $secret | quote }}
              readOnly: true
            {{- end }}
            {{- if .Values.storage.claimName }}
            - name: storage
              mountPath: /deltagate
            {{- end }}
      volumes:
        - name: pipeline
          configMap:
            name: {{ include "deltagate.name" . | quote }}
        {{- range $index, $secret := .Values.secretFiles }}
        - name: secret-{{ $index }}
          secret:
            secretName: {{ $secret | quote }}
        {{- end }}
        {{- with .Values.storage.claimName }}
        - name: storage
          persistentVolumeClaim:
            claimName: {{ . | quote }}
        {{- end }}
