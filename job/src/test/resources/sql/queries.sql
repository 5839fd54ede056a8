-- Queries over the tables of Lending. An indented line continues the one before.

-- Joins
SELECT * FROM loans
SELECT l.id, r.name, b.city FROM loans l JOIN readers r ON r.id = l.reader LEFT JOIN branches b ON b.id = r.branch WHERE l.days > 0
SELECT r.id FROM readers r LEFT JOIN loans l ON l.reader = r.id AND l.fine > 1 WHERE l.id IS NULL
SELECT a.id AS one, b.id AS other FROM readers a JOIN readers b ON a.branch = b.branch AND a.id < b.id
SELECT r.name, l.days FROM readers r JOIN loans l ON (l.reader, l.branch) = (r.id, r.branch)
SELECT r.id AS reader, l.id AS loan FROM loans l RIGHT JOIN readers r ON l.reader = r.id AND r.age > 1
SELECT r.id AS reader, l.id AS loan FROM loans l FULL JOIN readers r ON l.reader = r.id AND l.days > 1
SELECT r.id AS reader, l.id AS loan FROM loans l FULL JOIN readers r ON l.reader = r.id WHERE r.age > 1
SELECT b.id AS branch, r.id AS reader FROM branches b CROSS JOIN readers r WHERE b.open
SELECT l.id, b.city FROM branches b, loans l, readers r WHERE r.id = l.reader AND r.branch = b.id
SELECT * FROM loans JOIN visits USING (reader, branch)
SELECT * FROM visits NATURAL FULL JOIN (SELECT reader, days FROM loans) l
SELECT id, city, days FROM branches RIGHT JOIN loans USING (id)
SELECT l.id FROM loans l JOIN readers r ON l.fine = r.age
SELECT l.id, r.id AS r FROM loans l JOIN readers r ON l.branch IS NOT DISTINCT FROM r.branch
SELECT l.id FROM loans l, readers r WHERE (l.reader = r.id AND r.age = 1) OR (l.reader = r.id AND l.days = 2)
SELECT r.id, x.one, x.kind FROM readers r LEFT JOIN (SELECT reader, 1 AS one, coalesce(note, 'none') AS kind FROM loans) x ON x.reader = r.id
SELECT r.id, l.id AS loan FROM readers r LEFT JOIN loans l ON l.reader = r.id AND l.days IN (SELECT age FROM readers WHERE branch = r.branch)
SELECT r.id, l.id AS loan, b.city FROM readers r LEFT JOIN (loans l JOIN branches b ON b.id = l.branch) ON l.reader = r.id
SELECT r.id FROM readers r LEFT JOIN branches b ON b.id = r.branch
SELECT r.id, l.id AS loan FROM readers r, LATERAL (SELECT id FROM loans WHERE reader = r.id ORDER BY due DESC, id LIMIT 2) l
SELECT r.id, l.* FROM readers r LEFT JOIN LATERAL (SELECT id AS loan, days + r.age AS total FROM loans WHERE reader <= r.id ORDER BY fine, id LIMIT 1 OFFSET 1) l ON true
SELECT r.id, s.* FROM readers r LEFT JOIN LATERAL (SELECT count(*) AS n, sum(fine) AS owed FROM loans WHERE reader = r.id) s ON true
SELECT r.id, s.n FROM readers r JOIN LATERAL (SELECT count(*) AS n FROM loans WHERE reader = r.id) s ON s.n < 2
SELECT r.id, x.twice FROM readers r, LATERAL (SELECT r.age * 2 AS twice WHERE r.age > 1) x
SELECT l.id, b.city FROM loans l JOIN readers r ON r.branch = l.branch JOIN branches b ON b.id = r.branch WHERE l.branch IN (1, 2) AND r.id = 3
SELECT r.id, b.id AS branch FROM readers r JOIN branches b ON b.id = ANY (ARRAY[r.age, r.branch, r.age])
SELECT b.id, r.id AS reader FROM branches b LEFT JOIN readers r ON chr(96 + b.id) = ANY (r.tags)
SELECT id, (SELECT array_agg(city ORDER BY id) FROM branches WHERE chr(96 + id) = ANY (tags)), EXISTS (SELECT FROM branches WHERE chr(96 + id) = ANY (tags)) FROM readers

-- Grouping
SELECT string_agg(DISTINCT city, ',' ORDER BY city DESC), count(DISTINCT (city, open)) FROM branches
SELECT count(*), count(fine) AS fined, sum(days), avg(fine), min(due), max(note), bool_and(days > 0), bool_or(days > 2) FROM loans
SELECT reader, sum(fine)::text AS total, avg(fine)::text AS mean, avg(days)::text AS days, sum(id) AS ids FROM loans GROUP BY reader
SELECT r.id, r.name, r.profile, count(l.id), count(DISTINCT l.days) AS lengths, sum(l.fine) FILTER (WHERE l.days > 1) FROM readers r LEFT JOIN loans l ON l.reader = r.id GROUP BY r.id
SELECT date_trunc('month', due)::date AS month, days % 2 AS odd, count(*) FROM loans GROUP BY 1, odd HAVING count(*) > 1 OR min(fine) = 0
SELECT (days + 1) * 2 AS d, 'x' AS tag, max(id) - min(id) AS spread FROM loans GROUP BY days + 1, 2
SELECT 1 AS one FROM loans HAVING count(*) > 9
SELECT 'all' AS tag, count(*) FROM loans WHERE days = 10 GROUP BY 1
SELECT branch, stddev(days)::text AS a, var_pop(fine)::text AS b, variance(id)::text AS c, stddev_pop(fine)::text AS d FROM loans GROUP BY branch
SELECT branch, sum(days * interval '25 hours'), avg(days * interval '1 mon 1 sec'), sum(days::float8) AS f, avg(days::real) AS g FROM loans GROUP BY branch
SELECT sum(x)::text, avg(x)::text, stddev(x)::text FROM (SELECT CASE WHEN id > 2 THEN fine WHEN days = 0 THEN 'NaN' WHEN id = 1 THEN 'Infinity' ELSE '-Infinity' END AS x FROM loans) s
SELECT branch, string_agg(name, ', ' ORDER BY age DESC, id), array_agg(age ORDER BY id), array_agg(DISTINCT standing) AS kinds, max(standing) FROM readers GROUP BY branch
SELECT branch, json_agg(r ORDER BY id)::text, jsonb_agg(tags ORDER BY id) FILTER (WHERE age > 1), jsonb_object_agg(id, profile), json_object_agg(id, name ORDER BY id)::text AS o FROM readers r GROUP BY branch
SELECT branch, percentile_cont(0.4) WITHIN GROUP (ORDER BY days), percentile_disc(0.5) WITHIN GROUP (ORDER BY due DESC), mode() WITHIN GROUP (ORDER BY note) FROM loans GROUP BY branch
SELECT branch, percentile_cont(0.3) WITHIN GROUP (ORDER BY days * interval '25 hours 1 day') FROM loans GROUP BY branch
SELECT r.id, b.id AS branch FROM readers r LEFT JOIN branches b ON b.id = ANY (ARRAY[r.age, r.branch]) AND b.open
SELECT json_agg(t) FROM (SELECT name, age FROM readers ORDER BY age DESC, id) t
SELECT branch, reader, grouping(branch, reader), sum(days) FROM loans GROUP BY ROLLUP (branch, reader)
SELECT branch, days, count(*) FROM loans GROUP BY CUBE (branch, days) HAVING branch IS NULL
SELECT note, branch, days, count(*) FROM loans GROUP BY note, GROUPING SETS ((branch), (days), ())
SELECT profile -> 'list' AS list, tags, count(*) FROM readers GROUP BY 1, 2
SELECT fine, count(*) FROM loans GROUP BY fine
SELECT fine, max(days), (SELECT count(*) FROM loans WHERE fine <= g.fine) FROM loans g GROUP BY fine
SELECT *, (SELECT count(*) FROM loans WHERE fine <= most) FROM (SELECT branch, max(fine) AS most, min(due) FROM loans WHERE fine < 2 GROUP BY branch) s
SELECT reader, (SELECT name FROM readers WHERE id = reader), count(*) FROM loans GROUP BY reader HAVING count(*) >= (SELECT count(*) FROM visits v WHERE v.reader = loans.reader)
SELECT next, (SELECT count(*) FROM readers WHERE id = next) AS n FROM (SELECT days + 1 AS next FROM loans) s GROUP BY next
SELECT sum((SELECT age FROM readers WHERE id = reader)) FROM loans
SELECT * FROM activity
SELECT kind, sum(loans) FROM activity WHERE id > 2 GROUP BY kind
SELECT ROW(reader, branch)::text AS pair, count(*) FROM loans GROUP BY ROLLUP (ROW(reader, branch))
SELECT days > 1 AS long, days, count(*) FROM loans GROUP BY ROLLUP (days > 1, days)

-- Distinct rows and set operations
SELECT DISTINCT branch, days / 2 AS half FROM loans
SELECT DISTINCT ON (reader) reader, id, due FROM loans ORDER BY reader, due DESC NULLS LAST, id
SELECT DISTINCT days FROM loans ORDER BY days DESC LIMIT 2
SELECT reader FROM loans UNION SELECT id FROM readers UNION ALL SELECT NULL
SELECT reader, branch FROM loans INTERSECT SELECT reader, branch FROM visits
SELECT branch FROM loans INTERSECT ALL SELECT branch FROM readers
SELECT branch FROM readers EXCEPT SELECT id FROM branches
SELECT days FROM loans EXCEPT ALL SELECT age FROM readers INTERSECT ALL SELECT branch FROM visits
SELECT fine AS n, 'fine' AS kind FROM loans UNION ALL SELECT age, 'age' FROM readers ORDER BY 1, kind LIMIT 6
(SELECT id FROM loans ORDER BY id LIMIT 2) UNION ALL (SELECT id FROM readers ORDER BY id DESC LIMIT 1)
SELECT v.label, count(l.id) FROM (VALUES (0, 'none'), (1.5, 'some'), (2, NULL)) v (fine, label) LEFT JOIN loans l USING (fine) GROUP BY 1
SELECT r.id, v.* FROM readers r, LATERAL (VALUES ('age', r.age), ('branch', r.branch)) v (what, n)
VALUES (1, 'a'), (2, 'b')
WITH totals AS (SELECT reader, sum(days) AS days FROM loans GROUP BY reader), best (most) AS (SELECT max(days) FROM totals)
  SELECT reader FROM totals, best WHERE days = most
WITH loans AS (SELECT id FROM loans WHERE days > 1) TABLE loans
SELECT n::text FROM (SELECT days * 1.0 AS n FROM loans EXCEPT ALL SELECT age FROM readers) s

-- Subqueries
SELECT id FROM readers r WHERE EXISTS (SELECT 1 FROM loans WHERE reader = r.id AND days > r.age)
SELECT id FROM readers r WHERE NOT EXISTS (SELECT * FROM visits WHERE reader = r.id) OR age = 1
SELECT id, EXISTS (SELECT FROM visits WHERE minutes > 20 AND branch = 2) FROM branches
SELECT id FROM readers WHERE id IN (SELECT reader FROM loans GROUP BY reader HAVING count(*) > 1)
SELECT id FROM readers WHERE age NOT IN (SELECT days FROM loans WHERE branch = 1)
SELECT id, age IN (SELECT days FROM loans WHERE reader = r.id) AS found FROM readers r
SELECT id, (id, branch) NOT IN (SELECT reader, branch FROM visits) AS absent FROM readers
SELECT id, age > ALL (SELECT days FROM loans WHERE branch = r.branch) AS a, age <= ANY (SELECT fine FROM loans WHERE id < 4) AS b,
  age = ALL (SELECT days FROM loans WHERE reader = r.id) AS c, name LIKE ANY (SELECT '%' || left(city, 1) || '%' FROM branches) AS d FROM readers r
SELECT id FROM loans l WHERE fine > (SELECT avg(fine) FROM loans WHERE branch = l.branch)
SELECT id FROM loans WHERE days = (SELECT max(days) FROM loans)
SELECT id, (SELECT count(*) + 1 FROM loans WHERE reader = r.id) AS n, (SELECT 'has one' FROM branches WHERE id = r.branch) AS b FROM readers r
SELECT id, (SELECT count(*) FROM loans WHERE days < l.days OR days IS NULL) AS shorter FROM loans l
SELECT id, (SELECT note FROM loans WHERE reader = r.id ORDER BY due, id LIMIT 1) FROM readers r
SELECT id, (SELECT days FROM loans WHERE reader = r.id AND branch = r.branch) FROM readers r
SELECT id, ARRAY(SELECT days FROM loans WHERE reader = r.id ORDER BY id DESC) FROM readers r
SELECT id, (SELECT coalesce(json_agg(x), '[]') FROM (SELECT id, due FROM loans WHERE reader = r.id ORDER BY due DESC, id LIMIT 2) x) AS latest FROM readers r
SELECT id FROM branches b WHERE NOT EXISTS (SELECT FROM readers r WHERE r.branch = b.id AND NOT EXISTS (SELECT FROM loans WHERE reader = r.id AND branch = b.id))
SELECT id, (SELECT sum(n) FROM (SELECT days AS n FROM loans WHERE reader = r.id UNION SELECT minutes FROM visits WHERE branch = r.branch) u) FROM readers r
SELECT id, (SELECT count(*) FROM (SELECT * FROM loans WHERE reader = r.id) l FULL JOIN (SELECT * FROM visits WHERE reader = r.age) v ON l.branch = v.branch) FROM readers r
SELECT id, (SELECT max(l.fine::text || id) FROM branches) FROM loans l
SELECT id FROM readers r ORDER BY (SELECT count(*) FROM loans WHERE reader = r.id) DESC, id LIMIT 3
SELECT id, (days / 10.0)::real IN (one, two) AS listed, (SELECT (days / 10.0)::real IN (one, two)) AS outside FROM loans, (SELECT 0.1 AS one, 0.2 AS two) s

-- Guards that keep errors away
SELECT id, 10 / days AS n FROM loans WHERE days <> 0
SELECT id FROM loans WHERE note <> 'lost' AND note::int > 1
SELECT id, CASE WHEN days = 0 THEN NULL ELSE 10 / days END AS n FROM loans
SELECT id, CASE WHEN days <> 0 THEN (SELECT max(age / l.days) FROM readers) END AS n FROM loans l
SELECT id, CASE WHEN days <> 0 THEN 10 / days IN (SELECT id FROM readers) END AS n FROM loans l
SELECT id, CASE WHEN (SELECT count(*) FROM loans WHERE reader = r.id) = 1 THEN (SELECT days FROM loans WHERE reader = r.id) END AS n FROM readers r
SELECT id, CASE WHEN NOT EXISTS (SELECT FROM loans WHERE days = 0) THEN (SELECT sum(10 / days) FROM loans) END AS n FROM branches
SELECT id, (SELECT sum(10 / days) FROM loans WHERE reader = r.id) FROM readers r WHERE NOT EXISTS (SELECT FROM loans WHERE reader = r.id AND days = 0)
SELECT sum(10 / days) FILTER (WHERE days <> 0) FROM loans
SELECT loan, per_day FROM late JOIN loans ON id = loan WHERE days > 0
SELECT r.id, e.value FROM readers r LEFT JOIN LATERAL jsonb_array_elements(r.profile -> 'list') e ON true WHERE jsonb_typeof(r.profile -> 'list') = 'array'
SELECT id, 10 / days AS n FROM loans

-- Order and rank
SELECT id, days FROM loans ORDER BY days DESC NULLS LAST, id LIMIT 4 OFFSET 1
SELECT id FROM readers ORDER BY standing, name DESC, id OFFSET 2
SELECT id, days FROM loans ORDER BY days FETCH FIRST 3 ROWS WITH TIES
SELECT id FROM loans ORDER BY id LIMIT 0
SELECT * FROM (SELECT id FROM loans ORDER BY due DESC, id) s LIMIT 3
SELECT * FROM (SELECT id, row_number() OVER (PARTITION BY branch ORDER BY fine DESC, id) AS n FROM loans) s WHERE n <= 2
SELECT id FROM (SELECT id, rank() OVER (PARTITION BY branch ORDER BY days) AS n FROM loans) s WHERE 3 > n
SELECT id, n FROM (SELECT id, days, dense_rank() OVER w AS n FROM loans WINDOW w AS (ORDER BY fine DESC)) s WHERE n = 2 AND days > 0
SELECT reader, rank() OVER (ORDER BY sum(days) DESC), row_number() OVER (ORDER BY reader) FROM loans GROUP BY reader
SELECT id, count(*) OVER () AS everything, sum(days) OVER (PARTITION BY branch), max(due) OVER (PARTITION BY reader) FROM loans
SELECT id, lag(days) OVER w, lead(days, 2, -5) OVER w, first_value(note) OVER w,
  last_value(due) OVER (w ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING) FROM loans WINDOW w AS (PARTITION BY branch ORDER BY due, id)
SELECT id, sum(days) OVER (PARTITION BY branch ORDER BY due DESC, note NULLS FIRST), count(*) OVER (ORDER BY fine, id ROWS UNBOUNDED PRECEDING) FROM loans
SELECT due, sum(count(*)) OVER (ORDER BY due), avg(sum(days)) OVER (ORDER BY due ROWS 2 PRECEDING) FROM loans GROUP BY due
SELECT id, count(days) OVER (w ROWS BETWEEN 1 FOLLOWING AND 2 FOLLOWING), array_agg(id) OVER (w ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING) FROM loans WINDOW w AS (PARTITION BY branch ORDER BY id)
SELECT id, ntile(3) OVER (ORDER BY due, id), ntile(4) OVER (PARTITION BY branch ORDER BY id) AS few, percent_rank() OVER (PARTITION BY branch ORDER BY days) FROM loans
SELECT id, cume_dist() OVER (ORDER BY days), cume_dist() OVER (PARTITION BY branch ORDER BY fine DESC) AS within, cume_dist() OVER () AS one FROM loans
SELECT id, sum(days) OVER (PARTITION BY branch ORDER BY due RANGE BETWEEN interval '1 day' PRECEDING AND CURRENT ROW),
  count(*) OVER (ORDER BY due + time '12:00' DESC RANGE BETWEEN '36 hours' PRECEDING AND '1 month' FOLLOWING) FROM loans
SELECT id, max(note) OVER (ORDER BY fine RANGE BETWEEN 0.5 FOLLOWING AND 30 FOLLOWING), sum(fine) OVER (ORDER BY days NULLS FIRST RANGE 1 + 1 PRECEDING)::text,
  count(*) OVER (ORDER BY days::float8 RANGE 1.5 PRECEDING) FROM loans
SELECT id, avg(days) FILTER (WHERE fine > 0) OVER (ORDER BY due GROUPS BETWEEN 1 PRECEDING AND 2 FOLLOWING EXCLUDE GROUP),
  min(fine) OVER (ORDER BY due GROUPS UNBOUNDED PRECEDING EXCLUDE TIES), bool_or(days > 1) OVER (ORDER BY id ROWS 2.4 PRECEDING EXCLUDE NO OTHERS) FROM loans
SELECT id, sum(days) OVER (PARTITION BY branch ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE CURRENT ROW),
  count(*) OVER (RANGE CURRENT ROW EXCLUDE TIES), max(id) OVER (RANGE CURRENT ROW) FROM loans
SELECT id, last_value(days) OVER w, nth_value(note, 3) OVER w, first_value(due) OVER (w ROWS BETWEEN 2 FOLLOWING AND 5000 FOLLOWING),
  string_agg(note, '-') OVER (w ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) FROM loans WINDOW w AS (ORDER BY due, id)
SELECT minutes, count(*) OVER w, sum(minutes) OVER w, lag(minutes) OVER w FROM visits WINDOW w AS (ORDER BY minutes ROWS UNBOUNDED PRECEDING)
SELECT id, lag(days, 1, 10 / (id - first)::int) OVER (ORDER BY id DESC), lead(note, -2, 'none') OVER (ORDER BY id) FROM (SELECT *, min(id) OVER () - 1 AS first FROM loans) s
SELECT id, lag(id) OVER (), array_agg(id) OVER (ROWS 1 PRECEDING) FROM (SELECT id FROM loans ORDER BY due DESC, id) s
SELECT id, array_agg(tags) OVER (ORDER BY id ROWS CURRENT ROW) FROM readers WHERE id < 3
SELECT * FROM (SELECT id, branch, days, row_number() OVER w AS n, sum(days) OVER w, lead(id) OVER w FROM loans WINDOW w AS (PARTITION BY branch ORDER BY id)) s WHERE n <= 2 AND branch > 1 AND days > 0
SELECT r.id, s.* FROM readers r, LATERAL (SELECT sum(days) OVER (ORDER BY id), lag(days, 1, r.age) OVER (ORDER BY id) FROM loans WHERE reader = r.id) s
SELECT r.id, (SELECT max(run) FROM (SELECT sum(days) OVER (ORDER BY id ROWS 1 PRECEDING) AS run FROM loans WHERE branch = r.branch) s) FROM readers r
WITH joined AS (SELECT l.id, l.branch, l.days, lag(l.days) OVER w AS before, lead(l.days) OVER w AS after, lag(l.due) OVER w AS earlier
  FROM loans l JOIN readers r ON r.id = l.reader JOIN branches b ON b.id = l.branch WINDOW w AS (PARTITION BY l.branch ORDER BY l.id)),
  marked AS (SELECT *, sum((days > before)::int) OVER w AS rises, sum((days > after)::int) OVER w AS falls, max(earlier) OVER w AS latest FROM joined WINDOW w AS (PARTITION BY branch ORDER BY id))
  SELECT id, min(days) OVER w, max(days) OVER w, avg(days) OVER w, count(*) OVER w, max(rises) OVER w AS rises, max(falls) OVER w AS falls, max(latest) OVER w AS latest
  FROM marked WINDOW w AS (PARTITION BY branch ORDER BY id ROWS 3 PRECEDING)

-- Whole rows, and set-returning functions
SELECT to_jsonb(r), row_to_json(b)::text, b IS NULL AS no_branch, (b).city FROM readers r LEFT JOIN branches b ON b.id = r.branch
SELECT r.id, jsonb_agg(l.* ORDER BY l.id) FROM readers r LEFT JOIN loans l ON l.reader = r.id GROUP BY r.id
SELECT id, tag, n FROM readers, unnest(tags) WITH ORDINALITY t (tag, n)
SELECT tag, count(*) FROM readers r CROSS JOIN unnest(r.tags) tag GROUP BY tag
SELECT id, upper(unnest(tags)) FROM readers
SELECT unnest(tags) AS tag, count(*) FROM readers GROUP BY 1
SELECT id, key, value FROM readers LEFT JOIN jsonb_each_text(profile) ON key <> 'n'
SELECT id, (SELECT string_agg(t, '+') FROM unnest(tags) t) FROM readers
SELECT day::date, count(l.id) FROM generate_series(date '2031-01-30', '2031-02-03', interval '1 day') day LEFT JOIN loans l ON l.due = day GROUP BY day
SELECT id, p.* FROM readers, jsonb_to_record(profile) p (n numeric, list jsonb, missing text)
SELECT branch, x.* FROM (SELECT branch, json_agg(l) AS list FROM loans l GROUP BY branch) s, json_to_recordset(list) AS x (id int, due date, note json, days text)
SELECT id, g FROM readers, generate_series(1, age) g
SELECT id, weeks FROM loans WHERE weeks > 0.1
SELECT DISTINCT ON (branch) branch, id, unnest(tags) AS tag FROM readers ORDER BY branch, id
SELECT DISTINCT ON (branch) branch, id, generate_series(1, 3) AS n FROM readers ORDER BY branch, id, n DESC
SELECT id, generate_series(3, 1, -1) AS n FROM readers ORDER BY id LIMIT 4
SELECT id, generate_series(3, 1, -1) AS n FROM readers ORDER BY id FETCH FIRST 4 ROWS WITH TIES
SELECT ARRAY(SELECT unnest(ARRAY[days, 9, 0]) FROM loans ORDER BY id)
SELECT to_jsonb(x), (x).id, (x).city FROM branches x (city, id)
SELECT to_jsonb(x), x.z FROM (SELECT array_agg(b) AS list FROM branches b) s, unnest(list) x (z)
SELECT to_jsonb(v) FROM branches b, LATERAL (VALUES (b.*)) v
SELECT r.id, s IS NULL AS absent, s IS NOT NULL AS present FROM readers r LEFT JOIN (SELECT FROM branches LIMIT 1) s ON r.age > 1
SELECT value::text FROM json_to_record('{"value": "\u0041"}') r (value json)
SELECT l.days + 1 AS next, reader, count(*) FROM loans l GROUP BY GROUPING SETS ((1, reader), (days + 1), (next, l.reader), (l.days + 1, 2))
SELECT (SELECT city FROM branches b WHERE b.id = r.branch) AS city, count(*) FROM readers r GROUP BY 1
-- Aggregates of one group collect their rows in one order, so their items can be paired by position.
SELECT branch, u.* FROM (SELECT branch, array_agg(name) AS names, array_agg(age) AS ages, array_agg(standing) AS standings FROM readers GROUP BY branch) g, unnest(names, ages, standings) u (name, age, standing)
SELECT jsonb_object(array_agg(id::text), array_agg(note)) FROM loans
SELECT u.* FROM (SELECT array_agg(fine ORDER BY branch) AS fines, array_agg(due ORDER BY branch) AS dues FROM loans) g, unnest(fines, dues) u (fine, due)
SELECT split_part(names, '|', i::int) AS name, p.profile, g.tags -> (i::int - 1) AS tags FROM (SELECT string_agg(name, '|') AS names, json_agg(profile::json) AS profiles, jsonb_agg(tags) AS tags FROM readers) g, jsonb_array_elements(profiles::jsonb) WITH ORDINALITY p (profile, i)
SELECT u.* FROM (SELECT array_agg(reader) FILTER (WHERE days <> 0) AS readers, array_agg(6 / days) FILTER (WHERE days <> 0) AS shares FROM loans GROUP BY ROLLUP (branch)) g, unnest(readers, shares) u (reader, share)
SELECT w.id, u.* FROM (SELECT id, array_agg(name) OVER (PARTITION BY branch) AS names, array_agg(age) OVER (PARTITION BY branch) AS ages FROM readers) w, unnest(names, ages) u (name, age)
SELECT w.id, u.* FROM (SELECT id, array_agg(name) OVER (ORDER BY branch) AS names, array_agg(age) OVER (ORDER BY branch) AS ages FROM readers) w, unnest(names, ages) u (name, age)
-- A later member of a row has a subquery that can raise.
SELECT id, (id, (SELECT count(*) FROM loans WHERE reader = r.id)::int / 2) IN (SELECT reader, branch FROM visits) AS found FROM readers r
SELECT id FROM readers r WHERE ((age, (SELECT max(6 / nullif(days, 0)) FROM loans WHERE reader = r.id)) NOT IN (SELECT count(city), 2 FROM branches)) IS NOT TRUE
SELECT id, (id, CASE WHEN age <> 0 THEN (SELECT max(days / r.age) FROM loans) END) = ANY (SELECT reader, days FROM loans) AS found FROM readers r
