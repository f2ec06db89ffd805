-- Types with no equality, or a loose one, must survive as values and find their row in a keyless table.
-- schema
CREATE TABLE curios (
  id int, a point, b box, c path, d polygon, e circle, f line, g lseg, h xml, i json, j money, k inet, l cidr,
  m macaddr, n macaddr8, o bit(3), p varbit(8), q tsvector, r tsquery, s int4range, t tstzrange, u uuid, v pg_lsn,
  w "char", x name, y oid, z jsonpath, aa box[], ab interval day to second(1), ac char(4), ad real, ae numeric
);
ALTER TABLE curios REPLICA IDENTITY FULL;
CREATE TABLE keyed (LIKE curios, PRIMARY KEY (id));
-- seed
INSERT INTO curios VALUES (1, '(1,2)', '(2,2),(0,0)', '[(0,0),(1,1)]', '((0,0),(1,1),(1,0))', '<(1,1),2>', '{1,2,3}',
  '[(0,0),(1,1)]', 'text <b>and</b> more', '{"a":  1}', '-12.34', '10.0.0.1/8', '10.0.0.0/8', '08:00:2b:01:02:03',
  '08:00:2b:01:02:03:04:05', '101', '1', 'a:1 b:2', 'a & !b', '[1,5)', '[2020-01-01,infinity)',
  'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '1/2', 'x', 'some name', 4000000000, '$.a[*]', '{(1,1),(0,0);(2,2),(1,1)}',
  '1 day 00:00:01.5', 'ab', '0.1', '1.0');
INSERT INTO curios (id, ae) VALUES (2, '1.0'), (2, '1.00');
INSERT INTO keyed SELECT * FROM curios WHERE id = 1;
-- changes
UPDATE curios SET id = 3 WHERE id = 1;
DELETE FROM curios WHERE ae::text = '1.00';
INSERT INTO keyed SELECT (json_populate_record(keyed, json_build_object('id', number))).* FROM keyed, generate_series(2, 100) number;
UPDATE keyed SET ac = 'cd', o = '010';
