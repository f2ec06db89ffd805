"""`dead_letter_table`."""

import json

import pytest

from changes import change, error_codes, load, load_fails, rows
from harness import wait_until

ITEMS = "CREATE TABLE items (id int PRIMARY KEY, v int NOT NULL CHECK (v > 0))"
CHANGES = [
    change("insert", id=1, v=1),
    change("insert", id=2, v=None),
    change("insert", id=3, v=-1),
    change("update", id=4),
    change("insert", id=5, v=5),
]


def test_refused_rows_go_there_with_their_errors(project, target):
    target.execute(ITEMS)
    counts = load(project, target, CHANGES, dead_letter_table='dead "letters"')
    assert (counts["records"], counts["dead_letters"], counts["errors"]) == (2, 3, 0)
    assert rows(target) == [(1, 1), (5, 5)]
    found = rows(
        target,
        '"dead ""letters"""',
        "sqlstate, code, operation, table_name, pipeline, record, message",
    )
    assert [row[:5] for row in found] == [
        ("02000", "missing_row", "update", "items", "p"),
        ("23502", "null_value", "insert", "items", "p"),
        ("23514", "constraint", "insert", "items", "p"),
    ]
    assert json.loads(found[1][5])["row"] == {"id": 2, "v": None}
    assert "id = 4" in found[0][6]


@pytest.mark.parametrize(
    "listed, others", [([23502], ["constraint", "missing_row"]), (["23"], ["missing_row"])]
)
def test_other_sqlstates_are_error_records(project, target, listed, others):
    target.execute(ITEMS)
    load(project, target, CHANGES, status=3, dead_letter_table="dead", dead_letter_sqlstates=listed)
    assert error_codes(project) == others
    assert len(rows(target, "dead")) == 3 - len(others)


def test_users_table_gets_the_columns_that_it_has_and_may_refuse_a_letter(project, target):
    target.execute(
        ITEMS + "; CREATE TABLE dead (record text, sqlstate text CHECK (sqlstate <> '23514'))"
    )
    load(project, target, CHANGES, status=3, dead_letter_table="dead")
    assert rows(target, "dead", "sqlstate") == [("02000",), ("23502",)]
    assert [each["row"]["id"] for each in project.errors()] == [3]


def test_table_without_a_place_for_the_record_stops_the_run(project, target):
    target.execute(ITEMS + "; CREATE TABLE dead (message text)")
    assert 'no column "record"' in load_fails(project, target, CHANGES, dead_letter_table="dead")
    assert rows(target) == []


def test_letter_has_nothing_that_a_processor_removed(project, postgres):
    postgres.execute(ITEMS)
    project.write_lines("in.changes", [change("insert", id=1, v=None, ssn="123-45")])
    project.pipeline(
        origin={"type": "file", "path": "in.changes"},
        processors=[{"type": "field_remover", "fields": "/ssn"}],
        destinations=[
            {
                "type": "sql",
                "url": postgres.url,
                "dead_letter_table": "dead",
                "dead_letter_schema": "ops",
            }
        ],
    )
    assert "dead_letters 1" in project.run().stderr
    ((letter,),) = postgres.query("SELECT dead::text FROM ops.dead")
    assert "123-45" not in letter


def test_letters_commit_with_their_batch_and_are_not_doubled(project, postgres):
    postgres.execute(ITEMS)
    load(project, postgres, [], dead_letter_table="dead")
    project.write_lines("000.lines", CHANGES)
    blocker = postgres.connect()
    blocker.cursor().execute("BEGIN; LOCK dead")
    running = project.start()
    running.wait_until(lambda: postgres.query("SELECT 1 FROM pg_locks WHERE NOT granted"))
    assert rows(postgres) == []
    running.kill()
    blocker.close()
    wait_until(lambda: not postgres.query("SELECT 1 FROM pg_locks WHERE NOT granted"))
    project.run()
    project.run()
    assert (len(rows(postgres)), len(rows(postgres, "dead"))) == (2, 3)


@pytest.mark.parametrize(
    "options, message",
    [
        ({"dead_letter_sqlstates": "23502"}, "have no table"),
        ({"dead_letter_table": "d", "dead_letter_sqlstates": "235"}, "not a SQLSTATE"),
    ],
)
def test_mistake_is_found_by_validate(project, options, message):
    project.pipeline(
        origin={"type": "generator"},
        destinations=[{"type": "sql", "url": "sqlite:a.db", **options}],
    )
    assert message in project.weir("validate", "p.yaml", status=2).stdout
