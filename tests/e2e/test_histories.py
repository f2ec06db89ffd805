"""Histories that break naive replicators. Each file in histories/ has a schema for both sides, a
seed for before the first run, and the changes after it."""

import re
from pathlib import Path

import pytest

HISTORIES = sorted((Path(__file__).parent / "histories").glob("*.sql"))

TABLES = """
    SELECT relname, relkind = 'p' FROM pg_class WHERE relnamespace = 'public'::regnamespace
    AND relkind IN ('r', 'p') AND NOT relispartition"""
COLUMNS = """
    SELECT attname, atttypid::regtype::text, attgenerated <> '' FROM pg_attribute
    WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum"""

STREAMING = """
    SELECT 1 FROM pg_stat_replication JOIN pg_replication_slots ON pid = active_pid
    WHERE database = current_database() AND state IN ('catchup', 'streaming')"""

# How docs/sql.md says that SQLite holds a value, given PostgreSQL's text. The rest stay text.
IN_SQLITE = {
    "boolean": lambda text: int(text == "t"),
    "bytea": lambda text: bytes.fromhex(text[2:]),
    **dict.fromkeys(["smallint", "integer", "bigint", "positive"], int),
    **dict.fromkeys(
        ["real", "double precision"], lambda text: text if text == "NaN" else float(text)
    ),
}


def quote(name):
    return '"' + name.replace('"', '""') + '"'


def read_as_text(database, table, is_partitioned, columns):
    cells = ", ".join(
        f"CASE WHEN num_nonnulls({quote(c)}) = 1 THEN concat({quote(c)}) END" for c in columns
    )
    only = "" if is_partitioned else "ONLY"
    settings = "SET TimeZone = UTC; SET extra_float_digits = 3"
    return database.query(f"{settings}; SELECT {cells} FROM {only} {quote(table)}")


def name_in_sqlite(names):
    """The second of two names that differ only in case gets _2."""
    seen = [name.lower() for name in names]
    return {name: name + "_2" * (seen.index(name.lower()) < n) for n, name in enumerate(names)}


def differences(source, postgres, sqlite, has_schema):
    tables = sorted(source.query(TABLES))
    assert tables
    for (table, is_partitioned), local in zip(
        tables, name_in_sqlite([t for t, _ in tables]).values()
    ):
        described = source.query(COLUMNS, quote(table))
        sent = {name: kind for name, kind, is_generated in described if not is_generated}
        columns = [name for name, _, _ in described] if has_schema else list(sent)

        expected = read_as_text(source, table, is_partitioned, columns)
        found = read_as_text(postgres, table, is_partitioned, columns)
        yield f"{table} in PostgreSQL", sorted(expected, key=repr), sorted(found, key=repr)

        expected = [
            tuple(text and IN_SQLITE.get(kind, str)(text) for text, kind in zip(row, sent.values()))
            for row in read_as_text(source, table, is_partitioned, sent)
        ]
        names = ", ".join(map(quote, name_in_sqlite(list(sent)).values()))
        found = sqlite.query(f"SELECT {names} FROM {quote(local)}")
        yield f"{table} in SQLite", sorted(map(repr, expected)), sorted(map(repr, found))


@pytest.mark.parametrize("mode", ["throughout", "once", "made_tables"])
@pytest.mark.parametrize("history", HISTORIES, ids=lambda path: path.stem)
def test_targets_equal_the_source(project, source, postgres, sqlite, history, mode):
    _, schema, seed, changes = re.split(
        r"^-- (?:schema|seed|changes)$", history.read_text(), flags=re.M
    )
    source.execute(schema + seed)
    if mode != "made_tables":
        postgres.execute(schema)
    project.pipeline(
        origin={"type": "postgres_cdc", "url": source.url},
        destinations=[
            {"type": "sql", "url": target.url, "schema_changes": "evolve"}
            for target in (postgres, sqlite)
        ],
    )

    project.run("--once")
    if mode == "throughout":
        running = project.start()
        running.wait_until(lambda: source.query(STREAMING))
        source.execute(changes)
        [(end,)] = source.query("SELECT pg_current_wal_lsn()")
        running.wait_until(lambda: source.query(f"{STREAMING} AND sent_lsn >= %s", end))
        running.stop()
    else:
        source.execute(changes)
    counts = project.summary("--once")

    for where, expected, found in differences(source, postgres, sqlite, mode != "made_tables"):
        assert found == expected, where
    assert project.errors() == []
    assert counts["sql"]["conflicts"] == counts["sql_2"]["conflicts"] == 0
