"""A table's rows into and out of a topic on librdkafka's mock cluster, beside kcat."""

import hashlib
import re
import sys
from collections.abc import Iterable
from typing import Any

from .postgres import Mixed, Replication
from .workload import ROOT, Measurement, Workload

sys.path.append(str(ROOT / "tests/e2e"))
from kafka_server import MockCluster  # type: ignore[import]  # noqa: E402

# The mock keeps only 5 MB of a partition.
MESSAGES_PER_PARTITION = 16_000
ROW = re.compile(rb'"row":(\{"id":\d+,.*?\})')


def digest_messages(lines: Iterable[bytes]) -> str:
    """Of their rows, in any order."""
    rows = [found[1] for line in lines if (found := ROW.search(line))]
    total = sum(int.from_bytes(hashlib.md5(row).digest(), "big") for row in rows)
    return f"{len(rows)} rows, {total:x}"


class Topic(Replication):
    peers = ["kcat"]
    programs = ["kcat"]
    shows_rates = True
    cluster: Any = None

    def start_cluster(self) -> None:
        if self.cluster is not None:
            self.cluster.close()
        self.cluster = MockCluster(build=self.setting.weir.parents[2])
        self.cleanup.callback(self.cluster.close)
        self.cluster.make_topic("orders", self.setting.rows // MESSAGES_PER_PARTITION + 1)

    def produce(self, **origin: object) -> Measurement:
        self.start_cluster()
        topic = {"brokers": self.cluster.brokers, "topic": "orders", "partition_by": "key"}
        return self.setting.time_weir(
            "--once",
            origin={"type": "postgres_cdc", "url": self.source.url, **origin},
            destinations=[{"type": "kafka", **topic}],
        )

    def consume(self, destination: dict[str, object]) -> Measurement:
        """It joins no group, which would only add the mock's wait of three seconds."""
        topic = {"brokers": self.cluster.brokers, "topics": "orders", "partitions": "all"}
        measurement = self.setting.time_weir(
            "--once", origin={"type": "kafka", **topic}, destinations=[destination]
        )
        self.reset_weir()
        return measurement

    def print_topic(self, output: str, *options: str) -> Measurement:
        """A full queue would make kcat rest for a second, so it gets room for all."""
        roomy = ["-Xqueued.min.messages=10000000", "-Xqueued.max.messages.kbytes=2000000"]
        command = ["kcat", "-Ceq", "-b", self.cluster.brokers, "-t", "orders", *roomy]
        return self.setting.time(*command, "-Xfetch.wait.max.ms=100", *options, output=output)

    def digest_file(self, name: str) -> str:
        with open(self.setting.folder / name, "rb") as lines:
            return digest_messages(lines)


class Copy(Topic):
    def fill(self) -> None:
        super().fill()
        self.add_orders(self.source)
        self.produce(snapshot="only")


class Produce(Copy):
    """a PostgreSQL table to a topic; kcat gets ready-made keys and values"""

    name = "kafka-produce"

    def prepare(self) -> None:
        super().prepare()
        self.print_topic("messages", "-K\t")

    def run(self, contender: str) -> Measurement:
        if contender == "weir":
            return self.produce(snapshot="only")
        self.start_cluster()
        alike = ["-zlz4", "-Xenable.idempotence=true", "-Xpartitioner=murmur2"]
        return self.setting.time(
            "kcat",
            "-P",
            "-b",
            self.cluster.brokers,
            "-t",
            "orders",
            *alike,
            "-K\t",
            "-l",
            "messages",
        )

    def digest_result(self) -> str:
        self.print_topic("out")
        return self.digest_file("out")


class Consume(Copy):
    """that topic to a `changes` file; kcat prints the messages as they are"""

    name = "kafka-consume"

    def run(self, contender: str) -> Measurement:
        (self.setting.folder / "out").unlink(missing_ok=True)
        if contender == "weir":
            return self.consume({"type": "file", "path": "out", "format": "changes"})
        return self.print_topic("out")

    def digest_result(self) -> str:
        return self.digest_file("out")


class Apply(Copy):
    """that topic into PostgreSQL by one worker, against the same copy with no Kafka between"""

    name = "kafka-apply"
    peers = ["direct"]

    def run(self, contender: str) -> Measurement:
        self.start_afresh()
        if contender != "weir":
            return self.setting.time_weir(**self.describe_weir(snapshot="only"))
        return self.consume({"type": "sql", "url": self.target.url})


class BacklogOut(Topic, Mixed):
    """the backlog of pg-mixed to a topic, against applying it with no Kafka between"""

    name = "kafka-mix-out"
    peers = ["direct"]
    goal = None

    def make_trip(self) -> tuple[Measurement, Measurement]:
        self.start_afresh()
        self.source.query("SELECT pg_copy_logical_replication_slot('backlog', 'bench')")
        sent = self.produce(snapshot="never", slot="bench", publication="everything")
        self.source.query("SELECT pg_drop_replication_slot('bench')")
        return sent, self.consume({"type": "sql", "url": self.target.url})

    def run(self, contender: str) -> Measurement:
        return self.make_trip()[0] if contender == "weir" else Mixed.run(self, "weir")


class BacklogIn(BacklogOut):
    """that topic into PostgreSQL by one worker, against the same"""

    name = "kafka-mix-in"

    def run(self, contender: str) -> Measurement:
        return self.make_trip()[1] if contender == "weir" else super().run(contender)


WORKLOADS: list[type[Workload]] = [Produce, Consume, Apply, BacklogOut, BacklogIn]
