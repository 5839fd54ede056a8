# An invoice enters when it falls due, with no write, and exits when it is paid.
#   createdb billing && psql billing -f schema.sql && deltagate run pipeline.yaml
#   psql billing -c "INSERT INTO invoices VALUES (3, 'Ana', 5, now() + interval '10 seconds')"
pipeline:
  name: overdue

sources:
  billing:
    url: ${BILLING_URL:-postgresql://localhost/billing}

queries:
  overdue:
    sql: SELECT id, customer, amount FROM invoices WHERE NOT paid AND due < now()
    # Invoices that were overdue before the first start raise no alert.
    skip-initial: true
    # To send the alerts somewhere, give a webhook here.
    sink: {type: stdout}
