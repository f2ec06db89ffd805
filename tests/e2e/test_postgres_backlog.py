"""A backlog is read by queries, and by the stream wherever those cannot serve."""

import itertools
import os
import random
import re
import signal
import time
from contextlib import closing

import pytest

from changes import rows
from feed import FILLER, ITEMS, STREAMING, Feed, pad
from harness import SERVERS, PostgresServer
from proxy import Relay
from shop import Shop
from test_postgres_targets import replicate, run
from test_postgres_versions import VERSIONS

QUERIES = "of backlog by queries"
FALLBACK = "leaving the backlog to the stream: "
READER = "SELECT active_pid FROM pg_replication_slots WHERE slot_name LIKE 'weir_backlog%'"
# Each is a point from which the server can decode again.
RESTART_POINT = "CHECKPOINT;"
# The filler is sent, and weir drops it.
PUBLICATION = FILLER + "CREATE PUBLICATION everything FOR ALL TABLES;"
ORIGIN = {"publication": "everything", "exclude_tables": ["filler"]}


def begin(feed, script="", **options):
    feed.configure(**{**ORIGIN, **options})
    feed.run(PUBLICATION + ITEMS + script)


def insert(first, last, name="'x'"):
    return f"INSERT INTO items SELECT n, {name} FROM generate_series({first}, {last}) n;"


def lengthen(segments, rows):
    """A script that makes that many segments of log, each with that many rows and little else."""
    fill = f"INSERT INTO filler SELECT '' FROM generate_series(1, {rows});"
    return f"{fill} SELECT pg_switch_wal(); {RESTART_POINT}" * segments


def spread(count):
    """Five transactions of `count` rows each, with enough log between them for several pieces."""
    return "".join(insert(2 + n * count, 1 + (n + 1) * count) + pad(9) for n in range(5))


def assert_has_ids(records, last):
    assert [each["row"]["id"] for each in records] == list(range(2, last + 1))


@pytest.fixture
def own_feed(request, project):
    """On a server of its own, which takes its long log away with it."""
    settings = dict(getattr(request, "param", {}))
    if version := settings.pop("version", None):
        settings["programs"] = SERVERS / f"postgresql-{version}/bin"
        if not settings["programs"].exists():
            pytest.skip(f"PostgreSQL {version} is missing: tools/check installs it by micromamba")
    with closing(PostgresServer(fsync="off", **settings)) as server:
        yield Feed(project, server.create_database())
        project.close()


def test_queries_give_the_records_that_the_stream_gives(feed, source):
    (feed.project / "other").mkdir()
    other = Feed(feed.project.beside("other"), source)
    other.configure(name="other", backlog="stream", **ORIGIN)
    begin(
        feed,
        """CREATE TABLE tags (id int PRIMARY KEY);
        CREATE TABLE notes (id int PRIMARY KEY, body text, at timestamptz);
        CREATE PUBLICATION "Odd ""name"", it's" FOR ALL TABLES""",
        publication='Odd "name", it\'s',
    )
    other.run()

    with closing(source.connect()) as connection, connection.cursor() as long:
        long.execute("BEGIN; INSERT INTO notes VALUES (0, 'spans every piece', now())")
        for script in (
            insert(2, 3000, "'é ' || n") + "ALTER TABLE items ADD price numeric;",
            "UPDATE items SET id = -id, price = 1.50 WHERE id < 9;" + RESTART_POINT,
            "BEGIN; DELETE FROM items; ROLLBACK;" + lengthen(1, 20000),
            "INSERT INTO notes SELECT 1, string_agg(md5(n::text), '')"
            " FROM generate_series(1, 99999) n; UPDATE notes SET at = now() WHERE id = 1;",
            "TRUNCATE tags; ALTER TABLE items ADD size int;" + insert(1, 5),
        ):
            source.execute(script + pad(9))
        long.execute("COMMIT")

    def read(feed):
        return [{**each, "source": each["source"]["position"]} for each in feed.run()]

    queried, streamed = read(feed), read(other)
    assert QUERIES in feed.log and FALLBACK not in feed.log and "backlog" not in other.log
    assert len(queried) > 3000 and queried == streamed
    assert feed.run() == [] and source.query(READER) == []


def test_stream_goes_on_where_the_queries_end(feed, source):
    begin(feed)
    source.execute(spread(100))
    running = feed.project.start()
    ids = itertools.count(502)
    with closing(source.connect()) as connection, connection.cursor() as cursor:

        def write():
            cursor.execute("INSERT INTO items VALUES (%s)", [next(ids)])

        running.wait_until(lambda: write() or len(feed.records()) > 520)

    last = next(ids) - 1
    running.wait_until(lambda: len(feed.records()) >= last)
    assert_has_ids(feed.records()[1:], last)
    assert running.log.count(QUERIES) == 1 and "warning" not in running.log
    running.wait_until(lambda: source.query(READER) == [])


def test_target_ends_equal_across_kills_and_stops(project, source, postgres):
    shop, chance = Shop(source, seed=1, truncates=False), random.Random(1)
    source.execute(PUBLICATION)
    replicate(project, source, postgres, ORIGIN)
    run(project)
    for round in range(6):
        for _ in range(4):
            shop.trade(30)
            source.execute(lengthen(1, 12000))
        running = project.start()
        running.wait_until(lambda: QUERIES in running.log)
        time.sleep(chance.random() / 20)
        (running.kill if round % 2 else running.stop)()

    run(project)
    for table in "orders", "order_lines":
        assert rows(postgres, table) == rows(source, table)


def test_each_table_is_looked_up_once(feed, source):
    begin(feed)
    log = source.server.folder / "log"
    source.execute(spread(1) + f"ALTER DATABASE {source.name} SET log_statement = 'all'")
    start = log.stat().st_size
    assert_has_ids(feed.run(), 6)
    statements = log.read_bytes()[start:]
    assert statements.count(b"get_binary_changes") >= 3
    assert statements.count(b"WITH RECURSIVE sent") == len(["items", "filler"])


def start_blocked(feed):
    """Returns a run whose destination takes nothing, with pieces yet to be fetched."""
    feed.project.pipeline(
        memory_limit="4MiB",
        origin={"type": "postgres_cdc", "url": feed.source.url, "timeout": "2s"},
        destinations=[{"type": "file", "path": "-", "format": "csv"}],
    )
    feed.source.execute(ITEMS)
    run(feed.project)
    rows = (insert(n, n + 1999, "repeat('x', 400)") for n in range(2, 140002, 2000))
    feed.source.execute("".join(rows))
    running = feed.project.start(stdout=-1)
    running.wait_until(lambda: QUERIES in running.log)
    return running


def assert_unblocks(running):
    lines = itertools.islice(running.process.stdout, 1, 140001)
    assert [int(line.partition(b",")[0]) for line in lines] == list(range(2, 140002))


def test_blocked_destination_holds_the_slot_but_no_snapshot(feed, source):
    running = start_blocked(feed)
    sender, confirmed = source.query(STREAMING), feed.slot("confirmed_flush_lsn")
    time.sleep(3)
    running.wait_until(
        lambda: source.query(f"SELECT backend_xmin FROM pg_stat_activity WHERE pid = ({READER})")
        == [(None,)]
    )
    assert source.query(STREAMING) == sender == [(feed.slot("active_pid"),)]
    assert feed.slot(f"confirmed_flush_lsn - '{confirmed}'") < 2**20
    assert_unblocks(running)
    assert FALLBACK not in running.log


@pytest.mark.parametrize(
    "fault, cause", [(signal.SIGTERM, "terminating|lost"), (signal.SIGSTOP, "not answered")]
)
def test_stream_takes_over_from_a_lost_reader(feed, source, fault, cause):
    running = start_blocked(feed)
    [(reader,)] = source.query(READER)
    os.kill(reader, fault)
    try:
        assert_unblocks(running)
    finally:
        if fault == signal.SIGSTOP:
            os.kill(reader, signal.SIGCONT)
    assert re.search(f"{FALLBACK}.*({cause})", running.log) and "trying again" not in running.log


def test_stream_takes_over_when_the_source_limits_temporary_files(feed, source):
    begin(feed)
    source.execute(insert(2, 9) + pad(17) + insert(10, 9000) + pad(17))
    limits = "work_mem = '64kB'", "temp_file_limit = '12MB'"
    source.execute("".join(f"ALTER DATABASE {source.name} SET {each};" for each in limits))
    assert_has_ids(feed.run(), 9000)
    assert re.search(f"{FALLBACK}.*temp_file_limit", feed.log) and feed.log.count(QUERIES) == 1


def test_stream_takes_over_when_there_is_no_room_to_spool(feed, source):
    begin(feed)
    source.execute(spread(1))
    log = feed.project.run("--once", env={**os.environ, "TMPDIR": "/nonexistent"}).stderr
    assert f'{FALLBACK}could not hold changes in folder "/nonexistent"' in log
    assert_has_ids(feed.records()[1:], 6)


def make_role(source, setting="RESET ALL"):
    """Returns the URL of a user who is no superuser."""
    user = f"reader_{source.name}"
    source.execute(
        f"CREATE USER {user} REPLICATION IN ROLE pg_read_all_data; ALTER ROLE {user} {setting}"
    )
    return source.url_for(user)


@pytest.mark.unsanitized
@pytest.mark.parametrize("is_superuser", [True, False])
def test_stream_takes_over_when_values_swell(project, source, is_superuser):
    source.execute(PUBLICATION + ITEMS)
    url = source.url if is_superuser else make_role(source, "SET temp_file_limit = '1GB'")
    project.pipeline(
        origin={"type": "postgres_cdc", "url": url, **ORIGIN}, destinations=[{"type": "trash"}]
    )
    run(project)
    source.execute("ALTER TABLE items ALTER name SET COMPRESSION lz4")
    source.execute(insert(2, 34, "repeat('x', 1 << 23)") + pad(33))
    log = run(project)
    cause = r".*temp_file_limit \(262144 ?kB" if is_superuser else "its values are too large"
    assert re.search(FALLBACK + cause, log) and "wrote 33 " in log


def test_role_whose_files_have_no_limit_is_streamed(feed, source):
    begin(feed, url=make_role(source))
    assert_has_ids(feed.run(spread(1)), 6)
    assert "the role has no temp_file_limit" in feed.log and QUERIES not in feed.log


@pytest.mark.parametrize("own_feed", [{"max_slot_wal_keep_size": "1120MB"}], indirect=True)
def test_stream_takes_over_as_the_slot_nears_its_limit(own_feed):
    running = start_blocked(own_feed)
    own_feed.source.execute("SELECT pg_switch_wal(); CHECKPOINT;" * 6)
    assert_unblocks(running)
    assert f"{FALLBACK}the slot is near max_slot_wal_keep_size" in running.log


def test_loss_of_the_slot_s_holder_is_noticed(feed):
    running = start_blocked(feed)
    feed.slot("pg_terminate_backend(active_pid)")
    running.wait_until(lambda: "ended the replication stream" in running.log)
    running.wait_until(lambda: feed.slot("active"))


@pytest.mark.parametrize("own_feed", [{"max_replication_slots": 2}], indirect=True)
def test_last_free_slot_is_not_taken(own_feed):
    begin(own_feed)
    assert_has_ids(own_feed.run(spread(1)), 6)
    assert f"{FALLBACK}max_replication_slots" in own_feed.log and QUERIES not in own_feed.log


@pytest.mark.unsanitized
@pytest.mark.parametrize("own_feed", [{"version": VERSIONS[-1]}], indirect=True)
def test_slot_that_follows_failovers_is_not_copied(own_feed):
    own_feed.source.execute(PUBLICATION + ITEMS)
    own_feed.source.query(
        "SELECT pg_create_logical_replication_slot('mine', 'pgoutput', failover => true)"
    )
    own_feed.configure(slot="mine", snapshot="never", **ORIGIN)
    assert_has_ids(own_feed.run(spread(1)), 6)
    assert f"{FALLBACK}the slot follows failovers" in own_feed.log


def test_release_that_advances_slots_unsafely_is_streamed(feed, source):
    class Older(Relay):
        def translate(self, data):
            return re.sub(rb"(server_version\0)\d\d\.\d\d", rb"\g<1>15.12", data)

    with closing(Older(source.server)) as relay:
        begin(feed, url=source.url.replace(str(source.server.port), str(relay.port)))
        assert_has_ids(feed.run(spread(1)), 6)
    assert "backlog" not in feed.log


def test_large_transaction_is_left_to_the_stream(feed):
    begin(feed)
    assert_has_ids(feed.run(insert(2, 40001, "repeat('x', 900)")), 40001)
    assert f"{FALLBACK}it has few changes for its size" in feed.log


def test_open_transaction_ends_the_queries(own_feed):
    begin(own_feed)
    with closing(own_feed.source.connect()) as connection, connection.cursor() as long:
        long.execute("BEGIN;" + insert(4, 4))
        own_feed.source.execute(insert(2, 2) + lengthen(22, 25000) + insert(3, 3))
        long.execute("COMMIT")
    assert_has_ids(own_feed.run(), 4)
    assert re.search(f"{FALLBACK}each query would read \\d+ MiB of the log again", own_feed.log)


def test_server_may_drop_the_log_that_has_been_read(own_feed):
    begin(own_feed)
    script = "".join(insert(n, n) + lengthen(4, 15000) for n in range(2, 12))
    assert_has_ids(own_feed.run(script), 11)
    assert own_feed.log.count(QUERIES) == 2 and FALLBACK not in own_feed.log
    assert own_feed.slot("pg_current_wal_lsn() - restart_lsn") < 256 * 2**20
