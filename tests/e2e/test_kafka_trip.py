"""What survives the trip from a database through a topic, and a producer's crashes."""

import re

import pytest

from changes import rows
from kafka_pipelines import into, write_producer, write_reader
from test_histories import HISTORIES, differences

# These need the source's own definitions of types and partitions, which no format carries.
NEED_DEFINITIONS = {"types-and-partitions-that-grow"}


def from_postgres(project, kafka, source, target, **options):
    topic = kafka.make_topic()
    write_reader(project, kafka, topic, into(target))
    origin = {"type": "postgres_cdc", "url": source.url}
    return topic, write_producer(project, kafka, topic, origin, **options)


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    "history", [h for h in HISTORIES if h.stem not in NEED_DEFINITIONS], ids=lambda path: path.stem
)
def test_history_ends_equal(project, kafka, source, postgres, sqlite, history):
    _, schema, seed, changes = re.split(
        r"^-- (?:schema|seed|changes)$", history.read_text(), flags=re.M
    )
    source.execute(schema + seed)
    large = {"message.max.bytes": 50_000_000, "compression.type": "zstd"}
    topic, producer = from_postgres(project, kafka, source, postgres, properties=large)
    write_reader(project, kafka, topic, into(postgres) + into(sqlite))

    producer.run("--once")
    source.execute(changes)
    producer.run("--once")
    project.run("--once")

    for where, expected, found in differences(source, postgres, sqlite, has_schema=False):
        assert found == expected, where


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


def test_what_a_restarted_producer_sent_twice_is_applied_once(project, kafka, source, postgres):
    source.execute("CREATE TABLE log (n int); ALTER TABLE log REPLICA IDENTITY FULL")
    topic, producer = from_postgres(project, kafka, source, postgres)
    producer.run("--once")
    source.execute("INSERT INTO log VALUES (0); INSERT INTO log VALUES (1), (1), (2), (1)")

    # It stops in the middle of the transaction, with some of that sent.
    stopping = {"preconditions": ["${row.n != 2}"], "on_record_error": "stop"}
    origin = {"type": "postgres_cdc", "url": source.url}
    write_producer(project, kafka, topic, origin, **stopping).run("--once", status=1)
    write_producer(project, kafka, topic, origin).run("--once")
    project.run("--once")
    assert rows(postgres, "log") == rows(source, "log")
