"""`record_layout: streamsets` of the postgres_cdc origin."""

import json

from feed import ITEMS, Feed


def change(kind, row=None, key=None):
    made = {"kind": kind, "schema": "public", "table": "items"}
    if row:
        made.update(columnnames=["id", "name"], columntypes=["integer", "text"], columnvalues=row)
    if key:
        made["oldkeys"] = {"keynames": ["id"], "keytypes": ["integer"], "keyvalues": [key]}
    return [made]


def test_each_change_is_a_piece_of_a_wal2json_transaction(project, source):
    feed = Feed(project, source)
    feed.configure(record_layout="streamsets")
    assert [each["row"] for each in feed.run(ITEMS)] == [{"change": change("insert", [1, "a"])}]
    records = feed.run(
        "BEGIN; INSERT INTO items VALUES (2, NULL); UPDATE items SET name = 'b' WHERE id = 2;"
        "UPDATE items SET id = 5 WHERE id = 1; DELETE FROM items WHERE id = 2; COMMIT"
    )
    assert [each["row"]["change"] for each in records] == [
        change("insert", [2, None]),
        change("update", [2, "b"], key=2),
        change("update", [5, "a"], key=1),
        change("delete", key=2),
    ]
    attributes = records[2]["attributes"]
    assert {str(each["row"]["xid"]) for each in records} == {attributes["postgres.cdc.xid"]}
    assert not records[2].get("op") and "postgres.cdc.operation" not in attributes
    assert attributes["jdbc.primaryKey.before.id"] == "1"
    assert attributes["jdbc.primaryKey.after.id"] == "5"
    assert json.loads(attributes["jdbc.primaryKeySpecification"])["id"]["datatype"] == "integer"


def test_sql_destination_keeps_the_records_as_they_are(project, source, sqlite):
    source.execute(ITEMS)
    project.pipeline(
        origin={"type": "postgres_cdc", "url": source.url, "record_layout": "streamsets"},
        destinations=[{"type": "sql", "url": sqlite.url}],
    )
    project.run("--once")
    source.execute("DELETE FROM items")
    project.run("--once")
    assert [json.loads(text) for (text,) in sqlite.query("SELECT change FROM items")] == [
        change("insert", [1, "a"]),
        change("delete", key=1),
    ]
