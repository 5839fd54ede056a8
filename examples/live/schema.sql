CREATE TABLE projects (
  id   int PRIMARY KEY,
  name text NOT NULL
);

CREATE TABLE tasks (
  id         int GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  project_id int NOT NULL REFERENCES projects,
  title      text NOT NULL,
  done       boolean NOT NULL DEFAULT false
);

INSERT INTO projects VALUES (1, 'Website'), (2, 'Billing'), (3, 'Mobile app');
INSERT INTO tasks (project_id, title) VALUES (1, 'Fix the footer'), (2, 'Send invoices');
