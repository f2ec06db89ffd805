-- No row change follows these columns, so the log says nothing of them or of their defaults.
-- schema
CREATE TABLE jars (id int PRIMARY KEY);
CREATE TABLE lots (id int PRIMARY KEY) PARTITION BY RANGE (id);
CREATE TABLE lots_low PARTITION OF lots FOR VALUES FROM (0) TO (10);
-- seed
INSERT INTO jars VALUES (1);
INSERT INTO lots VALUES (1);
-- changes
INSERT INTO jars VALUES (2);
ALTER TABLE jars ADD plain text, ADD empty text DEFAULT '', ADD odd text DEFAULT E'it''s "a", {b}\\', ADD sealed boolean DEFAULT true, ADD seal bytea DEFAULT '\x00ff', ADD sizes int[] DEFAULT '{1,NULL}', ADD filled timestamptz DEFAULT now(), ADD weight float8 DEFAULT 0.1, ADD notes jsonb DEFAULT '{"a": 1}';
ALTER TABLE lots ADD grade int NOT NULL DEFAULT 3;
