"""Compares what a snapshot and the stream give for a MySQL table with what the server shows."""

import base64
import json
import struct
from contextlib import closing

LENIENT = "SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+05:45';"


def run(project, database, name, status=0):
    project.pipeline(
        name=name,
        origin={"type": "mysql_binlog", "url": database.url},
        destinations=[{"type": "file", "path": f"{name}.changes"}],
    )
    project.run("--once", status=status)


def read_changes(project, name):
    lines = (project / f"{name}.changes").read_bytes().splitlines()
    return [change for change in map(parse_exactly, lines) if change["op"] != 5]


def parse_exactly(text):
    """Keeps the digits of numbers, and so tells 1.0 from 1.00."""
    return json.loads(
        text, parse_float=Number, parse_int=lambda n: Number(n) if n == "-0" else int(n)
    )


class Number(str):
    def __eq__(self, other):
        return isinstance(other, Number) and str(self) == str(other)

    def __ne__(self, other):
        return not self == other

    __hash__ = str.__hash__


def capture(project, database, schema, changes, status=0):
    """The records that the stream gives for the changes, and those of a snapshot after them."""
    database.execute(schema)
    run(project, database, "stream")
    database.execute(LENIENT + changes)
    run(project, database, "stream", status)
    run(project, database, "snapshot", status)
    return read_changes(project, "stream"), read_changes(project, "snapshot")


def replay(changes):
    """The rows that are left, by table and id. Each old row must be the one that was there."""
    rows = {}
    for change in changes:
        key = change["table"], change["row"]["id"]
        if change["op"] == 2:
            assert rows.pop(key) == change["row"]
            continue
        assert rows.get(key) == change.get("old")
        rows[key] = change["row"]
    return rows


def query_bytes(database, sql):
    """With no conversion by the client."""
    with closing(database.connect()) as connection, connection.cursor() as cursor:
        connection.decoders, connection.use_unicode = {}, False
        cursor.execute("SET time_zone = '+00:00'")
        cursor.execute(sql)
        return cursor.fetchall()


class Kind:
    """How the server is asked for a value, and whether a record's value agrees with its answer."""

    def __init__(self, select, agrees):
        self.select, self.agrees = select, agrees


def to_float(text):
    return struct.pack("f", float(text))


def is_shortest_float(value, shown):
    digits = len(value.split("e")[0].replace("-", "").replace(".", "").strip("0"))
    shorter = [f"{float(shown):.{count}e}" for count in range(digits - 1)]
    return to_float(value) == to_float(shown) and not any(
        abs(float(text)) < 3.4028236e38 and to_float(text) == to_float(shown) for text in shorter
    )


NUMBER = Kind("{} + 0", lambda value, shown: str(value) == shown.decode())
FLOAT = Kind("{} * 1e0", is_shortest_float)
DOUBLE = Kind("{} * 1e0", lambda value, shown: float(value).hex() == float(shown).hex())
TEXT = Kind("CONVERT({} USING utf8mb4)", lambda value, shown: value == shown.decode())
INSTANT = Kind("CONCAT({}, '+00')", TEXT.agrees)
BYTES = Kind("{}", lambda value, shown: base64.b64decode(value) == shown)


def check_columns(project, database, columns, options=""):
    """Fills a table, whose columns are (type, kind, values as SQL), and moves each row's values
    through an update and a delete."""
    names = [f"c{i}" for i in range(len(columns))]
    count = max(len(values) for *_, values in columns) + 1
    rows = [
        ", ".join([str(i), "0"] + [v[i] if i < len(v) else "NULL" for *_, v in columns])
        for i in range(count)
    ]
    definitions = ", ".join(f"{name} {type_} NULL" for name, (type_, *_) in zip(names, columns))
    stream, snapshot = capture(
        project,
        database,
        f"CREATE TABLE t (id INT PRIMARY KEY, step INT, {definitions}) {options}",
        f"INSERT INTO t VALUES ({'), ('.join(rows)}); UPDATE t SET step = 1;"
        f"INSERT INTO t SELECT -1, 2, {', '.join(names)} FROM t WHERE id = 1;"
        "DELETE FROM t WHERE id = -1",
    )
    streamed, copied = replay(stream), replay(snapshot)
    assert len(stream) == 2 * count + 2 and len(streamed) == len(copied) == count

    selected = ", ".join(kind.select.format(name) for name, (_, kind, _) in zip(names, columns))
    for i, shown_row in enumerate(query_bytes(database, f"SELECT {selected} FROM t ORDER BY id")):
        assert list(streamed["t", i]) == list(copied["t", i]) == ["id", "step", *names]
        for name, (type_, kind, _), shown in zip(names, columns, shown_row):
            value = streamed["t", i][name]
            assert value == copied["t", i][name], (type_[:40], value, copied["t", i][name])
            assert value is None if shown is None else kind.agrees(value, shown), (
                type_[:40],
                shown,
                value,
            )
