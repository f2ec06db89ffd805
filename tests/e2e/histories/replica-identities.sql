-- With an index as its identity, a table's primary key can change with no old key sent.
-- schema
CREATE TABLE badges (id int PRIMARY KEY, serial text NOT NULL, holder text);
CREATE UNIQUE INDEX badges_serial ON badges (serial);
ALTER TABLE badges REPLICA IDENTITY USING INDEX badges_serial;
CREATE TABLE stubs (a int NOT NULL, b int NOT NULL, note text, UNIQUE (b, a));
ALTER TABLE stubs REPLICA IDENTITY USING INDEX stubs_b_a_key;
CREATE TABLE whole (id int PRIMARY KEY, note text);
ALTER TABLE whole REPLICA IDENTITY FULL;
-- seed
INSERT INTO badges SELECT n, 's' || n, 'x' FROM generate_series(1, 60) n;
INSERT INTO stubs SELECT n, -n, 'x' FROM generate_series(1, 60) n;
INSERT INTO whole SELECT n, 'x' FROM generate_series(1, 60) n;
-- changes
UPDATE badges SET id = id + 100;
UPDATE badges SET serial = 't' || id WHERE id % 2 = 0;
DELETE FROM badges WHERE id % 3 = 0;
UPDATE stubs SET a = a + 100, note = NULL;
DELETE FROM stubs WHERE a % 3 = 0;
UPDATE whole SET id = -id;
DELETE FROM whole WHERE id % 3 = 0;
ALTER TABLE whole REPLICA IDENTITY DEFAULT;
UPDATE whole SET note = 'y';
