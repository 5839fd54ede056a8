# One search document for each customer, with all their orders.
# With the tables of ../shop/schema.sql and OpenSearch on this machine:
#   deltagate run examples/search/pipeline.yaml
#   curl 'localhost:9200/customers/_search?q=orders.status:open'
# For Meilisearch, change the type and the url.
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
    sink:
      type: opensearch
      url: ${SEARCH_URL:-http://localhost:9200}
      index: customers
      dead-letter: {type: file, path: out/rejected}
