"""The postgres_cdc origin, seen through a file of changes."""

import itertools
import json
import os
import random
import signal
import threading
from collections import Counter
from contextlib import closing

import pytest

from harness import PostgresServer

INSERT, DELETE, UPDATE, UPSERT, EVENT = 1, 2, 3, 4, 5
ITEMS = "CREATE TABLE items (id int PRIMARY KEY, name text); INSERT INTO items VALUES (1, 'a');"


class Feed:
    """A pipeline from the source to files of changes."""

    def __init__(self, project, source):
        self.project, self.source = project, source
        self.seen = 0
        self.configure()

    def configure(self, files=("out",), name="p", **options):
        self.project.pipeline(
            name=name,
            origin={"type": "postgres_cdc", "url": self.source.url, **options},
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


STREAMING = "SELECT pid FROM pg_stat_replication WHERE state IN ('catchup', 'streaming')"


@pytest.fixture
def feed(project, source):
    return Feed(project, source)


def brief(records):
    return [(record["op"], record["table"], record["row"]) for record in records]


def test_copies_then_streams_and_resumes(feed):
    assert brief(feed.run(ITEMS)) == [(UPSERT, "items", {"id": 1, "name": "a"})]
    assert feed.run() == []
    changes = feed.run(
        "INSERT INTO items VALUES (2, NULL); UPDATE items SET name = 'b' WHERE id = 1;"
        "DELETE FROM items WHERE id = 2"
    )
    assert brief(changes) == [
        (INSERT, "items", {"id": 2, "name": None}),
        (UPDATE, "items", {"id": 1, "name": "b"}),
        (DELETE, "items", {"id": 2}),
    ]
    assert feed.run() == []


# --- Records ---

TYPES = [
    ("boolean", "true", "boolean", True),
    ("smallint", "-3", "integer", -3),
    ("bigint", "9223372036854775807", "integer", 9223372036854775807),
    ("real", "1.5", "double", 1.5),
    ("double precision", "0.30000000000000004", "double", 0.30000000000000004),
    ("numeric(6,2)", "2.5", "decimal", 2.5),
    ("bytea", r"'\x00ff'", "bytes", "AP8="),
    ("date", "'0312-10-28 BC'", "date", "0312-10-28 BC"),
    ("time without time zone", "'24:00'", "time", "24:00:00"),
    ("timestamp(3) without time zone", "'infinity'", "timestamp", "infinity"),
    (
        "timestamp with time zone",
        "'2031-01-02 03:00+01'",
        "zoned_timestamp",
        "2031-01-02 02:00:00+00",
    ),
    ("interval", "'1 day'", "string", "1 day"),
    ("text", r"E'a\tb\n\\N\\.\r\b\f\x0b'", "string", "a\tb\n\\N\\.\r\b\f\v"),
    ("character varying(5)", "''", "string", ""),
    ("integer[]", "'{1,NULL}'", "string", "{1,NULL}"),
    ("public.mood", "'calm'", "string", "calm"),
    ("public.small", "7", "integer", 7),
]


def test_snapshot_and_stream_agree_on_types_and_values(feed, source):
    columns = ", ".join(f"c{i} {each[0]}" for i, each in enumerate(TYPES))
    insert = "INSERT INTO t VALUES (%s, '{}', " + ", ".join(each[1] for each in TYPES) + ");"
    (copied,) = feed.run(
        f"""ALTER DATABASE {source.name} SET TimeZone = 'Asia/Tokyo';
        ALTER DATABASE {source.name} SET DateStyle = German;
        ALTER DATABASE {source.name} SET bytea_output = escape;
        ALTER DATABASE {source.name} SET extra_float_digits = 0;
        CREATE TYPE mood AS ENUM ('calm');
        CREATE DOMAIN whole AS int; CREATE DOMAIN small AS whole;
        CREATE TABLE t (id int PRIMARY KEY, j jsonb NOT NULL, {columns}, gone int,
                        twice int GENERATED ALWAYS AS (id * 2) STORED);
        ALTER TABLE t DROP gone;"""
        + insert % 1
    )
    (streamed,) = feed.run(insert % 2)

    assert copied["types"] == streamed["types"]
    assert copied["row"] | {"id": 2} == streamed["row"]
    assert list(copied["row"]) == ["id", "j"] + [f"c{i}" for i in range(len(TYPES))]
    assert copied["types"]["j"] == {"type": "json", "native": "jsonb", "not_null": True}
    for i, (native, _, kind, value) in enumerate(TYPES):
        assert copied["types"][f"c{i}"] == {"type": kind, "native": native}
        assert copied["row"][f"c{i}"] == value


@pytest.mark.parametrize(
    "definition, key",
    [
        ("ADD PRIMARY KEY (b, a) INCLUDE (c)", ["b", "a"]),
        ("ADD PRIMARY KEY (b, a), REPLICA IDENTITY FULL", ["b", "a"]),
        ("ADD PRIMARY KEY (a), REPLICA IDENTITY USING INDEX by_c", ["c", "b"]),
        ("ADD PRIMARY KEY (a) DEFERRABLE, REPLICA IDENTITY FULL", None),
        ("REPLICA IDENTITY FULL", None),
    ],
)
def test_key_follows_the_replica_identity(feed, definition, key):
    (copied,) = feed.run(
        "CREATE TABLE t (a int, b int NOT NULL, c int NOT NULL);"
        f"CREATE UNIQUE INDEX by_c ON t (c, b); ALTER TABLE t {definition};"
        "INSERT INTO t VALUES (1, 2, 3)"
    )
    (streamed,) = feed.run("DELETE FROM t")
    assert copied.get("key") == streamed.get("key") == key


def test_key_change_carries_only_the_old_key(feed):
    feed.run(ITEMS)
    (update,) = feed.run("UPDATE items SET id = 5")
    assert (update["old"], update["row"]) == ({"id": 1}, {"id": 5, "name": "a"})


@pytest.mark.parametrize("identity, body", [("DEFAULT", {}), ("FULL", {"body": "x" * 9000})])
def test_unchanged_large_value_is_absent_unless_the_old_row_has_it(feed, identity, body):
    feed.run(
        "CREATE TABLE t (id int PRIMARY KEY, n int, body text);"
        f"ALTER TABLE t ALTER body SET STORAGE EXTERNAL, REPLICA IDENTITY {identity};"
        "INSERT INTO t VALUES (1, 1, repeat('x', 9000))"
    )
    assert feed.run("UPDATE t SET n = 2")[0]["row"] == {"id": 1, "n": 2, **body}


def test_backlog_is_decoded_with_the_layout_of_its_time(feed):
    feed.run(ITEMS)
    changes = feed.run(
        "INSERT INTO items VALUES (2, 'b'); ALTER TABLE items DROP name, ADD n int;"
        "INSERT INTO items VALUES (3, 4); DROP TABLE items"
    )
    assert [each["row"] for each in changes] == [{"id": 2, "name": "b"}, {"id": 3, "n": 4}]


def test_truncate_is_one_record_for_each_table(feed):
    feed.run(ITEMS + "CREATE TABLE parts (id int PRIMARY KEY REFERENCES items)")
    events = feed.run("TRUNCATE items CASCADE")
    assert brief(events) == [(EVENT, "items", {}), (EVENT, "parts", {})]
    assert {each["attributes"]["weir.event"] for each in events} == {"truncate"}


def test_attributes_name_the_transaction(feed, source):
    feed.run(ITEMS)
    ((xid,),) = source.query("UPDATE items SET name = 'b' RETURNING xmin::text")
    attributes = feed.run()[0]["attributes"]
    lsn, time = attributes.pop("postgres.cdc.lsn"), attributes.pop("postgres.cdc.timestamp")
    assert attributes == {
        "postgres.cdc.schema": "public",
        "postgres.cdc.table": "items",
        "postgres.cdc.operation": "UPDATE",
        "postgres.cdc.xid": xid,
    }
    assert feed.slot(f"confirmed_flush_lsn - '{lsn}' BETWEEN 1 AND 100000")
    assert source.query("SELECT now() - %s BETWEEN '0s' AND '5min'", time) == [(True,)]


def test_odd_names_stay_names(feed):
    table = '"a.b ""c"" it\'s %I"'
    feed.configure(name="Odd Name's", publication='my "pub", it\'s')
    records = feed.run(
        f'CREATE SCHEMA "S"; CREATE TABLE "S".{table} ("%s\\" int PRIMARY KEY);'
        f'INSERT INTO "S".{table} VALUES (1)'
    ) + feed.run(f'INSERT INTO "S".{table} VALUES (2)')
    assert [(each["schema"], each["table"], each["row"]) for each in records] == [
        ("S", 'a.b "c" it\'s %I', {"%s\\": n}) for n in (1, 2)
    ]
    assert not records[0]["source"].get("default_schema")


def test_table_without_columns(feed):
    insert = "INSERT INTO t DEFAULT VALUES"
    records = feed.run(f"CREATE TABLE t (); ALTER TABLE t REPLICA IDENTITY FULL; {insert}")
    assert brief(records + feed.run(insert)) == [(UPSERT, "t", {}), (INSERT, "t", {})]


def test_inherited_rows_belong_to_the_child_alone(feed):
    records = feed.run(
        ITEMS + "CREATE TABLE tools (PRIMARY KEY (id)) INHERITS (items);"
        "CREATE TABLE loose () INHERITS (items); ALTER TABLE loose REPLICA IDENTITY FULL;"
        "INSERT INTO tools VALUES (2, 'b')"
    )
    assert [(each["table"], each["row"]["id"]) for each in records] == [("items", 1), ("tools", 2)]


# --- Partitions ---

READINGS = """
    CREATE TABLE readings (id int PRIMARY KEY, level int) PARTITION BY RANGE (id);
    CREATE TABLE low PARTITION OF readings FOR VALUES FROM (0) TO (10);
    CREATE TABLE high (level int, id int NOT NULL);
    ALTER TABLE readings ATTACH PARTITION high FOR VALUES FROM (10) TO (20);
    INSERT INTO readings VALUES (1, 100), (11, 200);"""


def test_partitions_are_named_and_ordered_as_their_root(feed):
    records = feed.run(READINGS) + feed.run(
        "CREATE TABLE top PARTITION OF readings DEFAULT;"
        "INSERT INTO readings VALUES (12, 300), (50, 400)"
    )
    assert [list(each["row"].values()) for each in records] == [
        [1, 100],
        [11, 200],
        [12, 300],
        [50, 400],
    ]
    assert {(each["table"], *each["key"], *each["types"]) for each in records} == {
        ("readings", "id", "id", "level")
    }


def test_truncating_a_partitioned_table_is_one_record(feed):
    feed.run(READINGS)
    assert brief(feed.run("TRUNCATE readings")) == [(EVENT, "readings", {})]


def test_truncating_one_partition_copies_the_table_again(feed):
    feed.run(READINGS)
    feed.run("TRUNCATE low; INSERT INTO readings VALUES (2, 5)")
    feed.assert_replays("readings")
    assert feed.run() == []


def test_need_for_a_new_copy_survives_a_crash(feed, source):
    feed.run(READINGS)
    running = feed.start()
    with closing(source.connect()) as blocker:
        blocker.cursor().execute("BEGIN; SELECT pg_current_xact_id()")
        source.execute("BEGIN; TRUNCATE low; INSERT INTO readings VALUES (2, 5); COMMIT")
        running.wait_until(lambda: "waiting for the transactions" in running.log)
        running.kill()
    assert len(feed.records()) == 3
    feed.run()
    feed.assert_replays("readings")


def test_truncating_one_partition_stops_a_pipeline_without_snapshots(feed, source):
    feed.configure(snapshot="never")
    feed.run(READINGS)
    source.execute("TRUNCATE low")
    assert 'truncation of a partition of table "public.readings"' in feed.fail()


def test_new_partition_of_a_keyless_table_stays_writable(feed, source):
    feed.run(
        "CREATE TABLE t (n int) PARTITION BY LIST (n);"
        "CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1);"
        "ALTER TABLE t1 REPLICA IDENTITY FULL; INSERT INTO t VALUES (1)"
    )
    feed.run(
        "CREATE TABLE t2 PARTITION OF t FOR VALUES IN (2); INSERT INTO t VALUES (2);"
        "UPDATE t2 SET n = 2; ALTER TABLE t2 REPLICA IDENTITY FULL"
    )
    feed.assert_replays("t")


# --- Which tables ---


def test_globs_choose_tables_and_never_the_offsets(feed):
    feed.configure(tables=["public.*"], exclude_tables=["*_old"])
    feed.run(
        ITEMS + "CREATE TABLE items_old (n int); CREATE TABLE weir_offsets (n int);"
        "CREATE UNLOGGED TABLE scratch (n int); CREATE SCHEMA other; CREATE TABLE other.t (n int)"
    )
    assert feed.published() == {"items"}


def test_misspelt_table_gets_a_suggestion(feed, source):
    source.execute(ITEMS)
    feed.configure(tables=["itmes"])
    assert 'Did you mean "items"?' in feed.fail(status=2)


def test_tables_without_identity_are_all_refused_before_anything_is_made(feed, source):
    source.execute(
        ITEMS + "ALTER TABLE items REPLICA IDENTITY NOTHING; CREATE TABLE a (n int);"
        "CREATE TABLE b (n int PRIMARY KEY DEFERRABLE)"
    )
    remedies = [line.strip() for line in feed.fail().splitlines() if "ALTER TABLE" in line]
    assert remedies == [
        "ALTER TABLE public.a REPLICA IDENTITY FULL;",
        "ALTER TABLE public.b REPLICA IDENTITY FULL;",
        "ALTER TABLE public.items REPLICA IDENTITY DEFAULT;",
    ]
    assert source.query("SELECT 1 FROM pg_publication") == [] and feed.slot("1") is None
    assert len(feed.run("".join(remedies))) == 1


def test_late_table_is_copied_before_a_run_ends(feed):
    feed.run(ITEMS)
    late = feed.run("CREATE TABLE late (id int PRIMARY KEY); INSERT INTO late VALUES (1)")
    assert brief(late + feed.run("INSERT INTO late VALUES (2)")) == [
        (UPSERT, "late", {"id": 1}),
        (INSERT, "late", {"id": 2}),
    ]


def test_late_table_without_identity_is_reported_and_stays_writable(feed):
    feed.run(ITEMS)
    assert feed.run("CREATE TABLE late (n int); INSERT INTO late VALUES (1)") == []
    assert "ALTER TABLE public.late REPLICA IDENTITY FULL;" in feed.log
    mended = feed.run("UPDATE late SET n = 2; ALTER TABLE late REPLICA IDENTITY FULL")
    assert brief(mended) == [(UPSERT, "late", {"n": 2})]


def test_late_table_waits_for_a_transaction_that_is_writing_it(feed, source):
    feed.run(ITEMS)
    source.execute("CREATE TABLE late (n int); ALTER TABLE late REPLICA IDENTITY FULL")
    with closing(source.connect()) as writer, writer.cursor() as cursor:
        cursor.execute("BEGIN; INSERT INTO late VALUES (1)")
        running = feed.project.start()
        running.wait_until(lambda: "table public.late is waiting" in running.log)
        cursor.execute("INSERT INTO late VALUES (2); COMMIT")
        running.wait_until(lambda: len(feed.replay("late")) == 2)
        cursor.execute("INSERT INTO late VALUES (3)")
    running.wait_until(lambda: len(feed.replay("late")) >= 3)
    running.stop()
    feed.assert_replays("late")


@pytest.mark.parametrize(
    "script",
    [
        "DROP TABLE items; CREATE TABLE items (id int PRIMARY KEY, name text);"
        "INSERT INTO items VALUES (7, 'z')",
        "ALTER TABLE items RENAME TO away; INSERT INTO away VALUES (7, 'z');"
        "ALTER TABLE away RENAME TO items",
    ],
    ids=["made again", "renamed and back"],
)
def test_table_that_changed_unseen_is_copied_again(feed, script):
    feed.run(ITEMS)
    feed.run(script)
    feed.assert_replays("items")


def test_table_that_was_left_out_for_a_while_is_copied_again(feed):
    feed.run(ITEMS)
    feed.configure(exclude_tables=["items"])
    assert feed.run("UPDATE items SET name = 'b'") == []
    assert feed.published() == set()
    feed.configure()
    feed.run()
    feed.assert_replays("items")


# --- Snapshots and positions ---


def test_snapshot_never_gives_only_changes(feed):
    feed.configure(snapshot="never")
    assert feed.run(ITEMS) == []
    assert brief(feed.run("DELETE FROM items")) == [(DELETE, "items", {"id": 1})]


def test_snapshot_only_finishes_and_leaves_nothing_on_the_source(feed, source):
    source.execute("CREATE TABLE t (n int); INSERT INTO t VALUES (1)")
    feed.configure(snapshot="only")
    feed.project.run()
    feed.project.run()
    assert brief(feed.records()) == [(UPSERT, "t", {"n": 1})]
    assert source.query("SELECT 1 FROM pg_publication") == [] and feed.slot("1") is None


def test_once_covers_asynchronous_commits(feed):
    feed.run(ITEMS)
    assert len(feed.run("SET synchronous_commit = off; DELETE FROM items")) == 1


def test_commit_that_starts_where_the_stored_one_ends_is_read(feed, source):
    feed.run(ITEMS)
    running = feed.start()
    with closing(source.connect()) as late, late.cursor() as cursor:
        cursor.execute("BEGIN; INSERT INTO items VALUES (2, 'commits last')")
        source.query("INSERT INTO items VALUES (3, 'commits first')")
        running.wait_until(lambda: len(feed.records()) == 2)
        running.stop()
        cursor.execute("COMMIT")
    assert [each["row"]["id"] for each in feed.run()] == [3, 2]


def test_new_destination_gets_its_own_copy(feed):
    feed.run(ITEMS + "ALTER TABLE items REPLICA IDENTITY FULL")
    feed.configure(files=["out", "more"])
    assert brief(feed.run("INSERT INTO items VALUES (2, 'b')")) == [
        (INSERT, "items", {"id": 2, "name": "b"})
    ]
    assert [each["op"] for each in feed.records("more")] == [UPSERT, UPSERT]


def hold_second_copy(feed, source, blocker):
    """Starts a run that has copied table a, and whose copy of b is waiting for a lock."""
    source.execute(
        "CREATE TABLE a (id int PRIMARY KEY); INSERT INTO a SELECT generate_series(1, 3);"
        "CREATE TABLE b (id int PRIMARY KEY); INSERT INTO b VALUES (1)"
    )
    feed.configure(snapshot="only")
    blocker.execute("BEGIN; LOCK b")
    running = feed.project.start()
    running.wait_until(lambda: source.query("SELECT 1 FROM pg_locks WHERE NOT granted"))
    return running


def test_finished_table_is_not_copied_again(feed, source):
    with closing(source.connect()) as blocker:
        hold_second_copy(feed, source, blocker.cursor()).stop()
    assert feed.project.summary()["postgres_cdc"]["records"] == 1
    assert [each["table"] for each in feed.records()] == ["a", "a", "a", "b"]


@pytest.mark.parametrize("change", ["ALTER id TYPE bigint", "RENAME id TO n"])
def test_table_altered_during_the_snapshot_is_read_in_a_new_one(feed, source, change):
    with closing(source.connect()) as blocker, blocker.cursor() as cursor:
        running = hold_second_copy(feed, source, cursor)
        cursor.execute(f"ALTER TABLE b {change}; COMMIT")
    assert "altered after the snapshot" in running.wait()
    feed.assert_replays("b")


def test_nothing_is_lost_or_doubled_across_kills_while_tables_join(feed, source):
    chance = random.Random(1)
    tables, is_done = [], threading.Event()

    def add_table():
        name = f"t{len(tables)}"
        source.execute(
            f"CREATE TABLE {name} (n int, m int); ALTER TABLE {name} REPLICA IDENTITY FULL;"
            f"INSERT INTO {name} SELECT n, 0 FROM generate_series(1, 100) n"
        )
        tables.append(name)

    def write(lane):
        with closing(source.connect()) as connection, connection.cursor() as cursor:
            for step in itertools.takewhile(lambda _: not is_done.wait(0.002), itertools.count()):
                table, n = tables[-1 - step % len(tables)], step % 20 * 2 + lane
                cursor.execute(f"BEGIN; INSERT INTO {table} VALUES ({-lane}, {step})")
                cursor.execute(f"UPDATE {table} SET m = m + 1 WHERE n = {n}; COMMIT")

    feed.configure(files=["out", "more"])
    add_table()
    writers = [threading.Thread(target=write, args=[lane]) for lane in (1, 2)]
    for writer in writers:
        writer.start()
    try:
        for _ in range(8):
            running = feed.project.start()
            is_done.wait(chance.uniform(0.05, 0.4))
            running.kill()
            add_table()
    finally:
        is_done.set()
        for writer in writers:
            writer.join()

    feed.run()
    for table, file in itertools.product(tables, ["out", "more"]):
        feed.assert_replays(table, file)


def test_transaction_larger_than_a_batch_arrives_whole(feed):
    feed.run(ITEMS)
    changes = feed.run(
        "INSERT INTO items SELECT n, repeat('x', 200) FROM generate_series(2, 20001) n"
    )
    assert [each["row"]["id"] for each in changes] == list(range(2, 20002))


def test_slot_advances_while_only_other_tables_change(feed, source):
    feed.configure(tables=["items"])
    feed.run(ITEMS)
    running = feed.start()
    ((lsn,),) = source.query("CREATE TABLE other AS SELECT 1; SELECT pg_current_wal_insert_lsn()")
    running.wait_until(lambda: feed.slot(f"confirmed_flush_lsn >= '{lsn}'"))


def test_blocked_destination_keeps_the_stream_alive_and_the_slot_back(feed, source):
    source.execute(ITEMS)
    feed.project.pipeline(
        memory_limit="4MiB",
        origin={"type": "postgres_cdc", "url": source.url, "snapshot": "never", "timeout": "2s"},
        destinations=[{"type": "file", "path": "-", "format": "jsonl"}],
    )
    running = feed.project.start(stdout=-1)
    sender = running.wait_until(lambda: source.query(STREAMING))
    ((lsn,),) = source.query(
        "INSERT INTO items SELECT n, repeat('x', 500) FROM generate_series(2, 40001) n;"
        "SELECT pg_current_wal_insert_lsn()"
    )
    source.query("SELECT pg_sleep(3)")
    assert feed.slot(f"confirmed_flush_lsn <= '{lsn}'")
    assert sum(1 for _ in itertools.islice(running.process.stdout, 40000)) == 40000
    running.wait_until(lambda: feed.slot(f"confirmed_flush_lsn > '{lsn}'"))
    assert source.query(STREAMING) == sender


# --- Faults ---


@pytest.mark.parametrize(
    "damage, cause",
    [
        ("SELECT pg_drop_replication_slot('s')", 'slot "s" is missing'),
        ("SELECT pg_replication_slot_advance('s', pg_current_wal_lsn())", 'slot "s" is ahead'),
        ("DROP PUBLICATION p", 'publication "p" is missing'),
    ],
)
def test_gap_stops_the_run_until_a_reset(feed, source, damage, cause):
    feed.configure(slot="s", publication="p")
    feed.run(ITEMS)
    source.execute(f"UPDATE items SET name = 'b'; {damage}")
    log = feed.fail()
    assert cause in log and "weir snapshot P.yaml '*'" in log
    feed.project.weir("reset", "p.yaml")
    feed.run()
    assert brief(feed.records())[-1] == (UPSERT, "items", {"id": 1, "name": "b"})


@pytest.fixture
def own_server(request):
    server = PostgresServer(fsync="off", **request.param)
    yield server
    server.close()


@pytest.mark.parametrize("own_server", [{"max_slot_wal_keep_size": 1}], indirect=True)
def test_invalidated_slot_is_a_gap(own_server, project):
    feed = Feed(project, own_server.create_database())
    feed.run(ITEMS)
    feed.source.execute("UPDATE items SET name = 'b'; SELECT pg_switch_wal(); CHECKPOINT;" * 3)
    assert "has invalidated slot" in feed.fail()
    project.weir("snapshot", "p.yaml", "*")
    feed.run("INSERT INTO items VALUES (2, NULL)")
    feed.assert_replays("items")


@pytest.mark.parametrize("own_server", [{"wal_level": "replica"}], indirect=True)
def test_validate_names_every_problem_of_the_server(own_server, project):
    feed = Feed(project, own_server.create_database())
    feed.source.execute("CREATE ROLE plain LOGIN; CREATE TABLE t (n int)")
    feed.configure(url=feed.source.url_for("plain"))
    project.weir("validate", "p.yaml")
    result = project.weir("validate", "p.yaml", "--connect", status=2)
    for remedy in (
        "wal_level = logical",
        "ALTER ROLE plain REPLICATION",
        "GRANT CREATE ON DATABASE",
        "REPLICA IDENTITY FULL",
        "GRANT SELECT ON public.t TO plain",
    ):
        assert remedy in result.stdout + result.stderr


@pytest.mark.parametrize(
    "option, mistake",
    [({"url": "mysql://h/d"}, "not a PostgreSQL URL"), ({"slot": "My-Slot"}, "a slot's name")],
)
def test_bad_option_is_found_without_a_server(project, option, mistake):
    origin = {"type": "postgresql_cdc_client", "url": "postgres://127.0.0.1/d", **option}
    project.pipeline(origin=origin, destinations=[{"type": "trash"}])
    result = project.weir("validate", "p.yaml", status=2)
    assert mistake in result.stdout + result.stderr


def test_documented_rights_suffice_but_hidden_rows_are_refused(feed, source):
    user = f"reader_{source.name}"
    source.execute(
        f"""{ITEMS} CREATE ROLE {user}_app; ALTER TABLE items OWNER TO {user}_app;
        CREATE ROLE {user} LOGIN REPLICATION IN ROLE {user}_app;
        GRANT CREATE ON DATABASE {source.name} TO {user};
        ALTER TABLE items ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY"""
    )
    feed.configure(url=source.url_for(user))
    assert f"ALTER ROLE {user} BYPASSRLS;" in feed.fail()
    assert len(feed.run(f"ALTER ROLE {user} BYPASSRLS")) == 1
    assert len(feed.run("DELETE FROM items")) == 1


def test_copied_table_is_still_followed_when_it_may_no_longer_be_read(feed, source):
    user = f"owner_{source.name}"
    feed.configure(url=source.url_for(user))
    feed.run(
        f"{ITEMS} CREATE ROLE {user} LOGIN REPLICATION; ALTER TABLE items OWNER TO {user};"
        f"GRANT CREATE ON DATABASE {source.name} TO {user}"
    )
    feed.run("ALTER TABLE items ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
    assert len(feed.run("DELETE FROM items")) == 1
    feed.configure(url=source.url_for(user), files=["out", "more"])
    assert "BYPASSRLS" in feed.fail()


def test_slot_that_is_still_held_is_waited_for(feed, source):
    feed.configure(slot="held")
    feed.run(ITEMS)
    holder = feed.start()
    feed.configure(slot="held", files=["other"])
    running = feed.project.start("--once", "--state", "elsewhere")
    running.wait_until(lambda: 'slot "held" is in use' in running.log)
    holder.kill()
    running.wait()


def test_silent_server_is_left_after_the_timeout(feed, source):
    feed.configure(timeout="2s")
    feed.run(ITEMS)
    running = feed.start()
    sender = feed.slot("active_pid")
    os.kill(sender, signal.SIGSTOP)
    try:
        running.wait_until(lambda: "has not answered for 2 seconds" in running.log)
    finally:
        os.kill(sender, signal.SIGCONT)
    source.execute("DELETE FROM items")
    running.wait_until(lambda: len(feed.records()) == 2)


def test_lost_connection_resumes(feed, source):
    feed.run(ITEMS)
    running = feed.start()
    feed.slot("pg_terminate_backend(active_pid)")
    source.execute("DELETE FROM items")
    running.wait_until(lambda: len(feed.records()) == 2)


# --- What weir makes ---


@pytest.mark.parametrize("names", [{}, {"slot": "named", "publication": "named"}])
def test_reset_drops_what_weir_made(feed, source, names):
    feed.configure(**names)
    feed.run(ITEMS)
    assert feed.slot("1") and feed.published()
    feed.project.weir("reset", "p.yaml")
    assert source.query("SELECT 1 FROM pg_publication") == [] and feed.slot("1") is None


def test_users_publication_and_slot_are_used_as_they_are_and_kept(feed, source):
    feed.configure(slot="mine", publication="mine")
    copied = feed.run(
        ITEMS + "CREATE TABLE other (n int); INSERT INTO other VALUES (1);"
        "CREATE PUBLICATION mine FOR TABLE items;"
        "SELECT pg_create_logical_replication_slot('mine', 'pgoutput');"
        "UPDATE items SET name = 'b'"
    )
    assert brief(copied) == [(UPSERT, "items", {"id": 1, "name": "b"})]
    assert len(feed.run("DELETE FROM items")) == 1
    feed.project.weir("reset", "p.yaml")
    assert feed.published() == {"items"} and feed.slot("slot_name") == "mine"


def test_users_slot_may_be_older_than_the_publication(feed):
    feed.configure(slot="older")
    feed.run(
        ITEMS + "SELECT pg_create_logical_replication_slot('older', 'pgoutput');"
        "UPDATE items SET name = 'b'"
    )
    assert brief(feed.run("DELETE FROM items")) == [(DELETE, "items", {"id": 1})]


def test_table_joins_a_publication_of_all_tables_once(feed, source):
    feed.configure(publication="everything")
    feed.run(ITEMS + "CREATE PUBLICATION everything FOR ALL TABLES")
    running = feed.start()
    source.execute("CREATE TABLE late (id int PRIMARY KEY); INSERT INTO late VALUES (1)")
    running.wait_until(lambda: feed.replay("late"))
    running.stop()
    feed.run("INSERT INTO late VALUES (2)")
    feed.assert_replays("late")


def test_snapshot_keeps_to_a_publications_rows_and_columns(feed, source):
    if int(source.query("SHOW server_version_num")[0][0]) < 150000:
        pytest.skip("row filters and column lists came with PostgreSQL 15")
    feed.configure(publication="part")
    records = feed.run(
        ITEMS + "INSERT INTO items VALUES (2, 'b');"
        "CREATE PUBLICATION part FOR TABLE items (id) WHERE (id > 1)"
    ) + feed.run("INSERT INTO items VALUES (0, 'c'), (3, 'd')")
    assert [each["row"] for each in records] == [{"id": 2}, {"id": 3}]


def test_two_databases_may_share_a_pipeline_name(feed, source_server, project):
    feed.run(ITEMS)
    other = source_server.create_database()
    try:
        other.execute(ITEMS)
        feed.configure(url=other.url, files=["other"])
        project.run("--once", "--state", "elsewhere")
        assert len(feed.records("other")) == 1
    finally:
        source_server.drop_database(other)
    assert feed.slot("1")
