"""What is particular to the odbc driver. The destinations' own tests run on it too."""

import json
import os
import socket
from base64 import b64encode
from contextlib import closing
from decimal import Decimal

import pytest

from changes import change, error_codes, load, rows, spelt
from odbc import attributes_of, odbc_url, through_odbc

pytestmark = pytest.mark.odbc


@pytest.fixture(params=["sqlite", "postgres", "mariadb"])
def target(request):
    return through_odbc(request.getfixturevalue(request.param))


@pytest.fixture(params=["postgres", "mariadb"])
def server(request):
    return through_odbc(request.getfixturevalue(request.param))


def generate(project, *urls, count=3, rate=None, **options):
    origin = {"type": "generator", "count": count, **({"rate": rate} if rate else {})}
    project.pipeline(
        origin=origin, destinations=[{"type": "sql", "url": url, **options} for url in urls]
    )


def count(database):
    found = "generated" in database.tables() and database.query('SELECT count(*) FROM "generated"')
    return found[0][0] if found else 0


def typed(line, **types):
    return {**line, "types": {name: {"type": kind} for name, kind in types.items()}}


def read_back(project, target, sql):
    """The query's rows as a stage gets them, and the types of their columns."""
    project.pipeline(
        name="reader",
        origin={"type": "sql_query", "url": target.url, "query": sql},
        destinations=[{"type": "file", "path": "-", "format": "changes"}],
    )
    lines = [
        json.loads(line, parse_float=Decimal) for line in project.run().stdout.split("\n")[:-1]
    ]
    described = lines[0]["types"].items()
    types = {name: each if isinstance(each, str) else each["type"] for name, each in described}
    return [line["row"] for line in lines], types


class TestUrls:
    def test_mysql_needs_a_database(self, project, mariadb):
        generate(project, odbc_url(mariadb).replace("Database=", "Datbase="))
        assert "Add Database=NAME" in project.run(status=None).stderr

    @pytest.mark.parametrize("url", ["odbc:DSN=shop", "odbc:shop"])
    def test_dsn_is_found(self, project, target, url):
        attributes = attributes_of(target)
        if target.kind == "postgres":
            attributes.update(Servername=attributes["Server"], Username=attributes["Uid"])
        settings = "".join(f"{name} = {value}\n" for name, value in attributes.items())
        file = project.write("odbc.ini", f"[shop]\n{settings}")
        generate(project, url)

        project.run(env={**os.environ, "ODBCINI": str(file)})

        assert count(target) == 3

    @pytest.mark.parametrize(
        "url, words",
        [
            ("odbc:Driver={PostgreSQL 99}", ["PostgreSQL 99", "odbc-postgresql", "odbcinst -q -d"]),
            ("odbc:Driver=Other", ['"Other"', "odbcinst -q -d"]),
            ("odbc:DSN=absent", ['"absent"', "odbcinst -q -s"]),
            ("odbc:Server=x", ["no ODBC driver and no DSN"]),
            ("odbc:Driver=SQLite3", ["Database=FILE"]),
            ("odbc:Driver=SQLite3;Database", ["part 2", "NAME=VALUE"]),
        ],
    )
    def test_mistake_is_named_with_its_remedy(self, project, url, words):
        generate(project, url)
        said = project.weir("validate", "p.yaml", status=2).stdout
        assert all(word in said for word in words), said

    def test_missing_library_stops_the_run(self, project):
        generate(project, f"odbc:Driver={project / 'absent.so'}")
        assert "odbcinst -q -d" in project.run(status=1).stderr

    def test_missing_database_stops_the_run(self, project, server):
        generate(project, odbc_url(server, Database="absent"))
        assert "absent" in project.run(status=1).stderr

    @pytest.mark.parametrize("other", ["sqlite:a.db", "odbc:Driver=SQLite3;Database=./a.db"])
    def test_two_stages_cannot_write_to_one_sqlite_file(self, project, other):
        generate(project, "odbc:Driver=SQLite3;Database=a.db", other)
        assert "SQLite file" in project.weir("validate", "p.yaml", status=2).stdout

    def test_checking_makes_no_file_and_running_keeps_its_journal(self, project, sqlite):
        generate(project, odbc_url(sqlite))
        project.weir("validate", "p.yaml", "--connect")
        assert not sqlite.path.exists()

        project.run()
        project.run()

        assert sqlite.query("PRAGMA journal_mode") == [("wal",)]

    @pytest.mark.parametrize(
        "spelt, bare",
        [("{tiger;}}lily}", "tiger;}lily"), ('tiger "&lily', 'tiger "&lily'), ("{tiger;lily", "")],
    )
    def test_password_is_never_printed(self, project, postgres, spelt, bare):
        """The server repeats the name of a missing database, which here is the password too."""
        url = odbc_url(postgres, Database="{" + bare.replace("}", "}}") + "}", Pwd=spelt)
        generate(project, "${URL}")

        result = project.run("-p", f"URL={url}", status=1 if bare else 2)

        assert ("does not exist" if bare else "braces") in result.stderr
        assert "tiger" not in result.stderr and "lily" not in result.stderr


class TestValues:
    def test_values_arrive_whole_and_come_back_typed(self, project, target):
        text = "a😀\r\n'\\?{fn x}" + ("" if target.kind == "postgres" else "\0z")
        values = {
            "id": ("integer", -(2**63)),
            "text": ("string", text),
            "empty": ("string", ""),
            "data": ("bytes", b64encode(b"\0\xff\0\\'").decode()),
            "no_data": ("bytes", ""),
            "real": ("double", 0.1 + 0.2),
            "day": ("date", "2024-02-29"),
            "clock": ("time", "23:59:59.000001"),
            "moment": ("timestamp", "2024-02-29 23:59:59.123456"),
        }
        row = {name: value for name, (_, value) in values.items()}
        types = {name: kind for name, (kind, _) in values.items()}

        load(project, target, [typed(change(1, **row), **types)])

        (stored,) = rows(target)
        assert stored[:3] + stored[5:6] == (-(2**63), text, "", 0.1 + 0.2)
        assert (bytes(stored[3]), bytes(stored[4])) == (b"\0\xff\0\\'", b"")
        assert str(stored[8]) == "2024-02-29 23:59:59.123456"
        expected = {**row, "real": Decimal("0.30000000000000004")}
        assert read_back(project, target, "SELECT * FROM items") == ([expected], types)

    def test_decimals_keep_every_digit_and_instants_their_zone(self, project, server):
        instant = "timestamptz" if server.kind == "postgres" else "timestamp(6) NULL"
        server.execute(
            f"CREATE TABLE items (n decimal(50, 20) PRIMARY KEY, at {instant}, f float4)"
        )
        near = ["123456789012345678901234567890.0000000000000000000" + last for last in "12"]
        at = "2024-01-01 00:30:00.000001+02"
        lines = [change(1, n=n, at=at, f=0.1) for n in near] + [change(2, n=near[0])]

        load(project, server, [typed(each, n="decimal", at="zoned_timestamp") for each in lines])

        (row,), _ = read_back(project, server, "SELECT * FROM items")
        assert (Decimal(row["n"]), row["f"]) == (Decimal(near[1]), Decimal("0.1"))
        assert row["at"] == "2023-12-31 22:30:00.000001+00"

    def test_postgres_values_come_as_through_its_own_driver(self, project, postgres):
        sql = """SELECT 'infinity'::timestamptz a, '0044-03-15 BC'::date b, '12345-01-01'::date c,
            '2020-01-01 01:02:03.00045+02'::timestamptz d, 'NaN'::numeric e, '-inf'::float8 f,
            'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid g, 1.5::money h, true i,
            '24:00'::time k, ARRAY[1, NULL] l, 'x'::char(3) m, NULL::int n -- a comment"""
        expected = read_back(project, postgres, sql)
        project.weir("reset", "p.yaml")

        assert read_back(project, through_odbc(postgres), sql) == expected

    @pytest.mark.parametrize("release", ["mariadb", "mysql"])
    def test_mysql_values_come_as_through_its_own_driver(self, project, request, release):
        database = request.getfixturevalue(release)
        database.execute(
            """SET sql_mode = ''; CREATE TABLE t (a bigint unsigned, b bit(1), c bit(10), d year,
                e time(3), f date, g datetime(6), h timestamp(2) NULL, i float, j double,
                k enum('x'), l binary(2), n decimal(5, 2), o char(3) CHARSET latin1,
                p tinyint(1), q int unsigned, r time, s datetime);
            INSERT INTO t VALUES (18446744073709551615, 1, 513, 2024, '-838:59:58.5', '0000-00-00',
                '2024-01-01 01:02:03.00045', '2024-01-01 01:02:03.5', 1.234567, 1e-300, 'x', 'a',
                -0.5, 'é', 2, 4294967295, '100:00:00', '0000-00-00')"""
        )
        expected = read_back(project, database, "SELECT * FROM t")
        project.weir("reset", "p.yaml")

        assert read_back(project, through_odbc(database), "SELECT * FROM t") == expected

    def test_long_values_go_in_and_come_out(self, project, target):
        text, data = "é😀x" * 3_000_000, bytes(range(256)) * 20_000
        line = change(1, id=1, text=text, data=b64encode(data).decode())

        load(project, target, [typed(line, data="bytes")])

        (stored,) = target.query("SELECT id, text, data FROM items")
        is_stored = stored[1] == text and bytes(stored[2]) == data
        is_read = read_back(project, target, "SELECT * FROM items")[0] == [line["row"]]
        assert is_stored and is_read

    def test_result_of_many_pages_is_whole(self, project, target):
        load(project, target, [change(1, id=n, v=f"{n:0200}") for n in range(5000)])
        found, _ = read_back(project, target, "SELECT * FROM items ORDER BY id")
        assert found == [{"id": n, "v": f"{n:0200}"} for n in range(5000)]

    def test_value_that_is_too_long_is_refused_not_cut(self, project, server):
        server.execute("CREATE TABLE items (id integer PRIMARY KEY, v varchar(3))")
        lines = [change(1, id=n, v="long" if n == 200 else "ok") for n in range(300)]

        load(project, server, lines, status=3)

        assert error_codes(project) == ["invalid_value"]
        assert rows(server, columns="count(*), min(v), max(v)") == [(299, "ok", "ok")]


class TestWaits:
    def test_timeout_and_stop_end_a_wait_for_a_lock(self, project, target):
        generate(project, target.url, count=10**6, rate=50, timeout="2s")
        running = project.start()
        running.wait_until(lambda: count(target) > 0)

        with closing(target.connect()) as holder:
            holder.cursor().execute(spelt(target, "lock"))
            running.wait_until(lambda: "has not answered" in running.log)
            running.stop()

    def test_server_that_never_answers_is_tried_again_and_left(self, project, server):
        with socket.create_server(("127.0.0.1", 0)) as silent:
            generate(project, odbc_url(server, Port=silent.getsockname()[1]), timeout="1s")
            running = project.start()
            running.wait_until(lambda: "has not answered" in running.log)
            running.stop()

    def test_lost_connection_loses_and_doubles_nothing(self, project, server):
        generate(project, server.url, count=100, rate=100, mode="append")
        running = project.start()
        running.wait_until(lambda: count(server) > 0)

        server.server.stop()
        running.wait_until(lambda: "trying again" in running.log)
        server.server.start()

        running.wait()
        totals = 'SELECT count(*), count(DISTINCT id) FROM "generated"'
        assert server.query(totals) == [(100, 100)]


def test_unsigned_bigint_of_a_query_keeps_its_upper_half(project, mariadb, sqlite):
    mariadb.execute(f"CREATE TABLE t (n bigint unsigned); INSERT INTO t VALUES (1), ({2**64 - 1})")
    origin = {"type": "sql_query", "url": through_odbc(mariadb).url, "query": "SELECT n FROM t"}
    project.pipeline(
        origin={**origin, "table": "t"}, destinations=[{"type": "sql", "url": sqlite.url}]
    )
    project.run("--once")
    assert sorted(int(n) for n, in sqlite.query("SELECT n FROM t")) == [1, 2**64 - 1]
