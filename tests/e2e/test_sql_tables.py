"""The origin sql_tables, on every SQL driver."""

import itertools

import pytest

from odbc import through_odbc
from sql_origins import Log, bytes_literal, bytes_type, caseless_text, numbers, timestamp_type


@pytest.fixture
def log(project):
    return Log(project)


@pytest.fixture
def copy(project):
    copy = Log(project, "copy")
    del copy.stage["mode"]
    return copy


def plan(project, database, *destinations, top=None, **options):
    project.pipeline(
        origin={"type": "sql_tables", "url": database.url, **options},
        destinations=[getattr(each, "stage", each) for each in destinations],
        **top or {},
    )


def test_tables_are_copied_and_then_followed(project, target, copy):
    target.execute(
        """CREATE TABLE t (id integer PRIMARY KEY, price decimal(12, 2) NOT NULL, day date);
        INSERT INTO t VALUES (1, 2.25, '2031-01-02'), (2, 3.75, NULL);
        CREATE TABLE vacant (a integer NOT NULL, b integer NOT NULL, UNIQUE (a, b));
        CREATE TABLE secret (id integer PRIMARY KEY);
        CREATE TABLE weir_offsets (id integer PRIMARY KEY); INSERT INTO weir_offsets VALUES (1);
        CREATE VIEW seen AS SELECT * FROM t"""
    )
    plan(project, target, copy, exclude_tables=["secret"], interval="20ms")
    project.run("--once")
    assert copy.tables() == {"t", "vacant", "weir_offsets"}
    assert copy.query("SELECT * FROM t") == [(1, "2.25", "2031-01-02"), (2, "3.75", None)]
    assert copy.query("SELECT name, pk FROM pragma_table_info('vacant')") == [("a", 1), ("b", 2)]
    assert "nothing new" in project.run("--once").stderr

    running = project.start()
    target.execute("INSERT INTO vacant VALUES (1, 2)")
    running.wait_until(lambda: copy.count("vacant") == 1)
    target.execute("CREATE TABLE later (id integer PRIMARY KEY); INSERT INTO later VALUES (7)")
    running.wait_until(lambda: copy.count("later") == 1)
    target.execute("INSERT INTO t VALUES (3, 1, NULL)")
    running.wait_until(lambda: copy.count() == 3)
    running.stop()
    assert "t: id = 3" in project.weir("status", "p.yaml").stdout


def test_the_database_compares_keys_of_any_type(project, target, log):
    keys = {
        "words": (caseless_text(target), ["'a'", "'B'", "'c'", "'D'", "'it''s'", "'é'"]),
        "raw": (bytes_type(target), [bytes_literal(target, h) for h in ("00", "0027", "5c", "ff")]),
        "exact": ("decimal(12, 3)", ["-1.5", "0.001", "9.999", "10"]),
        "inexact": ("float" if target.kind == "mysql" else "real", ["0.1", "0.7", "1.1", "2.3"]),
        "times": (timestamp_type(target), [f"'2031-01-02 03:04:05.00000{n}'" for n in (1, 2, 3)]),
    }
    if target.kind == "postgres":
        target.execute("CREATE TYPE size AS ENUM ('small', 'medium', 'large')")
        keys["labels"] = ("size", ["'small'", "'medium'", "'large'"])
    if target.kind == "mysql":
        keys["labels"] = ("ENUM('small', 'medium', '1')", ["'small'", "'medium'", "'1'"])
        keys["members"] = ("SET('z', 'a')", ["''", "'z'", "'a'", "'z,a'"])
        keys["bits"] = ("BIT(9)", ["0", "1", "48", "256"])
        keys["huge"] = (
            "BIGINT UNSIGNED",
            ["1", str(2**64 - 3), str(2**64 - 2), str(2**64 - 1)],
        )

    script = []
    for name, (column, values) in keys.items():
        rows = enumerate(itertools.product(values, repeat=2))
        script += [
            f"CREATE TABLE {name} (a {column}, n integer, b {column}, PRIMARY KEY (b, a))",
            f"INSERT INTO {name} VALUES " + ", ".join(f"({a}, {n}, {b})" for n, (b, a) in rows),
        ]
    target.execute(";".join(script))
    plan(project, target, log, page_size=2)
    project.run("--once")
    new = Log(project, "new")
    plan(project, target, log, new, page_size=3)
    project.run("--once")
    for name, (_, values) in keys.items():
        assert log.column("n", name) == new.column("n", name) == list(range(len(values) ** 2)), name


def test_each_page_is_a_range_of_the_index(project, mariadb, log):
    mariadb.execute(
        f"""CREATE TABLE t (a ENUM('z', 'y', 'x'), b integer, PRIMARY KEY (a, b));
        INSERT INTO t SELECT 1 + n % 3, n FROM {numbers(4)}"""
    )

    def count_reads():
        return sum(int(n) for _, n in mariadb.query("SHOW GLOBAL STATUS LIKE 'Handler_read%'"))

    plan(project, mariadb, log, page_size=100)
    before = count_reads()
    project.run("--once")
    assert count_reads() - before < 5 * 10000
    assert log.column("b") == list(range(10000))


def test_a_copy_resumes_in_mid_table_exactly_once(project, target):
    target.execute(
        f"""CREATE TABLE t (a integer, b integer, n integer, PRIMARY KEY (a, b));
        INSERT INTO t SELECT n % 7, n, n FROM {numbers(4)}"""
    )
    logs = [Log(project, "a"), Log(project, "b")]
    slow = "function on_record(row) for _ = 1, 4000 do end return row end"
    top = {"processors": [{"type": "lua", "script": slow}], "memory_limit": "1MiB"}
    plan(project, target, *logs, page_size=900, top=top)
    for _ in range(3):
        before = logs[0].count()
        running = project.start()
        running.wait_until(lambda: logs[0].has_progressed(before, 10000))
        running.kill()

    done = min(log.count() for log in logs)
    assert project.summary("--once")["sql_tables"]["records"] == 10000 - done
    for log in logs:
        assert log.column("n") == list(range(10000))


def test_destinations_at_different_positions_each_get_every_row_once(project, sqlite):
    sqlite.execute("CREATE TABLE t (id integer PRIMARY KEY)")
    logs = [Log(project, name) for name in "abcd"]
    plan(project, sqlite, *logs, page_size=2)
    for round, log in enumerate(logs):
        project.run("--once")
        log.back_up()
        sqlite.execute(f"INSERT INTO t VALUES ({3 * round}), ({3 * round + 1}), ({3 * round + 2})")
    for log in logs:
        log.restore()
    project.run("--once")
    for log in logs:
        assert log.column("id") == list(range(12))


def test_offset_columns_bring_updates_too(project, target, copy):
    for name in ("t", "pair"):
        target.execute(
            f"""CREATE TABLE {name} (id integer PRIMARY KEY, day integer, at integer, v integer);
            INSERT INTO {name} VALUES (1, 0, 5, 0), (2, 0, 5, 0), (3, 0, 5, 0), (4, 0, 1, 0)"""
        )
    plan(project, target, copy, offset_columns={"t": "at", "p*": "day, at"}, page_size=2)
    project.run("--once")
    target.execute(
        """UPDATE t SET v = 1 WHERE id = 1; UPDATE t SET v = 2, at = 6 WHERE id = 4;
        UPDATE pair SET v = 3, day = 1, at = 0 WHERE id = 2"""
    )
    assert project.summary("--once")["sql_tables"]["records"] == 3
    for name in ("t", "pair"):
        rows = f"SELECT * FROM {name} ORDER BY id"
        assert copy.query(rows) == target.query(rows)

    target.execute("UPDATE t SET at = NULL WHERE id = 2")
    assert '"at", which is null in some rows' in project.run("--once", status=1).stderr


def test_a_table_with_no_key_is_read_whole_once(project, sqlite, copy):
    sqlite.execute("CREATE TABLE t (n integer); INSERT INTO t VALUES (1), (1), (NULL)")
    plan(project, sqlite, copy, page_size=2)
    assert "has no key" in project.run("--once").stderr
    sqlite.execute("INSERT INTO t VALUES (2)")
    assert "nothing new" in project.run("--once").stderr
    assert copy.count() == 3
    project.weir("snapshot", "p.yaml", "t")
    assert copy.count() == 4


def test_snapshot_replaces_a_table_also_where_a_destination_missed_it(project, sqlite, copy):
    sqlite.execute(
        """CREATE TABLE t (id integer PRIMARY KEY, v integer); INSERT INTO t VALUES (1, 9), (2, 8);
        CREATE TABLE other (id integer PRIMARY KEY); INSERT INTO other VALUES (1)"""
    )
    behind = Log(project, "behind")
    del behind.stage["mode"]
    plan(project, sqlite, copy, behind, page_size=1)
    project.run("--once")
    behind.back_up()
    sqlite.execute("DELETE FROM t WHERE id = 1; DELETE FROM other; INSERT INTO t VALUES (0, 1)")

    plan(project, sqlite, copy, behind, page_size=1, offset_columns={"t": "v"})
    assert "was read by key (id), but now has offset (v)" in project.run(status=1).stderr
    project.weir("snapshot", "p.yaml", "t")
    behind.restore()
    project.run("--once")
    for each in (copy, behind):
        assert each.column("id") == [0, 2]
        assert each.count("other") == 1


@pytest.mark.odbc
def test_a_database_with_no_dialect_of_its_own_is_read_by_its_catalog(project, postgres, log):
    postgres.execute(
        """CREATE TABLE t (a integer, b varchar(9), n integer, PRIMARY KEY (a, b));
        CREATE TABLE u (n integer, at integer); INSERT INTO u VALUES (1, 1), (2, 1);
        INSERT INTO t VALUES (1, 'x', 1), (1, 'y', 2), (2, 'x', 3)"""
    )
    plan(project, through_odbc(postgres), log, dialect="odbc", offset_columns={"u": "at"})
    project.run("--once")
    postgres.execute("INSERT INTO t VALUES (2, 'y', 4), (3, 'a', 5); INSERT INTO u VALUES (3, 1)")
    project.run("--once")
    assert log.column("n") == [1, 2, 3, 4, 5]
    assert log.column("n", "u") == [1, 2, 3]


def test_postgres_tables_keep_their_types_and_schemas(project, source, postgres):
    source.execute(
        """CREATE SCHEMA "odd ?"; CREATE TABLE "odd ?"."a""b" (
          "k?" uuid PRIMARY KEY, n numeric(12, 2) NOT NULL, l integer[], j jsonb, b boolean);
        INSERT INTO "odd ?"."a""b" SELECT gen_random_uuid(), n, '{1}', '[1.0]', true
          FROM generate_series(1, 3) n;
        CREATE TABLE parted (id integer PRIMARY KEY) PARTITION BY RANGE (id);
        CREATE TABLE part PARTITION OF parted DEFAULT; INSERT INTO parted VALUES (1);
        CREATE TABLE parent (id integer PRIMARY KEY); CREATE TABLE heir () INHERITS (parent);
        INSERT INTO heir VALUES (1)"""
    )
    plan(project, source, {"type": "sql", "url": postgres.url}, page_size=2)
    project.run("--once")
    for sql in (
        'SELECT * FROM "odd ?"."a""b" ORDER BY 1',
        """SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute
        WHERE attrelid = '"odd ?"."a""b"'::regclass ORDER BY attnum""",
        "SELECT * FROM parted",
        "SELECT * FROM ONLY parent",
        "SELECT * FROM heir",
    ):
        assert postgres.query(sql) == source.query(sql)
    assert "part" not in postgres.tables()


def test_rows_fit_the_same_tables_in_another_database_whatever_their_order(project, sqlite, copy):
    schema = """CREATE TABLE parent (
          id INTEGER PRIMARY KEY, b BOOLEAN, d DATE, n DECIMAL TEXT, j JSON);
        CREATE TABLE child (id INTEGER PRIMARY KEY, parent INTEGER REFERENCES parent);"""
    copy.execute(schema)
    sqlite.execute(
        schema
        + """INSERT INTO parent VALUES (1, 1, '2031-01-02', '1.50', '{"a": 1}');
        INSERT INTO child VALUES (1, 1)"""
    )
    plan(project, sqlite, copy)
    project.run("--once")
    for name in ("parent", "child"):
        assert copy.query(f"SELECT * FROM {name}") == sqlite.query(f"SELECT * FROM {name}")


def test_mysql_tables_cross_to_postgres_and_other_databases_need_a_dot(project, mariadb, postgres):
    mariadb.execute(
        f"""CREATE TABLE t (id bigint unsigned PRIMARY KEY, flag tinyint(1), at timestamp(3) NULL,
          price decimal(30, 4), size enum('s', 'l'), raw blob, word varchar(9) CHARSET latin1);
        SET time_zone = '+00:00';
        INSERT INTO t VALUES ({2**64 - 1}, 7, '2031-01-02 03:04:05.678', 1.5, 'l', x'00ff', 'é');
        CREATE DATABASE beside; CREATE TABLE beside.u (id integer PRIMARY KEY)"""
    )
    try:
        plan(project, mariadb, {"type": "sql", "url": postgres.url}, tables=["*"])
        project.run("--once")
        made = "SELECT schemaname, tablename FROM pg_tables WHERE length(tablename) = 1 ORDER BY 2"
        assert postgres.query(made) == [("public", "t")]
        plan(project, mariadb, {"type": "sql", "url": postgres.url}, tables=["*", "beside.*"])
        project.run("--once")
        assert postgres.query(made) == [("public", "t"), ("beside", "u")]
        plan(project, mariadb, {"type": "trash"}, tables=["t", "u"])
        assert 'no table "u"' in project.run("--once", status=None).stderr
    finally:
        mariadb.execute("DROP DATABASE beside")
    assert postgres.query("SET timezone = 'UTC'; SELECT t::text FROM t") == [
        (f'({2**64 - 1},7,"2031-01-02 03:04:05.678+00",1.5000,l,"\\\\x00ff",é)',)
    ]


def test_a_zero_timestamp_is_no_end_of_the_table_through_odbc(project, mysql, log):
    mysql.execute(
        """SET sql_mode = ''; CREATE TABLE t (at timestamp PRIMARY KEY, id integer);
        INSERT INTO t VALUES (0, 1), ('2031-01-02', 2), ('2031-01-03', 3)"""
    )
    plan(project, through_odbc(mysql), log, page_size=1)
    project.run("--once")
    assert log.column("id") == [1, 2, 3]


def test_sqlite_values_keep_their_own_types(project, sqlite):
    sqlite.execute(
        """CREATE TABLE t (k PRIMARY KEY, b BOOLEAN, d DATE, j JSON);
        INSERT INTO t VALUES (1, 1, '2031-01-02', '[1]'), (1.5, 7, 'never', '['),
          ('1', NULL, NULL, NULL), (CAST(x'ff' AS TEXT), NULL, NULL, NULL), (x'00', 0, '', '')"""
    )
    plan(project, sqlite, {"type": "file", "path": "out.jsonl"}, page_size=1)
    project.run("--once")
    assert "nothing new" in project.run("--once").stderr
    assert [list(row.values()) for row in project.read_lines("out.jsonl")] == [
        [1, True, "2031-01-02", [1]],
        [1.5, 7, "never", "["],
        ["1", None, None, None],
        ["/w==", None, None, None],
        ["AA==", False, "", ""],
    ]


@pytest.mark.parametrize(
    "options, message",
    [
        ({"tables": ["order"]}, 'Did you mean "orders"'),
        ({"offset_columns": {"order": "id"}}, 'no table "order"'),
        ({"offset_columns": {"orders": "ib"}}, 'no column "ib"'),
        ({"offset_columns": {"heap": "a, b"}}, "do not tell its rows apart"),
        ({"offset_columns": {"heap": "a"}}, "null in some rows"),
        ({"page_size": 0}, "a page must have"),
        (
            {"top": {"processors": [{"type": "field_remover", "tables": "hep", "fields": "/a"}]}},
            "hep",
        ),
    ],
)
def test_mistakes_are_found_before_a_run(project, sqlite, log, options, message):
    sqlite.execute(
        """CREATE TABLE orders (id integer PRIMARY KEY);
        CREATE TABLE heap (a, b); INSERT INTO heap VALUES (NULL, 1)"""
    )
    plan(project, sqlite, log, **options)
    result = project.weir("validate", "p.yaml", "--connect", status=2)
    assert message in result.stdout + result.stderr


def test_validate_and_preview_move_nothing(project, target, log):
    target.execute(
        """CREATE TABLE t (id integer PRIMARY KEY); INSERT INTO t VALUES (71), (72), (73);
        CREATE TABLE heap (n integer); INSERT INTO heap VALUES (81), (81), (81)"""
    )
    plan(project, target, log, type="jdbc_multitable_consumer")
    project.weir("validate", "p.yaml", "--connect")
    shown = project.weir("preview", "p.yaml", "-n", "2").stdout
    assert "72" in shown and "73" not in shown and "81" in shown
    project.run("--once")
    assert log.count() == log.count("heap") == 3
