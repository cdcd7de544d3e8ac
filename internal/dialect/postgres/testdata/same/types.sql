-- Every type in the manual's chapter on data types, with a value at an edge.
CREATE TABLE numbers (
  a smallint, b integer, c bigint, d numeric, e numeric(38,12), f numeric(5), g real, h double precision, i money,
  j smallserial, k serial, l bigserial);
INSERT INTO numbers VALUES
  (-32768, 2147483647, -9223372036854775808, 1.500, -0.000000000001, 99999, 'NaN', '-0', '-92233720368547758.08'),
  (NULL, NULL, NULL, 'NaN', NULL, NULL, 1.2345678, 0.30000000000000004, 0.05);
CREATE TABLE texts (a varchar(3), b varchar, c char(3), d char, e text, f bpchar, g name, h "char", i bytea, j text COLLATE "C");
INSERT INTO texts VALUES ('😀é ', '', 'a', 'x', E'\\N\t\n', 'b', 'n', 'q', '\x00ff', 'c');
CREATE TABLE clocks (
  a date, b time, c time(0), d timetz, e timetz(2), f timestamp, g timestamp(3), h timestamptz, i timestamptz(0),
  j interval, k interval(2), l interval year to month, m interval day to second(1));
INSERT INTO clocks VALUES ('4713-01-01 BC', '24:00', '01:02:03', '01:02:03+05:45', '01:02:03.45-02', 'infinity', '2020-01-02 03:04:05.678',
  '294276-12-31 23:59:59.999999+00', '1800-01-01+00', '1 year -2 days 03:04:05.000006', '1.25 s', '-14 months', '3 days 00:00:00.5');
CREATE TABLE shapes (a point, b line, c lseg, d box, e path, f polygon, g circle);
INSERT INTO shapes VALUES ('(0.1,2)', '{1,2,3}', '[(0,0),(1,1)]', '(1,1),(0,0)', '[(0,0),(1,1)]', '((0,0),(1,1),(1,0))', '<(0,0),1e-300>');
CREATE TABLE others (
  a boolean, b cidr, c inet, d macaddr, e macaddr8, f bit, g bit(70), h varbit, i varbit(5), j tsvector, k tsquery, l uuid, m xml,
  n json, o jsonb, p jsonpath, q oid, r regclass, s regtype, t regconfig, u regproc, v pg_lsn, w txid_snapshot, x tid, y xid, z refcursor);
INSERT INTO others VALUES (true, '10.0.0.0/8', '::1', '08:00:2b:01:02:03', '08:00:2b:01:02:03:04:05', '1', repeat('10', 35)::bit(70), '', '101',
  'a:1A b', 'a & !b', '01020304-0506-0708-090a-0b0c0d0e0f10', 'x<a/>', '{"b":1,  "b":2}', '{"n":1.10}', '$.a[*] ? (@ > 1)',
  4294967295, 'pg_class', 'integer', 'english', 'now', '16/B374D848', '10:20:10,14', '(1,2)', '7', 'c');
CREATE TABLE collections (
  a int[], b text[], c numeric(5,2)[], d varchar(3)[], e timestamptz[], f bytea[], g money[], h box[], i jsonb[], j int2vector,
  k int4range, l int8range, m numrange, n tsrange, o tstzrange, p daterange, q information_schema.cardinal_number);
INSERT INTO collections VALUES ('[0:1][1:1]={{1},{NULL}}', '{"NULL",NULL,""}', '{1.25}', '{abc}', '{infinity}', '{"\\x00"}', '{1234.5}',
  '{(1,1),(0,0);(2,2),(1,1)}', '{"null"}', '1 2', 'empty', '[1,)', '(1.5,2.50]', '[2020-01-01,infinity]', '(,)', '[2020-01-01,2020-01-02]', 3);

CREATE SCHEMA "Odd types";
CREATE TYPE "Odd types"."user" AS ENUM ('b', 'it''s', '', E'back\\slash');
ALTER TYPE "Odd types"."user" ADD VALUE 'a' BEFORE 'b';
COMMENT ON TYPE "Odd types"."user" IS 'an enum';
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE TYPE unused AS ENUM ();
CREATE COLLATION plain (locale = 'C');
CREATE DOMAIN short AS varchar(5) COLLATE plain NOT NULL DEFAULT 'x' CONSTRAINT filled CHECK (VALUE <> '');
CREATE DOMAIN shorter AS short CHECK (length(VALUE) < 4);
CREATE DOMAIN moods AS mood[] CHECK ('sad' <> ALL (VALUE));
CREATE DOMAIN positive AS int;
CREATE TYPE address AS (street short, "No." int, gone int, feels mood, code text COLLATE "C");
ALTER TYPE address DROP ATTRIBUTE gone;
CREATE TYPE floats AS RANGE (subtype = float8, subtype_diff = float8mi);
CREATE TYPE names AS RANGE (subtype = text, collation = "C", subtype_opclass = text_pattern_ops);
CREATE TABLE own (
  a "Odd types"."user" DEFAULT 'b', b mood[], c short, d shorter DEFAULT 'y', e moods, f address, g address[], h floats DEFAULT floats(1, 2),
  i names, j short[], k positive, l text COLLATE plain);
INSERT INTO own VALUES ('it''s', '{glad}', 'abcde', 'abc', '{glad}', '("a b",1,sad,)', '{"(s,,,)"}', '[0.1,1e300)', '[a,b)', '{p}', -1, 'l');
ALTER DOMAIN positive ADD CONSTRAINT above_zero CHECK (VALUE > 0) NOT VALID;
