"""The field processors between real databases. tests/pipelines/fields has their rules."""

import datetime
import decimal
import hashlib
import hmac
import json

import pytest

from changes import rows

LARGE = "(SELECT string_agg(md5(n::text), '') FROM generate_series(1, 500) n)"


def replicate(project, source, target, *processors):
    project.pipeline(
        origin={"type": "postgres_cdc", "url": source.url},
        processors=list(processors),
        destinations=[{"type": "sql", "url": target.url}],
    )
    return project.run("--once")


def column_types(postgres, table):
    query = "SELECT column_name, data_type FROM information_schema.columns WHERE table_name = %s"
    return dict(postgres.query(query, table))


def test_hashed_and_renamed_key_finds_its_row_and_unsent_columns_stay(project, source, target):
    source.execute(
        "CREATE TABLE t (id numeric, at timestamptz, n int, note text, PRIMARY KEY (id, at));"
        f"INSERT INTO t SELECT i + 0.50, '2024-01-01 12:00+02', 0, {LARGE}"
        " FROM generate_series(1, 3) i"
    )
    first = replicate(
        project,
        source,
        target,
        {"type": "field_hasher", "fields": ["/id", "/at"], "key": "sesame"},
        {"type": "field_masker", "fields": ["/note"], "length": 3},
        {"type": "field_renamer", "fields": {"/id": "/token", "/n": "/note", "/note": "/n"}},
    )
    source.execute(
        "UPDATE t SET n = 1 WHERE id = 1.5; UPDATE t SET id = 9 WHERE id = 2.5;"
        "DELETE FROM t WHERE id = 3.5"
    )
    project.run("--once")

    def token(text):
        return hmac.new(b"sesame", text.encode(), "sha256").hexdigest()

    at = token("2024-01-01 10:00:00+00:00")
    assert set(rows(target, "t", "token, at, note, n")) == {
        (token("1.5"), at, 1, "xxx"),
        (token("9"), at, 0, "xxx"),
    }
    assert "sesame" not in first.stderr


def test_created_table_has_the_new_types_and_older_rows_the_new_fill(project, source, postgres):
    source.execute(
        "CREATE TABLE t (id int PRIMARY KEY, qty varchar(3), day text, price float8, pin int);"
        "INSERT INTO t VALUES (1, '12', '31.01.2024', 0.125, 1234)"
    )
    types = {"/qty": "integer", "/day": "date", "/price": "decimal", "/size": "integer"}
    options = {"date_format": "dd.MM.yyyy", "scale": 2, "rounding": "half_up"}
    replicate(
        project,
        source,
        postgres,
        {"type": "field_type_converter", "fields": types, **options},
        {"type": "field_masker", "fields": ["/pin", "/ssn", "/doc/ssn"]},
        {"type": "field_hasher", "fields": ["/email"]},
    )
    source.execute(
        "ALTER TABLE t ADD ssn int DEFAULT 987, ADD email varchar(5) DEFAULT 'a@b.c',"
        """ ADD size text DEFAULT '1e2', ADD doc jsonb DEFAULT '{"ssn": 98}';"""
        "INSERT INTO t (id) VALUES (2)"
    )
    project.run("--once")

    added = "xxx", hashlib.sha256(b"a@b.c").hexdigest(), 100, '{"ssn": "xx"}'
    assert rows(postgres, "t", "id, qty, day, price, pin, ssn, email, size, doc::text") == [
        (1, 12, datetime.date(2024, 1, 31), decimal.Decimal("0.13"), "xxxx", *added),
        (2, None, None, None, None, *added),
    ]
    assert column_types(postgres, "t") == {
        **dict.fromkeys(["pin", "ssn", "email"], "text"),
        **dict.fromkeys(["qty", "size"], "bigint"),
        **{"id": "integer", "day": "date", "price": "numeric", "doc": "jsonb"},
    }


def test_pivoted_and_flattened_items_follow_the_source(project, source, target):
    source.execute(
        "CREATE TABLE t (id int PRIMARY KEY, note text, lines jsonb);"
        "ALTER TABLE t REPLICA IDENTITY FULL;"
        f"""INSERT INTO t SELECT i, {LARGE}, '[{{"sku": "a", "qty": 1}}, {{"sku": "b"}}]'"""
        " FROM generate_series(1, 4) i"
    )
    replicate(
        project,
        source,
        target,
        {"type": "field_pivoter", "fields": "/lines", "index": "/n"},
        {"type": "field_flattener", "fields": "/lines", "prefix": False},
    )
    source.execute(
        """UPDATE t SET lines = lines || '{"sku": "c"}' WHERE id = 1;"""
        "UPDATE t SET lines = lines - 0 WHERE id = 2;"
        "UPDATE t SET id = 9 WHERE id = 3; DELETE FROM t WHERE id = 4"
    )
    project.run("--once")

    items = "t, jsonb_array_elements(lines) WITH ORDINALITY AS items (item, n)"
    expected = rows(source, items, "id, n - 1, item->>'sku', (item->'qty')::int, note")
    assert len(expected) == 6
    assert rows(target, "t", "id, n, sku, qty, note") == expected


def test_rows_with_no_table_descriptor(project):
    project.write_lines("in.jsonl", [{"a": {"b": n}, f"k{n}": [n, n]} for n in range(100)])
    project.pipeline(
        origin={"type": "file", "path": "in.jsonl"},
        processors=[
            {"type": "field_renamer", "fields": {"/k(.*)": "/l$1"}},
            {"type": "field_flattener"},
            {"type": "field_converter", "fields": {"/l*.1": "string"}},
        ],
        destinations=[{"type": "file", "path": "-", "format": "jsonl"}],
    )
    assert [json.loads(line) for line in project.run().stdout.splitlines()] == [
        {"a.b": n, f"l{n}.0": n, f"l{n}.1": str(n)} for n in range(100)
    ]


MISTAKES = [
    ("masker", {"fields": "/"}, 'cannot mask "/"'),
    ("masker", {"fields": "/a", "regex": "("}, "cannot read the regular expression"),
    ("masker", {"fields": "/a", "regex": "(a)", "show_groups": 2}, 'has no group "2"'),
    ("masker", {"fields": "/a", "length": 2, "show_last": 1}, "only one of"),
    ("hasher", {"fields": "/a", "key": ""}, '"key" is empty'),
    ("renamer", {"fields": {"/a*": "/b"}}, "write a regular expression"),
    ("renamer", {"fields": {"/(a)": "/$2"}}, "has no group 2"),
    ("renamer", {"fields": {"/x/(a)": "/y/$1"}}, "the same map"),
    ("renamer", {"fields": {"/l[*]/a": "/a"}}, "differ only in their last names"),
    ("renamer", {"fields": {"/a": ["/b"]}}, "takes a single value"),
    ("converter", {}, 'needs either "fields" or "types"'),
    ("converter", {"fields": {"/a": "integr"}}, 'Did you mean "integer"?'),
    ("converter", {"fields": {"/a": "date"}, "zone": "Mars/Olympus"}, "Mars/Olympus"),
    ("converter", {"fields": {"/a": "decimal"}, "scale": "two"}, '"scale" must be'),
    ("flattener", {"fields": "/l[*]"}, "a list cannot hold named fields"),
    ("pivoter", {"fields": ["/a", "/b"]}, "takes one path"),
    ("pivoter", {"fields": "/a*"}, "has a wildcard where one field must be named"),
]


@pytest.mark.parametrize("kind, options, message", MISTAKES)
def test_mistake_is_found_before_a_run(project, kind, options, message):
    project.pipeline(
        origin={"type": "generator"},
        processors=[{"type": f"field_{kind}", **options}],
        destinations=[{"type": "trash"}],
    )
    assert message in project.weir("validate", "p.yaml", status=2).stdout
