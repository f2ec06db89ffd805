"""A user's SQL is read as its database reads it: strings, quoted names and comments."""

import pytest

from changes import change, load, load_fails, rows
from odbc import through_odbc
from sql_origins import Log

HOSTILE = "\\'\"; -- ? #"

# Each is an expression for the text it's?, with a comment that hides a quote and a placeholder.
SPELLINGS = {
    "mysql": [
        "'it\\'s?' # it's ?\n",
        '"it\'s?" -- "?\n',
        "concat('it\\'s?', left('\\\\', 1--1-2)) /* /* '? */",
        "/*!50000 'it''s?' */",
        "(SELECT $a FROM (SELECT 'it''s?' AS $a, 1 AS $1, 2 AS `\\`) q)",
    ],
    "postgres": ["E'it\\'s?' /* /* */ '? */", "$a$it's?$a$ -- '?\n", "ltrim('\\it''s?', '\\')"],
    "sqlite": ["(SELECT [it's?] FROM (SELECT 'it''s?' AS [it's?]))", "ltrim('\\it''s?', '\\')"],
}


@pytest.fixture(
    params=[
        "mariadb",
        "mysql",
        *(pytest.param(name, marks=pytest.mark.odbc) for name in ("odbc", "odbc-dialect")),
    ]
)
def mysql_like(request):
    """A database and the options that reach it."""
    if not request.param.startswith("odbc"):
        return request.getfixturevalue(request.param), {}
    options = {"dialect": "odbc"} if request.param == "odbc-dialect" else {}
    return through_odbc(request.getfixturevalue("mariadb")), options


def look_up(project, database, query, line, status=0, **options):
    project.write_lines("in.jsonl", [line])
    project.pipeline(
        origin={"type": "file", "path": "in.jsonl", "format": "jsonl"},
        processors=[{"type": "sql_lookup", "url": database.url, "query": query, **options}],
        destinations=[{"type": "file", "path": "out.jsonl", "format": "jsonl"}],
    )
    result = project.run(status=status)
    return project.read_lines("out.jsonl")[0] if status == 0 else result.stderr


def test_a_lookup_binds_after_each_spelling(project, target):
    target.execute("CREATE TABLE t (id int)")
    spellings = list(enumerate(SPELLINGS[target.kind]))
    columns = ", ".join(f"{each} AS a{n}, '${{row.v}}' AS b{n}" for n, each in spellings)
    found = look_up(project, target, f"SELECT {columns}", {"v": HOSTILE})
    for n, _ in spellings:
        assert (found[f"a{n}"], found[f"b{n}"]) == ("it's?", HOSTILE)


def test_a_script_binds_after_each_spelling(project, target):
    target.execute("CREATE TABLE log (a text, b text)")
    calls = [
        f"tx:exec([=[INSERT INTO log SELECT {each}, ?]=], ops[1].row.v)"
        for each in SPELLINGS[target.kind]
    ]
    script = "function on_write(ops, tx) " + " ".join(calls) + " end"
    load(project, target, [change("insert", v=HOSTILE)], script=script)
    assert rows(target, "log") == [("it's?", HOSTILE)] * len(calls)


def test_mysql_strings_with_values_keep_their_escapes(project, mysql_like):
    database, options = mysql_like
    query = """SELECT 'it\\'s\\t${row.v}\\\\''\\%' AS a, "${row.v}\\"''" AS b, 5--${row.n} AS c,
        hex('\\0${row.n}') AS d # ${row.other}
        /*! , concat(${row.v}) AS e */"""
    found = look_up(project, database, query, {"v": HOSTILE, "n": 2}, **options)
    assert [found[name] for name in "abcde"] == [
        f"it's\t{HOSTILE}\\'\\%",
        f"{HOSTILE}\"''",
        7,
        "0032",
        HOSTILE,
    ]


def test_mysql_origin_finds_its_offset_and_its_limit(project, mysql_like):
    database, options = mysql_like
    database.execute("CREATE TABLE t (id int); INSERT INTO t VALUES (1), (2), (3)")
    query = "# what's new\nSELECT id FROM t WHERE 'it\\'s' <> '' AND id > ${OFFSET} ORDER BY id"
    origin = {"type": "sql_query", "url": database.url, "query": query + " LIMIT 1 # or more"}
    origin.update(offset_column="id", initial_offset="0", table="t", **options)
    log = Log(project)
    project.pipeline(origin=origin, destinations=[log.stage])
    project.run("--once")
    assert log.column("id") == [1, 2, 3]


@pytest.mark.parametrize("sql", ["/*!50000 COMMIT */", "# first\nCOMMIT"])
def test_no_mysql_comment_hides_a_commit(project, mariadb, sql):
    script = f"function on_write(ops, tx) tx:exec([[{sql}]]) end"
    report = load_fails(project, mariadb, [change("insert", v=1)], script=script)
    assert "cannot begin or end the transaction" in report


@pytest.mark.odbc
def test_behind_odbc_the_connection_tells_the_lexicon(project, postgres):
    """In MySQL this is a string, so it passes until weir knows the database."""
    report = look_up(project, through_odbc(postgres), 'SELECT "${row.v}"', {"v": 1}, status=2)
    assert "cannot be part of a name" in report
