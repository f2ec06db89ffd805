-- Values that only the widened or relaxed column can hold are refused by the target's old one.
-- schema
CREATE TABLE parts (id int PRIMARY KEY, count smallint, code varchar(2), price numeric(4, 1), maker text NOT NULL, old text NOT NULL);
-- seed
INSERT INTO parts VALUES (1, 1, 'a', 1.5, 'm', 'kept');
-- changes
ALTER TABLE parts ALTER id TYPE bigint, ALTER count TYPE int, ALTER code TYPE varchar(10), ALTER price TYPE numeric(8, 1);
ALTER TABLE parts ALTER maker DROP NOT NULL, DROP COLUMN old;
INSERT INTO parts VALUES (5000000000, 100000, 'abcdefghij', 1234567.5, NULL);
