"""Each document store as its own client sees it, and a probe that calls weir's side of it.

An adapter has a `url`, and:
- `documents(collection)`: each parsed document by its id, with exact numbers, and without what the
  store adds of its own accord;
- `attachments(id)`: each attachment's content type and bytes, by its name.
"""

import json
import subprocess
from collections import namedtuple
from contextlib import suppress
from decimal import Decimal

from bson.decimal128 import Decimal128

from harness import Project
from probe import PLUGIN
from ravendb_stand_in import RavenDb, encode

# The stores with transactions of their own, and those that have them from the ledger.
SQL_STORES = ["sqlite", "postgres"]
LEDGER_STORES = ["mongodb", "ravendb"]
STORES = SQL_STORES + LEDGER_STORES


def parse(text):
    return json.loads(text, parse_float=Decimal)


class SqlStore:
    def __init__(self, database):
        self.database = database
        self.kind = database.kind
        self.url = database.url

    def select(self, columns, table):
        if table not in self.database.tables():
            return []
        quoted = table.replace('"', '""')
        return self.database.query(f'SELECT {columns} FROM "{quoted}"')

    def documents(self, collection):
        return {id: parse(doc) for id, doc in self.select("id, CAST(doc AS text)", collection)}

    def attachments(self, id):
        rows = self.select("id, name, content_type, content", "weir_attachments")
        return {name: (type, bytes(data)) for owner, name, type, data in rows if owner == id}


class MongoStore:
    kind = "mongodb"

    def __init__(self, database):
        self.database = database
        self.url = database.url

    def read(self, value):
        if isinstance(value, dict):
            return {name: self.read(each) for name, each in value.items()}
        if isinstance(value, list):
            return [self.read(each) for each in value]
        return Decimal(str(value)) if isinstance(value, (float, Decimal128)) else value

    def documents(self, collection):
        return {each.pop("_id"): each for each in self.read(self.database.documents(collection))}

    def attachments(self, id):
        found = self.database["weir_attachments"].find({"document": id})
        return {each["name"]: (each["content_type"], each["content"]) for each in found}


class RavenStore:
    kind = "ravendb"

    def __init__(self, server):
        self.server = server
        self.url = server.url

    def read(self, stored):
        document = parse(encode(stored.body))
        metadata = document.pop("@metadata")
        del metadata["@collection"]
        for _, (name, type, data) in sorted(stored.attachments.items()):
            listed = {"Name": name, "ContentType": type, "Size": len(data)}
            metadata.setdefault("@attachments", []).append(listed)
        return {**document, "@metadata": metadata} if metadata else document

    def documents(self, collection):
        with self.server.lock:
            stored = [each for each in self.server.stored.values() if each]
        return {each.id: self.read(each) for each in stored if each.collection == collection}

    def attachments(self, id):
        stored = self.server.stored.get(id.lower())
        found = stored.attachments.values() if stored else []
        return {name: (type, data) for name, type, data in found}


def open_store(request, kind):
    """The adapter for an empty store of one of STORES, from the fixtures that it needs."""
    if kind in SQL_STORES:
        return SqlStore(request.getfixturevalue(kind))
    if kind == "mongodb":
        return MongoStore(request.getfixturevalue(kind))
    if kind == "ravendb":
        server = RavenDb()
        request.addfinalizer(server.close)
        return RavenStore(server)
    raise KeyError(kind)


class StoreError(Exception):
    def __init__(self, number, message, hint):
        super().__init__(f"{message}\n{hint or ''}")
        self.kind = ["fatal", "passing", "record", "invalid", "cancelled"][number]


Mark = namedtuple("Mark", "position covers state label source", defaults=["", None, None, None])


class StoreProbe:
    """A process with one connection to a store: see tests/probe/store-probe.c."""

    def __init__(self, folder, url, pipeline="shop", id="out", **options):
        self.project = Project(folder)
        stage = {"type": "store_probe", "id": id, "url": url, **options}
        self.project.pipeline(name=pipeline, origin={"type": "probe"}, destinations=[stage])
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.running = self.project.start(*PLUGIN, **pipes)

    def call(self, call, **arguments):
        process = self.running.process
        process.stdin.write(json.dumps({"call": call, **arguments}).encode() + b"\n")
        process.stdin.flush()
        line = process.stdout.readline()
        assert line, self.running.log
        reply = json.loads(line)
        if "error" in reply:
            raise StoreError(*reply["error"])
        return reply["result"]

    def start(self):
        """Drops any connection as a restart does, and returns the marks by partition."""
        self.refuses_nul, self.ignores_case = self.call("open")
        flat = self.call("recover")
        return {flat[i]: Mark(*flat[i + 1 : i + 6]) for i in range(0, len(flat), 6)}

    def load(self, *ids, max_bytes=2**40):
        """Each document or None; or no list at all, if the store cut it short."""
        texts = self.call("load", ids=ids, max_bytes=max_bytes)
        return [text and parse(text) for text in texts] or None

    def attachment(self, id, name):
        found = self.call("attachment", id=id, name=name)
        return (found[0], bytes.fromhex(found[1])) if found else None

    def list(self, collection, after=None, expired_by=None, limit=1000):
        options = {"after": after, "expired_by": expired_by, "limit": limit}
        return self.call("list", collection=collection, **options)

    def write(self, documents, attachments=None, marks=None, loads=True):
        """`documents` has a dict, a JSON text or None for each id. `attachments` has, by id and
        name, a content type and bytes, or None. With `marks`, it commits."""

        def spell(id, document):
            changes = [
                {"name": name, **({"type": each[0], "bytes": each[1].hex()} if each else {})}
                for name, each in (attachments or {}).get(id, {}).items()
            ]
            text = json.dumps(document) if isinstance(document, dict) else document
            return {"id": id, "json": text, "attachments": changes}

        if loads and documents:
            self.call("load", ids=[*documents], max_bytes=2**40)
        if marks is not None:
            marks = [{"partition": name, **mark._asdict()} for name, mark in marks.items()]
        self.call("write", documents=[spell(*each) for each in documents.items()], marks=marks)

    def commit(self, documents=None, attachments=None, marks=None, **options):
        self.write(documents or {}, attachments, marks or {}, **options)

    def fail_write(self, number=0, lands=False):
        """Has that write of the ledger's fail. Returns how many it has made since the last call."""
        return self.call("fault", write=number, lands=lands)[0]

    def kill(self):
        self.running.kill()

    def close(self):
        process = self.running.process
        with suppress(BrokenPipeError):
            process.stdin.close()
        if process.poll() is None:
            assert "the probe has no more calls" in self.running.wait(status=1)
        process.stdout.close()
