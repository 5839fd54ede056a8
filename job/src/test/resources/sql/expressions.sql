-- Expressions over the table of samples.sql, separated by " ; ".

-- Precedence and literals
s || k + 1 ; k * 2 ^ 2 ; -k ^ 2 ; 2 ^ k ^ 2 ; s || jb::text ; jb -> 'a' ->> 'b' || s ; i = j IS NULL ; NOT p IS NULL ; NOT p = q ; p OR q AND NOT p ; i < j IS NOT TRUE
b || 1 @> a IS NULL ; k & 3 | 4 # 1 ; k << 1 + 1 ; ~k + 1 ; @ k - 4 ; k+-1 ; k*-2 ; k - - 1 ; k != 1 ; k BETWEEN 1 AND 1 + 1 AND p ; k IN (1) = p ; - k::int8
tz AT TIME ZONE 'UTC' + iv ; s LIKE 'a' || '%' ; s COLLATE "C" < t ; k /* a /* nested */ comment */ + 1 ; k ISNULL ; k NOTNULL ; p IS UNKNOWN ; p IS NOT FALSE ; "k" + K + samples.k + public.samples.k
E'a\'b\n\x41\101\u00e9\\' ; $x$a'b$$ $x$ ; $$;x$$ ; 'a''b\' ; -2147483648 ; 2147483648 ; -9223372036854775808 ; 9223372036854775808 ; 1e3 ; 1.50e-1 ; .5 ; 5. ; NULL IS NULL ; 'a' ; true
DATE '2031-02-03' ; timestamp with time zone '2031-02-03T04:05:06.7+05:30' ; timestamp(0) '2031-02-03 04:05:06.5' ; TIME '4:05 pm' ; double precision '1.5' ; 'Feb 3, 2031'::date ; '3 february 2031'::date
INTERVAL '90' DAY ; interval '1.5' hour ; interval '1-2' year to month ; interval '3 4:05:06' day to minute ; '26 hours 5 min'::interval hour ; interval '1.5 weeks ago' ; interval 'P1Y2M3DT4H5M6.5S' ; interval '1.75 months'

-- Comparison and logic
p AND q ; p OR q ; p < q ; i = big ; i < n ; n = m ; n >= m ; f = g ; f < g ; r = 0.1 ; r = '0.1' ; r IN (0.1, 7) ; r < f ; n < f ; s < t ; s = v ; c = v ; c = s ; c < 'a ' ; ci = 'a' ; ci = s ; ci < 'AB'
d < ts ; ts = tz ; d = '2031-01-31' ; iv = iv2 ; iv < iv2 ; clock < '13:00' ; jb = jb2 ; jb < jb2 ; a = b ; a < b ; e > 'small' ; u < 'D0000000000000000000000000000000' ; bin < 'abd' ; rec = rec ; host = host
i IS DISTINCT FROM j ; n IS NOT DISTINCT FROM m ; k BETWEEN SYMMETRIC 3 AND 1 ; k NOT BETWEEN i AND j ; k IN (1, 2, NULL) ; k NOT IN (1, i, 2.0) ; n IN (1, 0.5) ; v IN ('a', 'ab') ; c IN ('a', 'ab') ; e IN ('small', 'large')
(k, p) = (1, q) ; (k, i) < (2, j) ; (k, i, s) >= (2, j, t) ; (k, p) <> (1, q) ; (k, p) IN ((1, true), (2, q)) ; (k, p) IS DISTINCT FROM (1, q) ; (k, i) IS NULL ; rec IS NULL ; rec IS NOT NULL ; (rec).label ; ROW(k, s, a)::text
k = ANY (a) ; k <> ALL (a) ; n > ALL (a) ; k = ANY ('{1,2}') ; k <> ALL (ARRAY[1, NULL]) ; s LIKE ANY (ARRAY['a%', '%b']) ; s NOT ILIKE ALL ('{a%,%B}') ; 'a' = ANY (path) ; v = ANY (ARRAY['a', 'ab']::varchar[]::text[])
CASE k WHEN 1 THEN 'one' WHEN i THEN s END ; CASE WHEN p THEN i WHEN q THEN n ELSE f END ; CASE WHEN p THEN v ELSE s END ; CASE WHEN p THEN s ELSE v END ; CASE WHEN p THEN d ELSE tz END ; CASE WHEN k = 0 THEN 0 ELSE 6 / k END
coalesce(small, i, big) ; coalesce(v, 'none') ; coalesce(c, s) ; coalesce(k, 1 / (k - k)) ; nullif(k, 1) ; nullif(k, 1.0) ; nullif(small, big) ; nullif(v, 'a') ; nullif(r, 1) ; nullif(d, ts) ; nullif(c, 'a') ; greatest(i, j, k) ; least(n, 1.25) ; greatest(s, t) ; least(d, ts) ; num_nulls(i, s, p) ; num_nonnulls(i, s)
ROW(k) IS DISTINCT FROM NULL ; (k, i) IS NOT DISTINCT FROM NULL ; r IN (0.1, 7, n)

-- Numbers
i + j ; i - j ; i * j ; i / j ; i % j ; small + small ; small * k ; small / k::int2 ; big + i ; big - i ; big * k ; big / k ; big % k ; -i ; -big ; -small ; abs(i) ; abs(big) ; +k ; i & big ; i | j ; i >> k ; small << 3 ; big << k ; gcd(i, j) ; mod(i, 7)
n + m ; n - m ; n * m ; n / m ; n % m ; i / m ; n / 3 ; div(n, m) ; -n ; abs(n) ; sign(n) ; round(n) ; round(n, k) ; trunc(n) ; trunc(n, k) ; ceil(n) ; floor(n) ; scale(n) ; trim_scale(n) ; round(i) ; round(i, 2) ; width_bucket(k, 0, 4.5, 3)
sqrt(n) ; ln(n) ; log(n) ; log10(m) ; log(2, n) ; log(n, m) ; exp(n) ; exp(k / 3.0) ; n ^ 2 ; n ^ k ; power(n, 0.5) ; power(1.05, k / 12.0) ; power(k, 2) ; sqrt(k)
f + g ; f - g ; f * g ; f / g ; r + r ; r * r ; r / 3 ; r * n ; -f ; abs(f) ; sign(f) ; round(f) ; trunc(f) ; ceil(f) ; floor(f) ; sqrt(f) ; radians(k) ; degrees(k) ; pi() * k
round(ln(f)::numeric, 9) ; round(exp(k)::numeric, 9) ; round(sin(k)::numeric + cos(k)::numeric + atan2(k, 2)::numeric, 9) ; round(acos(k)::numeric, 9) ; round(cbrt(i)::numeric, 9)
width_bucket(id, 0, 100, 100) ; width_bucket(id, 300, 0, 300) ; width_bucket(big, -9223372036854775807, 9223372036854775807, 2) ; width_bucket(f, g, 1000, k)

-- Casts
i::int2 ; big::int ; n::int ; n::int8 ; f::int ; f::int8 ; r::int2 ; big::real ; big::float8 ; n::float8 ; n::real ; f::real ; r::float8 ; f::numeric ; r::numeric ; n::numeric(6, 2) ; n::numeric(3) ; f::decimal(8, 3) ; p::int ; k::bool
s::int ; s::numeric ; s::float8 ; s::bool ; s::date ; s::jsonb ; replace(s, 'ab', 'small')::size ; s::varchar(2) ; s::char(5) ; s::char ; c::text ; c::varchar ; s::citext ; p::text ; f::text ; r::text ; tz::text ; iv::text ; a::text ; rec::text ; bin::text ; host::text ; e::text
d::timestamp ; d::timestamptz ; ts::date ; tz::time ; ts::timestamp(0) ; tz::timestamptz(3) ; clock::time(0) ; clock::interval ; iv::time ; iv::interval(2) ; date(tz) ; js::jsonb ; jb::json ; nullif(jb, 'null')::numeric ; nullif(jb, 'null')::int ; nullif(jb, 'null')::bool ; a::text[] ; a::numeric(3, 1)[] ; CAST(u::text AS uuid)

-- Text
s || t ; s || k ; p || s ; c || '|' ; d || 'x' ; concat(s, k, p, c, NULL, d) ; concat_ws('-', s, k, t) ; concat_ws(s, 1, 2) ; format('%s: %s%%', s, n) ; format('%2$L %1$-4s|%3s$', k, s) ; length(s) ; length(c) ; char_length(v) ; octet_length(s) ; octet_length(c) ; upper(s) ; lower(s) ; initcap(s) ; lower(ci)
substr(s, k) ; substr(s, k, 2) ; substring(s FROM 2 FOR k) ; substring(s FOR 2) ; left(s, k) ; right(s, k) ; position(t IN s) ; strpos(s, 'a') ; overlay(s PLACING 'XY' FROM k) ; overlay(s PLACING t FROM 2 FOR k) ; trim(s) ; trim(LEADING 'ab' FROM s) ; rtrim(s, t) ; trim(BOTH FROM s)
lpad(s, k + 2) ; lpad(s, 9, t) ; rpad(s, 6, '🙂-') ; replace(s, 'a', t) ; replace(s, t, '-') ; translate(s, 'ab🙂', 'é') ; repeat(s, k) ; reverse(s) ; split_part(s, ',', k) ; split_part(s, t, 1) ; starts_with(s, t) ; ascii(s) ; chr(i) ; quote_literal(s) ; to_hex(i) ; to_hex(big)
md5(s) ; encode(sha256(bin), 'hex') ; encode(convert_to(repeat(s, 19), 'UTF8'), 'base64') ; length(bin || bin)
s LIKE 'a%' ; s LIKE '_a' ; s NOT LIKE '%b%c' ; s LIKE '%\%\_' ; s LIKE '%!%_' ESCAPE '!' ; s LIKE '%\' ESCAPE '' ; s ILIKE '%A%' ; s ILIKE 'é%' ; c LIKE 'a' ; c LIKE 'a%' ; ci LIKE 'a%' ; s SIMILAR TO '(a|b)+c%' ; s NOT SIMILAR TO '[0-9]+._*'
s ~ '^[a-c]+$' ; s ~* 'fox\d' ; s !~ '\s' ; s ~ 'e.t' ; s ~ '(?n)e$' ; s ~ '\mb\M' ; s ~ '^\w+$' ; s ~ '[[:upper:]][^[:space:]]' ; ci ~ 'B' ; substring(s FROM '\d+') ; substring(s FROM 'a(b|bc)') ; regexp_match(s, '(\w+)\W+(\w+)?') ; regexp_match(s, '^(.*?)(b.*)$')
regexp_replace(s, '[aeiou]', '<\&>', 'gi') ; regexp_replace(s, '(a)(b)?', '\2\1\\') ; regexp_replace(s, 'x*', '-', 'g') ; regexp_replace(s, 'a|ab|abc', '') ; regexp_replace(s, '(?<=a)b(?!c)', '_') ; regexp_split_to_array(s, '\s*') ; regexp_split_to_array(s, ',') ; regexp_count(s, 'a') ; regexp_like(s, 'A', 'i') ; regexp_substr(s, 'b.')
'%]' SIMILAR TO '[]%]+' ; '*' SIMILAR TO '[^]%]' ; 'ac' SIMILAR TO 'a|b\"c' ; similar_to_escape(s || '\"(b)\"[[:alpha:]_]$')

-- Dates and times
d + k ; k + d ; d - i ; d - d2 ; d + iv ; d - iv ; d + clock ; ts + iv ; iv + tz ; ts - iv ; ts - ts2 ; tz - ts ; d - ts ; ts + '1 day' ; clock + iv ; clock - iv ; clock - time '12:00' ; iv + iv2 ; iv - iv2 ; -iv ; iv * k ; iv * 0.37 ; 1.5 * iv ; iv / k ; iv / 7
age(ts, ts2) ; age(d, d2) ; justify_hours(iv) ; justify_days(iv) ; justify_interval(iv - iv2) ; isfinite(d) ; date_bin('15 min', ts, '2020-01-01 00:07') ; make_date(2031, k, 29) ; make_time(k, 5, 1.5) ; make_timestamp(2031, 2, k, 3, 4, 5.25) ; make_interval(days => k, secs => 1.5) ; make_interval(1, k) ; to_timestamp(i) ; to_timestamp(f)
extract(year FROM ts) ; extract(month FROM d) ; extract(day FROM tz) ; extract(hour FROM ts) ; extract(minute FROM clock) ; extract(second FROM ts) ; extract(milliseconds FROM ts) ; extract(microseconds FROM clock) ; extract(epoch FROM tz) ; extract(epoch FROM d) ; extract(epoch FROM clock) ; extract(dow FROM d) ; extract(isodow FROM ts)
extract(doy FROM d) ; extract(week FROM d) ; extract(isoyear FROM d) ; extract(quarter FROM d) ; extract(decade FROM d) ; extract(century FROM d) ; extract(millennium FROM d) ; extract(epoch FROM iv) ; extract(year FROM iv) ; extract(month FROM iv) ; extract(days FROM iv) ; extract(hour FROM iv) ; extract(minute FROM iv) ; extract(second FROM iv)
date_part('epoch', ts) ; date_part('epoch', iv) ; date_part('epoch', d) ; date_part('second', ts) ; date_part('milliseconds', iv) ; date_part('hour', d) ; date_part('YEAR', d)
date_trunc('second', ts) ; date_trunc('hour', tz) ; date_trunc('day', ts) ; date_trunc('week', d) ; date_trunc('month', d) ; date_trunc('quarter', ts) ; date_trunc('year', ts) ; date_trunc('decade', ts) ; date_trunc('century', ts) ; date_trunc('millennium', ts) ; date_trunc('hour', iv) ; date_trunc('year', iv) ; date_trunc('day', iv)
date_trunc('day', tz, 'Europe/Paris') ; date_trunc('hour', tz, 'Asia/Kolkata') ; tz AT TIME ZONE 'Europe/Paris' ; ts AT TIME ZONE 'europe/paris' ; ts AT TIME ZONE 'UTC' AT TIME ZONE 'America/New_York' ; tz AT TIME ZONE '+05:30' ; tz AT TIME ZONE 'UTC-3' ; tz AT TIME ZONE INTERVAL '-08:00' ; d AT TIME ZONE 'Asia/Tokyo'
to_char(ts, 'YYYY-MM-DD"T"HH24:MI:SS.MS') ; to_char(tz, 'FMDay, FMDDth FMMonth YY HH12:MI am TZ OF') ; to_char(d, 'Dy DY dy Mon MONTH day DDD D ID W WW IYYY-IW "Q"Q BC') ; to_char(ts, 'US FF2 SSSS FMHH pm tz') ; to_char(iv, 'DD HH24:MI:SS') ; to_char(clock, 'HH:MI PM') ; to_date(s, 'YYYY-MM-DD') ; to_timestamp(s || ' 04:05', 'YYYY-MM-DD HH24:MI')
to_char(n, '999,999.99') ; to_char(n, 'FM999,990.00') ; to_char(n, 'FM9999.99') ; to_char(n, '0000') ; to_char(n, '$9,999.0') ; to_char(i, 'FM00000') ; to_char(i, '9,999') ; to_char(k, '90.9%') ; to_char(f, 'FM990.099')
'1'::text::interval day

-- JSON
jb -> 'a' ; jb ->> 'a' ; jb -> k ; jb ->> k ; js -> 'a' ; js ->> 'bb' ; js -> k ; jb #> path ; jb #>> path ; js #> path ; jb #>> '{}' ; js #>> '{}' ; jsonb_extract_path_text(jb, 'a', 'b') ; jb['bb'][k] ; jb['a'] ; jb @> jb2 ; jb <@ jb2 ; jb @> '{"a": 1.0}' ; jb ? s ; jb ?| path ; jb ?& path
jb || jb2 ; jb - 'a' ; jb - k ; jb - path ; jb #- path ; jsonb_set(jb, path, jb2) ; jsonb_set(jb, path, '0', false) ; jsonb_typeof(jb) ; json_typeof(js) ; jsonb_array_length(jb) ; json_array_length(js) ; jsonb_strip_nulls(jb)
to_jsonb(samples) ; to_json(samples) ; row_to_json(rec) ; array_to_json(a) ; to_jsonb(s) ; jsonb_build_object('k', k, 's', s, 'k', f, 'in', js) ; json_build_object(s, n, k, tz, 'a', a) ; jsonb_build_array(p, NULL, d, iv, 'x') ; json_build_array(js, f, rec) ; json_build_object() ; jsonb_build_array()
jb #> '{"0 "}' IS NULL ; jb #> '{" 0"}' ; '{"a": {"b": 1}, "a": {}}'::json #> '{a,b}'

-- Arrays
ARRAY[k, n] ; ARRAY[s, 'x', NULL] ; ARRAY[[k, 1], [2, i]] ; ARRAY[a, b] ; ARRAY[]::text[] ; ARRAY['1', k]::text[] ; ARRAY[iv, iv2] ; ARRAY[rec] ; a[k] ; a[2][k] ; a[2:k] ; a[:2] ; path[k:] ; a || b ; a || k ; n || a ; path || '{z}' ; array_append(path, s) ; array_cat(a, b)
a @> b ; a <@ b ; a && b ; path @> ARRAY['a'] ; path && '{a,0}' ; cardinality(a) ; array_length(a, k) ; array_lower(a, 1) ; array_upper(a, 1) ; array_ndims(a) ; array_position(a, k) ; array_remove(a, k) ; array_replace(a, k, i) ; array_to_string(a, '-') ; array_to_string(path, s, '?') ; string_to_array(s, ',') ; string_to_array(s, t, 'a')

-- Ranges
int4range(k, i) ; int4range(k, i, '(]') ; int8range(k, big, '[]') ; numrange(n, m, '()') ; daterange(d, d2, '[]') ; daterange(d, d2, '()') ; tsrange(ts, ts2) ; tstzrange(tz, NULL, '(]') ; ' (1,4] '::int4range ; '{"[2031-02-03,2031-02-03]",NULL}'::daterange[]
lower(ir) ; upper(nr) ; upper(tr) ; isempty(ir) ; lower_inf(ir) ; upper_inf(nr) ; ir @> k ; n <@ nr ; tr @> tz ; int4range(k, 3, '[]') <@ ir ; numrange(1, n, '(]') @> nr ; ir && '[2,3]' ; nr && numrange(NULL, n, '[]') ; ir = '[1,2]' ; (ts, ts2) OVERLAPS (d, d2) ; (ts, ts) OVERLAPS (tz, ts2)
-- Extreme counts, and a suffix that is ignored
right(s, greatest(i, -2147483647)) ; overlay(s placing t from i for 1) ; overlay(s placing t from 2 for i) ; overlay(s placing t from i) ; to_char(ts, 'OFth FMOFTH')
