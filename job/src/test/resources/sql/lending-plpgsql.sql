CREATE FUNCTION plus_one(n int) RETURNS int LANGUAGE plpgsql AS $$
BEGIN
  -- RETURN n; would be too few
  RETURN n + 1;
END; $$;
CREATE FUNCTION grade(n numeric) RETURNS text STABLE LANGUAGE plpgsql AS $$
BEGIN
  IF n < 0 THEN RETURN n;
  ELSIF n = 0 THEN RETURN 'none; at all';
  ELSEIF (CASE WHEN n > 2 THEN true END) THEN RETURN n > 3;
  ELSE NULL;
  END IF;
  RETURN (6 / n)::int;
END $$;
CREATE FUNCTION rounded(n numeric, step int = 2) RETURNS int STRICT LANGUAGE plpgsql AS $$
DECLARE
  third numeric(6, 1) := n / 3;
  whole CONSTANT int DEFAULT third;
  unset int;
  less int:=-1;
BEGIN
  step = step * 10;
  IF whole > 0 THEN n := n + $2; END IF;
  RETURN coalesce(unset, third * 100 + whole + $1 + rounded.step + less);
END $$;
CREATE FUNCTION share(total int, parts int) RETURNS int LANGUAGE plpgsql AS $$
DECLARE each_one int;
BEGIN
  IF parts = 0 THEN RETURN 0; END IF;
  each_one := total / parts;
  RETURN each_one;
END $$;
CREATE FUNCTION owed(who int) RETURNS numeric LANGUAGE plpgsql AS $$
DECLARE total numeric;
BEGIN
  SELECT sum(fine) INTO total FROM loans WHERE reader = who;
  RETURN CASE WHEN found THEN coalesce(total, -1) END;
END $$;
CREATE FUNCTION city_of(who int) RETURNS text STABLE LANGUAGE plpgsql AS $$
DECLARE home int := 1; place text := 'unset';
BEGIN
  SELECT INTO home branch FROM readers WHERE id = who;
  IF NOT FOUND THEN
    SELECT branch FROM loans WHERE reader = who ORDER BY id DESC INTO home;
    IF NOT FOUND THEN RETURN 'stranger ' || coalesce(home::text, 'without a home'); END IF;
  END IF;
  SELECT city INTO place FROM branches WHERE id = home;
  RETURN coalesce(place, found::text);
END $$;
CREATE FUNCTION has_visited(r readers) RETURNS bool LANGUAGE plpgsql AS
  'BEGIN RETURN EXISTS (SELECT FROM visits v WHERE v.reader = r.id) OR owed(r.id) > 0; END';
CREATE FUNCTION only_note(who int) RETURNS text LANGUAGE plpgsql AS
  'BEGIN RETURN note FROM loans WHERE reader = who AND days > 1; END';
CREATE FUNCTION debts(who int) RETURNS TABLE (loan bigint, amount numeric) LANGUAGE plpgsql AS
  'BEGIN RETURN QUERY SELECT id, fine FROM loans WHERE reader = who; RETURN; END';
CREATE FUNCTION borrowers() RETURNS SETOF int LANGUAGE plpgsql AS
  'BEGIN RETURN QUERY SELECT DISTINCT reader FROM loans; END';
CREATE FUNCTION days_late(due date) RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN current_date - due; END';
CREATE FUNCTION before_b(words text) RETURNS bool LANGUAGE plpgsql AS
  $$DECLARE one text := 'a'; other text := 'B'; BEGIN RETURN one < other; END$$;
