"""Each recipe, from one PostgreSQL to another: a snapshot, then a stream of changes."""

import os

import pytest

from harness import ROOT

COOKBOOK = ROOT / "pipelines/cookbook"
SCHEMA = """
    CREATE TABLE orders (id int PRIMARY KEY, price numeric(12, 2), qty int,
        is_deleted int, ssn text, card text);
    CREATE TABLE employees (emp_id int PRIMARY KEY, emp_name text, hired date);
    CREATE TABLE audit (id int PRIMARY KEY);
    CREATE TABLE tmp_import (id int PRIMARY KEY);
    CREATE SCHEMA tenant_a CREATE TABLE orders (id int PRIMARY KEY, qty int);
    CREATE SCHEMA tenant_b CREATE TABLE orders (id int PRIMARY KEY, qty int);
"""
SEED = """
    INSERT INTO orders SELECT n * 4000, n * 0.1, nullif(n, 7), n % 2, 's', 'c'
        FROM generate_series(1, 7) n;
    INSERT INTO employees VALUES (1, 'a', '2020-01-02'), (2, 'b', NULL), (3, 'c', NULL);
    INSERT INTO audit VALUES (1); INSERT INTO tmp_import VALUES (1);
    INSERT INTO tenant_a.orders VALUES (1, 1), (2, 2); INSERT INTO tenant_b.orders VALUES (1, 3);
"""
CHANGES = """
    INSERT INTO orders VALUES (1, 19.99, 3, 0, 's', 'c'), (2, 0.07, NULL, 1, 's', 'c');
    UPDATE orders SET is_deleted = 1 - is_deleted, qty = qty + 1 WHERE id IN (4000, 8000);
    UPDATE orders SET id = 30000 WHERE id = 16000;
    UPDATE orders SET id = 5, is_deleted = 1 WHERE id = 24000;
    DELETE FROM orders WHERE id = 12000;
    UPDATE employees SET emp_id = 9 WHERE emp_id = 1; DELETE FROM employees WHERE emp_id = 2;
    INSERT INTO audit VALUES (2); DELETE FROM audit WHERE id = 1; TRUNCATE tmp_import;
    UPDATE tenant_b.orders SET qty = 4; TRUNCATE tenant_a.orders;
    INSERT INTO tenant_a.orders VALUES (3, 5);
"""
AS_THEY_ARE = {name: f"TABLE {name}" for name in ("orders", "employees", "audit", "tmp_import")}
SCRUBBED = "SELECT id, price, qty, is_deleted FROM orders"

# What each table of the target must hold, as a query of the source.
RECIPES = {
    "skip-table": AS_THEY_ARE | {"audit": None},
    "skip-tables": AS_THEY_ARE | {"audit": None, "tmp_import": None},
    "soft-deletes": AS_THEY_ARE | {"orders": "SELECT * FROM orders WHERE is_deleted <> 1"},
    "drop-columns": AS_THEY_ARE | {"orders": SCRUBBED},
    "rename-columns": AS_THEY_ARE
    | {"employees": "SELECT emp_id employee_id, emp_name employee_name, hired FROM employees"},
    "route-partitions": {
        f"orders_{n}": f"SELECT * FROM orders WHERE least((id - 1) / 10000 + 1, 3) = {n}"
        for n in (1, 2, 3)
    },
    "computed-column": AS_THEY_ARE
    | {"orders": "SELECT *, price * coalesce(qty, 0) total FROM orders"},
    "combined": AS_THEY_ARE | {"orders": SCRUBBED + " WHERE is_deleted <> 1"},
    "merge-tenants": {
        "orders": "SELECT *, 'tenant_a' tenant FROM tenant_a.orders"
        " UNION SELECT *, 'tenant_b' FROM tenant_b.orders"
    },
}


def variants(*names):
    found = [COOKBOOK / f"{name}{end}.yaml" for name in names for end in ("", "-lua")]
    return pytest.mark.parametrize("path", [p for p in found if p.exists()], ids=lambda p: p.stem)


def rows(database, query):
    return {row for (row,) in database.query(f"SELECT to_jsonb(t)::text FROM ({query}) t")}


@pytest.fixture
def replicate(project, source, postgres, path):
    def run():
        urls = {
            "SOURCE_URL": source.url,
            "TARGET_URL": postgres.url,
            "OUTPUT": str(project / "out.jsonl"),
        }
        source.execute(SCHEMA + SEED)
        project.weir("run", path, "--once", "--state", "state", env=os.environ | urls)
        source.execute(CHANGES)
        project.weir("run", path, "--once", "--state", "state", env=os.environ | urls)

    return run


def test_every_recipe_is_run_here_and_has_a_test_file():
    names = {path.name.split(".")[0].removesuffix("-lua") for path in COOKBOOK.glob("*.yaml")}
    assert names == {*RECIPES, "dead-letters", "operation-to-field", "history"}
    assert all((COOKBOOK / f"{name}.test.yaml").exists() for name in names)


@variants(*RECIPES)
def test_target_holds_what_the_recipe_says(replicate, source, postgres, path):
    replicate()
    expected = {t: q for t, q in RECIPES[path.stem.removesuffix("-lua")].items() if q}
    assert postgres.tables() - {"weir_offsets"} == set(expected)
    for table, query in expected.items():
        assert rows(postgres, f"TABLE {table}") == rows(source, query), table


@variants("dead-letters")
def test_refused_rows_are_in_the_targets_table(replicate, source, postgres):
    postgres.execute(SCHEMA + "ALTER TABLE orders ALTER qty SET NOT NULL")
    replicate()
    assert rows(postgres, "TABLE orders") == rows(
        source, "SELECT * FROM orders WHERE qty IS NOT NULL"
    )
    letters = postgres.query(
        "SELECT (record::json #>> '{row, id}')::int, sqlstate FROM dead_letters"
    )
    assert sorted(letters) == [(2, "23502"), (28000, "23502")]


@variants("operation-to-field")
def test_file_says_what_happened(replicate, project):
    replicate()
    lines = project.read_lines("out.jsonl")
    assert [
        (line["operation"], line["id"]) for line in lines if line["source_table"] == "audit"
    ] == [("4", 1), ("1", 2), ("2", 1)]


@variants("history")
def test_history_has_each_version(replicate, postgres):
    replicate()
    versions = (
        "SELECT id, qty, operation FROM orders_history"
        " WHERE id IN (8000, 12000) ORDER BY id, changed_at"
    )
    assert postgres.query(versions) == [(8000, 2, 4), (8000, 3, 3), (12000, 3, 4), (12000, None, 2)]
