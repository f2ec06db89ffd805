"""The example pipelines between MySQL and other databases, with a value of every type."""

import json
import os


from binlog import ITEMS, assert_same_rows
from harness import ROOT

# Each type, the values that every database holds, and those that PostgreSQL cannot.
TYPES = {
    "tinyint": (["-128", "127"], []),
    "tinyint unsigned": (["255"], []),
    "smallint unsigned": (["65535"], []),
    "mediumint": (["-8388608"], []),
    "int unsigned zerofill": (["4294967295", "7"], []),
    "bigint": (["-9223372036854775808"], []),
    "bigint unsigned": (["18446744073709551615"], []),
    "decimal(65,30)": (["-" + "9" * 35 + "." + "9" * 30, "0.5"], []),
    "float": (["0.1", "16777215", "3.4e38"], []),
    "double": (["0.1", "-1.7976931348623157e308", "5e-324"], []),
    "bit(11)": (["b'10000000011'"], []),
    "bit(64)": (["0xFFFFFFFFFFFFFFFF"], []),
    "year": (["0", "2155"], []),
    "date": (["'0001-01-01'", "'9999-12-31'"], ["'0000-00-00'", "'2021-02-31'", "'1987-00-00'"]),
    "time(6)": (["'23:59:59.999999'", "'-838:59:59'", "'100:00:00.5'", "'-00:00:00.03'"], []),
    "datetime(6)": (["'9999-12-31 23:59:59.999999'"], ["'0000-00-00 00:00:00'"]),
    "timestamp(3) NULL": (["'2038-01-19 03:14:07.999'"], ["'0000-00-00 00:00:00'"]),
    "char(100)": (["REPEAT('🐟', 100)", "''"], []),
    "varchar(20) CHARACTER SET latin1": (["'café €5 '"], ["CONCAT('a', CHAR(0), 'b')"]),
    "text CHARACTER SET gbk": (["'水坝\\\\\\'\\n'"], []),
    "longtext": (["REPEAT('é', 70000)"], []),
    "binary(4)": (["X'FF00'"], []),
    "varbinary(8)": (["X''", "X'005C27'"], []),
    "longblob": (["REPEAT(X'00FF', 40000)"], []),
    "enum('b','it''s','1')": (["2", "3"], []),
    "set('a','b','c')": (["5", "0"], []),
    "json": (["'null'", '\'{"a": [18446744073709551615, 1.5, "🥣"]}\''], []),
    "geometry": (["ST_GeomFromText('LINESTRING(0 0, 1.5 2)')"], []),
}
POSTGRES_TYPES = {
    "boolean": ({"true": "1"}, []),
    "smallint": ({"-32768": "-32768"}, []),
    "numeric(20,5)": ({"-1.5": "-1.50000"}, ["NaN"]),
    "double precision": ({"0.1": "0.1"}, ["NaN", "Infinity"]),
    "text": ({"🌊 \\ ": "🌊 \\ "}, []),
    "bytea": ({"\\x6162": "ab"}, []),
    "date": ({"2024-02-29": "2024-02-29"}, ["infinity", "0044-03-15 BC", "10000-01-01"]),
    "timestamptz": ({"2400-01-01 09:00:00.000001+09": "2400-01-01 00:00:00.000001"}, ["-infinity"]),
    "uuid": ({"3e11fa47-71ca-11e1-9e33-c80aa9429562": "3e11fa47-71ca-11e1-9e33-c80aa9429562"}, []),
    "int[]": ({"{1,NULL}": "{1,NULL}"}, []),
    "interval": ({"1 mon 2 days": "1 mon 2 days"}, []),
    "jsonb": ({'{"a": 1}': '{"a": 1}'}, []),
}
STREAMED = 1000  # What is added to the ids of the rows that come through the log.


def run(project, name, *arguments, verb="run", status=0, **databases):
    urls = {f"{kind.upper()}_URL": database.url for kind, database in databases.items()}
    path = ROOT / f"pipelines/mysql/{name}.yaml"
    return project.weir(
        *verb.split(), path, "--state=state", *arguments, env={**os.environ, **urls}, status=status
    )


def list_refused(project, name, **databases):
    """The ids in the error store. Each message must name the column or the value."""
    lines = run(project, name, "--json", verb="errors list", **databases).stdout.splitlines()
    records = [json.loads(line) for line in lines]
    for record in records:
        [(column, value)] = [
            (name, cell)
            for name, cell in record["row"].items()
            if name != "id" and cell is not None
        ]
        assert record["error"]["code"] == "invalid_value", record
        assert column in record["error"]["message"] or str(value) in record["error"]["message"]
    return sorted(record["row"]["id"] for record in records)


def make_rows(types, spell):
    """A row for each value, with NULL in the other columns. Returns SQL and the ids to refuse."""
    statements, refused = [], []
    for column, (good, bad) in enumerate(types.values()):
        for value in [*good, *bad]:
            number = len(statements)
            statements.append(f"INSERT INTO t (id, c{column}) VALUES ({number}, {spell(value)});")
            refused += [number, number + STREAMED] if value in bad else []
    return "".join(statements), sorted(refused)


def make_table(types):
    names = [f"c{number}" for number in range(len(types))]
    columns = ", ".join(map(" ".join, zip(names, types)))
    again = f"INSERT INTO t SELECT id + {STREAMED}, {', '.join(names)} FROM t"
    return f"CREATE TABLE t (id int PRIMARY KEY, {columns});", again


def test_every_type_crosses_to_postgres_and_back(request, project, mysql_source, source):
    home = request.getfixturevalue("mariadb" if mysql_source.server.is_mariadb else "mysql")
    lax = "SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+00:00';"
    (create, again), (inserts, refused) = make_table(TYPES), make_rows(TYPES, str)
    home.execute(create)

    for script in create + inserts, again:
        mysql_source.execute(lax + script)
        run(project, "mysql-to-postgres", "--once", status=3, mysql=mysql_source, postgres=source)
        run(project, "postgres-to-mysql", "--once", mysql=home, postgres=source)

    assert (
        list_refused(project, "mysql-to-postgres", mysql=mysql_source, postgres=source) == refused
    )
    mysql_source.query("DELETE FROM t WHERE id IN %s", refused)
    assert_same_rows(mysql_source, home)
    texts = dict(source.query("SELECT id, (to_jsonb(t) - 'id')::text FROM t"))
    assert all(texts[id] == texts[id + STREAMED] for id in texts if id < STREAMED)


def test_postgres_types_cross_into_made_tables(project, source, mariadb):
    create, again = make_table(POSTGRES_TYPES)
    inserts, refused = make_rows(POSTGRES_TYPES, lambda value: f"'{value}'")
    for script in create + inserts, again:
        source.execute(script)
        run(project, "postgres-to-mysql", "--once", status=3, mysql=mariadb, postgres=source)

    assert list_refused(project, "postgres-to-mysql", mysql=mariadb, postgres=source) == refused
    for column, (good, _) in enumerate(POSTGRES_TYPES.values()):
        found = mariadb.query(f"SELECT CAST(c{column} AS char) FROM t WHERE c{column} IS NOT NULL")
        assert found == [(text,) for text in good.values()] * 2


def test_mysql_to_kudu(project, mysql_source, sqlite):
    mysql_source.execute(ITEMS + "CREATE TABLE unused (id int PRIMARY KEY)")
    for script in "DO 0", (
        "INSERT INTO items VALUES (2, 'b'), (3, 'c'); UPDATE items SET name = 'z' WHERE id = 1;"
        "DELETE FROM items WHERE id = 2; ALTER TABLE items ADD stock int DEFAULT 4"
    ):
        mysql_source.execute(script)
        run(project, "mysql-to-kudu", "--once", f"-pdatabase={sqlite.path}", mysql=mysql_source)

    assert sqlite.query("SELECT * FROM items ORDER BY id") == [(1, "z", 4), (3, "c", 4)]
    assert sqlite.tables() == {"items", "unused", "weir_offsets"}
