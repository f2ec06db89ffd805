"""Orders and their lines, from PostgreSQL into documents."""

import json
import sys
from abc import abstractmethod
from typing import Any

import bson  # type: ignore[import]

from .workload import ROOT, BenchError, Measurement, Workload

sys.path.append(str(ROOT / "tests/e2e"))
import document_stores  # type: ignore[import]  # noqa: E402
from harness import SERVERS, PostgresServer, SqliteDatabase  # type: ignore[import]  # noqa: E402
from mongo_server import MongoServer  # type: ignore[import]  # noqa: E402

LINES_PER_ORDER = 4

SCHEMA = """
    CREATE TABLE orders (id int PRIMARY KEY, customer text, status text);
    CREATE TABLE order_lines (line_id int PRIMARY KEY, order_id int, product text, cents int);
    ALTER TABLE order_lines REPLICA IDENTITY FULL"""
INSERT_ORDERS = """
    INSERT INTO orders SELECT id, 'customer' || id * 7919::bigint % 100000 || '@example.com',
        (ARRAY['new', 'paid', 'shipped'])[id % 3 + 1] FROM generate_series(1, {count}) id;"""
LINE = "n, {order}, 'product ' || n % 1000, n * 31::bigint % 100000"

SELECT_DOCUMENTS = """
    SELECT 'Orders/' || id, json_build_object('Customer', customer, 'Status', status,
        'Lines', json_agg(json_build_object('LineId', line_id, 'Product', product, 'Cents', cents)
            ORDER BY line_id), 'Total', sum(cents))
    FROM orders JOIN order_lines ON order_id = id GROUP BY id ORDER BY id"""

ORDERS = {
    "name": "Orders",
    "source_table": "orders",
    "key": ["id"],
    "columns": {"Customer": "customer", "Status": "status"},
    "embedded": [
        {
            "source_table": "order_lines",
            "property": "Lines",
            "key": ["line_id"],
            "join": ["order_id"],
            "columns": {"LineId": "line_id", "Product": "product", "Cents": "cents"},
            "patch": "this.Total = (this.Total or 0) + row.cents - (old and old.Cents or 0)",
        }
    ],
}

LOAD_WITH_PYMONGO = """
import sys, bson, pymongo
from bson.raw_bson import RawBSONDocument
with open("documents.bson", "rb") as file:
    documents = bson.decode_file_iter(file, bson.CodecOptions(RawBSONDocument))
    pymongo.MongoClient(sys.argv[1], w="majority").get_database().Orders.insert_many(documents)
"""


class Documents(Workload):
    store: Any  # An adapter from the tests.

    def start_postgres(self) -> Any:
        server = PostgresServer()
        self.cleanup.callback(server.close)
        return server.create_database()

    def prepare(self) -> None:
        self.source = self.start_postgres()
        self.source.execute(SCHEMA)

    def empty_store(self) -> None:
        for file in self.setting.folder.glob("shop.db*"):
            file.unlink()
        self.store = document_stores.SqlStore(SqliteDatabase(self.setting.folder / "shop.db"))

    def time_weir(self) -> Measurement:
        return self.setting.time_weir(
            "--once",
            origin={"type": "postgres_cdc", "url": self.source.url},
            destinations=[{"type": "document", "url": self.store.url, "collections": [ORDERS]}],
        )

    def reset_weir(self) -> None:
        self.setting.time(self.setting.weir, "reset", "bench.yaml")

    def digest_result(self) -> str:
        expected, found = dict(self.source.query(SELECT_DOCUMENTS)), self.store.documents("Orders")
        if found != expected:
            raise BenchError(f"{self.name}: the documents differ from the source's join")
        return "the source's"


class FirstCopy(Documents):
    """The peer gets the finished documents in a file, so it only shows what the store can take."""

    def prepare(self) -> None:
        super().prepare()
        count = max(1, self.setting.rows // (LINES_PER_ORDER + 1))
        line = LINE.format(order=f"n / {LINES_PER_ORDER} + 1")
        self.source.execute(
            f"""{INSERT_ORDERS.format(count=count)}
            INSERT INTO order_lines SELECT {line}
                FROM generate_series(0, {count * LINES_PER_ORDER - 1}) n;
            VACUUM ANALYZE"""
        )
        self.write_file(self.source.query(SELECT_DOCUMENTS))

    def write_file(self, documents: list[tuple[str, dict[str, object]]]) -> None:
        with open(self.setting.folder / "documents.tsv", "w") as file:
            for id, document in documents:
                print(id, json.dumps(document, separators=(",", ":")), sep="\t", file=file)

    @abstractmethod
    def load_file(self) -> Measurement:
        """With the store's own client."""

    def run(self, contender: str) -> Measurement:
        self.empty_store()
        if contender != "weir":
            return self.load_file()
        measurement = self.time_weir()
        self.reset_weir()
        return measurement


class IntoSqlite(FirstCopy):
    """orders with 4 lines and a total into SQLite, beside a load of the finished documents"""

    name = "doc-sqlite"
    peers = programs = ["sqlite3"]

    def load_file(self) -> Measurement:
        return self.setting.time(
            "sqlite3",
            "shop.db",
            "PRAGMA journal_mode = WAL; CREATE TABLE Orders (id TEXT PRIMARY KEY, doc JSON)",
            ".mode tabs",
            ".import documents.tsv Orders",
        )


class IntoPostgres(FirstCopy):
    """the same into PostgreSQL"""

    name = "doc-postgres"
    peers = programs = ["psql"]

    def prepare(self) -> None:
        super().prepare()
        self.store = document_stores.SqlStore(self.start_postgres())

    def empty_store(self) -> None:
        self.store.database.execute('DROP TABLE IF EXISTS "Orders"; CHECKPOINT')

    def load_file(self) -> Measurement:
        create = 'CREATE TABLE "Orders" (id text COLLATE "C" PRIMARY KEY, doc jsonb)'
        copy = '\\copy "Orders" FROM documents.tsv'
        return self.setting.time("psql", "-X1", "-c", create, "-c", copy, self.store.url)


class IntoMongo(FirstCopy):
    """the same into MongoDB"""

    name = "doc-mongodb"
    peers = ["pymongo"]
    programs = []

    def prepare(self) -> None:
        if not (SERVERS / "mongodb-8.0").exists():
            raise BenchError(f"{self.name}: set WEIR_SERVERS to where tools/check put the servers")
        super().prepare()
        server = MongoServer()
        self.cleanup.callback(server.close)
        self.store = document_stores.MongoStore(server.create_database())

    def write_file(self, documents: list[tuple[str, dict[str, object]]]) -> None:
        with open(self.setting.folder / "documents.bson", "wb") as file:
            for id, document in documents:
                file.write(bson.encode(dict(_id=id, **document)))

    def empty_store(self) -> None:
        self.store.database["Orders"].drop()

    def load_file(self) -> Measurement:
        return self.setting.time(sys.executable, "-c", LOAD_WITH_PYMONGO, self.store.url)


class OneOrder(Documents):
    """a backlog of ROWS / 10 transactions that add a line to one order, beside a tenth as many"""

    name = "doc-one-order"
    peers = ["a tenth"]
    programs = []
    goal = 1 / 15  # Linear time gives 1 / 10 or more, and quadratic time 1 / 100.

    def run(self, contender: str) -> Measurement:
        count = max(1, self.setting.rows // (10 if contender == "weir" else 100))
        self.empty_store()
        self.source.execute(f"TRUNCATE orders, order_lines; {INSERT_ORDERS.format(count=1)}")
        self.time_weir()
        self.source.execute(
            f"""SET synchronous_commit = off;
            DO $$ BEGIN FOR n IN 1..{count} LOOP
                INSERT INTO order_lines VALUES ({LINE.format(order=1)}); COMMIT;
            END LOOP; END $$; CHECKPOINT"""
        )
        measurement = self.setting.time(self.setting.weir, "run", "bench.yaml", "--once")
        self.reset_weir()
        return measurement


WORKLOADS: list[type[Workload]] = [IntoSqlite, IntoPostgres, IntoMongo, OneOrder]
