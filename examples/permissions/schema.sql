CREATE TABLE folders (
  id        int PRIMARY KEY,
  parent_id int REFERENCES folders,
  name      text NOT NULL,
  inherits  boolean NOT NULL DEFAULT true
);

CREATE TABLE grants (
  folder_id int REFERENCES folders,
  member    text,
  can_write boolean NOT NULL,
  PRIMARY KEY (folder_id, member)
);

INSERT INTO folders VALUES
  (1, NULL, 'company', true),
  (2, 1, 'sales', true),
  (3, 2, 'contracts', true),
  (4, 1, 'payroll', false);
INSERT INTO grants VALUES (1, 'Ana', false), (2, 'Ana', true), (4, 'Bo', true);
