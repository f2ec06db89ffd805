-- Each of these gives rows new values, or old values a new name, with no row change in the log.
-- schema
CREATE TABLE volatile (id int PRIMARY KEY);
CREATE TABLE erased (id int PRIMARY KEY);
CREATE TABLE doubled (id int PRIMARY KEY, n int, price numeric(6, 1));
CREATE TABLE swapped (id int PRIMARY KEY, a text, b text);
CREATE TABLE crossed (id int PRIMARY KEY, a date, b int);
CREATE TABLE again (id int PRIMARY KEY, n int);
CREATE TABLE years (id int PRIMARY KEY) PARTITION BY LIST (id);
CREATE TABLE year_1 PARTITION OF years FOR VALUES IN (1);
CREATE TABLE year_2 PARTITION OF years FOR VALUES IN (2);
-- seed
INSERT INTO volatile VALUES (1), (2);
INSERT INTO erased VALUES (1);
INSERT INTO doubled VALUES (1, 21, 1.5);
INSERT INTO swapped VALUES (1, 'a', 'b');
INSERT INTO crossed VALUES (1, '2031-01-02', 3);
INSERT INTO again VALUES (1, 5);
INSERT INTO years VALUES (1), (2);
-- changes
ALTER TABLE volatile ADD luck float8 DEFAULT random(), ADD place serial;
ALTER TABLE erased ADD n int DEFAULT 7;
VACUUM FULL erased;
ALTER TABLE doubled ALTER n TYPE int USING n * 2, ALTER price TYPE numeric(9, 3);
ALTER TABLE swapped RENAME a TO c;
ALTER TABLE swapped RENAME b TO a;
ALTER TABLE swapped RENAME c TO b;
ALTER TABLE crossed RENAME a TO c;
ALTER TABLE crossed RENAME b TO a;
ALTER TABLE crossed RENAME c TO b;
INSERT INTO crossed VALUES (2, '2031-04-05', 6);
ALTER TABLE again DROP n, ADD n int;
DROP TABLE year_2;
