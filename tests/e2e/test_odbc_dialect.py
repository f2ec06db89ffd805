"""The dialect for databases that weir does not know, on three that it does."""

import pytest

import test_operations
import test_sql_destination
import test_sql_positions
import test_sql_tables
from changes import change, error_codes, load, rows
from mysql_server import PortableMysqlDatabase
from odbc import through_odbc

pytestmark = pytest.mark.odbc


@pytest.fixture(params=["sqlite", "postgres", "mariadb"])
def target(request, project):
    """Every stage that reaches it gets `dialect: odbc`."""
    database = request.getfixturevalue(request.param)
    if database.kind == "mysql":
        database = PortableMysqlDatabase(database.server, database.name)
    database, write_pipeline = through_odbc(database), project.pipeline

    def pipeline(**sections):
        for stage in (sections["origin"], *sections["destinations"]):
            if stage.get("url") == database.url:
                stage["dialect"] = "odbc"
        write_pipeline(**sections)

    project.pipeline = pipeline
    return database


@pytest.mark.parametrize("on_conflict", ["converge", "error"])
def test_every_code(project, target, on_conflict):
    test_operations.test_every_code_under_every_option(project, target, "sql", on_conflict)


test_exact_across_kills = test_sql_positions.test_rows_and_errors_are_exact_across_kills
test_reset = test_sql_positions.test_reset_clears_only_its_own_rows
test_reading = test_sql_tables.test_the_database_compares_keys_of_any_type
log = test_sql_tables.log


class TestCore:
    test_key_changes = test_sql_destination.TestRows.test_redelivered_key_changes_converge
    test_case = test_sql_destination.TestNames.test_names_that_differ_in_case_stay_apart


def test_names_are_not_patterns_and_a_key_is_found(project, target):
    target.execute(
        "CREATE TABLE axb (other integer PRIMARY KEY);"
        "CREATE TABLE a_b (x integer, y integer, z integer UNIQUE, PRIMARY KEY (y, x))"
    )
    lines = [change(4, table="a_b", x=1, y=y, z=z) for y, z in [(1, 1), (2, 2), (1, 3), (3, 2)]]

    load(project, target, [*lines, change(1, table="a%", id=1)], status=3)

    assert error_codes(project) == ["duplicate_key"]
    assert (rows(target, "a_b"), rows(target, "axb")) == ([(1, 1, 3), (1, 2, 2)], [])
    assert "a%" in target.tables()


def test_made_table_keeps_every_digit_and_grows_only_if_asked(project, target):
    row = {"id": "k", "n": "1.000000000000000000000000000001", "at": "2024-01-01 01:02:03.000004"}
    types = {"id": "string", "n": "decimal", "at": "timestamp"}
    load(project, target, [{**change(1, **row), "types": types, "key": ["id"]}])

    load(project, target, [change(3, id="k", more=1)], status=3)
    load(project, target, [change(3, id="k", more=2)], schema_changes="evolve")
    load(project, target, [change(3, id="k", more=2.5)], status=3)

    assert error_codes(project) == ["extra_field", "invalid_value"]
    assert rows(target, columns="id, n, at, more") == [(*row.values(), 2)]
