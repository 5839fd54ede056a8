-- Queries that read the clock. It moves through the days on which loans are due.
SELECT id FROM loans WHERE due < now()
SELECT id FROM loans WHERE due <= current_date
SELECT id FROM loans WHERE due = current_date
SELECT id FROM loans WHERE due <> current_date + 1
SELECT id FROM loans WHERE due + days * interval '5 hours' > localtimestamp - interval '15 minutes'
SELECT id FROM loans WHERE now() BETWEEN due AND due + days
SELECT id FROM loans WHERE now() - due > interval '1 day 3 hours' OR fine > 1
SELECT id FROM loans WHERE NOT (now() - interval '1 month' >= due - 31)
SELECT id FROM loans WHERE date_trunc('day', now()) = due OR date_trunc('week', now()) > due
SELECT id FROM loans WHERE (now() AT TIME ZONE 'Asia/Tokyo')::date > due
SELECT id FROM loans WHERE now() > due::timestamp AT TIME ZONE 'America/Lima'
SELECT id FROM loans WHERE extract(epoch FROM now() - due) / 3600 > days * 7
SELECT id FROM loans WHERE extract(dow FROM now()) IN (days, 5, 6)
SELECT id FROM loans WHERE now()::time > time '06:00' + days * interval '1 hour'
SELECT id FROM loans WHERE daterange(due, due + abs(days)) @> current_date
SELECT id FROM loans WHERE (due, due + 2) OVERLAPS (current_date, current_date + 1)
SELECT id FROM loans WHERE current_date IN (due, due + days)
SELECT id FROM loans WHERE due IS DISTINCT FROM current_date
SELECT id FROM loans WHERE coalesce(due, current_date) < greatest(current_date, date '2031-02-01')
SELECT id FROM loans WHERE 10 / (current_date - due) > 2
SELECT id, CASE WHEN current_date <> due THEN 10 / (current_date - due) END AS rate FROM loans
SELECT id, CASE WHEN due < current_date THEN 'late' WHEN due < current_date + 2 THEN 'soon' ELSE 'later' END AS state FROM loans
SELECT id, current_date - due AS late, age(current_date, due) AS age FROM loans
SELECT id, now() - due AS late FROM loans
SELECT id, to_char(now(), 'YYYY-MM-DD HH24') AS hour, date_part('day', now() - due) AS days FROM loans
SELECT id, floor(extract(epoch FROM now() - due) / 60) AS minutes FROM loans
SELECT id, md5(now()::text) < '8' AS coin FROM loans
SELECT now() AS at
SELECT current_date AS today, count(*) FROM loans
SELECT reader, count(*) FILTER (WHERE due < now()) AS late, count(*) FROM loans GROUP BY reader
SELECT reader FROM loans GROUP BY reader HAVING max(due) < current_date
SELECT due < current_date AS late, count(*) FROM loans GROUP BY 1
SELECT due < current_date AS late, count(*) FROM loans GROUP BY ROLLUP (1)
SELECT sum(fine * (current_date - due)) FROM loans
SELECT r.id, l.id AS loan FROM readers r JOIN loans l ON l.reader = r.id AND l.due < now()
SELECT r.id, l.id AS loan FROM readers r LEFT JOIN loans l ON l.reader = r.id AND l.due + r.age < now()
SELECT r.id, l.id AS loan FROM readers r FULL JOIN loans l ON l.reader = r.id AND l.due < now()
SELECT r.id, l.id AS loan FROM readers r JOIN loans l ON l.due = current_date + r.age
SELECT id FROM readers r WHERE NOT EXISTS (SELECT FROM loans WHERE reader = r.id AND due > now() - interval '1 day')
SELECT id FROM readers r WHERE EXISTS (SELECT FROM loans WHERE reader = r.id AND due > current_date + r.age) OR age = 1
SELECT id, (SELECT max(due) FROM loans WHERE reader = r.id AND due <= current_date) AS last FROM readers r
SELECT id FROM loans WHERE current_date NOT IN (SELECT due FROM loans WHERE due IS NOT NULL AND days > 1)
SELECT id FROM loans ORDER BY abs(due - current_date), id LIMIT 3
SELECT id, rank() OVER (ORDER BY due < now(), days) FROM loans
SELECT day::date, count(l.id) FROM generate_series(current_date - 2, current_date, '1 day') day LEFT JOIN loans l ON l.due = day GROUP BY 1
SELECT id FROM loans WHERE due < now() UNION ALL SELECT id FROM readers WHERE current_date > '2031-02-01'
SELECT * FROM (VALUES (current_date), (current_date + 1)) v (day)
SELECT id, is_late(due, current_date) FROM loans
SELECT id, shout(current_date::text || note) FROM loans
WITH RECURSIVE r (id) AS (SELECT 1 UNION SELECT l.branch FROM r JOIN loans l ON l.reader = r.id WHERE l.due + r.id > current_date) TABLE r
WITH RECURSIVE r (day) AS (SELECT date '2031-01-27' UNION ALL SELECT day + 1 FROM r WHERE day < current_date) TABLE r
-- One side of a comparison moves with the clock, and the other would but for a NULL.
SELECT id, (now() - days * interval '5 hours')::date < now() AS before, now() + days * interval '1 hour' IS DISTINCT FROM now() AS shifted FROM loans
SELECT id, now() - days * interval '1 day' = now() AS same, now() >= now() - days * interval '1 day' AS after FROM loans
-- A full join's condition needs the clock and both sides.
SELECT l.id, r.id AS reader FROM loans l FULL JOIN readers r ON l.reader = r.id AND now() - l.due > r.age * interval '1 day'
SELECT l.due, v.minutes, count(*) FROM loans l FULL JOIN visits v ON l.reader = v.reader AND current_date < l.due + v.branch GROUP BY 1, 2
