-- Enums, domains, composites and ranges must arrive as themselves, also as keys and in bulk.
-- schema
CREATE TYPE mood AS ENUM ('calm', 'it''s "odd"');
CREATE DOMAIN code AS varchar(3) CHECK (VALUE <> '');
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE TYPE spot AS (x int, label text);
CREATE TYPE span AS RANGE (subtype = float8);
CREATE TABLE marks (id positive, feeling mood, tag code, place spot, places spot[], moods mood[], reach span,
  PRIMARY KEY (id, feeling));
CREATE TABLE loose AS TABLE marks;
ALTER TABLE loose REPLICA IDENTITY FULL;
-- seed
INSERT INTO marks SELECT n, 'calm', 'a', (n, 'a,"b"')::spot, ARRAY[(1, NULL)::spot], '{calm}', '[1,2.5)' FROM generate_series(1, 80) n;
INSERT INTO loose SELECT * FROM marks WHERE id < 4;
INSERT INTO loose (id, place) VALUES (9, (NULL, NULL)), (9, NULL);
-- changes
UPDATE marks SET tag = 'abc', place = (NULL, '');
UPDATE marks SET feeling = 'it''s "odd"' WHERE id % 2 = 0;
DELETE FROM marks WHERE id > 40;
UPDATE loose SET tag = 'z' WHERE id = 2;
DELETE FROM loose WHERE id = 9 AND place::text IS NULL;
