"""What survives the trip from a database through a topic, and a producer's crashes."""

import re
import shutil

import pytest

from changes import change, rows, truncate
from harness import wait_until
from kafka_pipelines import count_rows, into, send, write_producer, write_reader
from test_histories import HISTORIES, differences

ACTIVE = "SELECT 1 FROM pg_replication_slots WHERE slot_name = %s AND active"


def from_postgres(project, kafka, source, target, **options):
    topic = kafka.make_topic()
    write_reader(project, kafka, topic, into(target))
    origin = {"type": "postgres_cdc", "url": source.url}
    return topic, write_producer(project, kafka, topic, origin, **options)


@pytest.mark.unsanitized
@pytest.mark.parametrize("history", HISTORIES, ids=lambda path: path.stem)
def test_history_ends_equal(project, kafka, source, postgres, sqlite, history):
    _, schema, seed, changes = re.split(
        r"^-- (?:schema|seed|changes)$", history.read_text(), flags=re.M
    )
    source.execute(schema + seed)
    large = {"message.max.bytes": 50_000_000, "compression.type": "zstd"}
    # In SQLite, the order of two tables whose names differ in case decides which is renamed.
    options = {"partition_count": 1} if history.stem == "quoted-identifiers" else {}
    topic, producer = from_postgres(project, kafka, source, postgres, properties=large, **options)
    write_reader(project, kafka, topic, into(postgres) + into(sqlite))

    producer.run("--once")
    source.execute(changes)
    producer.run("--once")
    project.run("--once")

    for where, expected, found in differences(source, postgres, sqlite, has_schema=False):
        assert found == expected, where
    assert project.errors() == producer.errors() == []


def test_types_keys_and_empty_tables_arrive(project, kafka, source, postgres):
    source.execute(
        "CREATE SCHEMA s; CREATE TABLE s.empty (a int8, b varchar(9), c numeric(12,2)[] NOT NULL,"
        " d timestamptz, e bytea, f jsonb, PRIMARY KEY (b, a))"
    )
    _, producer = from_postgres(project, kafka, source, postgres)
    producer.run("--once")
    project.run("--once")

    for sql in (
        "SELECT attname, format_type(atttypid, atttypmod), attnotnull FROM pg_attribute"
        " WHERE attrelid = 's.empty'::regclass AND attnum > 0 ORDER BY attnum",
        "SELECT pg_get_constraintdef(oid) FROM pg_constraint"
        " WHERE conrelid = 's.empty'::regclass AND contype = 'p'",
    ):
        assert postgres.query(sql) == source.query(sql)


def send_twice(producer, source):
    """Runs the producer, takes its state and its slot back, and runs it again."""
    [(slot,)] = source.query(
        "SELECT slot_name FROM pg_replication_slots WHERE database = %s", source.name
    )
    copy = "SELECT pg_copy_logical_replication_slot(%s, %s)"
    source.query(copy, slot, f"{source.name}_saved")
    shutil.copytree(producer / ".weir", producer / "saved")
    producer.run("--once")

    wait_until(lambda: not source.query(ACTIVE, slot))
    source.query("SELECT pg_drop_replication_slot(%s)", slot)
    source.query(copy, f"{source.name}_saved", slot)
    shutil.rmtree(producer / ".weir")
    (producer / "saved").rename(producer / ".weir")
    producer.run("--once")


def test_what_a_restarted_producer_sent_twice_is_applied_once(project, kafka, source, postgres):
    source.execute("CREATE TABLE log (n int); ALTER TABLE log REPLICA IDENTITY FULL")
    topic, producer = from_postgres(project, kafka, source, postgres)
    producer.run("--once")
    source.execute("INSERT INTO log VALUES (0); INSERT INTO log VALUES (1), (1), (1), (2)")
    send_twice(producer, source)
    sent = [each for each in kafka.consume(topic) if each.json["op"] == 1]
    assert [each.json["row"]["n"] for each in sent] == [0, 1, 1, 1, 2] * 2
    first, second = sent[:5], sent[5:]

    # The first run died inside a transaction, with one message still on its way, and a retry
    # stored one twice. The worker is restarted on the way.
    crashed = kafka.make_topic()
    write_reader(project, kafka, crashed, into(postgres))
    for part in first[:3], [*second[:2], first[3], *second[2:4], second[3], second[4]]:
        for each in part:
            kafka.produce(crashed, [each.value], headers=each.headers)
        log = project.run("--once").stderr

    assert rows(postgres, "log") == rows(source, "log")
    assert "skipped 5 messages that were sent twice" in log


@pytest.mark.parametrize("partition_by", ["table", "key"])
def test_copy_that_was_cut_short_leaves_no_stale_row(
    project, kafka, source, postgres, partition_by
):
    source.execute(
        "CREATE TABLE keyed (id int PRIMARY KEY, n int); CREATE TABLE keyless (id int, n int);"
        "ALTER TABLE keyless REPLICA IDENTITY FULL;"
        "INSERT INTO keyed SELECT generate_series(1, 400); INSERT INTO keyless TABLE keyed"
    )
    options = {"partition_by": partition_by, "properties": {"queue.buffering.max.messages": 20}}
    origin = {"type": "postgres_cdc", "url": source.url}
    topic, _ = from_postgres(project, kafka, source, postgres)

    for table in "keyed", "keyless":
        failing = f"${{meta.table == '{table}' && row.id == 300 ? row.id + 'x' : 0}}"
        stopping = {"headers": {"h": failing}, "on_record_error": "stop"}
        write_producer(project, kafka, topic, origin, **options, **stopping).run("--once", status=1)
        project.run("--once")
        assert 0 < count_rows(postgres, table) < 300
        source.execute(
            f"DELETE FROM {table} WHERE id < 5; INSERT INTO {table} VALUES (1, 1), (500, 1);"
            f"UPDATE {table} SET n = 2 WHERE id = 7; UPDATE {table} SET id = 600 WHERE id = 8"
        )

    write_producer(project, kafka, topic, origin, **options).run("--once")
    project.run("--once")
    for table in "keyed", "keyless":
        assert rows(postgres, table) == rows(source, table)


def test_producer_that_was_reset_replaces_the_tables(project, kafka, source, postgres):
    source.execute(
        "CREATE TABLE log (n int); ALTER TABLE log REPLICA IDENTITY FULL;"
        "INSERT INTO log VALUES (1)"
    )
    _, producer = from_postgres(project, kafka, source, postgres)
    producer.run("--once")
    producer.weir("reset", "p.yaml")
    source.execute("INSERT INTO log VALUES (2)")
    producer.run("--once")
    project.run("--once")

    assert rows(postgres, "log") == [(1,), (2,)]


def test_snapshot_gets_past_a_row_that_is_not_whole(project, kafka, source, postgres):
    source.execute(
        "CREATE TABLE t (id int PRIMARY KEY, n int, big text); ALTER TABLE t ALTER big SET STORAGE"
        " EXTERNAL; INSERT INTO t VALUES (1, 0, repeat('x', 9000)), (2, 0, repeat('y', 9000))"
    )
    topic, producer = from_postgres(project, kafka, source, postgres, partition_by="key")
    producer.run("--once")
    source.execute("UPDATE t SET n = 1; UPDATE t SET id = 3 WHERE id = 2")
    assert 'lacks column "big"' in producer.run("--once", status=1).stderr

    source.execute("ALTER TABLE t REPLICA IDENTITY FULL; UPDATE t SET n = 2")
    origin = {"type": "postgres_cdc", "url": source.url}
    write_producer(project, kafka, topic, origin, partition_by="key", on_truncate="if_ordered")
    producer.weir("snapshot", "p.yaml", "t")
    producer.run("--once")
    project.run("--once")
    assert rows(postgres, "t") == rows(source, "t")


def test_row_that_a_slower_partition_brings_gets_a_new_columns_value(project, kafka, postgres):
    topic = kafka.make_topic()
    write_reader(project, kafka, topic, into(postgres))
    older = {"id": {"type": "integer", "native": "integer"}}
    newer = {**older, "n": {"type": "integer", "native": "integer", "fill": "7"}}
    for partition, row, types in (
        (0, {"id": 1}, older),
        (0, {"id": 2, "n": 8}, newer),
        (1, {"id": 3}, older),
    ):
        line = {**change(1, **row), "key": ["id"], "types": types, "source": {"system": "postgres"}}
        kafka.produce(topic, [line], partition)
        project.run("--once")

    assert rows(postgres) == [(1, 7), (2, 8), (3, 7)]


def test_by_key_a_new_key_stops_the_worker_and_other_tables_are_still_emptied(
    project, kafka, source, postgres
):
    source.execute(
        "CREATE TABLE t (id int PRIMARY KEY, a int NOT NULL); INSERT INTO t VALUES (1, 1);"
        "CREATE TABLE log (n int); ALTER TABLE log REPLICA IDENTITY FULL;"
        "INSERT INTO log VALUES (1)"
    )
    options = {"partition_by": "key", "on_truncate": "if_ordered"}
    _, producer = from_postgres(project, kafka, source, postgres, **options)
    producer.run("--once")
    project.run("--once")
    source.execute(
        "ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (id, a); INSERT INTO t VALUES (1, 2)"
    )
    producer.run("--once")
    producer.weir("snapshot", "p.yaml", "log")

    log = project.run("--once", status=1).stderr
    assert "has the old one" in log
    postgres.execute(log.partition("Run: ")[2].splitlines()[0])
    project.run("--once")
    assert (rows(postgres, "t"), rows(postgres, "log")) == ([(1, 1), (1, 2)], [(1,)])

    project.weir("reset", "p.yaml")
    assert "they could be doubled" in project.run("--once", status=1).stderr


def test_one_producers_truncate_leaves_anothers_rows(project, kafka, sqlite):
    topic = kafka.make_topic()
    for shard, lines in {"a": [change(1, id=1)], "b": [change(1, id=2), truncate()]}.items():
        send(project.beside(shard), kafka, topic, lines)
    write_reader(project, kafka, topic, into(sqlite))
    assert 'rows from table "items from producer-a"' in project.run("--once", status=1).stderr

    project.weir("reset", "p.yaml")
    sqlite.execute("DROP TABLE IF EXISTS items")
    write_reader(
        project, kafka, topic, into(sqlite, scope={"shard": "${record:attribute('weir.sender')}"})
    )
    project.run("--once")
    assert rows(sqlite) == [(1, "producer-a")]
