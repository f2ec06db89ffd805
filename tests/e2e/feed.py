"""The postgres_cdc origin, seen through a file of changes."""

import json
from collections import Counter

INSERT, DELETE, UPDATE, UPSERT, EVENT = 1, 2, 3, 4, 5
ITEMS = "CREATE TABLE items (id int PRIMARY KEY, name text); INSERT INTO items VALUES (1, 'a');"
READINGS = """
    CREATE TABLE readings (id int PRIMARY KEY, level int) PARTITION BY RANGE (id);
    CREATE TABLE low PARTITION OF readings FOR VALUES FROM (0) TO (10);
    CREATE TABLE high (level int, id int NOT NULL);
    ALTER TABLE readings ATTACH PARTITION high FOR VALUES FROM (10) TO (20);
    INSERT INTO readings VALUES (1, 100), (11, 200);"""
FILLER = "CREATE TABLE filler (line text); ALTER TABLE filler REPLICA IDENTITY FULL;"
STREAMING = "SELECT pid FROM pg_stat_replication WHERE state IN ('catchup', 'streaming')"


class Feed:
    """A pipeline from the source to files of changes."""

    origin = "postgres_cdc"

    def __init__(self, project, source):
        self.project, self.source = project, source
        self.seen = 0
        self.configure()

    def configure(self, files=("out",), name="p", **options):
        self.project.pipeline(
            name=name,
            origin={"type": self.origin, "url": self.source.url, **options},
            destinations=[
                {"id": file, "type": "file", "path": f"{file}.jsonl", "format": "changes"}
                for file in files
            ],
        )

    def records(self, file="out"):
        path = self.project / f"{file}.jsonl"
        lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
        return [json.loads(line) for line in lines]

    def run(self, script=""):
        """Runs the script, then the pipeline, and returns the new records."""
        self.source.execute(script)
        self.log = self.project.run("--once").stderr
        records = self.records()
        new, self.seen = records[self.seen :], len(records)
        return new

    def fail(self, status=1):
        return self.project.run("--once", status=status).stderr

    def start(self):
        running = self.project.start()
        running.wait_until(lambda: self.slot("active AND active_pid IN (%s)" % STREAMING))
        return running

    def slot(self, expression):
        rows = self.source.query(
            f"SELECT {expression} FROM pg_replication_slots"
            " WHERE database = current_database() AND NOT temporary"
        )
        return rows[0][0] if rows else None

    def published(self):
        return {
            name for (name,) in self.source.query("SELECT tablename FROM pg_publication_tables")
        }

    def replay(self, table, file="out"):
        """The rows that the changes leave in a table of FULL identity. Each must apply exactly."""
        rows = Counter()
        for record in self.records(file):
            if record["table"] != table:
                continue
            if record["op"] == EVENT:
                rows.clear()
            if record["op"] in (UPDATE, DELETE):
                old = tuple(record.get("old", record["row"]).values())
                assert rows[old] > 0, record
                rows[old] -= 1
            if record["op"] in (INSERT, UPDATE, UPSERT):
                rows[tuple(record["row"].values())] += 1
        return sorted(rows.elements())

    def assert_replays(self, table, file="out"):
        assert self.replay(table, file) == sorted(self.source.query(f"SELECT * FROM {table}"))


def brief(records):
    return [(record["op"], record["table"], record["row"]) for record in records]


def pad(mebibytes):
    """A script that makes at least that much log, in small changes to the table of FILLER."""
    insert = "INSERT INTO filler SELECT repeat('x', 470) FROM generate_series(1, 2000); COMMIT;"
    return f"DO $$ BEGIN FOR n IN 1..{mebibytes} LOOP {insert} END LOOP; END $$;"
