"""A load of MongoDB, beside its own client's."""

import json
import sys

from . import orders
from .workload import ROOT, BenchError, Measurement, Workload, digest_rows

sys.path.append(str(ROOT / "tests/e2e"))
from bson import has_c  # type: ignore[import]  # noqa: E402
from mongo_server import MongoServer  # type: ignore[import]  # noqa: E402

# It waits for what weir waits for.
INSERT_MANY = """
import itertools, json, sys, pymongo
orders = pymongo.MongoClient(sys.argv[1], w="majority", journal=True).get_database().orders
with open("orders.jsonl") as lines:
    while batch := list(map(json.loads, itertools.islice(lines, 10_000))):
        orders.insert_many(batch, ordered=False)
"""


class Documents(Workload):
    """JSON lines to a document for each row, in a replica set of one member"""

    name = "mongodb"
    peers = ["pymongo"]
    programs = []

    def prepare(self) -> None:
        if not has_c():
            raise BenchError("pymongo would be slower than it can be: install python3-bson-ext")
        server = MongoServer()
        self.cleanup.callback(server.close)
        self.database = server.create_database()
        with open(self.setting.folder / "orders.jsonl", "w") as lines:
            for row in orders.generate(self.setting.rows):
                print(json.dumps({"_id": row.pop("id"), **row}), file=lines)

    def run(self, contender: str) -> Measurement:
        self.database["orders"].drop()
        if contender != "weir":
            return self.setting.time(sys.executable, "-c", INSERT_MANY, self.database.url)
        return self.setting.time_weir(
            origin={"type": "file", "path": "orders.jsonl"},
            destinations=[{"type": "mongodb", "url": self.database.url}],
        )

    def digest_result(self) -> str:
        return digest_rows(self.database["orders"].find().sort("_id"))


WORKLOADS: list[type[Workload]] = [Documents]
