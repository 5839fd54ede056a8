image:
  # An image built from the project's Dockerfile. Required.
  repository: ""
  # The chart's appVersion by default.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# The pipeline file, as text or as a mapping. Required. Leave pipeline.state out: storage says
# where state goes. Editing it upgrades the job, as upgradeMode says. If it has serve.host 0.0.0.0,
# the results are at the Service <release>-results.
pipeline: ""
# Further arguments of `deltagate run`, such as --resync.
args: []
parallelism: 2

# Each key of these Secrets is an environment variable, for ${VAR} in the pipeline.
envFromSecrets: []
# Each of these Secrets is mounted at /etc/deltagate-secrets/<name>, for password-file.
secretFiles: []

# Checkpoints, savepoints and high-availability data. Give one of the two.
storage:
  s3:
    # As in s3://bucket/deltagate/shop. Credentials come from the service account, or from
    # AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY in envFromSecrets.
    uri: ""
    # For a store other than AWS; it turns on path-style access.
    endpoint: ""
  # An existing ReadWriteMany PersistentVolumeClaim, mounted at /deltagate.
  claimName: ""

savepoints:
  # How often the operator takes one; empty for never.
  interval: 6h
  # How many periodic and upgrade savepoints stay. The operator deletes the files of older ones.
  keep: 8
# savepoint stops the job with a savepoint, so the job must be running. last-state goes on from the
# last checkpoint, and also upgrades a job that is failing.
upgradeMode: savepoint
# Used at the first deployment, or when savepointRedeployNonce changes.
initialSavepointPath: ""
savepointRedeployNonce: 0
suspended: false

jobManager:
  replicas: 1
  cpu: 0.5
  memory: 1536m
taskManager:
  cpu: 2
  memory: 4096m
  slots: 2

serviceAccount:
  # If false, name must be an account that may manage pods, ConfigMaps and Deployments.
  create: true
  name: ""
  annotations: {}

# Further Flink options for the cluster.
flinkConfiguration: {}
nodeSelector: {}
tolerations: []

# These need the Prometheus Operator.
monitoring:
  podMonitor: false
  alerts: false
  labels: {}
  lagSeconds: 300
  walHeldBytes: 10737418240
