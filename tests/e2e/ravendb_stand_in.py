"""The part of RavenDB's HTTP API that weir uses, with the server's limits and errors."""

import base64
import copy
import hashlib
import json
import re
from dataclasses import dataclass, field

from http_stand_in import HttpStandIn, Reply

SERVER_METADATA = {"@id", "@change-vector", "@last-modified", "@flags", "@attachments"}


class Digits(str):
    """A number that keeps its spelling."""


def decode(text):
    return json.loads(text, parse_int=Digits, parse_float=Digits)


def encode(value):
    if isinstance(value, dict):
        return "{" + ",".join(f"{encode(k)}:{encode(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(encode, value)) + "]"
    return value if isinstance(value, Digits) else json.dumps(value, ensure_ascii=False)


def exception(name, message, status=500):
    return Reply(status, {"Type": name, "Message": message, "Error": f"{name}: {message}"})


def lower(name):
    """Ids and attachments' names ignore case."""
    if len(name.encode()) > 512:
        raise exception("System.ArgumentException", "an id cannot exceed 512 bytes")
    return "".join(each if len(each.lower()) > 1 else each.lower() for each in name)


def split_parts(request):
    if request.headers.get_content_type() == "application/json":
        return [request.body]
    if request.headers.get_content_type() != "multipart/mixed":
        raise exception("System.IO.InvalidDataException", "the content type is not supported")
    mark = b"\r\n--" + request.headers.get_boundary().encode()
    _, *parts, end = (b"\r\n" + request.body).split(mark)
    heads, bodies = zip(*(part.split(b"\r\n\r\n", 1) for part in parts))
    if end.strip() != b"--" or not all(b"Command-Type: AttachmentStream" in h for h in heads[1:]):
        raise exception("System.IO.InvalidDataException", "the parts are malformed")
    return list(bodies)


@dataclass
class Stored:
    id: str
    body: dict
    change_vector: str
    attachments: dict = field(default_factory=dict)

    @property
    def collection(self):
        return self.body["@metadata"].get("@collection", "@empty")

    def describe(self, only_metadata=False):
        metadata = {**self.body["@metadata"], "@change-vector": self.change_vector, "@id": self.id}
        metadata["@last-modified"] = "2026-01-02T03:04:05.0000000Z"
        for _, (name, content_type, content) in sorted(self.attachments.items()):
            digest = base64.b64encode(hashlib.blake2b(content, digest_size=32).digest()).decode()
            metadata["@flags"] = "HasAttachments"
            metadata.setdefault("@attachments", []).append(
                {"Name": name, "Hash": digest, "ContentType": content_type, "Size": len(content)}
            )
        return {**({} if only_metadata else self.body), "@metadata": metadata}


class RavenDb(HttpStandIn):
    """One database, `shop`. `stored` has each document by its lower-case id, or None for one that
    was deleted."""

    def __init__(self, **tls):
        super().__init__(**tls)
        self.url = f"{self.address}/databases/shop"
        self.stored, self.etag = {}, 0

    def answer(self, request):
        if len(request.target) > 16384:
            return Reply(414)
        if len(request.path) != 3 or request.path[0] != "databases":
            return Reply(400, {"Type": "Error", "Message": "There is no handler for this path"})
        if request.path[1].lower() != "shop":
            name = "Raven.Client.Exceptions.Database.DatabaseDoesNotExistException"
            return exception(name, f"Database '{request.path[1]}' does not exist.", 503)
        return {
            ("GET", "docs"): self.list_by_prefix,
            ("POST", "docs"): self.load,
            ("GET", "attachments"): self.load_attachment,
            ("POST", "bulk_docs"): self.run_batch,
        }[request.method, request.path[2]](request)

    def load(self, request):
        found = [self.stored.get(lower(id)) for id in json.loads(request.body)["Ids"]]
        if found == [None]:
            return Reply(404)
        results = [each and each.describe() for each in found]
        return Reply(200, encode({"Results": results, "Includes": {}}).encode())

    def list_by_prefix(self, request):
        query = request.query
        prefix, after = lower(query["startsWith"]), lower(query.get("startAfter", ""))
        keys = sorted(k for k, v in self.stored.items() if v and k.startswith(prefix) and k > after)
        page = keys[: int(query["pageSize"])]
        results = [self.stored[key].describe(query.get("metadataOnly") == "true") for key in page]
        return Reply(200, encode({"Results": results}).encode())

    def load_attachment(self, request):
        document = self.stored.get(lower(request.query["id"]))
        found = document and document.attachments.get(lower(request.query["name"]))
        return Reply(200, found[2], {"Content-Type": found[1]}) if found else Reply(404)

    def run_batch(self, request):
        commands, *streams = split_parts(request)
        return Reply(201, {"Results": self.apply(decode(commands)["Commands"], streams)})

    def apply(self, commands, streams=()):
        """All of them or none."""
        changed, streams = {}, list(streams)
        with self.lock:
            for command in commands:
                key = lower(command["Id"])
                if key not in changed and key in self.stored:
                    changed[key] = copy.copy(self.stored[key])
                self.etag += 1
                if command["Type"] in ("PUT", "DELETE"):
                    self.change_document(changed, key, command)
                else:
                    self.change_attachment(changed.get(key), command, streams)
            self.stored.update(changed)
        return [{"Type": command["Type"], "@id": command["Id"]} for command in commands]

    def change_document(self, changed, key, command):
        old, expected, id = changed.get(key), command.get("ChangeVector"), command["Id"]
        is_buried = command["Type"] == "DELETE" and key in changed and not old
        if expected is not None and (is_buried or expected != (old.change_vector if old else "")):
            message = f"Document {id} does not have the change vector '{expected}'."
            raise exception("Raven.Client.Exceptions.ConcurrencyException", message, 409)
        if command["Type"] == "DELETE":
            changed[key] = None
            return

        given = command["Document"].get("@metadata", {})
        metadata = {name: value for name, value in given.items() if name not in SERVER_METADATA}
        expires = metadata.get("@expires")
        if expires is not None and not re.match(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d", str(expires)):
            raise exception("System.InvalidOperationException", "the expiration date is not valid")
        if id.endswith(("/", "|")):
            id = f"{id[:-1]}/{self.etag}"
        body = {**command["Document"], "@metadata": metadata}
        new = Stored(id, body, f"A:{self.etag}-standin", old.attachments if old else {})
        if old and lower(old.collection) != lower(new.collection):
            message = f"Changing '{id}' from '{old.collection}' to '{new.collection}' is refused."
            raise exception("System.InvalidOperationException", message)
        changed[lower(id)] = new

    def change_attachment(self, document, command, streams):
        key = lower(command["Name"])
        if not document or not key.strip():
            raise exception("System.InvalidOperationException", "no such document, or no name")
        document.change_vector = f"A:{self.etag}-standin"
        document.attachments = {k: v for k, v in document.attachments.items() if k != key}
        if command["Type"] == "AttachmentPUT":
            content_type = command["ContentType"] or ""
            document.attachments[key] = command["Name"], content_type, streams.pop(0)
