"""The `kafka` origin, on topics that kcat fills."""

import base64
import json
import random

from changes import change, rows
from kafka_pipelines import count_rows, into, send, write_reader


def ids(project, name="out.changes"):
    lines = project.read_lines(name) if (project / name).exists() else []
    return [line["row"]["id"] for line in lines]


def inserts(numbers):
    return [change(1, id=n) for n in numbers]


def lag(project):
    return json.loads(project.weir("status", "p.yaml", "--json").stdout)["lag_messages"]


def test_names_globs_and_regular_expressions_choose_topics(project, kafka):
    stem = kafka.name_topic()
    suffixes = ["", ".a", "-a", "_12", "_1x"]
    for n, suffix in enumerate(suffixes):
        kafka.produce(kafka.make_topic(stem + suffix), [{"id": n}])
    write_reader(project, kafka, [stem, stem + ".*", f"^{stem}_[0-9]+$", stem], format="jsonl")
    project.run("--once")

    found = {line["table"]: line["row"]["id"] for line in project.read_lines("out.changes")}
    assert found == {stem: 0, stem + ".a": 1, stem + "_12": 3}
    assert len(ids(project)) == 3


def test_keys_headers_and_places_are_attributes(project, kafka):
    topic = kafka.make_topic()
    kafka.produce(topic, [b'{\n "id": 1\n}'], partition=2, key=b"k1", headers={"trace": "t-9"})
    kafka.produce(topic, [b'[{"id": 2}, {"id": 3}]'], partition=2, key=b"\xff")
    names = ["topic", "partition", "offset", "kafkaMessageKey", "kafka.header.trace", "timestamp"]
    fields = {f"/{n}": f"${{record:attribute('{name}')}}" for n, name in zip("abcdef", names)}
    write_reader(project, kafka, topic, format="json")
    project.write(
        "p.yaml",
        (project / "p.yaml").read_text()
        + f"processors: {json.dumps([{'type': 'expression', 'fields': fields}])}",
    )
    project.run("--once")

    first, second, third = (
        list(line["row"].values()) for line in project.read_lines("out.changes")
    )
    assert first[:6] == [1, topic, "2", "0", "k1", "t-9"]
    assert int(first[6]) > 1_700_000_000_000
    assert (second[:5], third[0]) == ([2, topic, "2", "1", "\\xff"], 3)


def test_undecodable_message_is_an_error_record_once(project, kafka, sqlite):
    topic = kafka.make_topic()
    kafka.produce(topic, [change(1, id=1), b"\xff\x00{", b"{oops", change(1, id=2)], partition=3)
    write_reader(project, kafka, topic, into(sqlite))
    project.run("--once", status=3)
    project.run("--once")

    binary, text = project.errors()
    assert base64.b64decode(binary["row"]["bytes"]) == b"\xff\x00{"
    assert text["row"] == {"text": "{oops"}
    place = [text["attributes"][name] for name in ("topic", "partition", "offset")]
    assert place == [topic, "3", "2"]
    assert f"{topic}/3 offset 2" in text["error"]["message"]
    assert rows(sqlite) == [(1,), (2,)]


def test_tombstone_deletes_unless_its_delete_came_just_before(project, kafka):
    written, compacted = kafka.make_topic(), kafka.make_topic()
    typed = {"key": ["id"], "types": {"id": "bytes"}}
    lines = [change(2, id="AQ=="), change(3, {"id": "Ag=="}, id="Aw==")]
    send(project, kafka, written, [{**line, **typed} for line in lines])
    delete, tombstone, _, other = [(each.key, each.value) for each in kafka.consume(written)]

    def read(topic):
        reader = project.beside(topic)
        write_reader(reader, kafka, topic)
        reader.run("--once")
        return [(line["op"], line["row"]["id"]) for line in reader.read_lines("out.changes")]

    assert read(written) == [(2, "AQ=="), (3, "Aw==")]
    kafka.produce(compacted, [delete])
    assert read(compacted) == [(2, "AQ==")]
    kafka.produce(compacted, [tombstone, other])
    assert read(compacted) == [(2, "AQ=="), (2, "Ag==")]


def test_plain_rows_are_deleted_by_key(project, kafka, sqlite):
    topic = kafka.make_topic()
    values = [{"id": n} for n in range(4)] + [({"id": 1}, None), (b"2", None), (None, None)]
    kafka.produce(topic, values)
    write_reader(project, kafka, topic, into(sqlite), format="jsonl", table="items", key="id")

    assert "delete nothing" in project.run("--once").stderr
    assert rows(sqlite) == [(0,), (3,)]


def test_group_has_only_what_is_durable(project, kafka, sqlite):
    topic = kafka.make_topic()
    sqlite.execute("CREATE TABLE items (id int PRIMARY KEY CHECK (id <> 5))")
    kafka.produce(topic, inserts(range(3)))
    write_reader(project, kafka, topic, into(sqlite, on_record_error="stop"))
    assert lag(project) == 3
    project.run("--once")
    assert lag(project) == 0

    kafka.produce(topic, inserts([4, 5, 6]))
    project.run("--once", status=1)
    assert lag(project) == 6 - count_rows(sqlite, "items") >= 2
    assert "messages behind" in project.weir("status", "p.yaml").stdout


def test_each_kind_of_destination_resumes_from_its_own_position(project, kafka, sqlite):
    topic = kafka.make_topic()
    kafka.produce(topic, inserts([1, 2]))
    write_reader(project, kafka, topic)
    project.run("--once")
    kafka.produce(topic, inserts([3]))

    # A file goes on where the group was, even in another folder. An empty database gets it all.
    other = project.beside("other")
    write_reader(other, kafka, topic, [{"type": "file", "path": "out.changes"}, *into(sqlite)])
    other.run("--once")
    assert (ids(other), rows(sqlite)) == ([3], [(1,), (2,), (3,)])

    project.weir("reset", "p.yaml")
    (project / "out.changes").unlink()
    project.run("--once")
    assert ids(project) == [1, 2, 3]


def test_offsets_of_another_consumer_are_taken_over(project, kafka, sqlite):
    topic = kafka.make_topic()
    kafka.produce(topic, inserts([1, 2]))
    stored = ["-o", "stored", "-Xgroup.id=former", "-Xauto.offset.reset=earliest"]
    kafka.kcat("-C", "-e", "-t", topic, "-p", 0, *stored)
    kafka.produce(topic, inserts([3]))
    write_reader(project, kafka, topic, into(sqlite), group="former")
    project.run("--once")

    assert rows(sqlite) == [(3,)]


def test_start_at_latest_is_kept_by_a_restart(project, kafka, sqlite):
    topic = kafka.make_topic()
    kafka.produce(topic, inserts([1]))
    write_reader(project, kafka, topic, into(sqlite), start_at="latest")
    project.run("--once")
    kafka.produce(topic, inserts([2]))
    kafka.produce(topic, inserts([3]), partition=1)
    project.run("--once")

    assert rows(sqlite) == [(2,), (3,)]


def test_new_topic_is_found_while_running(project, kafka):
    stem = kafka.name_topic()
    write_reader(project, kafka, stem + "*", properties={"topic.metadata.refresh.interval.ms": 100})
    assert "no topic matches" in project.run("--once", status=1).stderr
    running = project.start()
    running.wait_until(lambda: "no topic matches" in running.log)
    kafka.produce(kafka.make_topic(stem + "-new"), inserts([1]))

    running.wait_until(lambda: ids(project) == [1])
    running.stop()


def test_messages_that_expired_unread_stop_the_run(project, mock_kafka):
    topic = mock_kafka.make_topic()
    mock_kafka.produce(topic, inserts([1]))
    write_reader(project, mock_kafka, topic)
    project.run("--once")
    chance = random.Random(1)
    mock_kafka.produce(
        topic, [change(1, id=2, n=chance.randbytes(400_000).hex()) for _ in range(9)]
    )

    log = project.run("--once", status=1).stderr
    assert "is to be read from offset 1, but it now starts at" in log and "weir reset" in log
    assert ids(project) == [1]
    project.weir("reset", "p.yaml")
    (project / "out.changes").unlink()
    assert "the messages before it are gone" in project.run("--once").stderr


def test_positions_of_another_cluster_are_refused(project, kafka, mock_kafka):
    topic = kafka.make_topic()
    kafka.produce(topic, inserts([1]))
    write_reader(project, kafka, topic)
    project.run("--once")
    write_reader(project, mock_kafka, mock_kafka.make_topic(topic))

    assert "the stored position is in source" in project.run("--once", status=1).stderr


def test_run_outlasts_the_brokers(project, mock_kafka):
    topic = mock_kafka.make_topic()
    mock_kafka.produce(topic, inserts([1]))
    write_reader(project, mock_kafka, topic)
    running = project.start()
    running.wait_until(lambda: ids(project) == [1])
    mock_kafka.command("down", 1)
    running.wait_until(lambda: "could not reach a broker" in running.log)
    mock_kafka.command("up", 1)
    mock_kafka.produce(topic, inserts([2]))

    running.wait_until(lambda: ids(project) == [1, 2])
    running.stop()


def test_worker_with_no_partition_notices_that_the_brokers_are_gone(project, mock_kafka):
    write_reader(project, mock_kafka, "none.*", partitions="shared")
    running = project.start()
    running.wait_until(lambda: "waiting for partitions" in running.log)
    mock_kafka.command("down", 1)

    running.wait_until(lambda: "could not reach a broker" in running.log)
    running.stop()


def test_keys_go_on_to_another_topic_as_they_are(project, kafka):
    first, second = kafka.make_topic(), kafka.make_topic()
    keys = [b"text", b"\x00\xff", b"\\x41", None]
    kafka.produce(first, [(key, {"id": 1}) for key in keys])
    onward = {"type": "kafka", "brokers": kafka.brokers, "topic": second, "format": "json"}
    write_reader(project, kafka, first, [onward], format="json")
    project.run("--once")

    assert [each.key for each in kafka.consume(second)] == keys


def test_validate_and_preview_leave_no_trace(project, kafka):
    topic = kafka.make_topic()
    kafka.produce(topic, inserts([41, 42, 43]))
    write_reader(project, kafka, topic[:-1], partitions="shared")
    result = project.weir("validate", "p.yaml", "--connect", status=2)
    assert f'Did you mean "{topic}"?' in result.stdout + result.stderr

    write_reader(project, kafka, topic, partitions="shared")
    project.weir("validate", "p.yaml", "--connect")
    shown = project.weir("preview", "p.yaml", "-n", 2).stdout
    assert '"id":42' in shown and '"id":43' not in shown
    assert lag(project) == 3


def test_envelope_in_the_wrong_format_is_told_its_own_and_key_goes_before_a_foreign_one(
    project, kafka, sqlite
):
    topic = kafka.make_topic()
    creates = [
        {"op": "c", "after": {"id": n, "c": 7}, "source": {"table": "items"}} for n in (1, 2)
    ]
    kafka.produce(topic, creates, key={"c": 7})
    write_reader(project, kafka, topic)
    assert '"format: debezium"' in project.run("--once", status=3).stderr

    write_reader(project, kafka, topic, into(sqlite), format="debezium", key="id")
    project.run("--once")
    assert rows(sqlite) == [(1, 7), (2, 7)]
