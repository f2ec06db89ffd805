"""The mysql_binlog origin, seen through a file of changes, and the comparison of its targets."""

import json
from contextlib import contextmanager, suppress
from decimal import Decimal

import pymysql

from feed import Feed
from harness import wait_until

ITEMS = "CREATE TABLE items (id int PRIMARY KEY, name text); INSERT INTO items VALUES (1, 'a');"
COLUMNS = """
    SELECT column_name, data_type FROM information_schema.columns
    WHERE table_schema = database() AND BINARY table_name = %s ORDER BY ordinal_position"""
READERS = "SELECT id FROM information_schema.processlist WHERE command LIKE 'Binlog Dump%'"
BINARY = ("binary", "blob", "geometry", "point")


class BinlogFeed(Feed):
    origin = "mysql_binlog"

    def start(self):
        return start_reading(self.project, self.source)


def start_reading(project, source):
    """A run that has begun to read the log."""
    before = source.query(READERS)
    running = project.start()
    waiting = f"{READERS} AND state LIKE '%has sent all%'"
    running.wait_until(lambda: set(source.query(waiting)) - set(before))
    return running


@contextmanager
def global_settings(server, **settings):
    def assign(values):
        for name, value in values.items():
            server.admin.query(f"SET GLOBAL {name} = %s", value)

    before = {name: server.admin.query(f"SELECT @@GLOBAL.{name}")[0][0] for name in settings}
    assign(settings)
    try:
        yield
    finally:
        assign(before)


def purge_log(server, rotates=True):
    """MariaDB keeps a file until it has made a checkpoint past it, and both while it is read."""

    def has_one_file():
        for (reader,) in server.admin.query(READERS):
            with suppress(pymysql.OperationalError):
                server.admin.query(f"KILL {reader}")
        server.admin.query("PURGE BINARY LOGS TO %s", newest)
        return len(server.admin.query("SHOW BINARY LOGS")) == 1

    if rotates:
        server.admin.execute("FLUSH BINARY LOGS")
    newest = server.admin.query("SHOW BINARY LOGS")[-1][0]
    wait_until(has_one_file, what="the log to be purged")


def quote(name):
    return '"' + name.replace('"', '""') + '"'


def spell(column, kind):
    if kind == "bit":
        return f"CAST({quote(column)} AS UNSIGNED)"
    if kind == "float":
        return f"CAST({quote(column)} AS DOUBLE)"
    if any(word in kind for word in BINARY):
        return f"CAST({quote(column)} AS BINARY)"
    return f"CAST({quote(column)} AS CHAR CHARACTER SET utf8mb4)"


def read_rows(database, table, columns, documents=()):
    """As the server spells them; but the two servers space JSON differently."""
    cells = ", ".join(spell(*column) for column in columns)
    rows = [
        [
            json.loads(cell, parse_float=Decimal, object_pairs_hook=sorted)
            if name in documents and cell is not None
            else cell
            for cell, (name, _) in zip(row, columns)
        ]
        + [cell is None for cell in row]
        for row in database.query(f"SELECT {cells} FROM {quote(table)}")
    ]
    return sorted(map(repr, rows))


def assert_same_rows(source, target, tables=None):
    for table in sorted(tables or source.tables()):
        columns = source.query(COLUMNS, table)
        both = columns + target.query(COLUMNS, table)
        documents = {name for name, kind in both if kind == "json"}
        expected = read_rows(source, table, columns, documents)
        assert read_rows(target, table, columns, documents) == expected, table
