CREATE TABLE customers (
  id     int PRIMARY KEY,
  name   text NOT NULL,
  region text NOT NULL
);

CREATE TABLE orders (
  id          int PRIMARY KEY,
  customer_id int NOT NULL REFERENCES customers,
  status      text NOT NULL,
  total       numeric(10, 2) NOT NULL,
  note        text
);

INSERT INTO customers VALUES (1, 'Ana', 'south'), (2, 'Bo', 'north');
INSERT INTO orders VALUES (1, 1, 'open', 19.90), (2, 2, 'open', 5.00), (3, 2, 'paid', 42.00);
