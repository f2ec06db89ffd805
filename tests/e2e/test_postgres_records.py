"""The records that postgres_cdc makes."""


import pytest

from feed import DELETE, EVENT, INSERT, ITEMS, UPDATE, UPSERT, brief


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
