-- A change to a parent's row must not reach the child's row that has the same key.
-- schema
CREATE TABLE vessels (id int PRIMARY KEY, name text);
CREATE TABLE barges (load int, PRIMARY KEY (id)) INHERITS (vessels);
-- seed
INSERT INTO vessels SELECT n, 'vessel' FROM generate_series(1, 50) n;
INSERT INTO barges SELECT n, 'barge', n FROM generate_series(1, 50) n;
-- changes
UPDATE ONLY vessels SET name = 'renamed';
DELETE FROM ONLY vessels WHERE id = 1;
ALTER TABLE vessels ADD COLUMN port text;
UPDATE vessels SET port = 'north' WHERE id < 10;
TRUNCATE ONLY vessels;
INSERT INTO vessels VALUES (7, 'late', 'south');
