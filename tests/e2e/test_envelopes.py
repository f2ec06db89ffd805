"""The envelopes of Debezium, Maxwell, Canal and CockroachDB in files."""

import hashlib
import json
import struct
import uuid

import pytest

from binlog import assert_same_rows
from envelopes import DECIMAL, ID, MARKER, array, b64, canal, changes, compact, debezium
from envelopes import debezium_key, decimal, field, maxwell, read, write
from feed import DELETE, EVENT, INSERT, UPDATE, UPSERT
from files import messages
from kafka_pipelines import into, send, write_reader

NAME = field("name", "string")
VARIABLE = field("", "struct", "data.VariableScaleDecimal")
LENGTH_10 = {"parameters": {"length": "10"}}

# A field, what is sent, and weir's type and value.
DEBEZIUM_VALUES = [
    (decimal("", 2), "BNI=", "decimal", "12.34"),
    (decimal("", 2), "/2o=", "decimal", "-1.50"),
    (decimal("", 3), "AIA=", "decimal", "0.128"),
    (decimal("", -2), "Bw==", "decimal", "700"),
    (
        decimal("", 5, 40),
        b64((-(10**38) - 1).to_bytes(17, "big", signed=True)),
        "decimal",
        f"-1{'0' * 33}.00001",
    ),
    (decimal("", 1), 2.5, "decimal", "2.5"),
    (VARIABLE, {"scale": 3, "value": "BNI="}, "decimal", "1.234"),
    (field("", "int64"), -(2**63), "integer", str(-(2**63))),
    (field("", "double"), "NaN", "double", "NaN"),
    (field("", "boolean"), True, "boolean", True),
    (field("", "bytes"), "AP8=", "bytes", "AP8="),
    (field("", "string", "data.Json"), '{"a": 1}', "json", '{"a": 1}'),
    (field("", "string", "com.example.Custom"), "x", "string", "x"),
    (field("", "bytes", "data.Bits", **LENGTH_10), "BQE=", "string", "0100000101"),
    (field("", "int32", "time.Date"), 19782, "date", "2024-02-29"),
    (field("", "int32", "time.Date"), -1, "date", "1969-12-31"),
    (field("", "int32", "org.apache.kafka.connect.data.Date"), 1, "date", "1970-01-02"),
    (field("", "int32", "time.Time"), 3723500, "time", "01:02:03.5"),
    (field("", "int64", "time.MicroTime"), -3020399000001, "time", "-838:59:59.000001"),
    (field("", "int64", "time.NanoTime"), 1, "time", "00:00:00.000000001"),
    (field("", "int64", "time.Timestamp"), 1529507596945, "timestamp", "2018-06-20 15:13:16.945"),
    (field("", "int64", "time.MicroTimestamp"), -1, "timestamp", "1969-12-31 23:59:59.999999"),
    (field("", "int64", "time.MicroTimestamp"), 9223372036825200000, "timestamp", "infinity"),
    (field("", "int64", "time.NanoTimestamp"), 7, "timestamp", "1970-01-01 00:00:00.000000007"),
    (
        field("", "string", "time.ZonedTimestamp"),
        "2018-06-20T13:13:16.945104Z",
        "zoned_timestamp",
        "2018-06-20 13:13:16.945104+00:00",
    ),
    (field("", "string", "time.IsoDate"), "2024-02-29Z", "date", "2024-02-29"),
    (field("", "int64", "time.MicroDuration"), 90000000000, "string", "25:00:00"),
    (field("", "struct", "data.geometry.Point"), {"x": 1.5, "y": 2.0}, "string", "(1.5,2.0)"),
    (array("", "string"), ["a", 'b "c"', None, ""], "string", r'{a,"b \"c\"",NULL,""}'),
    (array("", "int32", "time.Date"), [0], "string", "{1970-01-01}"),
]


def test_debezium_values_get_the_types_of_their_schema(project):
    fields = [{**each[0], "field": f"c{i}"} for i, each in enumerate(DEBEZIUM_VALUES)]
    row = {f"c{i}": each[1] for i, each in enumerate(DEBEZIUM_VALUES)}
    message = debezium("c", row, fields=fields)
    reordered = json.dumps(dict(reversed(message.items())))

    read(project, "debezium", [message, message, reordered])

    lines = (project / "out.changes").read_text().splitlines()
    assert len(lines) == 3 and len(set(lines)) == 1
    record = json.loads(lines[0], parse_float=str, parse_int=str)
    types = [each if isinstance(each, str) else each["type"] for each in record["types"].values()]
    assert list(zip(types, record["row"].values())) == [each[2:] for each in DEBEZIUM_VALUES]


@pytest.mark.parametrize("fields", [[ID, NAME], None], ids=["schemas", "schemaless"])
def test_debezium_changes_are_applied_and_its_notices_skipped(project, sqlite, fields):
    def change(op, after=None, before=None, **source):
        return debezium(op, after, before, fields, **source)

    records = read(
        project,
        "debezium",
        [
            change("r", {"id": 9, "name": "gone"}),
            change("t"),
            {"ts_ms": 1},
            {"status": "BEGIN", "id": "7:1", "event_count": None},
            change("c", {"id": 1, "name": "a"}, txId=7, lsn=55, ts_ms=1700000000123),
            change("c", {"id": 2, "name": "b"}),
            change("u", {"id": 1, "name": None}, {"id": 1, "name": "a"}),
            change("d", None, {"id": 2, "name": None}),
            "null",
            {"schema": None, "payload": None},
            {"op": "m", "source": {}, "message": {"prefix": "p", "content": ""}},
            {"source": {}, "databaseName": "shop", "ddl": "DROP TABLE x", "tableChanges": []},
            change("c", {"id": 3, "name": "c"}, schema="sales"),
        ],
        into=sqlite,
        key="id",
    )

    assert changes(records) == [
        (UPSERT, {"id": 9, "name": "gone"}, None),
        (EVENT, {}, None),
        (INSERT, {"id": 1, "name": "a"}, None),
        (INSERT, {"id": 2, "name": "b"}, None),
        (UPDATE, {"id": 1, "name": None}, {"id": 1, "name": "a"}),
        (DELETE, {"id": 2}, None),
        (INSERT, {"id": 3, "name": "c"}, None),
    ]
    assert records[0]["source"]["snapshot"]
    assert records[2]["source"]["transaction"] == 7
    assert records[2]["source"]["time"].startswith("2023-11-14T22:13:20.123")
    assert records[2]["attributes"]["debezium.lsn"] == "55"
    assert sqlite.query("SELECT * FROM items") == [(1, None)]
    assert sqlite.query('SELECT * FROM "sales.items"') == [(3, "c")]


def test_the_unavailable_marker_keeps_the_value_in_every_type(project, sqlite):
    marked_uuid = uuid.UUID(bytes=hashlib.md5(MARKER.encode()).digest(), version=3)
    columns = [
        (field("text", "string"), "long", MARKER),
        (field("blob", "bytes"), "AP8=", b64(MARKER.encode())),
        (field("doc", "string", "data.Json"), "[1]", MARKER),
        (field("pairs", "string", "data.Json"), "{}", compact({MARKER: MARKER})),
        (array("words", "string"), ["a"], [MARKER]),
        (array("numbers", "int32"), [1], list(MARKER.encode())),
        (array("ids", "string", "data.Uuid"), [], [str(marked_uuid)]),
    ]
    fields = [ID, NAME] + [each[0] for each in columns]
    whole, marked = ({each[0]["field"]: each[i] for each in columns} for i in (1, 2))

    records = read(
        project,
        "debezium",
        [
            debezium("c", {"id": 1, "name": "a", **whole}, fields=fields),
            debezium("u", {"id": 1, "name": "b", **marked}, fields=fields),
            # The second half of a key change must not become a row with holes.
            debezium("c", {"id": 2, "name": "c", **marked}, fields=fields),
        ],
        into=sqlite,
        status=3,
        key="id",
    )

    assert records[1]["row"] == {"id": 1, "name": "b"}
    assert sqlite.query("SELECT * FROM items") == [
        (1, "b", "long", b"\0\xff", "[1]", "{}", "{a}", "{1}", "{}")
    ]
    assert [each["row"] for each in project.errors()] == [{"id": 2, "name": "c"}]


def test_the_fillers_of_an_old_key_are_absent(project):
    required = [
        field("n", "int32", optional=False),
        field("doc", "string", "data.Json", optional=False),
        field("state", "string", optional=False, default="new"),
    ]
    filled = {"id": 1, "name": None, "n": 0, "doc": "", "state": "new"}
    whole = {"id": 2, "name": None, "n": 0, "doc": "1", "state": "new"}
    sent = [debezium("d", None, old, [ID, NAME, *required]) for old in (filled, whole)]
    sent.append(debezium("d", None, {"id": 3, "n": 0}, connector="mysql"))
    sent.append(debezium("u", {"id": 4, "n": "?"}))

    records = read(project, "debezium", sent, key="id", unavailable_value="?")

    assert [each["row"] for each in records] == [{"id": 1}, whole, {"id": 3, "n": 0}, {"id": 4}]


def test_lines_with_keys_give_the_key_and_their_tombstones_delete(project, sqlite):
    def key(id, name="pg.public.items"):
        return debezium_key(name, id=id)

    rows = [
        (key(id), debezium("c", {"id": id, "name": "a"}, fields=[ID, NAME])) for id in (1, 2, 3)
    ]
    records = read(
        project,
        "debezium",
        [(key(7, "pg.sales.items"), None), *rows, (key(1), debezium("d"))]
        + [(key(1), None), (key(2), None), (None, None)],
        into=sqlite,
    )

    deletes = [(each["schema"], each["key"], each["row"]) for each in records if each["op"] == 2]
    assert deletes == [
        (s, ["id"], {"id": id}) for s, id in (("sales", 7), ("public", 1), ("public", 2))
    ]
    assert sqlite.query("SELECT * FROM items") == [(3, "a")]


def test_more_schemas_than_the_cache_holds_are_read(project):
    def priced(n):
        return debezium("c", {"n": "AQ=="}, fields=[{**decimal("n", n % 2), "doc": f"{n:500000}"}])

    records = read(project, "debezium", [priced(n % 40) for n in range(44)])

    assert [each["row"]["n"] for each in records] == [1, 0.1] * 22


def test_one_mysql_database_can_be_the_default_schema(project, sqlite):
    sent = [debezium("c", {"id": 1}, connector="mysql", db=db) for db in ("shop", "crm")]

    read(project, "debezium", sent)
    assert 'databases "shop" and "crm" both have a table "items"' in project.log

    records = read(project, "debezium", sent, into=sqlite, name="again.jsonl", database="shop")
    assert {"items", "crm.items"} <= sqlite.tables() and "both have" not in project.log
    assert records[-1]["source"]["cascades"]


BAD_DATE = debezium("c", {"d": 3000000}, fields=[field("d", "int32", "time.Date")])
UNDECODABLE = {
    "debezium": [
        ('{"schema":{"type":"struct"},"payload":{"op":"c"', "the text ends too early"),
        ("\0\0\0\0\1", "Avro from a schema registry"),
        ({"id": 1}, 'no "op"'),
        (debezium("x", {}), '"op" is none of'),
        (debezium("c"), 'no row in "after"'),
        (debezium("d"), 'neither "before" nor a key'),
        (debezium("c", '{"_id": 1}', connector="mongodb"), "MongoDB connector are not supported"),
        (
            debezium("c", {"n": "!"}, fields=[decimal("n", 2)]),
            f'"!" is not a value of type {DECIMAL}',
        ),
        (debezium("c", {"n": 1}, fields=[ID]), 'field "n" is not in the schema'),
        (debezium("c", {"id": 1}, fields=[ID, ID]), "names a field twice"),
        (BAD_DATE, 'field "d": 3000000 is not'),
        (debezium("c", {"id": 1}), None),
    ],
    "maxwell": [
        ("[1]", "of type list"),
        ({"id": 1}, '"type" is not one of'),
        (maxwell("insert"), 'no row in "data"'),
        (maxwell("insert", encrypted={}), "encrypted"),
        (maxwell("insert", {"id": 1}), None),
    ],
    "canal": [
        (canal("INSERT", [{"id": "2"}, {"id": "x"}]), '"x" is not a value of type int'),
        (canal("UPDATE", [{"id": "2"}], old=[]), "differ in length"),
        (canal("MERGE", [{"id": "2"}]), '"type" is not one of'),
        (canal("INSERT", [{"id": "1"}]), None),
    ],
    "cockroach": [
        ({"after": None}, "its delete has no key"),
        ({"payload": [{"after": {"id": 2}}, {"after": None, "key": [2]}], "length": 2}, '"key"'),
        ({"after": {"id": 1}}, None),
    ],
}


@pytest.mark.parametrize("format", UNDECODABLE)
def test_an_undecodable_message_is_one_error_record(project, format):
    sent, causes = zip(*UNDECODABLE[format])

    records = read(project, format, sent, status=3)

    assert [each["row"] for each in records] == [{"id": 1}]
    errors = project.errors()
    assert len(errors) == len(sent) - 1
    for error, message, cause in zip(errors, sent, causes):
        assert cause in error["error"]["message"]
        assert error["row"]["text"] == (message if isinstance(message, str) else compact(message))


def test_maxwell_changes_get_their_whole_old_row(project, sqlite):
    key = {"database": "shop", "table": "items", "pk.itemid": 1}
    records = read(
        project,
        "maxwell",
        [
            maxwell("table-create", sql="CREATE TABLE items (...)"),
            maxwell("bootstrap-start", {}),
            (key, maxwell("bootstrap-insert", {"itemId": 1, "n": 4})),
            maxwell("bootstrap-complete", {}),
            (["shop", "items", [{"itemid": 2}]], maxwell("insert", {"itemId": 2, "n": 1}, xid=8)),
            (key, maxwell("update", {"itemId": 1, "n": 5}, old={"n": 4})),
            maxwell(
                "update", {"itemId": 3, "n": 5}, old={"itemId": 1}, primary_key_columns=["itemId"]
            ),
            (key, maxwell("delete", {"itemId": 2, "n": 1}, commit=True)),
        ],
        into=sqlite,
    )

    assert [each["op"] for each in records] == [UPSERT, INSERT, UPDATE, UPDATE, DELETE]
    assert [each["old"] for each in records[2:4]] == [{"itemId": 1, "n": 4}, {"itemId": 1, "n": 5}]
    assert {tuple(each["key"]) for each in records} == {("itemId",)}
    assert records[1]["source"]["transaction"] == 8
    assert records[1]["source"]["time"].startswith("1970-01-01T00:00:09")
    assert sqlite.query("SELECT * FROM items") == [(3, 5)]


def test_canal_rows_are_typed_and_applied(project, sqlite):
    typed = {
        "id": ("bigint(20) unsigned", "18446744073709551615", 18446744073709551615),
        "price": ("decimal(10,2)", "1.50", 1.5),
        "raw": ("varbinary(4)", "\0\xff", "AP8="),
        "size": ("enum('s','it''s')", "2", "it's"),
        "tags": ("set('a','b','c')", "5", "a,c"),
        "at": ("datetime(3); DROP TABLE x", "2024-02-29 01:02:03.500", "2024-02-29 01:02:03.500"),
        "code": ("varchar(9)", "007", "007"),
        "none": ("int", None, None),
    }
    types, row, expected = ({name: each[i] for name, each in typed.items()} for i in range(3))

    records = read(
        project,
        "canal",
        [
            canal("INSERT", [row], types, table="typed"),
            canal("INSERT", [{"id": "9", "n": "9"}]),
            canal("TRUNCATE", None, sql="TRUNCATE items"),
            canal("ALTER", None, sql="ALTER TABLE items ADD KEY (n)"),
            canal("INSERT", [{"id": str(id), "n": "0"} for id in (1, 2, 3)]),
            canal(
                "UPDATE",
                [{"id": "1", "n": "5"}, {"id": "4", "n": "0"}],
                old=[{"n": "0"}, {"id": "2"}],
            ),
            canal("DELETE", [{"id": "3", "n": "0"}]),
        ],
        into=sqlite,
    )

    assert records[0]["row"] == expected
    assert records[0]["types"]["price"] == {"type": "decimal", "native": "decimal(10,2)"}
    assert records[0]["types"]["at"] == {"type": "timestamp", "native": "datetime(3)"}
    assert [each["old"] for each in records[6:8]] == [{"id": 1, "n": 0}, {"id": 2, "n": 0}]
    assert sqlite.query("SELECT * FROM items ORDER BY id") == [(1, 5), (4, 0)]


def test_cockroach_envelopes_are_applied(project, sqlite):
    def row(id, n=0):
        return {"id": id, "n": n}

    enriched = {"schema_name": "public", "table_name": "other"}
    batch = [
        {"after": row(3), "key": [3]},
        {"after": row(4), "key": [4], "topic": "db.public.other"},
    ]
    records = read(
        project,
        "cockroach",
        [
            {"after": row(1), "key": [1], "updated": "1700000000123456789.0000000001"},
            {"resolved": "1700000001000000000.0000000000"},
            {"after": row(2), "before": None},
            {"after": row(2, 5), "before": row(2)},
            {"payload": batch, "length": 2},
            {"after": None, "key": [1]},
            {"after": None, "before": row(3)},
            {"__crdb__": {"key": [5]}, **row(5)},
            row(6),
            row(7),
            {"__crdb__": {"resolved": "1.0"}},
            {"__crdb__": {"key": [5]}},
            {"event_op": "delete", **row(6, None)},
            ([7], None),
            {"payload": {"after": row(8), "op": "c", "key": {"id": 8}, "source": enriched}},
        ],
        into=sqlite,
        name=f"{'2' * 33}-56087568dba1e6b8-1-72-00000000-my-items-1.ndjson",
        key="id",
    )

    assert changes(records[:3]) == [
        (UPSERT, row(1), None),
        (INSERT, row(2), None),
        (UPDATE, row(2, 5), row(2)),
    ]
    assert records[0]["source"]["time"].startswith("2023-11-14T22:13:20.123456")
    assert sqlite.query('SELECT * FROM "my-items"') == [(2, 5)]
    assert sqlite.query("SELECT * FROM other ORDER BY id") == [(4, 0), (8, 0)]


def test_a_format_that_is_only_read_cannot_be_written(project):
    project.pipeline(
        origin={"type": "generator"},
        destinations=[{"type": "file", "path": "o", "format": "canal"}],
    )
    assert "format canal is only read" in project.weir("validate", "p.yaml", status=2).stdout


def test_debezium_is_written_from_untyped_records(project):
    def record(op, row, **more):
        return {"op": op, "table": "t", "key": ["id"], "row": row, **more}

    written = write(
        project,
        "debezium",
        [
            record("insert", {"id": 1, "price": "1.50"}, types={"price": "decimal"}),
            record("update", {"id": 2, "tags": ["a"]}, old={"id": 1, "tags": None}),
            record("update", {"id": 2}, types={"id": "integer", "n": "integer"}),
            record("what", {"id": 3}),
        ],
        status=3,
        with_schemas=False,
        decimal_handling="string",
    )

    assert [(each["op"], each["before"], each["after"]) for each in written] == [
        ("c", None, {"price": "1.50", "id": 1}),
        ("d", {"id": 1, "tags": None}, None),
        ("c", None, {"id": 2, "tags": ["a"]}),
    ]
    unsent, unsupported = messages(project)
    assert 'did not send column "n"' in unsent and 'operation "what"' in unsupported


def test_values_at_the_edges_of_debeziums_types(project):
    def record(system, kind, native, value, not_null=False):
        types = {"c": {"type": kind, "native": native, "not_null": not_null}}
        return {"table": "t", "row": {"c": value}, "types": types, "source": {"system": system}}

    written = write(
        project,
        "debezium",
        [
            record("postgres", "string", "money", "-$1.50"),
            record("postgres", "string", "interval", "1 year 2 mons 3 days 04:05:06.78"),
            record("postgres", "string", "time with time zone", "01:00:00.5+02"),
            record("mysql", "date", "date", "0000-00-00"),
            record("mysql", "timestamp", "datetime", "0000-00-00 00:00:00", not_null=True),
            record("mysql", "integer", "bit(1)", 1),
            record("sqlite", "integer", "integer", 2**40),
            record("postgres", "decimal", "numeric(5,2)", "NaN"),
            record("postgres", "date", "date", "infinity"),
            record("postgres", "string", "integer[]", "{{1},{2}}"),
            record("mysql", "decimal", "bigint unsigned", 2**63),
        ],
        status=3,
    )

    interval = round((14 * 30.4375 + 3) * 86400 + 14706) * 10**6 + 780000
    values = [each["payload"]["after"]["c"] for each in written]
    assert values == ["/2o=", interval, "23:00:00.5Z", None, 0, True, 2**40]
    assert [each["error"]["code"] for each in project.errors()] == ["invalid_value"] * 4


def export(project, origin, source, script, **options):
    """Writes a copy of the source, and what the script does after it, in both formats."""
    project.pipeline(
        origin={"type": origin, "url": source.url},
        destinations=[
            {"id": format, "type": "file", "path": f"{format}.jsonl", "format": format, **options}
            for format in ("debezium", "maxwell")
        ],
    )
    project.run("--once")
    source.execute(script)
    project.run("--once", status=None)
    return project.read_lines("debezium.jsonl"), project.read_lines("maxwell.jsonl")


def load(project, format, target, **options):
    project.pipeline(
        name=format,
        origin={"type": "file", "path": f"{format}.jsonl", "format": format, "key": "id"},
        destinations=[{"type": "sql", "url": target.url, **options}],
    )
    project.run()


def define(columns):
    return (
        ", ".join(f"c{i} {each[0]}" for i, each in enumerate(columns)),
        ", ".join(each[1] for each in columns),
    )


def assert_written_as(message, columns):
    fields = message["schema"]["fields"][1]["fields"][1:]
    values = list(message["payload"]["after"].values())[1:]
    names = [each.get("name", each["type"]).rpartition(".")[2] for each in fields]
    assert list(zip(names, values))[: len(columns)] == [each[2:4] for each in columns]


UUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
POINT = b64(struct.pack("<BIdd", 1, 1, 1.5, 2))

# A column's type and value, and what Debezium's connector makes of them.
POSTGRES_COLUMNS = [
    ("smallint NOT NULL", "-5", "int16", -5),
    ("bigint", "9007199254740993", "int64", 9007199254740993),
    ("real", "1.5", "float", 1.5),
    ("boolean", "true", "boolean", True),
    ("numeric(10,2)", "-1.5", "Decimal", "/2o="),
    ("numeric(5,0)", "128", "Decimal", "AIA="),
    ("numeric", "1.234", "VariableScaleDecimal", {"scale": 3, "value": "BNI="}),
    ("varchar(9) NOT NULL", "'é\"'", "string", 'é"'),
    ("bytea", "'\\x00ff'", "bytes", "AP8="),
    ("date", "'2024-02-29'", "Date", 19782),
    ("time(3)", "'01:02:03.5'", "Time", 3723500),
    ("time", "'01:02:03.000004'", "MicroTime", 3723000004),
    ("timetz", "'01:02:03+00'", "ZonedTime", "01:02:03Z"),
    ("timestamp(3)", "'1969-12-31 23:59:59.5'", "Timestamp", -500),
    ("timestamp", "'2018-06-20 15:13:16.945104'", "MicroTimestamp", 1529507596945104),
    ("timestamp", "'-infinity'", "MicroTimestamp", -9223372036832400000),
    ("timestamptz", "'2024-02-29 01:00:00.5+02'", "ZonedTimestamp", "2024-02-28T23:00:00.500000Z"),
    ("interval", "'-1 day +00:00:01.5'", "MicroDuration", -86398500000),
    ("jsonb", "'{\"a\": 1}'", "Json", '{"a": 1}'),
    ("uuid", f"'{UUID}'", "Uuid", UUID),
    ("bit(10)", "B'0100000101'", "Bits", "BQE="),
    ("point", "'(1.5,2)'", "Point", {"x": 1.5, "y": 2.0, "wkb": POINT, "srid": None}),
    ("int[]", "'{1,NULL}'", "array", [1, None]),
    ("text[]", "ARRAY['a b', '\\']", "array", ["a b", "\\"]),
    ("numeric(4,2)[]", "'{12.34}'", "array", ["BNI="]),
    ("bytea[]", "ARRAY['\\x00ff'::bytea]", "array", ["AP8="]),
]


def test_postgres_goes_through_debezium_and_maxwell(project, source, postgres, sqlite):
    definitions, values = define(POSTGRES_COLUMNS)
    source.execute(
        f"""CREATE TABLE typed (id int PRIMARY KEY, {definitions});
        INSERT INTO typed VALUES (1, {values}), (2, {values});
        CREATE TABLE docs (id int PRIMARY KEY, n int, body text);
        ALTER TABLE docs ALTER body SET STORAGE EXTERNAL;
        INSERT INTO docs VALUES (1, 0, repeat('x', 9000)), (2, 0, 'short');
        CREATE TABLE emptied (id int PRIMARY KEY); INSERT INTO emptied VALUES (1);"""
    )
    written, plain = export(
        project,
        "postgres_cdc",
        source,
        f"""INSERT INTO typed VALUES (3, {values}); DELETE FROM typed WHERE id = 2;
        UPDATE docs SET n = 1 WHERE id = 1; UPDATE docs SET id = 3 WHERE id = 2;
        TRUNCATE emptied;""",
        server_name="pg",
        database="shop",
    )

    typed = [each for each in written if each["payload"]["source"]["table"] == "typed"]
    copied, _, inserted, deleted = [each for each in typed if each["payload"]["op"] != "t"]
    assert_written_as(copied, POSTGRES_COLUMNS)
    assert_written_as(inserted, POSTGRES_COLUMNS)
    assert copied["schema"] == inserted["schema"]
    assert inserted["schema"]["name"] == "pg.public.typed.Envelope"
    assert decimal("c4", 2) in inserted["schema"]["fields"][1]["fields"]
    assert (copied["payload"]["op"], copied["payload"]["source"]["snapshot"]) == ("r", "true")
    origin = inserted["payload"]["source"]
    assert (origin["connector"], origin["name"], origin["db"]) == ("postgresql", "pg", "shop")
    assert origin["lsn"] > 0 and origin["txId"] > 0
    assert list(origin) == [each["field"] for each in inserted["schema"]["fields"][2]["fields"]]
    filled = {name: each for name, each in deleted["payload"]["before"].items() if each is not None}
    assert filled == {"id": 2, "c0": 0, "c7": ""}
    last = [each["payload"] for each in written[-4:]]
    assert [(each["op"], each["before"], each["after"]) for each in last] == [
        ("u", None, {"id": 1, "n": 1, "body": MARKER}),
        ("d", {"id": 2, "n": None, "body": None}, None),
        ("c", None, {"id": 3, "n": 0, "body": "short"}),
        ("t", None, None),
    ]

    # What only passes through weir reaches the consumers as it was.
    project.pipeline(
        name="relay",
        origin={"type": "file", "path": "debezium.jsonl", "format": "debezium", "key": "id"},
        destinations=[{"type": "file", "path": "again", "format": "debezium", "server_name": "pg"}],
    )
    project.run()
    for again, first in zip(project.read_lines("again"), written, strict=True):
        assert again["schema"] == first["schema"]
        for part in ("op", "before", "after", "source"):
            assert again["payload"][part] == first["payload"][part]

    load(project, "debezium", postgres)
    for table in ("docs", "emptied", "typed"):
        rows = f"SELECT t::text FROM {table} t ORDER BY id"
        # An interval comes back as hours.
        expected = [
            (row.replace('"-1 days +00:00:01.5"', "-23:59:58.5"),) for (row,) in source.query(rows)
        ]
        assert postgres.query(rows) == expected

    assert [(each["type"], each["data"], each.get("old")) for each in plain[-2:]] == [
        ("update", {"id": 1, "n": 1}, None),
        ("update", {"id": 3, "n": 0, "body": "short"}, {"id": 2}),
    ]
    load(project, "maxwell", sqlite)
    assert sqlite.query("SELECT * FROM docs ORDER BY id") == source.query(
        "SELECT * FROM docs ORDER BY id"
    )


def test_maxwell_cannot_hold_a_truncate(project):
    truncate = {"table": "t", "row": {}, "attributes": {"weir.event": "truncate"}}

    assert write(project, "maxwell", [truncate], status=3) == []
    assert "cannot hold a truncate" in messages(project)[0]


# The same, and then Maxwell's value.
MYSQL_COLUMNS = [
    ("tinyint(1)", "1", "int16", 1, 1),
    ("smallint unsigned", "65535", "int32", 65535, 65535),
    ("int unsigned", "4294967295", "int64", 4294967295, 4294967295),
    ("bigint unsigned", "18446744073709551615", "Decimal", "AP//////////", 2**64 - 1),
    ("decimal(10,2)", "12.34", "Decimal", "BNI=", 12.34),
    ("double", "2", "double", 2.0, 2),
    ("year", "2024", "Year", 2024, 2024),
    ("bit(10)", "261", "Bits", "BQE=", 261),
    ("enum('s','m')", "'m'", "Enum", "m", "m"),
    ("set('a','b','c')", "'a,c'", "EnumSet", "a,c", ["a", "c"]),
    ("blob", "x'00ff'", "bytes", "AP8=", "AP8="),
    ("date", "'2024-02-29'", "Date", 19782, "2024-02-29"),
    ("time", "'-838:59:59'", "MicroTime", -3020399000000, "-838:59:59"),
    ("datetime", "'2018-06-20 06:37:03'", "Timestamp", 1529476623000, "2018-06-20 06:37:03"),
    ("datetime(6)", "'1970-01-01'", "MicroTimestamp", 0, "1970-01-01 00:00:00.000000"),
    (
        "timestamp NULL",
        "FROM_UNIXTIME(9)",
        "ZonedTimestamp",
        "1970-01-01T00:00:09Z",
        "1970-01-01 00:00:09",
    ),
    ("json", "'{\"a\": 1}'", "Json", '{"a": 1}', {"a": 1}),
    ("point", "POINT(1.5, 2)", "Geometry", {"wkb": POINT, "srid": None}),
]


@pytest.mark.parametrize("mysql_source", ["mariadb"], indirect=True)
def test_mariadb_goes_through_debezium_and_maxwell(project, mysql_source, mariadb, sqlite):
    definitions, values = define(MYSQL_COLUMNS)
    table = f"CREATE TABLE typed (id int PRIMARY KEY, {definitions});"
    mysql_source.execute(
        f"""{table} INSERT INTO typed VALUES (1, {values});
        CREATE TABLE items (id int PRIMARY KEY, n int, name text);
        INSERT INTO items VALUES (1, 0, 'a'), (2, 0, 'b'), (3, 0, 'c');"""
    )
    written, plain = export(
        project,
        "mysql_binlog",
        mysql_source,
        f"""UPDATE items SET n = 1 WHERE id = 1; UPDATE items SET id = 4 WHERE id = 2;
        DELETE FROM items WHERE id = 3; INSERT INTO typed VALUES (2, {values});""",
        precise_unsigned=True,
    )

    assert_written_as(written[-1], MYSQL_COLUMNS)
    fields = written[-1]["schema"]["fields"]
    assert field("c8", "string", "data.Enum", parameters={"allowed": "s,m"}) in fields[1]["fields"]
    origin = written[-1]["payload"]["source"]
    assert list(origin) == [each["field"] for each in fields[2]["fields"]]
    assert (origin["connector"], origin["db"]) == ("mysql", mysql_source.name)
    assert origin["pos"] > 0 and ":" not in origin["file"]
    assert written[-5]["payload"]["before"] == {"id": 1, "n": 0, "name": "a"}
    assert list(plain[-1]["data"].values())[1:-1] == [each[4] for each in MYSQL_COLUMNS[:-1]]
    assert [(each["type"], each.get("old")) for each in plain[-4:-1]] == [
        ("update", {"n": 0}),
        ("update", {"id": 2}),
        ("delete", None),
    ]

    mariadb.execute(table)
    load(project, "debezium", mariadb)
    assert_same_rows(mysql_source, mariadb)
    load(project, "maxwell", sqlite, tables=["items"])
    assert sqlite.query("SELECT * FROM items ORDER BY id") == [(1, 1, "a"), (4, 0, "b")]


def test_debezium_messages_have_its_keys_tombstones_and_headers(project, kafka, sqlite):
    topic = kafka.make_topic(kafka.name_topic(".public.items"))

    def record(op, id, old=None, **source):
        return {
            **{"op": op, "schema": "public", "table": "items", "key": ["id"], "old": old},
            "row": {"id": id, "name": "a"},
            "types": {"id": {"type": "integer", "native": "integer"}, "name": "string"},
            "source": {"system": "postgres", **source},
        }

    def key(id):
        fields = '[{"type":"int32","optional":false,"field":"id"}]'
        schema = f'{{"type":"struct","fields":{fields},"optional":false,"name":"{topic}.Key"}}'
        return f'{{"schema":{schema},"payload":{{"id":{id}}}}}'

    copied = [record("upsert", id, snapshot=True) for id in (1, 2)]
    changed = [record("update", 1), record("update", 3, {"id": 2}), record("delete", 1)]
    send(project, kafka, topic, copied + changed, format="debezium", partition=0)

    sent = kafka.consume(topic)
    assert [(each.key.decode(), each.value and each.json["payload"]["op"]) for each in sent] == [
        *[(key(1), "r"), (key(2), "r"), (key(1), "u")],
        *[(key(2), "d"), (key(2), None), (key(3), "c")],
        *[(key(1), "d"), (key(1), None)],
    ]
    assert sent[3].headers["__debezium.newkey"] == key(3)
    assert sent[5].headers["__debezium.oldkey"] == key(2)

    write_reader(project, kafka, topic, into(sqlite), format="debezium")
    project.run("--once")
    assert sqlite.query("SELECT * FROM items") == [(3, "a")]


def test_a_compacted_debezium_topic_deletes_by_its_tombstones(project, kafka):
    topic = kafka.make_topic(kafka.name_topic(".sales.orders"))
    row = debezium("c", {"id": 2}, connector="mysql", table="routed")
    kafka.produce(
        topic,
        [({"id": 1}, None), ({"id": 2}, row), (b"Struct{id=2}", row), ({"id": 3}, None)]
        + [(b"Struct{id=2}", None)],
    )

    write_reader(project, kafka, topic, format="debezium")
    project.run("--once", status=3)

    records = project.read_lines("out.changes")
    assert [(each["op"], each["schema"], each["table"], each.get("key")) for each in records] == [
        (DELETE, "sales", "orders", ["id"]),
        (INSERT, "shop", "routed", ["id"]),
        (INSERT, "shop", "routed", None),
        (DELETE, "shop", "routed", ["id"]),
    ]
    assert "the key of a tombstone" in messages(project)[0]


def test_maxwell_messages_have_its_keys(project, kafka, sqlite):
    topic = kafka.make_topic()
    rows = [("insert", 1), ("insert", 2), ("delete", 1)]
    lines = [{"op": op, "table": "t", "key": ["Id"], "row": {"Id": id}} for op, id in rows]
    send(project, kafka, topic, lines, format="maxwell", database="shop")

    assert kafka.consume(topic)[0].key == b'{"database":"shop","table":"t","pk.id":1}'
    write_reader(project, kafka, topic, into(sqlite), format="maxwell")
    project.run("--once")
    assert sqlite.query("SELECT * FROM t") == [(2,)]


def test_a_changefeed_topic_names_its_table_and_keys_its_deletes(project, kafka, sqlite):
    topic = kafka.make_topic(kafka.name_topic(".public.items"))
    rows = [([id], {"after": {"id": id}}) for id in (1, 2)]
    kafka.produce(topic, [*rows, {"resolved": "1.0"}, ([1], {"after": None})])

    write_reader(project, kafka, topic, into(sqlite), format="cockroach", key="id")
    project.run("--once")

    assert sqlite.query("SELECT * FROM items") == [(2,)]
