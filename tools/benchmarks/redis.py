"""A load of Redis, beside its own client's."""

import json
import sys
from collections.abc import Iterator

from . import orders
from .workload import ROOT, Measurement, Workload, digest_rows

sys.path.append(str(ROOT / "tests/e2e"))
from redis_server import RedisServer  # type: ignore[import]  # noqa: E402

PAGE = 10_000


def encode_command(*words: str) -> bytes:
    arguments = (b"$%d\r\n%s\r\n" % (len(word), word) for word in map(str.encode, words))
    return b"*%d\r\n%s" % (len(words), b"".join(arguments))


class Hashes(Workload):
    """JSON lines to a hash for each row; redis-cli --pipe gets ready-made commands"""

    name = "redis"
    peers = ["redis-cli"]
    programs = ["redis-server", "redis-cli"]

    def prepare(self) -> None:
        self.server = RedisServer()
        self.cleanup.callback(self.server.close)
        folder = self.setting.folder
        with open(folder / "orders.jsonl", "w") as lines, open(
            folder / "commands", "wb"
        ) as commands:
            for row in orders.generate(self.setting.rows):
                print(json.dumps(row), file=lines)
                fields = (
                    word
                    for name, value in row.items()
                    for word in (name, value if isinstance(value, str) else json.dumps(value))
                )
                commands.write(encode_command("HSET", f"orders:{row['id']}", *fields))

    def run(self, contender: str) -> Measurement:
        self.server.client.flushall()
        if contender != "weir":
            pipe = f"exec redis-cli -u {self.server.url} --pipe < commands"
            return self.setting.time("sh", "-c", pipe)
        return self.setting.time_weir(
            origin={"type": "file", "path": "orders.jsonl"},
            destinations=[
                {
                    "type": "redis",
                    "url": self.server.url,
                    "key": "id",
                    "default_operation": "upsert",
                }
            ],
        )

    def read_hashes(self) -> Iterator[object]:
        yield self.server.client.dbsize()
        for first in range(1, self.setting.rows + 1, PAGE):
            reads = self.server.client.pipeline(transaction=False)
            for number in range(first, min(first + PAGE, self.setting.rows + 1)):
                reads.hgetall(f"orders:{number}")
            yield from (sorted(fields.items()) for fields in reads.execute())

    def digest_result(self) -> str:
        return digest_rows(self.read_hashes())


WORKLOADS: list[type[Workload]] = [Hashes]
