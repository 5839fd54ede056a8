-- Someone adds a task, or finishes one. "deltagate demo --serve --example live" repeats this.
DO $$
BEGIN
  IF random() < 0.7 THEN
    RETURN;
  ELSIF random() * 16 > (SELECT count(*) FROM tasks WHERE NOT done) THEN
    INSERT INTO tasks (project_id, title) VALUES (
      1 + floor(random() * 3),
      (ARRAY['Review', 'Test', 'Design', 'Ship'])[1 + floor(random() * 4)] || ' the '
        || (ARRAY['search', 'sign-in', 'export', 'settings'])[1 + floor(random() * 4)]);
  ELSE
    UPDATE tasks SET done = true WHERE id = (SELECT min(id) FROM tasks WHERE NOT done);
  END IF;
END $$;
