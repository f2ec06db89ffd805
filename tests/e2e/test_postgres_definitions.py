"""A PostgreSQL target's own types and partitions. test_histories.py checks the rows."""

import re
from pathlib import Path

import pytest

from changes import rows
from test_postgres_targets import replicate, run

HISTORY = Path(__file__).parent / "histories/types-and-partitions-that-grow.sql"

DEFINITIONS = """
    SELECT enumtypid::regtype::text, string_agg(enumlabel, ',' ORDER BY enumsortorder)
    FROM pg_enum GROUP BY 1
    UNION ALL SELECT oid::regclass::text,
        concat(pg_partition_root(oid), pg_get_expr(relpartbound, oid), pg_get_partkeydef(oid))
    FROM pg_class WHERE relkind IN ('r', 'p') AND oid >= 16384 AND relname <> 'weir_offsets'
    ORDER BY 1"""

SCHEMA = """CREATE TYPE mood AS ENUM ('calm');
    CREATE TABLE t (id int PRIMARY KEY, m mood) PARTITION BY LIST (id);
    CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1);"""


def start(project, source, postgres, schema=SCHEMA, **options):
    source.execute(SCHEMA + "INSERT INTO t VALUES (1, 'calm')")
    postgres.execute(schema)
    replicate(project, source, postgres, **options)
    run(project)


def follow_history(project, source, postgres):
    _, schema, seed, changes = re.split(r"^-- \w+$", HISTORY.read_text(), flags=re.M)
    source.execute(schema + seed)
    postgres.execute(schema)
    replicate(project, source, postgres, schema_changes="evolve")
    run(project)
    for script in (
        changes,
        "ALTER TYPE mood ADD VALUE 'unused'; CREATE TABLE bare PARTITION OF host DEFAULT",
        "ALTER TABLE host DETACH PARTITION guest",
    ):
        source.execute(script)
        assert "unlike" not in run(project)
        assert postgres.query(DEFINITIONS) == source.query(DEFINITIONS)
    assert sorted(rows(postgres, "guest")) == [(11,), (12,)]


def test_types_and_partitions_end_as_at_the_source(project, source, postgres):
    follow_history(project, source, postgres)


def test_running_pipeline_follows_each_change(project, source, postgres):
    start(project, source, postgres, schema_changes="evolve")
    running = project.start()
    for script in (
        "UPDATE t SET m = NULL",
        "ALTER TYPE mood ADD VALUE 'wild'; UPDATE t SET m = 'wild'",
        "CREATE TABLE t2 PARTITION OF t FOR VALUES IN (2); INSERT INTO t VALUES (2, 'calm')",
        "ALTER TYPE mood RENAME VALUE 'calm' TO 'still'; UPDATE t SET m = 'still' WHERE id = 1",
        "CREATE TABLE t3 (id int PRIMARY KEY, m mood); INSERT INTO t3 VALUES (3, 'wild')",
        "ALTER TABLE t ATTACH PARTITION t3 FOR VALUES IN (3, 4); INSERT INTO t VALUES (4)",
    ):
        source.execute(script)
        running.wait_until(
            lambda: postgres.query(DEFINITIONS) == source.query(DEFINITIONS)
            and sorted(rows(postgres, "t")) == sorted(rows(source, "t"))
        )
    running.stop()
    assert project.errors() == []


def test_table_that_weir_made_gets_a_label(project, source, postgres):
    start(project, source, postgres, "CREATE TYPE mood AS ENUM ('calm')", schema_changes="evolve")
    source.execute("ALTER TYPE mood ADD VALUE 'wild'; UPDATE t SET m = 'wild'")
    run(project)
    assert rows(postgres, "t", "m, pg_typeof(m)") == [("wild", "mood")]


def test_without_evolve_the_run_stops_with_the_sql(project, source, postgres):
    start(project, source, postgres)
    for script in (
        "ALTER TYPE mood ADD VALUE 'wild' BEFORE 'calm'; UPDATE t SET m = 'wild'",
        "ALTER TYPE mood RENAME VALUE 'wild' TO 'free'",
        "CREATE TABLE t2 PARTITION OF t FOR VALUES IN (2); INSERT INTO t VALUES (2)",
    ):
        source.execute(script)
        [remedy] = re.findall(r"Run: (.*)", run(project, status=1))
        postgres.execute(remedy)
        run(project)
        assert postgres.query(DEFINITIONS) == source.query(DEFINITIONS)
        assert rows(postgres, "t") == rows(source, "t")


@pytest.mark.parametrize(
    "schema",
    [
        SCHEMA.replace("LIST", "RANGE").replace("IN (1)", "FROM (1) TO (2)"),
        SCHEMA + "CREATE TABLE t2 (id int PRIMARY KEY, m mood); INSERT INTO t2 VALUES (7)",
    ],
    ids=["other_key", "other_rows"],
)
def test_partition_that_cannot_be_made_stops_the_run(project, source, postgres, schema):
    start(project, source, postgres, schema, schema_changes="evolve")
    before = postgres.query(DEFINITIONS)
    running = project.start()
    running.wait_until(lambda: source.query("SELECT 1 FROM pg_stat_replication"))
    source.execute("CREATE TABLE t2 PARTITION OF t FOR VALUES IN (2); INSERT INTO t VALUES (2)")
    assert "lacks a partition" in running.wait(status=1)
    assert postgres.query(DEFINITIONS) == before


def test_partitions_of_the_user_stay(project, source, postgres):
    own = SCHEMA.replace("t1", "mine").replace("(1)", "(1, 2)")
    start(project, source, postgres, own, schema_changes="evolve")
    source.execute(
        """DROP TABLE t1; CREATE TABLE t2 PARTITION OF t FOR VALUES IN (2);
        INSERT INTO t VALUES (2)"""
    )
    assert "stay unlike the source's" in run(project)
    assert rows(postgres, "mine") == [(2, None)]


def test_column_that_rounds_is_named(project, source, postgres):
    table = "CREATE TABLE t (id int PRIMARY KEY, n numeric(6, 2), at timestamp(0), v varchar(2));"
    source.execute(table)
    postgres.execute(table)
    replicate(project, source, postgres)
    assert "rounds" not in run(project)
    source.execute("ALTER TABLE t ALTER n TYPE numeric, ALTER at TYPE timestamp, ALTER v TYPE text")
    assert re.findall(r'column "(\w+)".* rounds', run(project)) == ["n", "at"]
