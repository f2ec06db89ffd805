"""Every BSON value reaches another MongoDB as it was, and any other target as what it means."""

import json
from datetime import datetime, timezone
from decimal import Decimal

import pytest
from bson.raw_bson import RawBSONDocument

from bson_values import OBJECT_ID, VALUES, array, document, everything, int32, int64, nested, string


def insert(database, *documents):
    raw = [RawBSONDocument(each) for each in documents]
    reply = database.db.command("insert", "items", documents=raw, bypassEmptyTsReplacement=True)
    assert reply["n"] == len(documents), reply


def copy(project, source, *processors, status=0, **destination):
    project.pipeline(
        origin={"type": "mongodb_cdc", "url": source.url, "snapshot": "only"},
        processors=list(processors),
        destinations=[destination],
    )
    project.run(status=status)


def script(body):
    return {"type": "lua", "script": f"function on_record(row) {body}; return row end"}


@pytest.fixture
def filled(mongo_source):
    """Also with each value that can be one as an `_id`, unless it equals another."""
    insert(mongo_source, everything(string("everything")))
    ids = [RawBSONDocument(document(("_id", value))) for value in VALUES.values()]
    assert mongo_source.db.command("insert", "items", documents=ids, ordered=False)["n"] > 40
    return mongo_source


READ_ALL = """
    local function visit(value)
      for _, member in pairs(value) do
        if type(member) == "table" or member == row.map then visit(member) end
      end
    end
    visit(row)"""

UNTOUCHING = {
    "nothing": [],
    "fields": [
        {"type": "expression", "fields": {"/extra": "${row.int64}"}, "when": "${row.int32 == 1}"},
        {"type": "field_renamer", "fields": {"/int64": "/moved"}},
        {"type": "field_renamer", "fields": {"/moved": "/int64"}},
        {"type": "field_remover", "fields": ["/extra", "/*/none", "/list[*]/none"]},
    ],
    "reading script": [script(READ_ALL)],
    "rewriting script": [script("for name, value in pairs(row) do row[name] = value end")],
}


@pytest.mark.parametrize("processors", UNTOUCHING)
def test_a_copy_is_exact(project, filled, mongodb, processors):
    copy(project, filled, *UNTOUCHING[processors], type="mongodb", url=mongodb.url)
    assert mongodb.raw_documents("items") == filled.raw_documents("items")


def test_a_copy_over_other_documents_is_exact(project, filled, mongodb):
    insert(mongodb, document(("_id", string("everything")), ("int64", int32(1)), ("x", int32(1))))
    copy(project, filled, type="mongodb", url=mongodb.url)
    assert mongodb.raw_documents("items") == filled.raw_documents("items")


def test_a_copy_through_a_file_of_changes_is_exact(project, filled, mongodb):
    copy(project, filled, type="file", path="items.changes")
    project.pipeline(
        name="second",
        origin={"type": "file", "path": "items.changes"},
        destinations=[{"type": "mongodb", "url": mongodb.url}],
    )
    project.run()
    assert mongodb.raw_documents("items") == filled.raw_documents("items")


def test_a_copy_through_the_error_store_is_exact(project, filled, mongodb):
    mongodb.db.create_collection("items", validator={"required": 1})
    copy(project, filled, status=3, type="mongodb", url=mongodb.url)
    assert mongodb.raw_documents("items") == []

    project.pipeline(
        origin={"type": "file", "path": "errors.changes"},
        destinations=[{"type": "mongodb", "url": mongodb.url}],
    )
    project.write("errors.changes", project.weir("errors", "list", "p.yaml", "--json").stdout)
    mongodb["items"].drop()
    project.run("--state", "second")
    assert mongodb.raw_documents("items") == filled.raw_documents("items")


@pytest.mark.parametrize(
    "processors", [[], [{"type": "filter", "keep": "${row._id > 0}"}]], ids=["all", "filtered"]
)
def test_changes_are_exact_and_remove_fields(project, mongo_source, mongodb, processors):
    items = mongo_source["items"]
    items.insert_many({"_id": id, "int64": 1, "gone": 1, "in": {"gone": 1}} for id in (1, 2, 3))
    project.pipeline(
        origin={"type": "mongodb_cdc", "url": mongo_source.url},
        processors=processors,
        destinations=[{"type": "mongodb", "url": mongodb.url}],
    )
    project.run("--once")

    plain = [
        (name, value) for name, value in VALUES.items() if name[:1].isalpha() and name != "z.a"
    ]
    items.update_one({"_id": 1}, {"$unset": {"gone": 1, "in.gone": 1}})
    items.update_one({"_id": 2}, {"$set": RawBSONDocument(document(*plain))})
    items.delete_one({"_id": 3})
    insert(mongo_source, everything(int32(4)))
    project.run("--once")
    assert mongodb.raw_documents("items") == mongo_source.raw_documents("items")


def test_a_value_keeps_its_subtype_until_it_is_changed(project, mongo_source, mongodb):
    numbers = [int32(1), int64(1), int32(1), OBJECT_ID]
    fields = [("n", int64(1)), ("ref", OBJECT_ID), ("in", nested(("id", OBJECT_ID)))]
    insert(mongo_source, document(("_id", int32(1)), *fields, ("list", array(*numbers))))
    edits = """row.n = row.n + 1; row.ref = row.ref:upper(); row["in"].more = 1
        table.insert(row.list, 2); row.out = row["in"].id"""
    copy(project, mongo_source, script(edits), type="mongodb", url=mongodb.url)

    assert mongodb.raw_documents("items") == [
        document(
            ("_id", int32(1)),
            ("n", int32(2)),
            ("ref", string(OBJECT_ID[1].hex().upper())),
            ("in", nested(("id", OBJECT_ID), ("more", int32(1)))),
            ("list", array(*numbers, int32(2))),
            ("out", OBJECT_ID),
        )
    ]


def test_a_file_gets_what_the_values_mean(project, mongo_source):
    expected = {
        "object id": "65f1c0ffee00000000000001",
        "int64": 1,
        "decimal": Decimal("12.50"),
        "minus nan": "NaN",
        "date": "2024-02-29 01:02:03.004+00:00",
        "year 10000": "10000-01-01 00:00:00+00:00",
        "year 0": "0001-12-31 23:59:59.999+00:00 BC",
        "uuid": "00010203-0405-0607-0809-0a0b0c0d0e0f",
        "own bytes": "eA==",
        "undefined": None,
        "symbol": "s",
        "timestamp": {"$timestamp": {"t": 2**32 - 1, "i": 2**32 - 1}},
        "regex": {"$regularExpression": {"pattern": "^a.*", "options": "im"}},
        "min key": {"$minKey": 1},
    }
    insert(mongo_source, everything(int32(1)))
    copy(project, mongo_source, type="file", path="out.jsonl")

    row = json.loads((project / "out.jsonl").read_text(), parse_float=Decimal)
    assert {name: row[name] for name in expected} == expected
    assert {name: row["map"][name] for name in expected} == expected


def test_postgres_gets_what_the_values_mean(project, mongo_source, postgres):
    fields = [(name, VALUES[name]) for name in ("date", "year 0", "decimal")]
    insert(mongo_source, document(("_id", OBJECT_ID), *fields, ("in", nested(("id", OBJECT_ID)))))
    copy(project, mongo_source, type="sql", url=postgres.url)

    assert postgres.query('SELECT _id, date, "year 0"::text, decimal, "in" FROM items') == [
        (
            OBJECT_ID[1].hex(),
            datetime(2024, 2, 29, 1, 2, 3, 4000, timezone.utc),
            "0001-12-31 23:59:59.999+00 BC",
            Decimal("12.50"),
            {"id": OBJECT_ID[1].hex()},
        )
    ]


def test_a_detail_that_does_not_fit_makes_the_line_malformed(project):
    details = ["object_id", {"0": "int64"}, "bytes_256", "undefined", "no_such", 1]
    lines = [{"row": {"a": 1}, "types": {"a": {"row": each}}} for each in [*details, "int64"]]
    project.write_lines("in.changes", lines)
    project.pipeline(
        origin={"type": "file", "path": "in.changes"},
        destinations=[{"type": "file", "path": "out.changes"}],
    )
    project.run(status=3)

    assert [each["error"]["code"] for each in project.errors()] == ["malformed"] * len(details)
    assert [each["types"] for each in project.read_lines("out.changes")] == [lines[-1]["types"]]
