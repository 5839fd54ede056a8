CREATE EXTENSION ltree;
CREATE EXTENSION pg_trgm;
CREATE DOMAIN natural_number AS int CHECK (VALUE >= 0);
CREATE DOMAIN money_amount AS numeric(6, 2);
CREATE FUNCTION doubled(x int) RETURNS int IMMUTABLE RETURN x * 2;
CREATE FUNCTION charge(amount numeric, rate int DEFAULT 2) RETURNS numeric LANGUAGE sql AS 'SELECT amount * rate';
CREATE FUNCTION or_zero(int) RETURNS bigint LANGUAGE sql AS 'SELECT coalesce($1, 0);';
CREATE FUNCTION strictly_one(int) RETURNS int STRICT LANGUAGE sql AS 'SELECT 1';
CREATE FUNCTION is_late(due date, today date) RETURNS bool IMMUTABLE RETURN due < today;
CREATE FUNCTION loan_count(id int) RETURNS int STABLE LANGUAGE sql
  AS 'SELECT count(*) FROM loans WHERE reader = loan_count.id';
CREATE FUNCTION loans_of(who int) RETURNS SETOF loans STABLE LANGUAGE sql AS 'SELECT * FROM loans WHERE reader = who';
CREATE FUNCTION loan_ids(who int) RETURNS SETOF bigint STABLE STRICT LANGUAGE sql AS 'SELECT id FROM loans WHERE reader = who';
CREATE FUNCTION totals(least_days int = 0) RETURNS TABLE (reader int, total numeric) STABLE LANGUAGE sql
  AS 'SELECT reader, sum(fine) FROM loans WHERE days >= least_days GROUP BY 1';
CREATE FUNCTION span_of(who int, OUT low date, OUT high date) STABLE LANGUAGE sql
  AS 'SELECT min(due), max(due) FROM loans WHERE reader = who';
CREATE FUNCTION label(r readers) RETURNS text STABLE LANGUAGE sql AS $$SELECT r.name || '#' || r.id$$;
CREATE FUNCTION first_of(anyelement, anyelement) RETURNS anyelement IMMUTABLE LANGUAGE sql AS 'SELECT coalesce($1, $2)';
CREATE FUNCTION ancestors(who int) RETURNS int[] STABLE LANGUAGE sql AS
  'WITH RECURSIVE up (id) AS (SELECT who UNION SELECT branch FROM readers JOIN up USING (id)) SELECT array_agg(id ORDER BY id) FROM up';
CREATE FUNCTION apart(int, int) RETURNS int IMMUTABLE RETURN abs($1 - $2);
CREATE OPERATOR <-> (LEFTARG = int, RIGHTARG = int, FUNCTION = apart);
CREATE FUNCTION points(standing) RETURNS int IMMUTABLE RETURN CASE $1 WHEN 'good' THEN 2 ELSE 0 END;
CREATE CAST (standing AS int) WITH FUNCTION points;
CREATE FUNCTION shout(words text) RETURNS text IMMUTABLE LANGUAGE plpgsql AS $$BEGIN RETURN upper(words) || '!'; END$$;
CREATE FUNCTION halved(n numeric) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$BEGIN RETURN coalesce(n % 100 / 2, 1); END$$;
CREATE FUNCTION picky(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS
  $$BEGIN IF n < 0 THEN RAISE 'no use for %', n; END IF; RETURN n + 1; END$$;
CREATE FUNCTION countdown(n int) RETURNS SETOF int IMMUTABLE LANGUAGE plpgsql AS
  $$BEGIN WHILE n > 0 LOOP RETURN NEXT n; n := n - 1; END LOOP; END$$;
CREATE AGGREGATE product(int) (SFUNC = int4mul, STYPE = int);
-- The driver reads all that follows BEGIN ATOMIC as one statement, so this comes last.
CREATE FUNCTION last_note(who int) RETURNS text STABLE LANGUAGE sql
  BEGIN ATOMIC SELECT note FROM loans WHERE reader = who ORDER BY id DESC; END;
