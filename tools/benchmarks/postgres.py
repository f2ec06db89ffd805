"""Workloads from one PostgreSQL server to another, against its built-in logical replication."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import Any, ClassVar

from . import orders
from .workload import ROOT, BenchError, Measurement, Workload, read_peak_bytes

sys.path.append(str(ROOT / "tests/e2e"))
from harness import PostgresDatabase, PostgresServer  # type: ignore[import]  # noqa: E402

POLL_SECONDS = 0.02
PATIENCE_SECONDS = 3600

# Makes the orders whose ids a query selects.
INSERT_ORDERS = """
    INSERT INTO orders SELECT id, id * 7919 % 100000, (ARRAY['new', 'paid', 'shipped'])[id % 3 + 1],
        id % 19 + 1, id * 31 % 100000 / 100.0, id % 500 / 1000.0, id % 10 = 0,
        timestamp '2024-01-01' + id * interval '17 s', 'customer' || id || '@example.com',
        md5(id::text)
    FROM ({ids}) AS chosen (id)
"""


class Replication(Workload):
    """Each run starts from a fresh copy of the database `template` on the target server."""

    peers = ["built-in"]
    programs = []
    tables: ClassVar[list[str]] = ["orders"]

    def prepare(self) -> None:
        cache, log = (f"{self.setting.scale(default)}MB" for default in (128, 1024))
        servers = [
            # Each checkpoint would put whole pages into a backlog, and make a large one huge.
            PostgresServer(shared_buffers=cache, max_wal_size="100GB", checkpoint_timeout="1h"),
            # The launcher would otherwise wait five seconds to start a subscription's worker.
            PostgresServer(
                shared_buffers=cache, max_wal_size=log, wal_retrieve_retry_interval="10ms"
            ),
        ]
        for server in servers:
            self.cleanup.callback(server.close)
        self.source, self.template = (server.create_database() for server in servers)
        self.target = PostgresDatabase(servers[1], "target")
        self.fill()

    def fill(self) -> None:
        for database in self.source, self.template:
            database.execute(orders.CREATE_TABLE)

    def add_orders(self, database: Any) -> None:
        ids = f"SELECT generate_series(1::bigint, {self.setting.rows})"
        database.execute(INSERT_ORDERS.format(ids=ids) + "; VACUUM ANALYZE")

    def start_afresh(self) -> None:
        admin = PostgresDatabase(self.target.server, "postgres")
        admin.execute(
            "DROP DATABASE IF EXISTS target WITH (FORCE);"
            f"CREATE DATABASE target TEMPLATE {self.template.name}; CHECKPOINT"
        )
        self.source.execute("CHECKPOINT")

    def describe_weir(self, **origin: object) -> dict[str, object]:
        return {
            "origin": {"type": "postgres_cdc", "url": self.source.url, **origin},
            "destinations": [{"type": "sql", "url": self.target.url}],
        }

    def reset_weir(self) -> None:
        self.setting.time(self.setting.weir, "reset", "bench.yaml")

    def wait_for(self, query: str) -> None:
        """Each look is a transaction of its own: an open snapshot would stop pruning."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        with closing(self.target.connect()) as connection, connection.cursor() as cursor:
            while time.monotonic() < deadline:
                cursor.execute(query)
                if cursor.fetchone():
                    return
                time.sleep(POLL_SECONDS)
        raise BenchError(f"{self.name}: timed out waiting for: {query}")

    @contextmanager
    def subscribe(self, options: str) -> Iterator[None]:
        self.target.query(
            f"CREATE SUBSCRIPTION bench CONNECTION '{self.source.url}' PUBLICATION everything"
            f" WITH ({options})"
        )
        try:
            yield
        finally:
            self.target.query("DROP SUBSCRIPTION bench")

    def publish(self) -> None:
        self.source.execute("CREATE PUBLICATION everything FOR ALL TABLES")

    def digest_database(self, database: Any) -> str:
        total = "SELECT count(*), sum(hashtextextended(t::text, 0)::numeric) FROM {} t"
        return str([database.query(total.format(table)) for table in self.tables])

    def digest_result(self) -> str:
        if self.digest_database(self.target) != self.digest_database(self.source):
            raise BenchError(f"{self.name}: the target differs from the source")
        return "the source's"


class Snapshot(Replication):
    """a first copy into a table that has its key"""

    name = "pg-snapshot"
    goal = 1

    def fill(self) -> None:
        super().fill()
        self.add_orders(self.source)
        self.publish()
        # Otherwise whoever went first would pay for making the target's log files.
        self.add_orders(self.template)
        self.template.execute("TRUNCATE orders")

    def run(self, contender: str) -> Measurement:
        self.start_afresh()
        if contender == "weir":
            measurement = self.setting.time_weir("--once", **self.describe_weir())
            self.reset_weir()
            return measurement
        start = time.perf_counter()
        with self.subscribe("copy_data = true"):
            self.wait_for("SELECT 1 FROM pg_subscription_rel WHERE srsubstate IN ('f', 's', 'r')")
            seconds = time.perf_counter() - start
            self.wait_for("SELECT 1 FROM pg_subscription_rel WHERE srsubstate = 'r'")
        return Measurement(seconds, 0)


class Backlog(Replication):
    """Each run reads the same transactions, through a copy of a slot made before them."""

    def make_backlog(self, transactions: int, body: str) -> None:
        for database in self.source, self.template:
            database.execute("CREATE TABLE finish (id int PRIMARY KEY)")
        self.publish()
        self.source.execute(
            "SELECT pg_create_logical_replication_slot('backlog', 'pgoutput');"
            "SET synchronous_commit = off; SELECT setseed(0);"
            f"DO $$ BEGIN FOR n IN 1..{transactions} LOOP {body} COMMIT; END LOOP; END $$;"
            "RESET synchronous_commit; INSERT INTO finish VALUES (1); VACUUM ANALYZE"
        )

    def run(self, contender: str) -> Measurement:
        self.start_afresh()
        self.source.query("SELECT pg_copy_logical_replication_slot('backlog', 'bench')")
        if contender == "weir":
            pipeline = self.describe_weir(snapshot="never", slot="bench", publication="everything")
            measurement = self.setting.time_weir("--once", **pipeline)
            self.source.query("SELECT pg_drop_replication_slot('bench')")
            return measurement
        start = time.perf_counter()
        with self.subscribe("copy_data = false, create_slot = false"):
            self.wait_for("SELECT 1 FROM finish")
            return Measurement(time.perf_counter() - start, 0)


class Mixed(Backlog):
    """a backlog of transactions of 5 inserts, 4 updates and a delete, with no key twice"""

    name = "pg-mixed"
    goal: ClassVar[float | None] = 1.3

    def fill(self) -> None:
        super().fill()
        for database in self.source, self.template:
            self.add_orders(database)
        rows = self.setting.rows
        new = f"SELECT generate_series({rows}::bigint + n * 5 - 4, {rows} + n * 5)"

        # A prime step scatters the keys and meets none twice.
        old = [f"(n * 5::bigint + {k}) * 15485863 % {rows} + 1" for k in range(5)]
        update = "UPDATE orders SET status = 'returned', quantity = quantity + 1 WHERE id ="
        self.make_backlog(
            rows // 10,
            f"{INSERT_ORDERS.format(ids=new)};"
            + "".join(f"{update} {key};" for key in old[:4])
            + f"DELETE FROM orders WHERE id = {old[4]};",
        )


class Tpcb(Backlog):
    """a backlog of pgbench's transactions"""

    name = "pg-tpcb"
    goal = 2
    tables = [f"pgbench_{name}" for name in ("accounts", "branches", "tellers", "history")]

    def fill(self) -> None:
        scale = max(1, self.setting.rows // 100_000)
        for database in self.source, self.template:
            database.server.tool("pgbench", "--initialize", f"--scale={scale}", database.url)
        self.make_backlog(
            self.setting.rows // 5,
            f"""DECLARE
                a int = 1 + floor(random() * {scale * 100_000});
                t int = 1 + floor(random() * {scale * 10});
                b int = 1 + floor(random() * {scale});
                d int = floor(random() * 10001) - 5000;
            BEGIN
                UPDATE pgbench_accounts SET abalance = abalance + d WHERE aid = a;
                UPDATE pgbench_tellers SET tbalance = tbalance + d WHERE tid = t;
                UPDATE pgbench_branches SET bbalance = bbalance + d WHERE bid = b;
                INSERT INTO pgbench_history VALUES (t, b, a, d, now());
            END;""",
        )


class Latency(Replication):
    """the 99th percentile from commit to visible, at 500 transactions a second"""

    name = "pg-latency"
    # By default a subscription shows a commit before it is on disk, which weir never does.
    peers = ["built-in", "built-in, synchronous"]
    goal = 1 / 3
    RATE = 500

    def fill(self) -> None:
        super().fill()
        self.publish()

    def write(self, count: int) -> list[float]:
        """Returns when each commit returned."""
        times, start = [], time.perf_counter()
        with closing(self.source.connect()) as connection, connection.cursor() as cursor:
            for number in range(1, count + 1):
                time.sleep(max(0, start + number / self.RATE - time.perf_counter()))
                cursor.execute(INSERT_ORDERS.format(ids=f"VALUES ({number}::bigint)"))
                times.append(time.perf_counter())
        return times

    def watch(self, count: int) -> list[float]:
        """Returns when each row was first seen."""
        times: list[float] = []
        deadline = time.monotonic() + count / self.RATE + 60
        with closing(self.target.connect()) as connection, connection.cursor() as cursor:
            # Polling across cores keeps them all awake, and a host that rations processor time then
            # pauses the whole machine for milliseconds, ten times a second.
            for thread in 0, connection.get_backend_pid():
                os.sched_setaffinity(thread, {max(os.sched_getaffinity(thread))})
            cursor.execute("PREPARE newest AS SELECT coalesce(max(id), 0) FROM orders")
            while len(times) < count:
                if time.monotonic() > deadline:
                    raise BenchError(f"{self.name}: rows stopped arriving")
                cursor.execute("EXECUTE newest")
                times += [time.perf_counter()] * (cursor.fetchone()[0] - len(times))
                time.sleep(0.0001)
        return times

    def measure(self) -> Measurement:
        self.source.execute(INSERT_ORDERS.format(ids="VALUES (0::bigint)"))
        self.wait_for("SELECT 1 FROM orders")
        count = max(100, min(self.setting.rows, 1_000_000) // 200)
        with ThreadPoolExecutor() as pool:
            seen = pool.submit(self.watch, count)
            delays = sorted(b - a for a, b in zip(self.write(count), seen.result()))
        return Measurement(delays[count * 99 // 100], 0)

    def run(self, contender: str) -> Measurement:
        self.source.execute("TRUNCATE orders")
        self.start_afresh()
        if contender != "weir":
            waits = "off" if contender == "built-in" else "on"
            with self.subscribe(f"copy_data = false, synchronous_commit = {waits}"):
                return self.measure()

        self.setting.time_weir("--once", **self.describe_weir())
        command = [str(self.setting.weir), "run", "--quiet", "bench.yaml"]
        with subprocess.Popen(command, cwd=self.setting.folder) as weir:
            try:
                return Measurement(self.measure().seconds, read_peak_bytes(weir.pid))
            finally:
                weir.terminate()
                weir.wait()
                self.reset_weir()


class Verify(Replication):
    """`weir verify` of an equal copy, against sorted dumps of both sides and cmp"""

    name = "verify"
    peers = ["psql"]
    programs = ["psql", "cmp"]

    def fill(self) -> None:
        super().fill()
        for database in self.source, self.template:
            self.add_orders(database)
        self.start_afresh()
        (self.setting.folder / "bench.yaml").write_text(json.dumps(self.describe_weir()))

    def run(self, contender: str) -> Measurement:
        if contender == "weir":
            return self.setting.time(self.setting.weir, "verify", "bench.yaml")
        dump = "psql -Xc 'COPY (SELECT * FROM orders ORDER BY id) TO STDOUT'"
        script = f"cmp <({dump} {self.source.url}) <({dump} {self.target.url})"
        return self.setting.time("bash", "-c", script)


WORKLOADS: list[type[Workload]] = [Snapshot, Mixed, Tpcb, Latency, Verify]
