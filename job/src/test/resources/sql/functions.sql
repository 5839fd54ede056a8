-- SQL functions, which become part of the query.
SELECT id, doubled(days), doubled(x => 3) AS six, doubled(doubled(days)) AS twice FROM loans
SELECT id, charge(fine), charge(fine, 3) AS three, charge(rate => days, amount => fine) AS named FROM loans
SELECT id, or_zero(days), strictly_one(days) FROM loans
SELECT id, loan_count(id), loan_count(branch) AS other FROM readers
SELECT id, last_note(id) FROM readers
SELECT id FROM readers WHERE loan_count(id) > 1 OR age = 2
SELECT loan_count(branch) AS loans, count(*) FROM readers GROUP BY 1
SELECT branch, sum(loan_count(id)), doubled(count(*)::int) FROM readers GROUP BY branch
SELECT r.id, l.id AS loan, l.fine FROM readers r, loans_of(r.id) l
SELECT r.id, l.id AS loan FROM readers r LEFT JOIN LATERAL loans_of(r.id) l ON l.days > 0
SELECT * FROM totals(1)
SELECT * FROM totals() t (who, how_much)
SELECT id, loan_ids(id) FROM readers
SELECT r.id, n FROM readers r, loan_ids(r.id) n
SELECT r.id, s.low, s.high FROM readers r, span_of(r.id) s
SELECT id, (span_of(id)).high FROM readers
SELECT id, label(r), r.label AS again FROM readers r
SELECT id, first_of(days, reader), first_of(note, 'none'::text) AS note FROM loans
SELECT id, days <-> reader AS apart FROM loans
SELECT id, standing::int FROM readers
SELECT id, abs(days)::natural_number, fine::money_amount FROM loans
SELECT id, days::natural_number FROM loans WHERE id < 4
-- Functions that the server computes.
SELECT id, shout(note) FROM loans
SELECT id, shout(shout(name) || id) FROM readers WHERE shout(name) <> 'BO!'
SELECT shout(note), count(*) FROM loans GROUP BY 1
SELECT r.id, l.id AS loan FROM readers r JOIN loans l ON shout(l.note) = shout(r.age::text)
SELECT r.id, l.id AS loan FROM readers r LEFT JOIN loans l ON l.reader = r.id AND shout(l.note || r.name) LIKE '%ADA%'
SELECT id, CASE WHEN days > 0 THEN picky(days) END AS picked FROM loans
SELECT id, picky(days) FROM loans WHERE id < 3
SELECT id, n FROM loans, countdown(days) n
SELECT id, quote_ident(name), to_char(age, 'RN') FROM readers
SELECT id, to_tsvector('english', name || ' loans') AS words FROM readers WHERE to_tsvector('english', name) @@ to_tsquery('english', 'ada | bo')
SELECT id, ts_rank(to_tsvector('simple', name), plainto_tsquery('simple', 'ada')) FROM readers
SELECT id, jsonb_path_query_first(profile, '$.list[*] ? (@ > 1)'), profile @? '$.n' AS has FROM readers
SELECT id, jsonb_path_query(profile, '$.list[*]') FROM readers
SELECT id, (xpath('/a/text()', ('<a>' || name || '</a>')::xml))[1]::text FROM readers
SELECT id, host(('10.0.0.' || id)::inet + 1) FROM readers WHERE ('10.0.0.' || id)::inet << '10.0.0.0/30'
SELECT id, nlevel(('a.' || id)::ltree) FROM readers WHERE ('a.' || id)::ltree ~ 'a.1|2|3'
SELECT id, similarity(name, 'Adam') FROM readers
SELECT id, name ~ '(.).\1' AS echo, name ~ '[[:<:]]A' AS word FROM readers
SELECT reader, bit_or(days), product(days) FROM loans GROUP BY reader
SELECT round(corr(days, id)::numeric, 6) FROM loans
SELECT id, array_positions(tags, 'b'), jsonb_pretty(profile) FROM readers
SELECT id, generate_series(1, age) AS n, unnest(tags) AS tag FROM readers
-- Conversions that a UNION needs and the server computes.
SELECT name::name FROM readers UNION ALL SELECT repeat(note, 70) FROM loans
SELECT ('10.0.0.' || id)::inet AS address FROM branches UNION SELECT '10.0.0.1/32'
-- A full join's condition needs the server and both sides.
SELECT l.id, r.id AS reader FROM loans l FULL JOIN readers r ON l.reader = r.id AND shout(r.name || l.note) LIKE 'A%'
