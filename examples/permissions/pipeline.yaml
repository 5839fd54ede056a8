# Who may do what in each folder. A folder has its parent's grants unless it turns that off.
#   createdb files && psql files -f schema.sql && deltagate run pipeline.yaml
#   psql files -c "UPDATE folders SET parent_id = 4 WHERE name = 'contracts'"
pipeline:
  name: permissions

sources:
  files:
    url: ${FILES_URL:-postgresql://localhost/files}

queries:
  access:
    sql: |
      WITH RECURSIVE granted AS (
        SELECT folder_id, member, can_write FROM grants
        UNION
        SELECT f.id, g.member, g.can_write
        FROM granted g JOIN folders f ON f.parent_id = g.folder_id
        WHERE f.inherits
      )
      SELECT folder_id, member, bool_or(can_write) AS can_write
      FROM granted
      GROUP BY folder_id, member
    sink: {type: stdout}
