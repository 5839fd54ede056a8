-- A new order enters the result.
INSERT INTO orders VALUES (4, 1, 'open', 7.50);

-- One write to the other side of the join changes two rows.
UPDATE customers SET name = 'Ana Lima' WHERE id = 1;

-- A payment: the order leaves one result and changes the other.
UPDATE orders SET status = 'paid' WHERE id = 2;

-- Deltas are net. An order that comes and goes within a transaction was never there.
BEGIN;
INSERT INTO orders VALUES (5, 2, 'open', 99.00);
DELETE FROM orders WHERE id = 5;
COMMIT;

-- No query reads this column.
UPDATE orders SET note = 'ring twice' WHERE id = 1;

-- A transaction is one batch, with no half-way results.
BEGIN;
INSERT INTO customers VALUES (3, 'Cy', 'south');
INSERT INTO orders VALUES (6, 3, 'open', 12.00), (7, 3, 'paid', 30.00);
UPDATE orders SET status = 'paid' WHERE customer_id = 1;
COMMIT;
