"""The main job: a live PostgreSQL database into SQLite and into a second PostgreSQL."""

import signal
import subprocess
import time

from changes import rows

PGBENCH_TABLES = ["pgbench_accounts", "pgbench_branches", "pgbench_tellers", "pgbench_history"]


def test_pgbench_is_exact_across_kills(project, source, postgres, sqlite):
    source.server.tool("pgbench", "--initialize", "--quiet", source.url)
    source.execute("ALTER TABLE pgbench_history REPLICA IDENTITY FULL")
    project.pipeline(
        origin={"type": "postgres_cdc", "url": source.url},
        destinations=[{"type": "sql", "url": target.url} for target in (sqlite, postgres)],
    )
    command = [source.server.programs / "pgbench", "-n", "-c2", "-R500", "-T300", source.url]

    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as pgbench:
        try:
            for _ in project.kill_repeatedly([sqlite, postgres], "pgbench_history", seed=2):
                source.execute(
                    "UPDATE pgbench_history SET filler = 'seen' WHERE aid % 50 = 0;"
                    "DELETE FROM pgbench_history WHERE aid % 50 = 1"
                )
        finally:
            pgbench.send_signal(signal.SIGKILL)
    busy = "SELECT 1 FROM pg_stat_activity WHERE application_name = 'pgbench'"
    while source.query(busy):
        time.sleep(0.02)
    project.run("--once")

    assert len(rows(source, "pgbench_history")) > 100
    for table in PGBENCH_TABLES:
        assert rows(postgres, table) == rows(source, table), table
        columns = "tid, bid, aid, delta, CAST(mtime AS text), filler" if "history" in table else "*"
        assert rows(sqlite, table, columns) == rows(source, table, columns), table
    assert project.errors() == []


def replicate(project, source, target, processors=(), **origin):
    source.execute(
        "CREATE TABLE people (id int PRIMARY KEY, ssn text); INSERT INTO people VALUES (1)"
    )
    project.pipeline(
        origin={"type": "postgres_cdc", "url": source.url, **origin},
        processors=list(processors),
        destinations=[{"type": "sql", "url": target.url}],
    )


def test_field_in_the_wrong_case_stops_before_it_leaks(project, source, sqlite):
    replicate(project, source, sqlite, [{"type": "field_remover", "fields": ["/SSN"]}])

    assert 'but it has "ssn"' in project.run("--once", status=2).stderr
    assert "people" not in sqlite.tables()


def test_misspelt_exclusion_is_refused(project, source, sqlite):
    replicate(project, source, sqlite, exclude_tables=["peeple"])

    assert 'Did you mean "people"?' in project.run("--once", status=2).stderr


def test_dropped_target_table_is_not_made_again_in_part(project, source, target):
    replicate(project, source, target)
    project.run("--once")
    target.execute("DROP TABLE people")
    source.execute("INSERT INTO people VALUES (2)")

    assert "weir snapshot" in project.run("--once", status=1).stderr
    assert "people" not in target.tables()
