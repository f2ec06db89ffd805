"""A pipeline that makes documents of orders and their lines."""

from changes import change
from document_stores import SqlStore

STUB = {"@metadata": {"@stub": True}}
LINES = {
    "source_table": "lines",
    "property": "Lines",
    "key": ["line_id"],
    "join": ["order_id"],
    "columns": {"LineId": "line_id", "Amount": "amount"},
    "patch": "this.Total = (this.Total or 0) + (row.amount or 0) - (old and old.Amount or 0)",
    "on_delete": {"patch": "this.Total = this.Total - (old.Amount or 0)"},
}
ORDERS = {"name": "Orders", "source_table": "orders", "columns": {"Id": "id"}, "embedded": [LINES]}


def order(op, id, **row):
    return {**change(op, table="orders", id=id, **row), "key": ["id"]}


def line(op, order_id, line_id, *amount, **row):
    row.update(zip(["amount"], amount))
    return change(op, table="lines", order_id=order_id, line_id=line_id, **row)


class Shop:
    def __init__(self, project, store, collection=ORDERS):
        self.project, self.store, self.collections = project, store, [collection]
        self.settings, self.n_files = {}, 0

    @classmethod
    def in_sqlite(cls, project, sqlite, *collection):
        return cls(project, SqlStore(sqlite), *collection)

    def configure(self, **options):
        self.collections = [{**self.collections[0], **options}]

    def configure_lines(self, **options):
        self.configure(embedded=[{**LINES, **options}])

    def write(self, *lines, origin=None, **options):
        self.n_files += 1
        path = self.project.write_lines(f"{self.n_files}.lines", lines).name
        stage = {"id": "out", "type": "document", "url": self.store.url, **options}
        self.project.pipeline(
            **self.settings,
            origin=origin or {"type": "file", "path": path, "format": "changes"},
            destinations=[{**stage, "collections": self.collections or None}],
        )

    def apply(self, *lines, status=0, **options):
        """Returns the destination's counts."""
        self.write(*lines, **options)
        return self.project.summary(status=status)["out"]

    def follow(self, source):
        self.write(origin={"type": "postgres_cdc", "url": source.url})
        self.project.run("--once")

    def all(self, collection="Orders"):
        return self.store.documents(collection)

    def ids(self, collection="Orders"):
        return sorted(self.all(collection))

    def __getitem__(self, id):
        return self.all(id.split("/")[0])[id]
