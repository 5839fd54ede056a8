-- One moment in the shop's day. "deltagate demo --serve" runs it again and again.
DO $$
DECLARE
  dice float8 := random();
  some_open_order int := (SELECT id FROM orders WHERE status = 'open' ORDER BY random() LIMIT 1);
  open_orders int := (SELECT count(*) FROM orders WHERE status = 'open');
BEGIN
  INSERT INTO customers VALUES (3, 'Cy', 'south'), (4, 'Dee', 'east'), (5, 'Eli', 'west')
    ON CONFLICT DO NOTHING;
  IF dice < 1 - open_orders / 20.0 THEN
    INSERT INTO orders
      SELECT max(id) + 1, 1 + floor(random() * 5), 'open', 2 + random() * 98 FROM orders;
  ELSIF random() < 0.5 THEN
    UPDATE orders SET status = 'paid' WHERE id = some_open_order;
  ELSIF random() < 0.8 THEN
    UPDATE orders SET total = total + 4.50 WHERE id = some_open_order;
  ELSE
    DELETE FROM orders WHERE id = some_open_order;
  END IF;
END $$;
