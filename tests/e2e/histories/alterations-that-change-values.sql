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
CREATE TABLE year_3 PARTITION OF years FOR VALUES IN (3, 4);
CREATE DOMAIN price AS numeric(6, 2);
CREATE TABLE finer (id int PRIMARY KEY, a numeric(6, 2), m money, p price, b bit(2), c char(2),
                    at timestamp(0), coarser numeric(6, 3));
CREATE TABLE computed (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (id * 2) STORED);
-- seed
INSERT INTO volatile VALUES (1), (2);
INSERT INTO erased VALUES (1);
INSERT INTO doubled VALUES (1, 21, 1.5);
INSERT INTO swapped VALUES (1, 'a', 'b');
INSERT INTO crossed VALUES (1, '2031-01-02', 3);
INSERT INTO again VALUES (1, 5);
INSERT INTO years VALUES (1), (2);
INSERT INTO years VALUES (3);
INSERT INTO finer VALUES (1, 1.5, 1, 1.5, '11', 'a', '2031-01-01', 1.234);
INSERT INTO computed VALUES (1);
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
ALTER TABLE years DETACH PARTITION year_3;
UPDATE year_3 SET id = 4;
ALTER TABLE finer ALTER a TYPE float8, ALTER m TYPE numeric, ALTER p TYPE numeric(10, 4),
    ALTER b TYPE bit(3) USING b::bit(3), ALTER c TYPE char(4), ALTER at TYPE timestamptz,
    ALTER coarser TYPE numeric(6, 1);
INSERT INTO finer VALUES (2, 1.23456, 1.23456, 1.2345, '101', 'abc', '2031-01-01 00:00:00.7', 1);
ALTER TABLE computed ALTER twice DROP EXPRESSION;
INSERT INTO computed VALUES (2, 9);
