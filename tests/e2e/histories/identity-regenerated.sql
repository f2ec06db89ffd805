-- A GENERATED ALWAYS identity can be given a new value, which no UPDATE on the target may set.
-- schema
CREATE TABLE tickets (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, note text);
CREATE TABLE turns (name text PRIMARY KEY, turn int GENERATED ALWAYS AS IDENTITY, note text);
-- seed
INSERT INTO tickets (note) VALUES ('a'), ('b');
INSERT INTO turns (name) SELECT 'n' || n FROM generate_series(1, 50) n;
-- changes
UPDATE tickets SET id = DEFAULT WHERE note = 'a';
UPDATE turns SET note = 'x';
UPDATE turns SET turn = DEFAULT WHERE turn % 7 = 0;
