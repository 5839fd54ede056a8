-- A reader's branch is read as its parent, and a loan as an edge from reader to branch. Both have cycles.
WITH RECURSIVE n (i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 20) SELECT sum(i) FROM n
WITH RECURSIVE r (id) AS (SELECT 1 UNION SELECT branch FROM loans JOIN r ON r.id = reader) TABLE r
WITH RECURSIVE r (a, b) AS (SELECT reader, branch FROM loans UNION SELECT a, branch FROM r, loans WHERE reader = b) TABLE r
WITH RECURSIVE r AS (SELECT id, 0 AS depth FROM readers WHERE branch IS NULL OR branch >= id
  UNION ALL SELECT c.id, depth + 1 FROM readers c JOIN r ON c.branch = r.id AND c.branch < c.id) TABLE r
WITH RECURSIVE r AS (SELECT id, ARRAY[id] AS path, name AS names FROM readers
  UNION ALL SELECT c.id, path || c.id, names || '/' || c.name FROM r JOIN readers c ON c.branch = r.id WHERE c.id <> ALL (path)) TABLE r
WITH RECURSIVE r AS (SELECT id, branch FROM readers UNION ALL SELECT p.id, p.branch FROM r JOIN readers p ON p.id = r.branch)
  CYCLE id SET looped USING path SELECT id, looped, cardinality(path) FROM r
WITH RECURSIVE r AS (SELECT id, branch FROM readers UNION ALL SELECT p.id, p.branch FROM r JOIN readers p ON p.id = r.branch)
  CYCLE id, branch SET looped TO 'y' DEFAULT 'n' USING path SELECT id, looped, path::text FROM r
WITH RECURSIVE r AS (SELECT id FROM readers WHERE id < 3 UNION ALL SELECT c.id FROM r JOIN readers c ON c.branch = r.id AND c.id > r.id)
  SEARCH DEPTH FIRST BY id SET place SELECT id, place::text FROM r ORDER BY place LIMIT 4
WITH RECURSIVE r AS (SELECT id FROM readers WHERE id < 3 UNION ALL SELECT c.id FROM r JOIN readers c ON c.branch = r.id AND c.id > r.id)
  SEARCH BREADTH FIRST BY id SET place SELECT id, rank() OVER (ORDER BY place) FROM r
WITH RECURSIVE r (root, id) AS (SELECT id, id FROM readers UNION SELECT root, c.id FROM r JOIN readers c ON c.branch = r.id)
  SELECT root, count(DISTINCT r.id), sum(fine) FROM r LEFT JOIN loans l ON l.reader = r.id GROUP BY root
SELECT id, (WITH RECURSIVE up (id) AS (SELECT x.branch UNION SELECT p.branch FROM readers p JOIN up USING (id)) SELECT count(*) FROM up) AS above FROM readers x
SELECT id FROM readers x WHERE EXISTS (WITH RECURSIVE up (id) AS (SELECT 1 UNION SELECT branch FROM loans JOIN up ON up.id = reader WHERE days < x.age) SELECT FROM up WHERE up.id = x.branch)
SELECT x.id, n.i FROM readers x, LATERAL (WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < x.age) TABLE n) n
WITH RECURSIVE r (id, city) AS (SELECT 1, ''::text UNION SELECT l.branch, b.city::text FROM r JOIN loans l ON l.reader = r.id LEFT JOIN branches b ON b.id = l.branch) TABLE r
WITH RECURSIVE r (id) AS (SELECT id FROM branches UNION SELECT l.branch FROM r LEFT JOIN loans l ON l.reader = r.id) TABLE r
WITH RECURSIVE r (id) AS (SELECT 1 UNION SELECT l.branch FROM r JOIN loans l ON l.reader = r.id WHERE NOT EXISTS (SELECT FROM visits v WHERE v.reader = r.id AND v.branch = l.branch)) TABLE r
WITH RECURSIVE r (id) AS (SELECT 2 UNION SELECT (SELECT max(branch) FROM loans WHERE reader = r.id) FROM r) TABLE r
WITH RECURSIVE r (id) AS ((SELECT id FROM readers ORDER BY id LIMIT 1) UNION ALL
  SELECT next.id FROM r, LATERAL (SELECT id FROM readers WHERE id > r.id ORDER BY id LIMIT 1) next) TABLE r
WITH RECURSIVE r (id) AS (SELECT 1 UNION SELECT n.branch FROM r JOIN (SELECT reader, min(branch) AS branch FROM loans GROUP BY 1) n ON n.reader = r.id) TABLE r
WITH RECURSIVE r (id, depth) AS (SELECT reader, 0 FROM visits UNION ALL SELECT DISTINCT l.branch, depth + 1 FROM r JOIN loans l ON l.reader = r.id WHERE depth < 3) TABLE r
WITH RECURSIVE r (id, depth, place) AS (SELECT 1, 0, 0::int8 UNION ALL
  SELECT c.id, depth + 1, row_number() OVER (ORDER BY c.id) FROM r JOIN readers c ON c.branch = r.id WHERE depth < 3) TABLE r
WITH RECURSIVE r (id) AS (SELECT 1 UNION SELECT unnest(ARRAY[reader, branch]) FROM r JOIN loans ON r.id IN (reader, branch)) TABLE r
WITH RECURSIVE r (id) AS (SELECT 1 UNION SELECT 2 UNION (WITH last AS (TABLE r) SELECT branch FROM loans, last WHERE reader = last.id UNION SELECT branch FROM readers JOIN last USING (id))) TABLE r
WITH RECURSIVE a (id) AS (SELECT 1 UNION SELECT branch FROM loans JOIN a ON a.id = reader),
  b (id) AS (TABLE a UNION SELECT c.id FROM readers c JOIN b ON b.id = c.branch) SELECT a.id, b.id AS other FROM a FULL JOIN b USING (id)
WITH RECURSIVE later AS (SELECT id FROM earlier), earlier AS (SELECT id FROM readers) TABLE later
WITH RECURSIVE r (id, n) AS (SELECT 1, 12 UNION SELECT branch, 12 / days FROM loans JOIN r ON r.id = reader) TABLE r
WITH RECURSIVE r (id, word) AS (SELECT 1, 'a' UNION SELECT branch, left(shout(word || branch), 3) FROM loans JOIN r ON r.id = reader) TABLE r
WITH RECURSIVE r (id, fine) AS (SELECT 1, 0.0 UNION SELECT l.branch, l.fine FROM loans l JOIN r ON r.id = reader) TABLE r
SELECT id, ancestors(id) AS above FROM readers
