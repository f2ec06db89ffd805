"""`weir test`."""

import json

import pytest
import yaml

DATABASE = {"type": "postgres_cdc", "url": "${UNSET_SOURCE}"}
SQL = {"type": "sql", "url": "${UNSET_TARGET}"}


def change(op, **row):
    return {"op": op, "table": "t", "key": ["id"], "row": row}


def judge(project, tests, processors=(), destinations=(SQL,), **file):
    """Returns each test's failure, or None."""
    project.pipeline(origin=DATABASE, processors=list(processors), destinations=list(destinations))
    project.write("p.test.yaml", yaml.safe_dump({**file, "tests": tests}, sort_keys=False))
    printed = project.weir("test", "p.test.yaml", "--json", status=None)
    failures = [json.loads(line).get("failure") for line in printed.stdout.splitlines()]
    assert printed.returncode == (3 if any(failures) else 0) and printed.stderr == ""
    return failures


def test_rows_match_by_value_in_any_order(project):
    row = {"id": 1, "flag": True, "real": 0.1, "exact": "5.50", "text": "007", "doc": {"a": [1]}}
    changes = [
        {**change("insert", **row), "types": {"exact": "decimal"}},
        change("insert", id=2, text=None),
    ]
    right = [{}, {"exact": 5.5}, {"id": 1.0}, {"other": None}, {"doc": '{"a":[1]}'}]
    wrong = [
        {"exact": "5.5"},
        {"id": "1"},
        {"text": 7},
        {"flag": 1},
        {"real": 0.11},
        {"doc": {"a": []}},
        {"text": None},
        {"other": 1},
    ]
    tests = [
        {"input": changes, "expect": {"tables": {"t": [{"id": 2}, row | each]}}}
        for each in right + wrong
    ]
    assert [bool(each) for each in judge(project, tests)] == [False] * len(right) + [True] * len(
        wrong
    )
    assert sorted(path.name for path in project.folder.iterdir()) == ["p.test.yaml", "p.yaml"]


def test_failure_shows_its_place_and_a_diff(project):
    rows = [{"id": 1, "v": "a"}, {"id": 2, "v": "b"}]
    tests = [
        {
            "name": "two rows",
            "input": [change("insert", **row) for row in rows],
            "expect": {"tables": {"t": [rows[0], {"id": 2}]}},
        }
    ]
    judge(project, tests)
    assert project.weir("test", "p.yaml", status=3).stdout.splitlines() == [
        "FAILED  p.yaml: two rows",
        "        at p.test.yaml:2",
        '        table "t" of sql (- expected, + actual):',
        '            {"id": 1, "v": "a"}',
        '          - {"id": 2}',
        '          + {"id": 2, "v": "b"}',
        "0 passed, 1 failed",
    ]


def test_records_are_expected_in_order_at_stages_and_lanes(project):
    processors = [
        {"type": "expression", "attributes": {"a": "1", "b": "2"}},
        {"id": "s", "type": "selector", "lanes": {"big": "${row.v > 5}"}},
    ]
    changes = [change("insert", id=1, v=9), change("update", id=2, v=1), change("delete", id=3)]
    expectations = [
        {"s.big": [{"op": 1, "attributes": {"a": 1, "c": None}}, {"op": "delete"}]},
        {"trash": [{"row": {"id": 1, "v": 9}, "key": ["id"], "old": None}, {"table": "t"}]},
        {"s.big": [{"op": "delete"}, {"op": "insert"}]},
        {"trash": [{"row": {"id": 1}}, {}]},
        {"s.bug": []},
    ]
    tests = [{"input": changes, "expect": {"records": each}} for each in expectations]
    found = judge(project, tests, processors, [{"type": "trash", "input": "s.big"}])
    assert [bool(each) for each in found] == [False, False, True, True, True]
    assert 'Did you mean "s.big"' in found[-1]


def test_change_of_a_database_is_in_its_default_schema(project):
    processors = [{"type": "expression", "tables": "public.t", "fields": {"/s": "${meta.schema}"}}]
    tests = [
        {"input": [change("insert", id=1)], "expect": {"tables": {"t": [{"id": 1, "s": "public"}]}}}
    ]
    assert judge(project, tests, processors) == [None]


def test_error_records_must_be_expected(project):
    given = {"sql": "CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT NOT NULL)"}
    changes = [change("insert", id=1, v=None), change("insert", id=2, v=None)]
    expectations = [
        [
            {"stage": "sql"},
            {"code": "null_value", "message": "NOT NULL", "row": {"id": 1, "v": None}},
        ],
        [{"stage": "sql"}],
        [{"stage": "sql"}, {"code": "duplicate_key"}],
        None,
    ]
    tests = [
        {"given": given, "input": changes, "expect": {"tables": {"t": []}, "errors": each}}
        for each in expectations
    ]
    assert [bool(each) for each in judge(project, tests)] == [False, True, True, True]


def test_starting_rows_bypass_the_pipeline_and_get_the_key(project):
    given = {"tables": {"t": [{"id": 1, "v": 1}, {"id": 2, "v": 2}]}}
    processors = [{"type": "expression", "fields": {"/v": "${row.v * 10}"}}]
    tests = [
        {
            "given": given,
            "input": [change("update", id=2, v=3)],
            "expect": {"tables": {"t": [{"id": 1, "v": 1}, {"id": 2, "v": 30}]}},
        },
        {
            "given": given,
            "input": [change("insert", id=2, v=3)],
            "expect": {"errors": [{"code": "duplicate_key"}]},
        },
        {
            "given": given,
            "input": [{"op": "truncate", "table": "t"}, change("insert", id=3, v=0)],
            "expect": {"tables": {"t": [{"id": 3, "v": 0}]}},
        },
    ]
    assert (
        judge(project, tests, processors, [{**SQL, "type": "kudu", "schema_changes": "none"}])
        == [None] * 3
    )


def test_redelivery_tells_an_idempotent_destination_from_another(project):
    destinations = [{**SQL, "id": "copy"}, {**SQL, "id": "log", "mode": "append"}]
    test = {"input": [change("insert", id=1)], "redeliver": True}
    tests = [
        {**test, "expect": {"tables": {name: [{"id": 1}]}}} for name in ("copy/t", "log/t", "t")
    ]
    found = judge(project, tests + [test], destinations=destinations)
    assert [bool(each) for each in found] == [False, True, True, True]
    assert 'the second delivery changed table "t" of log' in found[-1] and "copy" not in found[-1]


def test_stop_may_be_expected_and_parameters_set(project):
    test = {"input": [{"op": "truncate", "table": "t"}], "expect": {"stops": "truncate"}}
    tests = [test, {**test, "parameters": {"how": "apply"}}, {**test, "expect": {"errors": []}}]
    found = judge(
        project, tests, destinations=[{**SQL, "on_truncate": "${how}"}], parameters={"how": "stop"}
    )
    assert found[0] is None and "did not stop" in found[1] and "the run stopped" in found[2]


def test_misspelt_table_and_tables_without_a_database_fail(project):
    tests = [{"input": [change("insert", id=1)], "expect": {"tables": {"tt": [{"id": 1}]}}}]
    assert 'there is no table "tt"' in judge(project, tests)[0]
    assert "no destination has any" in judge(project, tests, destinations=[{"type": "trash"}])[0]


@pytest.mark.parametrize(
    "text, message",
    [
        ("tests: []", "1:1: error: the file has no tests"),
        ("tests: [{input: [{row: {}}]}]", "1:9: error: the test expects nothing"),
        ("tests: [{expect: {errors: []}}]", "1:9: error: the test has no input"),
        (
            "tests: [{input: [{id: 1}], expect: {errors: []}}]",
            "1:18: error: cannot read the change",
        ),
        ("tests: [{input: [{row: {}}], expect: {table: {}}}]", 'Did you mean "tables"'),
        (
            "tests: [{input: [{row: {}}], expect: {tables: {t: 1}}}]",
            "1:51: error: the rows must be a list",
        ),
        (
            "tests: [{input: [{row: {}}], expect: {records: {sql: [{id: 1}]}}}]",
            'has no option "id"',
        ),
        ("pipeline: q.yaml", 'there is no pipeline "q.yaml"'),
        (
            "a: &a [1,1,1,1,1,1,1,1,1,1]\n"
            + "".join(
                f"{b}: &{b} [{', '.join(['*' + a] * 10)}]\n"
                for a, b in zip("abcdefghi", "bcdefghij")
            )
            + "tests: [{input: [{row: {v: *j}}]}]",
            "too many values",
        ),
    ],
    ids=lambda each: each[:20],
)
def test_mistake_in_a_test_file_is_placed(project, text, message):
    project.pipeline(origin=DATABASE, destinations=[SQL])
    project.write("p.test.yaml", text)
    assert message in project.weir("test", ".", status=2).stderr


def test_folder_without_tests_is_no_success(project):
    assert "no test files" in project.weir("test", ".", status=2).stderr
