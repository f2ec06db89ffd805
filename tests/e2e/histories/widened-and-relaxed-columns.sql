-- Values that only the widened or relaxed column can hold are refused by the target's old one.
-- schema
CREATE TABLE parts (id int PRIMARY KEY, count smallint, code varchar(2), price numeric(4, 1), maker text NOT NULL, old text NOT NULL);
CREATE TABLE unbounded (id int PRIMARY KEY, prices numeric(6, 2)[], span interval day,
                        at timetz(0), bits bit(2));
CREATE TABLE slimmed (id int PRIMARY KEY, code text NOT NULL UNIQUE DEFAULT 'x');
-- seed
INSERT INTO slimmed VALUES (1);
INSERT INTO parts VALUES (1, 1, 'a', 1.5, 'm', 'kept');
-- changes
ALTER TABLE unbounded ALTER prices TYPE numeric[], ALTER span TYPE interval, ALTER at TYPE timetz,
    ALTER bits TYPE varbit;
INSERT INTO unbounded VALUES (1, '{1.23456}', '1 day 3 hours', '10:00:00.5+01', '101');
ALTER TABLE slimmed DROP code;
INSERT INTO slimmed VALUES (2), (3);
ALTER TABLE parts ALTER id TYPE bigint, ALTER count TYPE int, ALTER code TYPE varchar(10), ALTER price TYPE numeric(8, 1);
ALTER TABLE parts ALTER maker DROP NOT NULL, DROP COLUMN old;
INSERT INTO parts VALUES (5000000000, 100000, 'abcdefghij', 1234567.5, NULL);
