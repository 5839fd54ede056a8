pipeline:
  name: shop

sources:
  shop:
    type: postgres
    url: ${SHOP_URL:-postgresql://localhost/shop}

queries:
  open_orders:
    sql: |
      SELECT o.id, o.total, c.name
      FROM orders o JOIN customers c ON c.id = o.customer_id
      WHERE o.status = 'open'

  revenue:
    sql: |
      SELECT c.region, count(*) AS orders, sum(o.total) AS total
      FROM orders o JOIN customers c ON c.id = o.customer_id
      WHERE o.status = 'paid'
      GROUP BY c.region
