"""A schema registry with Confluent's REST API, as far as it is documented for ids and subjects."""

import base64
import json
import struct

import avro.errors
import avro.schema
from avro.compatibility import ReaderWriterCompatibilityChecker, SchemaCompatibilityType

from avro_data import decode, encode
from http_stand_in import HttpStandIn, Reply

CONTENT_TYPES = [
    "application/vnd.schemaregistry.v1+json",
    "application/vnd.schemaregistry+json",
    "application/json",
]


def refuse(code, message):
    return Reply(int(str(code)[:3]), {"error_code": code, "message": message})


class RegistryStandIn(HttpStandIn):
    """Compatibility is BACKWARD, the default. With a `login`, it wants basic authentication."""

    def __init__(self, login=None):
        super().__init__()
        self.login = login
        self.entries, self.subjects = [], {}

    def add(self, subject, schema, **more):
        """Returns the id, which an equal schema has under every subject."""
        entry = {"schema": schema if isinstance(schema, str) else json.dumps(schema), **more}
        if entry not in self.entries:
            self.entries.append(entry)
        number = self.entries.index(entry) + 1
        if number not in self.subjects.setdefault(subject, []):
            self.subjects[subject].append(number)
        return number

    def schema(self, number):
        return json.loads(self.entries[number - 1]["schema"])

    def frame(self, subject, schema, datum):
        return struct.pack(">bi", 0, self.add(subject, schema)) + encode(schema, datum)

    def unframe(self, data):
        if data is None:
            return None
        magic, number = struct.unpack(">bi", data[:5])
        assert magic == 0
        return decode(self.schema(number), data[5:])

    def describe(self, subject, number):
        version = self.subjects[subject].index(number) + 1
        return {"subject": subject, "version": version, "id": number, **self.entries[number - 1]}

    def versions(self, subject):
        if subject not in self.subjects:
            raise refuse(40401, f"Subject '{subject}' not found.")
        return self.subjects[subject]

    def read_schema(self, request):
        if request.headers["Content-Type"] not in CONTENT_TYPES:
            raise refuse(415, "HTTP 415 Unsupported Media Type")
        try:
            schema = json.loads(json.loads(request.body)["schema"])
            avro.schema.parse(json.dumps(schema))
        except (ValueError, KeyError, avro.errors.AvroException):
            raise refuse(42201, "Invalid schema") from None
        return schema

    def register(self, subject, schema):
        for latest in self.subjects.get(subject, [])[-1:]:
            pair = (avro.schema.parse(json.dumps(each)) for each in (schema, self.schema(latest)))
            verdict = ReaderWriterCompatibilityChecker().get_compatibility(*pair)
            if verdict.compatibility is not SchemaCompatibilityType.compatible:
                raise refuse(409, "Schema being registered is incompatible with an earlier schema")
        return self.add(subject, schema)

    def answer(self, request):
        wanted = self.login and "Basic " + base64.b64encode(self.login.encode()).decode()
        if wanted and request.headers["Authorization"] != wanted:
            raise refuse(401, "Unauthorized")
        match request.method, *request.path:
            case "GET", "subjects":
                return Reply(200, list(self.subjects))
            case "GET", "schemas", "ids", number if int(number) < 2**31:
                if not 0 < int(number) <= len(self.entries):
                    raise refuse(40403, f"Schema {number} not found")
                return Reply(200, self.entries[int(number) - 1])
            case "GET", "subjects", subject, "versions", version:
                versions = self.versions(subject)
                index = len(versions) if version == "latest" else int(version)
                if not 0 < index <= len(versions):
                    raise refuse(40402, f"Version {version} not found.")
                return Reply(200, self.describe(subject, versions[index - 1]))
            case "POST", "subjects", subject:
                schema = self.read_schema(request)
                for number in self.versions(subject):
                    if self.schema(number) == schema:
                        return Reply(200, self.describe(subject, number))
                raise refuse(40403, "Schema not found")
            case "POST", "subjects", subject, "versions":
                return Reply(200, {"id": self.register(subject, self.read_schema(request))})
        raise refuse(404, "HTTP 404 Not Found")
