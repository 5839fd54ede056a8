-- Queries that depend on the order of text. CollationTest runs each under several collations.
SELECT a FROM t ORDER BY a LIMIT 7
SELECT b FROM t ORDER BY b DESC NULLS LAST LIMIT 7 OFFSET 5
SELECT id FROM t ORDER BY left(a, 1) FETCH FIRST 20 ROWS WITH TIES
SELECT id FROM t ORDER BY padded, id LIMIT 25
SELECT id FROM t ORDER BY caseless, id LIMIT 25
SELECT id FROM t ORDER BY tags, id LIMIT 25
SELECT id FROM t ORDER BY plain, id LIMIT 25
SELECT id FROM t ORDER BY derived, id LIMIT 25
SELECT id FROM t ORDER BY raw, id LIMIT 25
SELECT id FROM t ORDER BY a COLLATE "C", id LIMIT 25
SELECT id FROM t ORDER BY plain COLLATE "default", id LIMIT 25
SELECT id FROM t ORDER BY plain COLLATE "de-x-icu", id LIMIT 25
SELECT id FROM t ORDER BY (id - 30)::name, id LIMIT 25
SELECT id FROM t ORDER BY to_jsonb(plain) ->> 0, id LIMIT 25
SELECT * FROM firsts
SELECT DISTINCT a FROM t ORDER BY a LIMIT 9
SELECT a, count(*) FROM t GROUP BY a HAVING a > 'b' OR a < 'B' ORDER BY a LIMIT 9
SELECT a, count(*) FROM t GROUP BY ROLLUP (a) ORDER BY a LIMIT 9
SELECT DISTINCT ON (g) g, a FROM t ORDER BY g, a DESC NULLS LAST
SELECT DISTINCT ON (a) a, b FROM t ORDER BY a, b
SELECT a FROM t UNION SELECT b FROM t ORDER BY 1 LIMIT 9
SELECT tag FROM t, unnest(tags) tag ORDER BY tag LIMIT 30
SELECT id, a < b AS l, a <= 'm' AS le, a > padded AS p, padded >= 'a ' AS ge, caseless < 'M' AS c FROM t
SELECT id, a BETWEEN 'a' AND 'Z' AS within, a BETWEEN SYMMETRIC b AND 'c' AS either FROM t
SELECT id, (a, id) > (b, 30) AS after, tags < ARRAY[a, b] AS less FROM t
SELECT id, a < ANY (tags) AS one, a >= ALL (tags) AS every, b > ALL ('{a,B}') AS fixed FROM t
SELECT 'a' < 'B' AS less, greatest('a', 'B') AS most
SELECT x.id, count(*) FROM t x JOIN t y ON x.g = y.g AND x.a < y.b GROUP BY x.id
SELECT id, a > ALL (SELECT b FROM t WHERE id % 20 = 1 AND b IS NOT NULL) AS every FROM t
SELECT id, a <= ANY (SELECT b FROM t y WHERE y.g = x.g AND y.id % 9 = 1) AS one FROM t x
SELECT id, (a, g) < ANY (SELECT b, g FROM t WHERE id % 20 = 1) AS one FROM t
SELECT id, greatest(a, b, 'M') AS most, least(padded, 'a') AS least, greatest(tags, '{a}') AS list FROM t
SELECT id, greatest(plain, 'b' COLLATE "en-x-icu") < 'Z' AS kept FROM t
SELECT g, min(a), max(b), min(padded) AS p, lower(max(caseless)) AS c, max(tags) AS list FROM t GROUP BY g
SELECT min(a) FILTER (WHERE a > 'a'), max(DISTINCT b), min(plain) AS plain, max(a COLLATE "C") AS raw FROM t
SELECT g, max(a) FROM t GROUP BY CUBE (g) ORDER BY max(a), g LIMIT 3
SELECT min(column1) FROM (VALUES ('B'), ('a')) v
SELECT id, (SELECT max(b) FROM t y WHERE y.b < x.a) AS below FROM t x
SELECT g, string_agg(a, ',' ORDER BY a), array_agg(id ORDER BY b DESC, id) FROM t GROUP BY g
SELECT g, array_agg(DISTINCT a), string_agg(DISTINCT b, ','), jsonb_agg(DISTINCT a ORDER BY a DESC) FROM t GROUP BY g
SELECT array_agg(a) FROM (SELECT a FROM t ORDER BY a) sorted
SELECT ARRAY(SELECT b FROM t ORDER BY b) AS list
SELECT g, mode() WITHIN GROUP (ORDER BY a), percentile_disc(0.4) WITHIN GROUP (ORDER BY b DESC) FROM t GROUP BY g
SELECT id, dense_rank() OVER (PARTITION BY g ORDER BY a), lag(a) OVER (ORDER BY b, id) FROM t
SELECT id, min(a) OVER (PARTITION BY g), count(*) OVER (PARTITION BY g ORDER BY b) FROM t
SELECT id, max(a) OVER (ORDER BY b, id ROWS 2 PRECEDING), first_value(a) OVER (PARTITION BY g ORDER BY a) FROM t
SELECT id FROM (SELECT id, row_number() OVER (PARTITION BY g ORDER BY a, id) AS n FROM t) ranked WHERE n <= 2
SELECT g, string_agg(DISTINCT left(a, 1), b ORDER BY left(a, 1)) FROM t GROUP BY g
SELECT id FROM t ORDER BY ROW(g, a), id LIMIT 25
SELECT id FROM t ORDER BY ROW(left(plain, 1), ROW(tags, padded)) DESC, id LIMIT 25
SELECT id FROM t ORDER BY ROW(plain, g)::pair, id LIMIT 25
SELECT array_agg(id ORDER BY x) FROM (SELECT a, plain, id FROM t) x
SELECT id FROM t ORDER BY ARRAY[ROW(a, g), ROW(b::text, id)], id LIMIT 25
SELECT id, greatest(ROW(a, plain), ROW(b::text, plain)) AS most FROM t
SELECT g, array_agg(DISTINCT ROW(a, plain)) FROM t GROUP BY g
SELECT id FROM t ORDER BY (CASE g WHEN 0 THEN true END)::text::name || '', id LIMIT 25
SELECT id FROM t ORDER BY to_jsonb(a)::name, id LIMIT 25
SELECT id FROM t ORDER BY a::name, id LIMIT 25
SELECT id, rank() OVER (ORDER BY plain::swedish) FROM t
SELECT id FROM t ORDER BY plain_of(id), id LIMIT 25
SELECT word FROM plains() WHERE word < 'b'
SELECT id, is_early(a, b) AS own, is_early(to_jsonb(a) ->> 0, plain) AS shared, is_early('B', plain) AS fixed FROM t
SELECT id, is_before(a, b) AS own, is_before(plain, 'b') AS raw, is_before(plain, a COLLATE "sv-x-icu") AS named FROM t
SELECT id, is_before(plain, 'b' COLLATE "default") AS usual, is_before(echo(plain), 'b') AS nested, has_early(tags) FROM t
SELECT id, is_before('a', 'B' COLLATE "C") AS fixed, echo(a) < 'b' AS own, echo(plain) < 'b' AS raw FROM t
SELECT g, earliest(a) AS own, earliest(plain) AS raw, earliest(plain COLLATE "sv-x-icu") < 'Z' AS named FROM t GROUP BY g
SELECT id FROM t WHERE a < greatest(b, 'm') GROUP BY id, greatest(a, b) ORDER BY greatest(a, b), id LIMIT 9
WITH RECURSIVE up (word) AS (SELECT min(a) FROM t UNION SELECT (SELECT min(a) FROM t WHERE a > word) FROM up WHERE word < 'c') SELECT word FROM up
SELECT x, count(*) FROM (SELECT a || b COLLATE "C" AS x FROM t) words GROUP BY x HAVING x > 'M' OR x = 'a'
