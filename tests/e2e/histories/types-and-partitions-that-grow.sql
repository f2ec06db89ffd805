-- schema
CREATE TYPE mood AS ENUM ('calm', 'sad');
CREATE TYPE inner_mood AS ENUM ('one');
CREATE TYPE "Size" AS ENUM ('s', 'm');
CREATE TYPE region AS ENUM ('north');
CREATE DOMAIN feeling AS mood;
CREATE TYPE wrapped AS (moods inner_mood[], n int);
CREATE TYPE pair AS (a int, b text);
CREATE TABLE labelled (id int PRIMARY KEY, f feeling, w wrapped);
CREATE TABLE renamed (id int PRIMARY KEY, size "Size", sizes "Size"[]);
CREATE TABLE paired (id int PRIMARY KEY, p pair);

CREATE TABLE listed (id int, r region, PRIMARY KEY (id, r)) PARTITION BY LIST (r);
CREATE TABLE listed_north PARTITION OF listed FOR VALUES IN ('north');
CREATE TABLE rolling (day date PRIMARY KEY) PARTITION BY RANGE (day);
CREATE TABLE rolling_1 PARTITION OF rolling FOR VALUES FROM ('2030-01-01') TO ('2030-02-01');
CREATE TABLE rolling_2 PARTITION OF rolling FOR VALUES FROM ('2030-02-01') TO ('2030-03-01');
CREATE TABLE rolling_3 PARTITION OF rolling FOR VALUES FROM ('2030-03-01') TO ('2030-04-01');
CREATE TABLE hashed (id int PRIMARY KEY) PARTITION BY HASH (id);
CREATE TABLE hashed_0 PARTITION OF hashed FOR VALUES WITH (MODULUS 1, REMAINDER 0);
CREATE TABLE host (id int PRIMARY KEY) PARTITION BY RANGE (id);
CREATE TABLE host_low PARTITION OF host FOR VALUES FROM (MINVALUE) TO (10);
CREATE TABLE guest (id int PRIMARY KEY);
-- seed
INSERT INTO labelled VALUES (1, 'calm', '({one},1)');
INSERT INTO renamed VALUES (1, 's', '{s,m}');
INSERT INTO paired VALUES (1, '(1,a)');
INSERT INTO listed VALUES (1, 'north');
INSERT INTO rolling VALUES ('2030-01-05'), ('2030-02-05'), ('2030-03-05');
INSERT INTO hashed SELECT generate_series(1, 9);
INSERT INTO host VALUES (1);
INSERT INTO guest VALUES (11), (99);
-- changes
UPDATE labelled SET f = 'sad';
ALTER TYPE mood ADD VALUE 'it''s new' BEFORE 'calm';
ALTER TYPE mood ADD VALUE 'wild' AFTER 'calm';
ALTER TYPE inner_mood ADD VALUE 'two';
ALTER TYPE region ADD VALUE 'south';
ALTER TYPE region ADD VALUE 'west';
INSERT INTO labelled VALUES (2, 'it''s new', '({two},2)'), (3, 'wild', NULL);
ALTER TYPE "Size" RENAME VALUE 's' TO 'small';
INSERT INTO renamed VALUES (2, 'small', '{small}');
ALTER TYPE pair ADD ATTRIBUTE c numeric(4, 1);
INSERT INTO paired VALUES (2, '(2,b,3.5)');

CREATE TABLE "listed South" PARTITION OF listed FOR VALUES IN ('south') PARTITION BY HASH (id);
CREATE TABLE south_0 PARTITION OF "listed South" FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE south_1 PARTITION OF "listed South" FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE SCHEMA attic;
CREATE TABLE attic.listed_rest PARTITION OF listed DEFAULT;
INSERT INTO listed VALUES (2, 'south'), (3, 'south'), (4, 'west');
UPDATE listed SET r = 'south' WHERE id = 1;

DROP TABLE rolling_1;
ALTER TABLE rolling DETACH PARTITION rolling_2;
CREATE TABLE rolling_4 PARTITION OF rolling FOR VALUES FROM ('2030-04-01') TO ('2030-05-01');
INSERT INTO rolling VALUES ('2030-04-05');

DROP TABLE hashed_0;
CREATE TABLE hashed_0 PARTITION OF hashed FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE hashed_1 PARTITION OF hashed FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO hashed SELECT generate_series(5, 15);

DELETE FROM guest WHERE id = 99;
ALTER TABLE host ATTACH PARTITION guest FOR VALUES FROM (10) TO (20);
INSERT INTO host VALUES (12);
