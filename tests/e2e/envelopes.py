"""Messages as Debezium, Maxwell and Canal spell them, written from their documentation."""

import base64
import json

MARKER = "__debezium_unavailable_value"
DECIMAL = "org.apache.kafka.connect.data.Decimal"


def compact(value):
    return json.dumps(value, separators=(",", ":"))


def b64(data):
    return base64.b64encode(data).decode()


def field(name, wire, semantic=None, optional=True, **more):
    """A name that starts with `time.` or `data.` is one of Debezium's."""
    if semantic and semantic.startswith(("time.", "data.")):
        semantic = f"io.debezium.{semantic}"
    named = {"name": semantic, "version": 1} if semantic else {}
    return {"type": wire, "optional": optional, **named, **more, "field": name}


def array(name, wire, semantic=None):
    item = field(None, wire, semantic)
    del item["field"]
    return field(name, "array", items=item)


def decimal(name, scale, digits=10):
    parameters = {"scale": str(scale), "connect.decimal.precision": str(digits)}
    return field(name, "bytes", DECIMAL, parameters=parameters)


ID = field("id", "int32", optional=False)


def debezium(op, after=None, before=None, fields=None, **source):
    """With `fields`, it has a schema."""
    source = {"connector": "postgresql", "db": "shop", "table": "items", **source}
    if source["connector"] == "postgresql":
        source.setdefault("schema", "public")
    payload = {"before": before, "after": after, "source": source, "op": op, "ts_ms": 5}
    if fields is None:
        return payload
    sides = [field(side, "struct", fields=fields) for side in ("before", "after")]
    return {"schema": {"type": "struct", "fields": sides, "optional": False}, "payload": payload}


def debezium_key(name, **values):
    schema = {"type": "struct", "fields": [ID], "optional": False, "name": f"{name}.Key"}
    return {"schema": schema, "payload": values}


def maxwell(kind, data=None, **more):
    return {"database": "shop", "table": "items", "type": kind, "ts": 9, "data": data, **more}


def canal(kind, data, types=None, **more):
    return {
        "data": data,
        "database": "shop",
        "es": 1700000000000,
        "isDdl": data is None,
        "mysqlType": types or data and {"id": "int(11)", "n": "int(11)"},
        "pkNames": data and ["id"],
        "table": "items",
        "type": kind,
        **more,
    }


def spell_line(message):
    """Text stays as it is, and a pair is a key and a value."""
    if isinstance(message, tuple):
        return "\t".join(map(compact, message))
    return message if isinstance(message, str) else compact(message)


def read(project, format, messages, into=None, status=0, name="in.jsonl", **origin):
    """Returns the records, which also go `into` a database."""
    project.write(name, "".join(spell_line(each) + "\n" for each in messages))
    destinations = [{"type": "file", "path": "out.changes"}]
    if into:
        destinations.append({"type": "sql", "url": into.url})
    project.pipeline(
        origin={"type": "file", "path": name, "format": format, **origin}, destinations=destinations
    )
    project.log = project.run(status=status).stderr
    return project.read_lines("out.changes")


def write(project, format, records, status=0, **options):
    """Returns the messages that `changes` become."""
    project.write_lines("in.changes", records)
    project.pipeline(
        origin={"type": "file", "path": "in.changes"},
        destinations=[{"type": "file", "path": "out.jsonl", "format": format, **options}],
    )
    project.run(status=status)
    return project.read_lines("out.jsonl")


def changes(records):
    return [(each["op"], each["row"], each.get("old")) for each in records]
