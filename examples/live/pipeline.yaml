# A live page on TanStack DB. In two terminals:
#   ./deltagate demo --serve --example live
#   cd examples/live && npm ci && npm start
pipeline:
  name: live

sources:
  shop:
    url: ${LIVE_URL:-postgresql://localhost/live}

queries:
  progress:
    sql: |
      SELECT p.id, p.name, count(t.id) AS tasks, count(t.id) FILTER (WHERE t.done) AS done
      FROM projects p LEFT JOIN tasks t ON t.project_id = p.id
      GROUP BY p.id, p.name
    key: [id]

  open_tasks:
    sql: |
      SELECT t.id, t.title, p.name AS project
      FROM tasks t JOIN projects p ON p.id = t.project_id
      WHERE NOT t.done

serve:
  origins: ["${LIVE_ORIGIN:-http://127.0.0.1:5173}"]
