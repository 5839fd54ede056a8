CREATE TABLE invoices (
  id       int PRIMARY KEY,
  customer text NOT NULL,
  amount   numeric(10, 2) NOT NULL,
  due      timestamptz NOT NULL,
  paid     boolean NOT NULL DEFAULT false
);

INSERT INTO invoices VALUES
  (1, 'Ana', 19.90, now() - interval '3 days', false),
  (2, 'Bo', 42.00, now() + interval '30 days', false);
