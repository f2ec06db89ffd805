-- The log holds what triggers and rules did, so the target's own must not do it again.
-- schema
CREATE TABLE stock (id int PRIMARY KEY, amount int, edits int NOT NULL DEFAULT 0);
CREATE TABLE moves (id serial PRIMARY KEY, what text);
CREATE FUNCTION count_edit() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN new.edits = new.edits + 1; RETURN new; END';
CREATE FUNCTION note_move() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO moves (what) VALUES (tg_op); RETURN NULL; END';
CREATE TRIGGER edit BEFORE INSERT OR UPDATE ON stock FOR EACH ROW EXECUTE FUNCTION count_edit();
CREATE TRIGGER move AFTER INSERT OR UPDATE OR DELETE ON stock FOR EACH STATEMENT EXECUTE FUNCTION note_move();
CREATE TABLE shelves (id int PRIMARY KEY);
CREATE RULE note_shelf AS ON INSERT TO shelves DO ALSO INSERT INTO moves (what) VALUES ('shelf');
-- seed
INSERT INTO stock SELECT n, 0 FROM generate_series(1, 50) n;
INSERT INTO shelves VALUES (1);
-- changes
UPDATE stock SET amount = 5;
DELETE FROM stock WHERE id < 5;
INSERT INTO shelves VALUES (2);
