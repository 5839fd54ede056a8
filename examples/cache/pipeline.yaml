# What each customer owes, in a cache that nothing has to invalidate.
# With the tables of ../shop/schema.sql and Redis or Valkey on this machine:
#   deltagate run examples/cache/pipeline.yaml
#   redis-cli get balance:1
pipeline:
  name: cache

sources:
  shop:
    url: ${SHOP_URL:-postgresql://localhost/shop}

queries:
  balances:
    sql: |
      SELECT c.id, c.name, count(o.id) AS open_orders, coalesce(sum(o.total), 0) AS owed
      FROM customers c LEFT JOIN orders o ON o.customer_id = c.id AND o.status = 'open'
      GROUP BY c.id
    sink:
      type: redis
      url: ${REDIS_URL:-redis://localhost:6379}
      key: "balance:{id}"
