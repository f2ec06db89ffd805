"""Which tables and partitions postgres_cdc reads."""

from contextlib import closing

import pytest

from feed import DELETE, EVENT, INSERT, ITEMS, READINGS, UPSERT, brief

# --- Partitions ---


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


def test_rows_come_and_go_with_their_partition(feed):
    feed.run(
        READINGS
        + "CREATE TABLE top (id int PRIMARY KEY, level int); INSERT INTO top VALUES (50, 1)"
    )
    for script in (
        "ALTER TABLE readings ATTACH PARTITION top DEFAULT",
        "ALTER TABLE readings DETACH PARTITION high; INSERT INTO high VALUES (1, 12)",
        "DROP TABLE low",
    ):
        feed.run(script)
        feed.assert_replays("readings")


# --- Which tables ---

SWAP = """ALTER TABLE items RENAME TO away; ALTER TABLE spare RENAME TO items;
    ALTER TABLE away RENAME TO spare;"""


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


def test_tables_that_swap_names_are_both_copied_again(feed):
    feed.run(ITEMS + ITEMS.replace("items", "spare").replace("1", "2"))
    feed.run(SWAP + "UPDATE items SET name = 'b'")
    feed.assert_replays("items")
    feed.assert_replays("spare")


def test_tables_that_swap_names_stop_a_pipeline_without_snapshots(feed, source):
    feed.configure(snapshot="never")
    feed.run(ITEMS + ITEMS.replace("items", "spare"))
    source.execute(SWAP)
    assert "another table has taken its name" in feed.fail()


@pytest.mark.parametrize("mode", ["initial", "never"])
def test_ddl_on_other_tables_costs_neither_a_stop_nor_a_copy(feed, source, mode):
    feed.configure(tables=["items"], snapshot=mode, publication="everything")
    feed.run(ITEMS + READINGS + "CREATE PUBLICATION everything FOR ALL TABLES")
    running = feed.start()
    source.execute(
        """TRUNCATE low; ALTER TABLE readings DETACH PARTITION high; DROP TABLE high;
        ALTER TABLE readings ALTER level TYPE text, ADD luck float8 DEFAULT random();
        ALTER TABLE readings RENAME level TO depth; INSERT INTO readings VALUES (2, 'deep');
        ALTER TABLE readings RENAME TO gone; DROP TABLE gone;
        CREATE TABLE keyless AS SELECT 1; DELETE FROM items"""
    )
    running.wait_until(lambda: any(each["op"] == DELETE for each in feed.records()))
    assert "again" not in running.stop()
    assert brief(feed.run()) == [(DELETE, "items", {"id": 1})]
