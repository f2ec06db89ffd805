"""Histories that break naive replicators. Each file in mysql-histories/ has a schema for both
sides, a seed for before the first run, and the changes after it."""

import re
from pathlib import Path

import pytest

from binlog import assert_same_rows, global_settings, start_reading

HISTORIES = sorted((Path(__file__).parent / "mysql-histories").glob("*.sql"))

# The least that each server can be made to log, and the most.
LEAN = {
    True: {"binlog_row_image": "MINIMAL", "log_bin_compress": 1, "log_bin_compress_min_len": 10},
    False: {"binlog_row_image": "MINIMAL", "binlog_transaction_compression": 1},
}
RICH = {
    True: {"binlog_row_metadata": "FULL"},
    False: {"binlog_row_metadata": "FULL", "binlog_row_value_options": "PARTIAL_JSON"},
}


def read_history(path):
    return re.split(r"^-- (?:schema|seed|changes)$", path.read_text(), flags=re.M)[1:]


@pytest.mark.parametrize("mode", ["backlog", "throughout", "made_tables"])
@pytest.mark.parametrize("history", HISTORIES, ids=lambda path: path.stem)
def test_target_equals_the_source(request, project, mysql_source, history, mode):
    """A backlog is read with the server's defaults. Tables are made on the other server."""
    source, is_mariadb = mysql_source, mysql_source.server.is_mariadb
    schema, seed, changes = read_history(history)
    # Tables that weir makes have no foreign keys to do the cascades.
    has_schema = mode != "made_tables" or "CASCADE" in schema
    target = request.getfixturevalue("mariadb" if is_mariadb == has_schema else "mysql")
    settings = {"throughout": RICH, "made_tables": LEAN}.get(mode, {}).get(is_mariadb, {})
    for database in (source, target) if has_schema else (source,):
        database.execute(schema)
    source.execute(seed)
    position = "file" if mode == "throughout" else "gtid"
    project.pipeline(
        origin={"type": "mysql_binlog", "url": source.url, "position": position},
        destinations=[{"type": "sql", "url": target.url, "schema_changes": "evolve"}],
    )

    with global_settings(source.server, **settings):
        project.run("--once")
        assert_same_rows(source, target)
        running = start_reading(project, source) if mode == "throughout" else None
        source.execute(changes)
        if running:
            source.execute("CREATE TABLE the_end (id int PRIMARY KEY)")
            running.wait_until(lambda: "the_end" in target.tables())
            running.stop()
        counts = project.summary("--once")

    assert_same_rows(source, target)
    assert project.errors() == []
    assert counts["sql"]["conflicts"] == 0
