# One search document for each customer. Run it from cron:
#   deltagate run pipeline.yaml --until now
# Each run adds the documents that changed to out/, where an indexer takes them and deletes the files.
pipeline:
  name: search

sources:
  shop:
    url: ${SHOP_URL:-postgresql://localhost/shop}

queries:
  documents:
    sql: |
      SELECT c.id, c.name, c.region,
             coalesce(jsonb_agg(jsonb_build_object('id', o.id, 'status', o.status, 'total', o.total)
                                ORDER BY o.id) FILTER (WHERE o.id IS NOT NULL), '[]') AS orders
      FROM customers c LEFT JOIN orders o ON o.customer_id = c.id
      GROUP BY c.id
    sink: {type: file, path: out/documents}
