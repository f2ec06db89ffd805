"""Avro in Kafka's messages, with a stand-in for the schema registry and without."""

import json
import struct
from decimal import Decimal

import pytest

import envelopes
from avro_data import Container, container, decode, encode, logical, record
from harness import SqliteDatabase, find_free_port
from http_stand_in import Reply
from kafka_pipelines import into, send, write_producer, write_reader
from registry_stand_in import RegistryStandIn

ITEM = record("item", id="long", name="string")
TYPES = {"id": {"type": "integer", "not_null": True}, "name": "string"}


@pytest.fixture
def registry():
    stand_in = RegistryStandIn()
    yield stand_in
    stand_in.close()


def change(op, types=TYPES, old=None, **row):
    head = {"op": op, "schema": "shop", "table": "items", "key": ["id"], "types": types}
    return {**head, "row": row, **({"old": old} if old else {})}


def prefix(number):
    return struct.pack(">bI", 0, number)


def read(project, kafka, topic, status=0, **options):
    write_reader(project, kafka, topic, format="avro", **options)
    project.log = project.run("--once", status=status).stderr
    return project.read_lines("out.changes") if (project / "out.changes").exists() else []


def test_changes_go_through_the_wire_format(project, kafka, registry):
    topic, target = kafka.make_topic(), SqliteDatabase(project / "t.db")
    wider = TYPES | {"price": {"type": "decimal", "native": "numeric(6,2)"}}
    changes = [
        *(change("insert", id=n, name="new") for n in (1, 2, 3)),
        change("update", id=1, name="changed"),
        change("update", id=3),
        change("delete", id=2),
        change("update", wider, {"id": 3}, id=4, name="moved", price="1.5"),
    ]
    options = {"format": "avro", "schema_registry": registry.address}
    producer = send(project, kafka, topic, changes, status=3, **options)
    assert [each["error"]["code"] for each in producer.errors()] == ["unsent_column"]
    sent = [(registry.unframe(m.key), registry.unframe(m.value)) for m in kafka.consume(topic)]
    assert sent[3:] == [
        ({"id": 1}, {"id": 1, "name": "changed"}),
        ({"id": 2}, None),
        ({"id": 4}, {"id": 4, "name": "moved", "price": Decimal("1.50")}),
        ({"id": 3}, None),
    ]
    assert registry.subjects == {f"{topic}-key": [1], f"{topic}-value": [2, 3]}

    registry.requests.clear()
    read(
        project,
        kafka,
        topic,
        destinations=into(target),
        table="items",
        schema_registry=registry.address,
    )
    assert target.query("SELECT id, name FROM items ORDER BY id") == [(1, "changed"), (4, "moved")]
    assert sorted(each.target for each in registry.requests) == [
        f"/schemas/ids/{n}" for n in (1, 2, 3)
    ]


def test_undecodable_messages_are_error_records(project, kafka, registry):
    topic = kafka.make_topic()
    good = registry.frame("s", ITEM, {"id": 1, "name": "a"})
    registry.add("a/b c", record("shop.Name", first="string"))
    references = [{"name": "shop.Name", "subject": "a/b c", "version": 1}]
    user = registry.add("user", record("user", name="shop.Name"), references=references)
    orphan = registry.add("orphan", ITEM, references=[references[0] | {"version": 9}])
    protobuf = registry.add("p", "syntax = 'proto3';", schemaType="PROTOBUF")
    bad = [
        (b'{"id": 1}', "does not start with a schema's id"),
        (prefix(99), "has no schema 99"),
        (prefix(99) + b"\0", "has no schema 99"),
        (prefix(2**32 - 1), "has no schema 4294967295"),
        (prefix(protobuf), "is of type PROTOBUF, not Avro"),
        (prefix(orphan), 'version 9 of subject "a/b c", which the registry lacks'),
        (good[:-1], 'field "name" is cut short'),
        (good + b"\0", "1 bytes are left"),
        ((prefix(1), good), "the key: "),
    ]
    fine = [
        (b"text", prefix(user) + encode("string", "Ann")),
        (struct.pack(">q", 7), good),
        (registry.frame("k", record("k", shop="int"), {"shop": 5}), good),
        container(ITEM, [{"id": 2, "name": "b"}], [{"id": 3, "name": "c"}], codec="deflate"),
    ]
    kafka.produce(topic, [message for message, _ in bad] + fine)
    records = read(project, kafka, topic, 3, schema_registry=registry.address)
    assert [(each["row"], each.get("key")) for each in records] == [
        ({"name": {"first": "Ann"}}, None),
        ({"id": 1, "name": "a"}, None),
        ({"id": 1, "name": "a", "shop": 5}, ["shop"]),
        ({"id": 2, "name": "b"}, None),
        ({"id": 3, "name": "c"}, None),
    ]
    for error, (_, expected) in zip(project.errors(), bad, strict=True):
        assert expected in error["error"]["message"]
    assert [each.target for each in registry.requests].count("/schemas/ids/99") == 1


def test_wrong_registry_stops_the_run_and_a_silent_one_is_tried_again(project, kafka, registry):
    topic = kafka.make_topic()
    kafka.produce(topic, [prefix(1) + encode(ITEM, {"id": 1, "name": "a"})])

    def refusal(**options):
        assert read(project, kafka, topic, 1, schema_registry=options) == []
        return project.log

    assert "has none at all" in refusal(url=registry.address)
    registry.add("s", ITEM)
    assert "Check the URL's host, port and path" in refusal(url=f"{registry.address}/wrong")
    registry.login = "ann:open-sesame"
    log = refusal(url=registry.address, username="ann", password="other-secret")
    assert "does not accept the credentials" in log and "other-secret" not in log
    assert "status 401" in project.weir("validate", "p.yaml", "--connect", status=2).stdout

    registry.inject(Reply(500, {"error_code": 50001, "message": "Error in the backend"}))
    url = registry.address.replace("//", f"//{registry.login}@")
    assert len(read(project, kafka, topic, schema_registry=url)) == 1
    assert "Error in the backend" in project.log and project.errors() == []
    project.weir("validate", "p.yaml", "--connect")

    write_reader(
        project, kafka, topic, format="avro", schema_registry=f"http://127.0.0.1:{find_free_port()}"
    )
    assert "could not talk to" in project.weir("validate", "p.yaml", "--connect", status=2).stdout


def test_schemas_are_registered_only_where_that_is_allowed(project, kafka, registry):
    topic = kafka.make_topic()
    project.write_lines("producer/a.changes", [change("insert", id=1, name="a")])

    def produce(schema=None, **options):
        return write_producer(
            project,
            kafka,
            topic,
            {"type": "file", "path": "a.changes"},
            format="avro",
            schema_registry={"url": registry.address, **options},
            **({"avro_schema": json.dumps(schema)} if schema else {}),
        )

    assert topic in produce().weir("preview", "p.yaml").stdout
    log = produce(auto_register=False).run(status=1).stderr
    assert f'subject "{topic}-key" lacks the schema' in log and registry.subjects == {}

    registry.add(f"{topic}-value", record("items", id="string"))
    assert "relax the subject's compatibility level" in produce().run(status=1).stderr
    assert kafka.consume(topic) == []

    produce(ITEM, subject_naming="topic_record").run()
    assert {f"{topic}-shop.items_key", f"{topic}-item"} < set(registry.subjects)
    assert [registry.unframe(each.value) for each in kafka.consume(topic)] == [
        {"id": 1, "name": "a"}
    ]


def test_new_field_makes_a_compatible_version(project, kafka, registry):
    topic = kafka.make_topic()
    rows = [{"a": None}, {"a": 1, "b": {"c": 1}}, {"a": "x", "b": {"d": True}}]
    options = {"format": "avro", "schema_registry": registry.address}
    send(project, kafka, topic, [{"row": row} for row in rows], **options)
    assert [registry.unframe(each.value) for each in kafka.consume(topic)] == [
        *rows[:2],
        {"a": "x", "b": {"c": None, "d": True}},
    ]
    assert registry.subjects == {f"{topic}-value": [1, 2, 3]}


@pytest.mark.parametrize("options", [{}, {"avro_schema": json.dumps(ITEM)}], ids=["whole", "bare"])
def test_messages_with_no_registry(project, kafka, options):
    topic, row = kafka.make_topic(), {"id": 1, "name": "a"}
    changes = [change("insert", **row), change("delete", id=1)]
    send(project, kafka, topic, changes, format="avro", **options)
    first, second = kafka.consume(topic)
    assert ([decode(ITEM, first.value)] if options else Container(first.value).rows) == [row]
    assert (second.key, second.value) == (b'{"id":1}', None)

    kafka.produce(topic, [prefix(1) + encode(ITEM, row)], partition=first.partition)
    records = read(project, kafka, topic, 3, **options)
    assert [(each.get("op"), each["key"], each["row"]) for each in records] == [
        (None, ["id"], row),
        (2, ["id"], {"id": 1}),
    ]
    assert len(project.errors()) == 1


def test_lone_key_is_the_field_that_the_origin_names(project, kafka, registry):
    topic, key = kafka.make_topic(), registry.frame("k", {"type": "long"}, 7)
    value = registry.frame("v", record("v", name="string"), {"name": "a"})
    kafka.produce(topic, [(key, value), (key, None), (b"x", None)])
    records = read(project, kafka, topic, schema_registry=registry.address, key=["id"])
    assert [(each.get("op"), each["row"]) for each in records] == [
        (None, {"name": "a", "id": 7}),
        (2, {"id": 7}),
        (2, {"id": "x"}),
    ]


def connect(type, name, **more):
    return {**(type if isinstance(type, dict) else {"type": type}), "connect.name": name, **more}


PRICE = connect(
    logical("bytes", "decimal", precision=10, scale=2),
    envelopes.DECIMAL,
    **{"connect.parameters": {"scale": "2", "connect.decimal.precision": "10"}},
)
VALUE = connect(
    record(
        "Value",
        id="int",
        size=["null", {"type": "int", "connect.type": "int16"}],
        price=["null", PRICE],
        seen=[connect("long", "io.debezium.time.MicroTimestamp"), "null"],
        tags=["null", {"type": "array", "items": ["null", "string"]}],
        body=["null", "string"],
    ),
    "shop.public.items.Value",
)
FIELDS = [
    envelopes.ID,
    envelopes.field("size", "int16"),
    envelopes.decimal("price", 2),
    envelopes.field("seen", "int64", "time.MicroTimestamp"),
    envelopes.array("tags", "string"),
    envelopes.field("body", "string"),
]
SOURCE = record("Source", **dict.fromkeys(["connector", "db", "table", "schema"], "string"))
ENVELOPE = connect(
    record(
        "Envelope",
        before=["null", VALUE],
        after=["null", "Value"],
        source=SOURCE,
        op="string",
        ts_ms=["null", "long"],
    ),
    "shop.public.items.Envelope",
)
DEBEZIUM_KEY = connect(record("Key", id="int"), "shop.public.items.Key")


def spell_changes(price, fields=None):
    row = {"id": 1, "size": 3, "price": price, "seen": 10**15, "tags": ["a b"], "body": "long"}
    return [
        envelopes.debezium("r", row, fields=fields),
        envelopes.debezium("u", row | {"body": envelopes.MARKER}, fields=fields),
        envelopes.debezium("d", before=dict.fromkeys(row) | {"id": 1}, fields=fields),
    ]


def test_debezium_gives_the_records_that_its_json_does(project, kafka, registry):
    def strip(records):
        return [{**each, "source": each["source"].get("system")} for each in records]

    json_key = envelopes.debezium_key("shop.public.items", id=1)
    in_json = [(json_key, each) for each in spell_changes(envelopes.b64(b"\x04\xd2"), FIELDS)]
    in_json.insert(0, (envelopes.debezium_key("shop.public.items", id=9), None))
    expected = strip(envelopes.read(project.beside("json"), "debezium", in_json))
    assert [each["op"] for each in expected] == [2, 4, 3, 2] and "body" not in expected[2]["row"]

    topic, changes = kafka.make_topic(), spell_changes(Decimal("12.34"))
    first, key = (registry.frame(f"{topic}-key", DEBEZIUM_KEY, {"id": n}) for n in (9, 1))
    values = [registry.frame(f"{topic}-value", ENVELOPE, each) for each in changes]
    kafka.produce(topic, [(first, None), *((key, value) for value in [*values, None])])
    assert strip(read(project, kafka, topic, schema_registry=registry.address)) == expected

    files = project.beside("files")
    files.write("a.avro", container(ENVELOPE, changes))
    files.pipeline(
        origin={"type": "file", "path": "a.avro", "key": ["id"]},
        destinations=[{"type": "file", "path": "out.changes"}],
    )
    files.run()
    assert strip(files.read_lines("out.changes")) == expected[1:]


def test_tombstone_of_unwrapped_rows_stays_with_their_table(project, kafka, registry):
    topic = kafka.make_topic()
    key = registry.frame(f"{topic}-key", DEBEZIUM_KEY, {"id": 1})
    value = registry.frame(f"{topic}-value", ITEM, {"id": 1, "name": "a"})
    kafka.produce(topic, [(key, None), (key, value)])
    records = read(project, kafka, topic, schema_registry=registry.address)
    assert [(each.get("op"), each["table"]) for each in records] == [(2, topic), (None, topic)]
