"""The `kafka` destination, as kcat sees its topics."""

import json
import random

import pytest

from changes import change, error_codes, truncate
from kafka_pipelines import send, write_producer

PRODUCE, NOT_LEADER, TOO_LARGE, TOPIC_DENIED = 0, 6, 10, 29


def keyed(op, old=None, table="items", **row):
    return {**change(op, old, table, **row), "key": ["id"]}


def outline(messages):
    return [
        (json.loads(each.key)["row"]["id"], each.value and each.json["op"]) for each in messages
    ]


def test_deletes_and_key_changes_leave_tombstones(project, kafka):
    topic = kafka.make_topic()
    lines = [keyed(1, id=1, n=1), keyed(3, {"id": 1}, id=2, n=2), keyed(2, id=2), change(1, n=3)]
    send(project, kafka, topic, lines)

    *messages, keyless = kafka.consume(topic)
    assert outline(messages) == [(1, 1), (2, 3), (1, None), (2, 2), (2, None)]
    assert messages[0].key == messages[2].key
    assert messages[0].key.startswith(b'{"table":"items","key":["id"],"row":{"id":1},')
    assert messages[1].json["old"] == {"id": 1}
    assert (keyless.key, keyless.json["row"]) == (None, {"n": 3})
    assert len({each.partition for each in [*messages, keyless]}) == 1


def test_plain_rows_are_deleted_by_their_tombstone_alone(project, kafka):
    lines = [keyed(1, id=1, n="a,b"), keyed(2, id=1)]
    found = {}
    for name, options in {
        "json": {"format": "json"},
        "csv": {"format": "csv", "tombstones": False},
    }.items():
        topic = kafka.make_topic()
        send(project, kafka, topic, lines, **options)
        found[name] = [(each.key, each.value) for each in kafka.consume(topic)]

    assert found["json"] == [(b'{"id":1}', b'{"id":1,"n":"a,b"}'), (b'{"id":1}', None)]
    assert [value for _, value in found["csv"]] == [b'id,n\n1,"a,b"', b"id\n1"]


def test_topics_keys_headers_and_partitions_come_from_expressions(project, kafka):
    prefix = kafka.name_topic(".")
    lines = [
        change(1, table="a b", id=7, part=3, note="x"),
        change(1, table="c", id=8, part=1, note=None),
        change(1, table="c", id=9, part=4, note=None),
        change(1, table="c", id=9, part="left", note=None),
    ]
    producer = send(
        project,
        kafka,
        prefix + "${meta.table}",
        lines,
        status=3,
        key="k${row.id}",
        partition="${row.part}",
        headers={"note": "${row.note}", "op": "${meta.op}"},
    )

    [first], [second] = kafka.consume(prefix + "a_b"), kafka.consume(prefix + "c")
    assert (first.partition, first.key, first.headers["note"]) == (3, b"k7", "x")
    assert (second.partition, second.key, second.headers["op"]) == (1, b"k8", "1")
    assert "note" not in second.headers
    assert error_codes(producer) == ["no_partition"] * 2


def test_keys_fall_where_the_java_client_puts_them(project, kafka):
    ours, theirs = kafka.make_topic(), kafka.make_topic()
    lines = [keyed(1, id=n) for n in range(40)]
    send(project, kafka, ours, lines, partition_by="key", format="jsonl")
    messages = kafka.consume(ours)
    pairs = b"".join(each.key + b"|x\n" for each in messages)
    kafka.kcat("-P", "-t", theirs, "-K|", "-Xpartitioner=murmur2", input=pairs)

    places = {(each.key, each.partition) for each in messages}
    assert places == {(each.key, each.partition) for each in kafka.consume(theirs)}
    assert len({partition for _, partition in places}) == 4


def test_by_key_a_change_of_key_is_a_delete_and_an_insert(project, kafka):
    topic = kafka.make_topic()
    send(project, kafka, topic, [keyed(3, {"id": 0}, id=99)], partition_by="key")

    assert sorted(outline(kafka.consume(topic)), key=repr) == [(0, 2), (0, None), (99, 1)]


def test_keys_that_a_database_may_take_for_one_share_a_partition(project, kafka):
    topic = kafka.make_topic()
    spellings = ["{}", "{}.0", '"Zoë{}"', '"zoe{} "', '"ZOE{}"']
    ids = [json.loads(each.format(n)) for n in range(12) for each in spellings]
    lines = [keyed(1, id=id, group=(n // 5, isinstance(id, str))) for n, id in enumerate(ids)]
    send(project, kafka, topic, lines, partition_by="key")

    places = {(*each.json["row"]["group"], each.partition) for each in kafka.consume(topic)}
    assert len(places) == 24 and len({place[-1] for place in places}) == 4


TYPED = {"types": {"id": "integer", "n": "integer"}}


@pytest.mark.parametrize(
    "line, options, cause",
    [
        (truncate(key=["id"]), {"partition_by": "key"}, "spread over partitions"),
        (truncate(), {"partition": "${row.id}"}, "spread over partitions"),
        (truncate(), {"format": "jsonl"}, "holds only rows"),
        (truncate(), {"on_truncate": "stop"}, 'on_truncate is "stop"'),
        ({**keyed(3, id=1), **TYPED}, {"partition_by": "key"}, 'lacks column "n"'),
    ],
)
def test_what_cannot_be_kept_in_order_stops_the_run(project, kafka, line, options, cause):
    topic = kafka.make_topic()
    log = send(project, kafka, topic, [line], status=1, **options).last_log

    assert cause in log and "on_truncate: if_ordered" in log
    assert kafka.consume(topic) == []


def test_truncate_of_one_of_several_merged_tables_stops_the_run(project, kafka):
    topic = kafka.make_topic()
    merge = [{"type": "table_renamer", "rename": {"a": "all"}}]
    send(project, kafka, topic, [keyed(1, table="a", id=1)], processors=merge)
    log = send(project, kafka, topic, [truncate("all")], status=1, processors=merge).last_log

    assert 'other tables are sent as "all" too' in log
    send(project, kafka, topic, [truncate("all")], processors=merge, on_truncate="ignore")
    assert len(kafka.consume(topic)) == 1


def test_record_that_is_too_large_is_set_aside(project, kafka):
    topic = kafka.make_topic()
    lines = [keyed(1, id=1, n="x" * 5000), keyed(1, id=2)]
    producer = send(project, kafka, topic, lines, status=3, properties={"message.max.bytes": 4000})

    assert outline(kafka.consume(topic)) == [(2, 1)]
    assert error_codes(producer) == ["too_large"]


def test_backlog_goes_through_a_small_queue_in_order(project, kafka):
    topic = kafka.make_topic()
    chance = random.Random(1)
    lines = [keyed(1, id=n, n=chance.randbytes(100).hex()) for n in range(3000)]
    send(project, kafka, topic, lines, properties={"queue.buffering.max.kbytes": 30})

    assert outline(kafka.consume(topic)) == [(n, 1) for n in range(3000)]


def test_added_partitions_are_not_used_unasked(project, kafka):
    topic = kafka.make_topic()

    def spread(start, **options):
        lines = [keyed(1, id=n) for n in range(start, start + 30)]
        log = send(project, kafka, topic, lines, partition_by="key", **options).last_log
        new = [each for each in kafka.consume(topic) if each.json["row"]["id"] >= start]
        return {each.partition for each in new}, "keeps to the first 2" in log

    assert spread(0, partition_count=2) == ({0, 1}, False)
    assert spread(100) == ({0, 1}, True)
    assert spread(200, partitioning_version=2) == ({0, 1, 2, 3}, False)

    for change_of_way in {"partition_by": "table"}, {"partition_by": "key", "partition_count": 3}:
        refused = send(
            project, kafka, topic, [keyed(1, id=0)], 1, partitioning_version=2, **change_of_way
        )
        assert "partitioning_version: 3" in refused.last_log


def test_position_moves_only_on_delivery(project, mock_kafka):
    topic = mock_kafka.make_topic()
    producer = write_producer(
        project, mock_kafka, topic, {"type": "file", "path": "in.changes"}, timeout="300ms"
    )
    producer.write_lines("in.changes", [keyed(1, id=1)])

    for code, remedy in (TOO_LARGE, "max.message.bytes"), (TOPIC_DENIED, "Grant this user"):
        mock_kafka.command("fail", PRODUCE, code, 1)
        assert remedy in producer.run(status=1).stderr

    mock_kafka.command("fail", PRODUCE, NOT_LEADER, 1000)
    running = producer.start()
    running.wait_until(lambda: "took no message within the timeout" in running.log)
    running.kill()
    assert mock_kafka.consume(topic) == []

    mock_kafka.command("fail", PRODUCE, NOT_LEADER, 1)
    producer.run()
    assert outline(mock_kafka.consume(topic)) == [(1, 1)]


def test_validate_and_preview_send_nothing(project, kafka):
    topic = kafka.name_topic()
    producer = write_producer(project, kafka, topic, {"type": "file", "path": "in.changes"})
    producer.write_lines("in.changes", [keyed(2, id=1)])

    assert f'no topic "{topic}"' in producer.weir("validate", "p.yaml", "--connect").stderr
    assert f"and a tombstone to topic {topic} with key" in producer.weir("preview", "p.yaml").stdout
    assert topic.encode() not in kafka.kcat("-L")


def test_mistakes_are_reported_with_their_remedy(project):
    cases = [
        ({"key": "id"}, "the same key"),
        ({"topic": "a b"}, "cannot be the name of a topic"),
        ({"brokers": "kafka://me:hunter2@127.0.0.1"}, "not the address of a broker"),
        ({"properties": {"lingre.ms": 1}}, 'refuses "lingre.ms"'),
        ({"properties": {"linger.ms": "soon"}}, 'refuses "linger.ms"'),
        ({"properties": {"enable.idempotence": False}}, "out of order"),
        ({"properties": {"retries": 3}}, "would leave a gap"),
        ({"schema_registry": "http://127.0.0.1:1"}, "uses no schema registry"),
    ]
    base = {"type": "kafka", "brokers": "127.0.0.1:1", "topic": "t"}
    project.pipeline(
        origin={"type": "generator"}, destinations=[{**base, **options} for options, _ in cases]
    )
    result = project.weir("validate", "p.yaml", status=2)

    for _, words in cases:
        assert words in result.stdout + result.stderr
    assert "hunter2" not in result.stdout + result.stderr
