-- Inside a statement or a transaction, deferred constraints let two rows share a key for a while.
-- schema
CREATE TABLE queue (place int PRIMARY KEY DEFERRABLE, name text);
ALTER TABLE queue REPLICA IDENTITY FULL;
CREATE TABLE ranks (id int PRIMARY KEY, rank int UNIQUE DEFERRABLE INITIALLY DEFERRED,
  hours int4range, EXCLUDE USING gist (hours WITH &&) DEFERRABLE, CHECK (rank > 0));
-- seed
INSERT INTO queue SELECT n, 'n' || n FROM generate_series(1, 50) n;
INSERT INTO ranks SELECT n, n, int4range(n, n + 1) FROM generate_series(1, 50) n;
-- changes
UPDATE queue SET place = place + 1;
UPDATE ranks SET rank = 51 - rank, hours = int4range(id + 1, id + 2);
DELETE FROM queue WHERE place = 10;
