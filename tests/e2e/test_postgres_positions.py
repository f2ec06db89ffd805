"""Where postgres_cdc's snapshots and stream start and end."""

import itertools
import random
import threading
from contextlib import closing

import pytest

from feed import DELETE, INSERT, ITEMS, STREAMING, UPSERT, brief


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


@pytest.mark.parametrize("is_late", [False, True], ids=["first copy", "late table"])
def test_copy_waits_for_transactions_that_were_prepared_before_it(feed, source, is_late):
    if is_late:
        feed.run("CREATE TABLE early (id int PRIMARY KEY)")
    source.execute(ITEMS)
    for n in (2, 3):
        source.execute(f"BEGIN; INSERT INTO items VALUES ({n}); PREPARE TRANSACTION 'p{n}'")
    try:
        running = feed.project.start("--once")
        running.wait_until(lambda: "waiting for" in running.log)
    finally:
        source.execute("COMMIT PREPARED 'p2'; ROLLBACK PREPARED 'p3'")
    running.wait()
    assert [each["row"]["id"] for each in feed.run()] == [1, 2]
