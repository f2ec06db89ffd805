"""A workload into OpenSearch, beside curl, which sends requests that were made beforehand."""

import itertools
import json
import sys

from . import orders
from .workload import ROOT, BenchError, Measurement, Workload, digest_rows

sys.path.append(str(ROOT / "tests/e2e"))
from opensearch_server import PREFIX, OpenSearchServer  # type: ignore[import]  # noqa: E402

# About 5 MB.
ROWS_PER_REQUEST = 20_000


class BulkLoad(Workload):
    """JSON Lines into an empty index of OpenSearch"""

    name = "opensearch"
    peers = programs = ["curl"]

    def prepare(self) -> None:
        if not PREFIX.exists():
            raise BenchError(f"{self.name}: set WEIR_SERVERS to where tools/check put the servers")
        self.server = OpenSearchServer(java="-Xms1g -Xmx1g")
        self.cleanup.callback(self.server.close)
        encode = json.JSONEncoder(separators=(",", ":")).encode
        rows = orders.generate(self.setting.rows)
        url = f"{self.server.url}/_bulk?filter_path=errors"
        requests: list[str] = []

        with open(self.setting.folder / "orders.jsonl", "w") as file:
            while chunk := list(itertools.islice(rows, ROWS_PER_REQUEST)):
                name = f"bulk-{len(requests)}.ndjson"
                with open(self.setting.folder / name, "w") as bulk:
                    for row in chunk:
                        line = encode(row) + "\n"
                        action = {"create": {"_index": "orders", "_id": str(row["id"])}}
                        file.write(line)
                        bulk.write(f"{encode(action)}\n{line}")
                requests.append(
                    f'url = "{url}"\ndata-binary = "@{name}"\nheader = "Expect:"\n'
                    'header = "Content-Type: application/x-ndjson"\n'
                )
        (self.setting.folder / "requests").write_text("next\n".join(requests))
        # Or the first contender would pay for the JVM's compiling.
        self.run("curl")

    def run(self, contender: str) -> Measurement:
        self.server.clear()
        self.server.call("PUT", "/orders")
        if contender == "curl":
            return self.setting.time("curl", "--silent", "--config", "requests")
        return self.setting.time_weir(
            origin={"type": "file", "path": "orders.jsonl"},
            destinations=[{"type": "elasticsearch", "url": self.server.url, "key": ["id"]}],
        )

    def digest_result(self) -> str:
        hashes = sorted(
            digest_rows([hit["_id"], hit["_source"]]) for hit in self.server.hits("orders")
        )
        if len(hashes) != self.setting.rows:
            raise BenchError(f"{self.name}: the index has {len(hashes)} documents")
        return digest_rows(hashes)


WORKLOADS: list[type[Workload]] = [BulkLoad]
