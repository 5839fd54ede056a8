image:
  repository: deltagate
envFromSecrets: [shop-database]
secretFiles: [shop-serve]
storage:
  s3:
    uri: s3://example-bucket/deltagate/shop
monitoring:
  podMonitor: true
  alerts: true
pipeline: |
  pipeline:
    name: shop
  sources:
    shop:
      url: postgresql://deltagate@postgres/shop
      password: ${PGPASSWORD:-}
      retain: 12h
  queries:
    open_orders:
      sql: SELECT id, total FROM orders WHERE status = 'open'
      sink: {type: kafka, bootstrap-servers: "kafka:9092", topic: open-orders}
  serve:
    host: 0.0.0.0
    token-file: /etc/deltagate-secrets/shop-serve/token
