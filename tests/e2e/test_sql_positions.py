"""weir_offsets: exactly once, fencing and starting over."""

import random
import signal
import time
from contextlib import closing

from changes import rows, spelt

TOTALS = "SELECT count(*), count(DISTINCT id), max(id) FROM generated"


def generate(project, target, timeout="10m", **options):
    """Into a table with no key, where a change applied twice would show."""
    if "generated" not in target.tables():
        target.execute("CREATE TABLE generated (id integer CHECK (id % 5000 <> 77))")
    destination = {"type": "sql", "url": target.url, "mode": "append", "timeout": timeout}
    project.pipeline(origin={"type": "generator", **options}, destinations=[destination])


def count(target):
    return target.query(TOTALS)[0][0]


def test_rows_and_errors_are_exact_across_kills(project, target):
    generate(project, target, count=40000, rate=40000, transaction_size=50)
    chance = random.Random(1)

    for _ in range(6):
        before, running = count(target), project.start()
        running.wait_until(lambda: count(target) > before or before == 39992)
        time.sleep(chance.random() / 20)
        running.kill()
        assert (target.query(TOTALS)[0][2] or 0) % 50 == 0
    assert project.start().process.wait(60) in (0, 3)

    assert target.query(TOTALS) == [(39992, 39992, 40000)]
    assert [error["row"]["id"] for error in project.errors()] == list(range(77, 40000, 5000))


def test_position_survives_the_loss_of_the_state_folder(project, target):
    generate(project, target, count=10)
    project.run()
    generate(project, target, count=15)

    project.run("--state", "elsewhere")

    assert target.query(TOTALS) == [(15, 15, 15)]


def test_stale_writer_is_fenced(project, postgres):
    generate(project, postgres, count=60, rate=5)
    stale = project.start()
    stale.wait_until(lambda: count(postgres) > 0)

    # Stopped inside a commit, it would hold the lock that its successor waits for.
    in_transaction = (
        "SELECT 1 FROM pg_stat_activity WHERE application_name = 'weir' AND state <> 'idle'"
    )
    stale.process.send_signal(signal.SIGSTOP)
    while time.sleep(0.05) or postgres.query(in_transaction):
        stale.process.send_signal(signal.SIGCONT)
        time.sleep(0.02)
        stale.process.send_signal(signal.SIGSTOP)
    generate(project, postgres, count=60)
    project.run("--state", "elsewhere")
    stale.process.send_signal(signal.SIGCONT)

    assert "has taken over" in stale.wait(status=1)
    assert postgres.query(TOTALS) == [(60, 60, 60)]


def test_lost_connection_restarts_from_the_stored_position(project, postgres):
    generate(project, postgres, count=70, rate=50)
    running = project.start()
    running.wait_until(lambda: count(postgres) > 0)

    postgres.query(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'weir'"
    )

    assert "trying again" in running.wait()
    assert postgres.query(TOTALS) == [(70, 70, 70)]


def test_busy_sqlite_file_is_waited_for(project, sqlite):
    generate(project, sqlite, count=10)
    holder = sqlite.connect()
    holder.execute("BEGIN EXCLUSIVE")
    running = project.start()

    time.sleep(0.5)
    assert running.process.poll() is None
    holder.close()

    running.wait()
    assert count(sqlite) == 10


def test_position_of_another_source_stops_the_run(project, target):
    generate(project, target, count=10)
    project.run()
    target.execute("UPDATE weir_offsets SET source = 'another' WHERE kind = 'mark'")

    message = project.run(status=1).stderr

    assert 'in source "another"' in message and "weir reset" in message


def test_offsets_of_a_newer_weir_are_refused(project, target):
    generate(project, target, count=10)
    project.run()
    target.execute("UPDATE weir_offsets SET version = 2")

    assert "version 2" in project.run(status=1).stderr


def test_reset_clears_only_its_own_rows(project, target):
    generate(project, target, count=10)
    project.run()
    project.write("q.yaml", (project / "p.yaml").read_text())
    project.weir("run", "q.yaml")

    project.weir("reset", "p.yaml")

    assert rows(target, "weir_offsets", "DISTINCT pipeline") == [("q",)]
    project.run()
    assert target.query(TOTALS) == [(30, 10, 10)]


def test_target_that_stays_silent_is_connected_to_again(project, target):
    generate(project, target, timeout="1s", count=30, rate=20)
    running = project.start()
    running.wait_until(lambda: count(target) > 0)

    with closing(target.connect()) as holder:
        holder.cursor().execute(spelt(target, "lock"))
        running.wait_until(lambda: "trying again" in running.log)

    running.wait()
    assert target.query(TOTALS) == [(30, 30, 30)]
