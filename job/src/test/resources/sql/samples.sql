-- Ordinary and awkward values of each type, in seeded combinations.
CREATE EXTENSION IF NOT EXISTS citext;
CREATE TYPE size AS ENUM ('small', 'medium', 'large');
CREATE TYPE pair AS (n int, label text);
CREATE FUNCTION pick(VARIADIC choices text[]) RETURNS text LANGUAGE sql
  RETURN CASE WHEN random() < 0.93 THEN choices[1 + floor(random() * cardinality(choices))] END;
CREATE FUNCTION some_int() RETURNS int LANGUAGE sql
  RETURN pick('0', '1', '-1', '2', '3', '7', '-13', '40', '1000', '99999', '2147483647', '-2147483648')::int;
CREATE FUNCTION some_numeric() RETURNS numeric LANGUAGE sql
  RETURN pick('0', '0.00', '1', '1.0', '-1.5', '2.5', '0.5', '0.0004', '1.05', '9999.995', '10000', '-73.219', '12', '0.97',
              '123456789012345678901234.5', '0.000000000000000000000017', 'NaN', 'Infinity', '-Infinity')::numeric;
CREATE FUNCTION some_float() RETURNS float8 LANGUAGE sql
  RETURN pick('0', '-0', '1', '0.1', '2.5', '-3.5', '1e15', '1e23', '123456.789', '1e-5', '1e308', '5e-324', '0.333', 'NaN', 'Infinity', '-Infinity')::float8;
CREATE FUNCTION some_text() RETURNS text LANGUAGE sql
  RETURN pick('', 'a', 'A', 'ab', 'abcabc', ' a b ', 'a,b,,c', '12', ' -7 ', '1.50', 'true', 'Éa ß', '🙂a', 'ｚ', E'one\ntwo', 'it''s "x"\', '100%_', 'the quick-brown FOX2go', '2031-02-03');
CREATE FUNCTION some_timestamp() RETURNS timestamp LANGUAGE sql
  RETURN pick('2031-01-31 00:00', '2028-02-29 23:59:59.999999', '2031-03-30 01:30', '2031-03-30 02:30', '2031-10-26 00:45', '2031-10-26 02:30', '2027-01-01 12:00:07.25',
              '2000-12-31 13:05:00.0005', '1969-12-31 23:59:59.5', '0001-01-01', '0044-03-15 11:00 BC', '12021-06-22 04:00', 'infinity', '-infinity')::timestamp;
CREATE FUNCTION some_interval() RETURNS interval LANGUAGE sql
  RETURN pick('0', '1 day', '24 hours', '1 mon', '30 days', '-1 mon 3 days', '1 day -00:00:01', '14 mons 45 days 100:20:30.456789', '-2 years -3 days -04:00', '00:15', '0.000001 sec', '250 years')::interval;
CREATE FUNCTION some_json() RETURNS text LANGUAGE sql
  RETURN pick('null', '1', '1.0', 'true', '"a"', '"q\"\n\u00e9"', '[]', '{}', '[1, "a", null, [2], {"a": 1}]', '["a","b"]', '{"a": 1}', ' {"b": null, "a": 2, "a": 1.50e1} ',
              '{"bb": [1, 2, {"c": null}], "a": {"b": "x", "é": false}}', '[2]');
CREATE FUNCTION some_array() RETURNS int[] LANGUAGE sql
  RETURN pick('{}', '{1}', '{1,2,3}', '{3,NULL,1}', '{2,2}', '[0:1]={7,1}', '{{1,2},{3,4}}')::int[];

SELECT setseed(0.25);
CREATE TABLE samples AS
SELECT id, pick('t', 'f')::bool AS p, pick('t', 'f')::bool AS q,
  pick('0', '1', '2', '3', '5', '-1', '-2')::int AS k, pick('0', '5', '-32768', '32767')::int2 AS small,
  some_int() AS i, some_int() AS j, pick('0', '-1', '6', '4294967296', '9223372036854775807', '-9223372036854775808')::int8 AS big,
  some_numeric() AS n, some_numeric() AS m, some_float() AS f, some_float() AS g, pick('0.1', '-2.5', '16777216', '1234567', '3e38', 'NaN')::real AS r,
  some_text() AS s, some_text() AS t, some_text()::varchar(4) AS v, some_text()::char(3) AS c, pick('a', 'A', 'Ab', 'abc')::citext AS ci,
  some_timestamp() AS ts, some_timestamp() AS ts2, some_timestamp()::timestamptz AS tz, some_timestamp()::date AS d, some_timestamp()::date AS d2,
  pick('00:00', '24:00', '13:14:15.5', '23:59:59.999999')::time AS clock, some_interval() AS iv, some_interval() AS iv2,
  some_json()::json AS js, some_json()::jsonb AS jb, some_json()::jsonb AS jb2, some_array() AS a, some_array() AS b,
  pick('{}', '{a}', '{a,b}', '{bb,2,c}', '{bb,-1}', '{0}', '{"x y",NULL,""}')::text[] AS path,
  pick('small', 'medium', 'large')::size AS e, pick('(1,x)', '(,"a ""b""")', '(,)')::pair AS rec, pick('', '\x00ff', 'abc')::bytea AS bin,
  md5(pick('1', '2'))::uuid AS u, pick('10.1.2.3', '10.0.0.0/8', '::1')::inet AS host,
  pick('empty', '[1,3)', '[2,3)', '[3,8)', '(,1)', '[0,)', '(,)')::int4range AS ir, pick('[1,2.5]', '(1.0,2.5)', '(2.5,)', '[0.5,0.5]')::numrange AS nr,
  pick('[2031-01-31,2031-03-30 02:30)', '(-infinity,2030-01-01]', '[2031-03-30 02:30,infinity]')::tstzrange AS tr
FROM generate_series(1, 300) id;
ALTER TABLE samples ADD PRIMARY KEY (id);

-- For each sample, the expression's text after "=", NULL, or "!" if it raises.
CREATE FUNCTION outcomes(expression text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE outcome text;
BEGIN
  EXECUTE format('PREPARE one(int) AS SELECT CASE WHEN num_nulls(x) = 0 THEN concat(''='', x) END FROM (SELECT %s AS x FROM samples WHERE id = $1 OFFSET 0) s', expression);
  FOR sample IN 1..300 LOOP
    BEGIN
      EXECUTE format('EXECUTE one(%s)', sample) INTO outcome;
    EXCEPTION WHEN OTHERS THEN outcome := '!';
    END;
    RETURN NEXT outcome;
  END LOOP;
  DEALLOCATE one;
END $$;
