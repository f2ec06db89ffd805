"""The layouts that weir follows through statements, against what the servers make of them."""

import json
import os
import random
import re
import subprocess
from contextlib import closing

import pymysql
import pytest

from harness import BUILD

ROUNDS = int(os.environ.get("WEIR_DDL_ROUNDS", 8))
MODES = {"REAL_AS_FLOAT": 1, "ANSI_QUOTES": 4, "NO_BACKSLASH_ESCAPES": 1 << 20}
RAW = "surrogateescape"  # MariaDB shows the bytes of binary defaults as they are.
SHAPES = "point|linestring|polygon|multi\\w+|geom\\w*collection"


def plain_type(text):
    """A type without what only affects how values are shown."""
    text = re.sub(r"^(\w*int|year|float|double)\([\d,]+\)", r"\1", text)
    text = re.sub(r" zerofill$| /\*.*\*/$", "", text)
    return re.sub(f"^({SHAPES})$", "geometry", text).replace("\\n", "\n")


def get_defaults(layout):
    """Those that weir is sure of."""
    return {name: value for name, *_, is_known, value in layout["columns"] if is_known}


class Follower:
    """Runs statements on table t, and checks each against the server."""

    def __init__(self, cursor, probe, is_mariadb):
        self.cursor, self.probe, self.is_mariadb = cursor, probe, is_mariadb
        release = re.findall(r"\d+", self.query("SELECT VERSION()")[0][0])
        self.version = "{}{:0>2}{:0>2}".format(*release)
        self.layout = None
        self.set_mode()

    def query(self, sql):
        self.cursor.execute(sql)
        return [[None if c is None else c.decode(errors=RAW) for c in row] for row in self.cursor]

    def set_mode(self, *modes, explicit=1):
        self.query(f"SET sql_mode = '{','.join(modes)}'")
        self.query(f"SET explicit_defaults_for_timestamp = {explicit}")
        self.mode, self.explicit = sum(MODES[mode] for mode in modes), explicit

    def ask(self, stored, sql, mode, is_shown=False):
        settings = f"{self.is_mariadb:d} {self.version} {mode} {self.explicit} {is_shown:d}"
        self.probe.stdin.write(f"{settings}\0{stored}\0{sql}\0".encode(errors=RAW))
        self.probe.stdin.flush()
        return json.loads(self.probe.stdout.readline())

    def read_shown(self):
        text = self.query("SHOW CREATE TABLE t")[0][1]
        shown = self.ask("", text, self.mode & MODES["ANSI_QUOTES"], is_shown=True)
        assert shown["error"] is None, text
        catalog = self.query(
            "SELECT COLUMN_NAME, COLUMN_TYPE, NULLIF(CHARACTER_SET_NAME, 'binary'), IS_NULLABLE"
            " FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = DATABASE()"
            " AND TABLE_NAME = 't' ORDER BY ORDINAL_POSITION"
        )
        json_type = "longtext" if self.is_mariadb else "json"
        assert [
            (c[0], json_type if c[1] == "json" else c[1], *c[2:4]) for c in shown["columns"]
        ] == [(name, plain_type(kind), *rest) for name, kind, *rest in catalog], text
        return shown

    def read_row(self, layout, table="t"):
        """The table's one row, spelt as in records."""
        selected = []
        for name, kind, charset, *_ in layout["columns"]:
            name = "`" + name.replace("`", "``") + "`"
            if re.match(r"\w*(binary|blob)|geometry", kind):
                selected.append(f"CONCAT(CHAR(92), 'x', LOWER(HEX({name})))")
            elif re.match(r"\w*int|bit|year|decimal", kind):
                selected.append(f"CONCAT({name} + 0)")
            else:
                selected.append(f"CONVERT({name} USING utf8mb4)")
        rows = self.query(f"SELECT {', '.join(selected)} FROM {table}")
        row = {}
        for (name, kind, *_), value in zip(layout["columns"], rows[0] if rows else ()):
            if value is not None and re.match("float|double", kind):
                value = repr(float(value)).removesuffix(".0")
            elif value is not None and kind.startswith("timestamp"):
                value += "+00"
            row[name] = value
        return row

    def read_defaults(self, layout):
        self.query("CREATE TABLE fresh LIKE t")
        self.query("INSERT IGNORE INTO fresh () VALUES ()")
        row = self.read_row(layout, "fresh")
        self.query("DROP TABLE fresh")
        return row

    def run(self, sql):
        if sql.startswith("CREATE TABLE"):
            self.query("DROP TABLE IF EXISTS t")
        self.query(sql)
        return self.check(sql)

    def check(self, sql):
        """Returns the answer. After a failure it goes on from the catalog, as the origin does."""
        creates = sql.startswith("CREATE TABLE")
        answer = self.ask("" if creates else self.layout["stored"], sql, self.mode)
        shown = self.read_shown()
        story = f"{sql}\nafter {self.layout and self.layout['stored']}"
        if creates:
            self.query("INSERT IGNORE INTO t () VALUES ()")
        row = self.read_row(shown)

        if answer["error"] is None:
            assert [c[:5] for c in answer["columns"]] == [c[:5] for c in shown["columns"]], story
            assert (answer["key"], answer["charset"]) == (shown["key"], shown["charset"]), story
        # There is no such row if the defaults break a check.
        if defaults := self.read_defaults(shown):
            for layout in [shown] if answer["error"] else [shown, answer]:
                known = get_defaults(layout)
                assert known == {name: defaults[name] for name in known}, story
        if not creates and answer["rewrite"] is None and self.row:
            assert row == {c[0]: self.row.get(c[0], c[5]) for c in answer["columns"]}, story
        self.layout, self.row = shown if answer["error"] else answer, row
        return answer

    def follow(self, script):
        """A statement may start with the server that it is for, and with "!" if it rewrites. Its
        further lines are indented."""
        for line in re.split(r"\n(?! {12})", script.strip()):
            server, rewrites, sql = re.match(r"(?s) *(mariadb: |mysql: )?(!?)(.*)", line).groups()
            if server in (None, "mariadb: " if self.is_mariadb else "mysql: "):
                answer = self.run(sql)
                assert answer["error"] is None, sql
                assert bool(answer["rewrite"]) == bool(rewrites), (sql, answer["rewrite"])


@pytest.fixture
def follower(mysql_source):
    program = BUILD / "tests/probe/mysql-ddl"
    with subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as probe:
        with closing(mysql_source.connect()) as connection:
            connection.use_unicode = False
            yield Follower(connection.cursor(), probe, mysql_source.server.is_mariadb)
    assert probe.returncode == 0


# Each type, with defaults that the old rows of a table are sure to get.
TYPES = {
    "BOOL": ["TRUE", "false"],
    "INT1(3) ZEROFILL": ["7"],
    "SMALLINT SIGNED": ["-007", "'12'", "+3"],
    "MIDDLEINT UNSIGNED": ["5.0"],
    "INTEGER(11)": ["0"],
    "INT8 UNSIGNED": ["18446744073709551615"],
    "NUMERIC": ["12"],
    "DEC(6,2)": ["2.5", "'-.25'", "3"],
    "FIXED(9,2) UNSIGNED": ["1.500"],
    "FLOAT": ["0.1"],
    "FLOAT(30)": ["-1234567.125"],
    "FLOAT(7,3)": ["1.25"],
    "DOUBLE PRECISION": ["'2.50'"],
    "REAL": ["3"],
    "BIT": ["b'1'", "0"],
    "BIT(12)": ["0x0102", "0b101"],
    "YEAR": ["2024"],
    "TIME": ["'08:30:00'"],
    "TIME(2)": ["'23:59:59.5'"],
    "CHAR": ["'x'"],
    "CHARACTER(8) BINARY": ["'ab  '", "12"],
    "NATIONAL CHAR(5)": ["N'ab'"],
    "CHAR(4) BYTE": ["'a'"],
    "CHAR(6) ASCII": ["'é'"],
    "CHAR(6) UNICODE": ["'é'"],
    "BINARY(3)": ["x'00ff'", "'a\\0'"],
    "VARCHAR(20)": ["'it''s' \" so\"", "'a\\tb\\%\\\\ '", "''", "_utf8mb4'x'"],
    "CHAR VARYING(30) CHARSET utf8": ["'日本'"],
    "NATIONAL VARCHAR(9)": ["'x'"],
    "VARCHAR(40) COLLATE latin1_bin": ["'ü'"],
    "VARCHAR(12) CHARACTER SET utf8mb4": ["'🙂'"],
    "VARCHAR(7) CHARACTER SET binary": ["'ab'"],
    "VARBINARY(9)": ["0xABC", "''"],
    "ENUM('a','b ','it''s','x\\\\y','l\\nf')": ["'b'", "'it''s'"],
    "ENUM('a','b','it''s','x\\\\y','l\\nf','more')": ["'more'"],
    "ENUM('é',0x41) CHARSET utf8mb4": ["'é'"],
    "SET('r','g','b')": ["'r,b'", "''"],
    "TINYTEXT": [],
    "TEXT": [],
    "TEXT(100)": [],
    "TEXT(20000) CHARSET latin1": [],
    "TEXT CHARACTER SET binary": [],
    "LONG": [],
    "LONG VARCHAR": [],
    "LONG VARBINARY": [],
    "LONGTEXT": [],
    "BLOB(255)": [],
    "BLOB(70000)": [],
    "LONGBLOB": [],
}
# Without a default these are known only if they may be NULL.
NULL_OR_DEFAULT = {
    "DATE": ["'2024-02-29'"],
    "DATETIME": ["'2024-02-29 01:02:03'", "'2024-02-29'"],
    "DATETIME(3)": ["'2024-02-29 01:02:03.4'"],
    "TIMESTAMP(6)": [],
    "JSON": [],
    "POINT": [],
}
ALL_TYPES = TYPES | NULL_OR_DEFAULT
ODD_DEFAULTS = [
    "1.255", "-0", "1e2", "'1e2'", "' 1'", "'A'", "2", "70", "'0'", "'b,r'", "0x31", "(1 + 1)",
    "('ab')", "('{}')", "'{}'", "'é'", "NOW()", "'2024-2-9'", "'2024-02-09 01:02:03.456789'",
    "'0000-00-00'", "'100:00:00'", "20240209", "NULL", "'ab      '", "TRUE", "0.1234567",
]  # fmt: skip


def test_every_type_is_added_with_the_value_that_old_rows_get(follower):
    definitions = [f"{kind} NULL" for kind in ALL_TYPES] + [f"{kind} NOT NULL" for kind in TYPES]
    definitions += [f"{kind} DEFAULT {v}" for kind, values in ALL_TYPES.items() for v in values]
    clauses = ", ".join(f"ADD c{i} {text}" for i, text in enumerate(definitions))
    follower.follow(f"CREATE TABLE t (id INT PRIMARY KEY) ENGINE MyISAM\nALTER TABLE t {clauses}")
    assert len(get_defaults(follower.layout)) == 1 + len(definitions)


def test_defaults_are_followed(follower):
    follower.follow(
        """
        CREATE TABLE t (id INT, a INT DEFAULT 1, b CHAR(3) NOT NULL DEFAULT 'b', c DOUBLE DEFAULT 1,
            d INT DEFAULT 4, e TIMESTAMP(2) NOT NULL DEFAULT '0000-00-00 00:00:00',
            f DATE DEFAULT '0000-00-00', g INT DEFAULT 7, h INT DEFAULT 8, PRIMARY KEY (id))
        ALTER TABLE t ALTER a DROP DEFAULT, ALTER b DROP DEFAULT, ALTER c SET DEFAULT 2.5
        ALTER TABLE t MODIFY d BIGINT, ALTER h SET DEFAULT (RAND()), ADD i FLOAT DEFAULT 0.5
        !ALTER TABLE t CHANGE g j CHAR(2) DEFAULT 'j' FIRST, RENAME COLUMN c TO k
        """
    )
    assert get_defaults(follower.layout) == dict(
        id="0", a=None, b="", k="2.5", d=None, e="0000-00-00 00:00:00.00+00", f="0000-00-00",
        i="0.5", j="j",
    )  # fmt: skip


def test_defaults_that_the_catalog_garbles_are_not_known(follower):
    follower.run(
        "CREATE TABLE t (a FLOAT DEFAULT 1.0000001, b CHAR DEFAULT '🙂', c FLOAT DEFAULT 0)"
    )
    assert get_defaults(follower.read_shown()) == {"c": "0"}


def test_columns_move_as_on_the_server(follower):
    follower.follow(
        """
        CREATE TABLE t (id INT KEY, a INT DEFAULT 1, b CHAR(3) DEFAULT 'b', c TEXT) CHARSET latin1
        ALTER TABLE t ADD x INT FIRST, ADD COLUMN (y INT DEFAULT 4, z CHAR(2)), ADD w INT AFTER y
        ALTER TABLE t MODIFY a BIGINT AFTER z, MODIFY b VARCHAR(9) FIRST, DROP COLUMN x
        ALTER TABLE t ADD v VARCHAR(3) NOT NULL AFTER b, DEFAULT CHARSET = utf8mb3, ALGORITHM=COPY
        !ALTER TABLE t CHANGE a y BIGINT, CHANGE y a INT AFTER y
        !ALTER TABLE t RENAME COLUMN a TO y, RENAME COLUMN y TO a, ADD u INT AFTER a
        !ALTER TABLE t DROP u, ADD u INT DEFAULT 9
        !ALTER TABLE t MODIFY U INT
        ALTER TABLE t ALTER U SET DEFAULT -1, ALTER COLUMN a DROP DEFAULT, COMMENT 'x', FORCE
        ALTER TABLE t CONVERT TO CHARACTER SET utf8mb4 COLLATE utf8mb4_bin
        !ALTER TABLE t CONVERT TO CHARSET latin1
        !ALTER TABLE t CONVERT TO CHARACTER SET binary
        ALTER TABLE t ADD `odd``name` TEXT, ADD 1st INT, ADD é INT /*!99999 ,ADD no INT */,
            ENGINE=InnoDB
        !ALTER TABLE t ADD g INT AS (id + 1) STORED, ADD h INT GENERATED ALWAYS AS (id) VIRTUAL
        !ALTER TABLE t ADD at TIMESTAMP(3) NOT NULL DEFAULT NOW(3) ON UPDATE CURRENT_TIMESTAMP(3)
        ALTER TABLE t ADD i INT INVISIBLE COMMENT 'a, b', ADD CONSTRAINT ck CHECK (id >= 0)
        ALTER TABLE t DROP CONSTRAINT ck, DROP É, ORDER BY id, a
        mariadb: ALTER TABLE t NOWAIT ADD IF NOT EXISTS a TEXT, DROP IF EXISTS no,
            ADD IF NOT EXISTS n INT
        mariadb: ALTER TABLE t DROP n, ADD COLUMN IF NOT EXISTS n INT, MODIFY IF EXISTS no INT
        mariadb: SET STATEMENT lock_wait_timeout=9 FOR ALTER ONLINE TABLE t ADD j JSON DEFAULT '{}'
        mariadb: !ALTER IGNORE TABLE t ADD UNIQUE (a)
        """
    )


def test_the_key_is_followed(follower):
    follower.follow(
        """
        CREATE TABLE t (a INT, b INT NOT NULL, c VARCHAR(9) NOT NULL, UNIQUE (a), UNIQUE p (c(3)))
        !CREATE UNIQUE INDEX whole USING BTREE ON t (b DESC, c) COMMENT 'x'
        ALTER TABLE t RENAME INDEX whole TO w, ADD INDEX (b), ADD FULLTEXT KEY f (c)
        !DROP INDEX w ON t
        !ALTER TABLE t ADD CONSTRAINT pk PRIMARY KEY (A, b)
        ALTER TABLE t MODIFY a BIGINT, DROP KEY f
        !ALTER TABLE t DROP PRIMARY KEY
        !ALTER TABLE t DROP CONSTRAINT a, DROP INDEX p
        !ALTER TABLE t ADD id SERIAL FIRST
        ALTER TABLE t MODIFY id BIGINT UNSIGNED AUTO_INCREMENT, AUTO_INCREMENT = 50
        ALTER TABLE t ADD up BIGINT UNSIGNED,
            ADD FOREIGN KEY (up) REFERENCES t (id) ON DELETE SET NULL
        ALTER TABLE t DROP FOREIGN KEY t_ibfk_1
        mysql: ALTER TABLE t ADD UNIQUE ((a + b)), ALTER INDEX b INVISIBLE
        mariadb: CREATE UNIQUE INDEX IF NOT EXISTS id ON t (b)
        mariadb: !CREATE OR REPLACE UNIQUE INDEX id ON t (id, b)
        """
    )


def test_unique_indexes_keep_the_order_of_the_server(follower):
    follower.follow(
        """
        CREATE TABLE t (a INT UNIQUE, b INT UNIQUE, c INT)
        !ALTER TABLE t MODIFY b INT NOT NULL
        !ALTER TABLE t MODIFY a INT NOT NULL
        ALTER TABLE t ADD INDEX (c)
        """
    )
    assert follower.layout["key"] == ["a" if follower.is_mariadb else "b"]
    follower.follow(
        """
        CREATE TABLE t (a INT NOT NULL UNIQUE, b INT NOT NULL UNIQUE, c INT UNIQUE, d INT UNIQUE)
        !ALTER TABLE t MODIFY a INT
        !ALTER TABLE t MODIFY a INT NOT NULL
        !ALTER TABLE t DROP a, DROP b, ADD PRIMARY KEY (c), MODIFY d INT NOT NULL
        !ALTER TABLE t DROP PRIMARY KEY
        """
    )
    assert follower.layout["key"] == ["d"]


def test_table_options_and_partitions(follower):
    follower.follow(
        """
        CREATE TABLE t (id INT KEY) ROW_FORMAT DYNAMIC, COLLATE=latin1_bin STATS_PERSISTENT=0
        ALTER TABLE t ADD a TEXT PARTITION BY RANGE (id) (PARTITION p VALUES LESS THAN (5))
        ALTER TABLE t ADD PARTITION (PARTITION q VALUES LESS THAN MAXVALUE)
        !ALTER TABLE t TRUNCATE PARTITION q
        !ALTER TABLE t DROP PARTITION q
        ALTER TABLE t REMOVE PARTITIONING
        CREATE TABLE t (a INT AUTO_INCREMENT NULL UNIQUE, b TEXT(0), c BLOB(0), d DEC(0))
        mysql: CREATE TABLE t (p POINT SRID 4326, a INT COLUMN_FORMAT FIXED STORAGE DISK,
            b INT CHECK (b > 0) NOT ENFORCED)
        mysql: CREATE TABLE t (a TEXT DEFAULT (CONCAT('a', ')')), b INT AS (1) NOT NULL,
            j JSON DEFAULT ('[]'))
        mariadb: CREATE TABLE t (a UUID DEFAULT UUID(), b INET4, c INET6, d TEXT COMPRESSED,
            e TEXT UNIQUE) PAGE_COMPRESSED=1
        mariadb: CREATE TABLE t (a JSON CHECK (a > ''), b LONGTEXT CHECK (JSON_VALID(B)),
            c CHAR COLLATE uca1400_ai_ci)
        mariadb: CREATE TABLE t (a INT, b INT DEFAULT (-a), c INT DEFAULT a,
            d DATE DEFAULT DATE'2024-01-01', e POINT REF_SYSTEM_ID=1)
        mariadb: CREATE TABLE t (a INT KEY, b INT WITHOUT SYSTEM VERSIONING) WITH SYSTEM VERSIONING
        mariadb: CREATE TABLE t (a INT KEY, s TIMESTAMP(6) AS ROW START,
            e TIMESTAMP(6) AS ROW END, PERIOD FOR SYSTEM_TIME (s, e)) WITH SYSTEM VERSIONING
        mariadb: CREATE TABLE t (a INT, s DATE, e DATE DEFAULT '2024-01-01', PERIOD FOR p (s, e),
            PRIMARY KEY (a, p WITHOUT OVERLAPS))
        """
    )


def test_settings_change_what_a_statement_means(follower):
    follower.set_mode(*MODES, explicit=0)
    follower.follow(
        """
        CREATE TABLE t ("a b" REAL, c TIMESTAMP, d TIMESTAMP NULL, e ENUM('x\\'),
            f TIMESTAMP AS (c))
        ALTER TABLE "t" ADD "g""h" CHAR(5) DEFAULT '\\n'
        !ALTER TABLE t ADD i TIMESTAMP
        """
    )


def test_defaults_that_servers_change_are_not_taken_as_written(follower):
    follower.follow(
        """
        CREATE TABLE t (id INT)
        !ALTER TABLE t ADD a ENUM('x','X') DEFAULT 'X'
        !ALTER TABLE t ADD b SET('','x') DEFAULT ',x'
        ALTER TABLE t ADD c TEXT DEFAULT ('x')
        mysql: !ALTER TABLE t ADD d TEXT DEFAULT ''
        mysql: !ALTER TABLE t ADD e TINYINT DEFAULT (300)
        """
    )


def make_definition(rng):
    kind = rng.choice(list(ALL_TYPES) + ["INT", "BIGINT", "VARCHAR(50)"] * 8)
    values = ALL_TYPES.get(kind, ["1"]) if rng.random() < 0.7 else ODD_DEFAULTS
    default = f" DEFAULT {rng.choice(values)}" if values and rng.random() < 0.6 else ""
    key = rng.choice([""] * 14 + [" UNIQUE", " UNIQUE", " PRIMARY KEY"])
    return kind + rng.choice(["", "", " NULL", " NOT NULL", " NOT NULL"]) + default + key


def make_clause(rng, names):
    old, other = rng.choice(names), rng.choice(names)
    new = rng.choice([name for name in "abcdefghijkl" if name not in names] + [other])
    place = rng.choice(["", "", " FIRST", f" AFTER {other}", f" AFTER {new}"])
    charset = rng.choice(["latin1", "utf8mb3", "utf8mb4", "utf16"])
    return rng.choice(
        [f"ADD {new} {make_definition(rng)}{place}"] * 5
        + [f"MODIFY {old} {make_definition(rng)}{place}"] * 3
        + [f"DROP {old}"] * 2
        + [
            f"CHANGE {old} {new} {make_definition(rng)}{place}",
            f"RENAME COLUMN {old} TO {new}",
            f"ADD IF NOT EXISTS {other} {make_definition(rng)}",
            f"ALTER {new} SET DEFAULT 1",
            f"ALTER {old} SET DEFAULT {rng.choice(ODD_DEFAULTS)}",
            f"ALTER {old} DROP DEFAULT",
            f"ADD {rng.choice(['UNIQUE', 'UNIQUE', 'INDEX', 'PRIMARY KEY'])} ({old})",
            f"ADD UNIQUE {new} ({old}, {other})",
            f"DROP INDEX {old}{rng.choice(['', '', '_2'])}",
            "DROP PRIMARY KEY",
            f"{rng.choice(['DEFAULT', 'CONVERT TO'])} CHARACTER SET {charset}",
        ]
    )


def test_random_statements(follower):
    answers = []
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        follower.run("CREATE TABLE t (a INT NOT NULL DEFAULT 3, b VARCHAR(9) DEFAULT 'é ', c INT)")
        for _ in range(25):
            names = [column[0] for column in follower.layout["columns"]]
            sql = "ALTER TABLE t " + ", ".join(
                make_clause(rng, names) for _ in range(rng.choice([1, 1, 2, 3]))
            )
            try:
                follower.query(sql)
            except pymysql.MySQLError:
                continue
            answers.append(follower.check(sql))

    failures = [answer["error"] for answer in answers if answer["error"]]
    assert len(failures) < len(answers) / 10, failures
    assert sum(answer["rewrite"] is None for answer in answers) > len(answers) / 4
