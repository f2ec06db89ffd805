"""`weir import molt`: the pipelines are run, and filters are compared with the source's WHERE."""

import itertools
import json

import pytest
import yaml

from harness import ROOT

SHARED_CONDITIONS = [
    "a != 1",
    "NOT a = 1",
    "not (a > 0 or b < 0)",
    "NOT (a >= b AND s IS NOT NULL)",
    "a = b",
    "a <= b OR b IS NULL AND a <> 7",
    "a IN (1, -7, NULL)",
    "a NOT IN (1, NULL) OR b NOT IN (0, a)",
    f"a NOT IN ({', '.join(map(str, range(2, 400)))})",
    "a NOT BETWEEN b AND 3",
    "a + 1 > 0 AND NOT b * 2 - -a >= 1",
    "a / 2 = 3 OR a / 2 = -3.5",
    "d / 3 > 0.0333 AND d / 3 < 0.8334",
    "a * 0.1 = .3",
    "a % 2 = -1 OR MOD(a, 4) = 3",
    "ABS(a) > 3 AND FLOOR(d) < CEIL(d)",
    "COALESCE(a, b, 5) / 2.0 > 1",
    "(a > b) IS NOT TRUE",
    "(a > b) IS NULL",
    "(a > 0) = (b > 0)",
    "NULL",
    "NOT flag",
    "flag IS NOT FALSE AND t.a = 1 -- why",
    "s = 'it''s ${x}' OR LOWER(s) = 'a_c'",
    "s <> 'abc'",
    "s LIKE 'a_c'",
    "s NOT LIKE '%.%'",
    "s LIKE '_!_%' ESCAPE '!'",
    r"s LIKE '%\%'",
    "day >= '2024-02-29'",
    "NOT day < DATE '2024-03-01'",
]
OWN_CONDITIONS = {
    "postgres": [
        '"Odd ""name""" > A',
        "a IS DISTINCT FROM b",
        "s ILIKE 'A%'",
        "flag = 't'",
        "day = '2024-02-29'::date",
    ],
    "mysql": ['`Odd "name"` > a', "a <=> b", "a / b IS NULL", r"s = 'it\'s ${x}'", "a"],
}


def rule(table, schema="public", **options):
    return {"resource_specifier": {"schema": schema, "table": table}, **options}


def convert(project, *flags, status=0, **sections):
    for name, rules in sections.items():
        project.write(f"{name}.json", f"// {name}.json\n" + json.dumps({name: rules}))
    files = [f"{name}.json" for name in sections]
    result = project.weir("import", "molt", *files, *flags, status=status)
    project.pipeline(result.stdout)
    return result


def urls(source, target):
    return "-p", f"SOURCE_URL={source.url}", "-p", f"TARGET_URL={target.url}"


def assert_filters_agree(project, source, dialect):
    conditions = SHARED_CONDITIONS + OWN_CONDITIONS[dialect]
    odd = '"Odd ""name"""' if dialect == "postgres" else '`Odd "name"`'
    rows = zip(
        itertools.product(["NULL", -7, 0, 1, 3, 7], ["NULL", -1, 0, 1, 3]),
        itertools.cycle(["NULL", "0.10", "2.50", "-1.25"]),
        itertools.cycle(["NULL", "'abc'", "'A_C'", "'it''s ${x}'", "'1.5%'", "''", "'a\nc'"]),
        itertools.cycle(
            ["NULL, '2024-02-29'", "TRUE, NULL", "FALSE, '2024-03-01'"] * 2 + ["TRUE, '1999-01-01'"]
        ),
    )
    values = [
        f"({id}, {a}, {b}, {b}, {d}, {s}, {rest})" for id, ((a, b), d, s, rest) in enumerate(rows)
    ]
    source.execute(
        f"CREATE TABLE t (id int PRIMARY KEY, a int, b bigint, {odd} int, d decimal(6, 2),"
        f" s varchar(20), flag boolean, day date); INSERT INTO t VALUES {', '.join(values)};"
    )
    convert(project, "--dialect", dialect, filters=[rule("t", expr=each) for each in conditions])

    # Side by side, so that one run tries them all.
    pipeline = yaml.safe_load((project / "p.yaml").read_text())
    pipeline["origin"].update(id="source", snapshot="only")
    pipeline["destinations"] = []
    for number, stage in enumerate(pipeline["processors"]):
        stage["input"] = "source"
        pipeline["destinations"].append(
            {"type": "file", "path": f"{number}.jsonl", "input": stage["id"]}
        )
    project.pipeline(**pipeline)
    project.run(*urls(source, source))

    kept = {
        each: {row["id"] for row in project.read_lines(f"{n}.jsonl")}
        for n, each in enumerate(conditions)
    }
    wanted = {
        each: {id for (id,) in source.query(f"SELECT id FROM t WHERE {each}")}
        for each in conditions
    }
    assert kept == wanted
    assert [each for each in conditions if not 0 < len(wanted[each]) < len(values)] == ["NULL"]


def test_filters_keep_what_postgres_selects(project, source):
    assert_filters_agree(project, source, "postgres")


@pytest.mark.parametrize("mysql_source", ["mariadb"], indirect=True)
def test_filters_keep_what_mariadb_selects(project, mysql_source):
    assert_filters_agree(project, mysql_source, "mysql")


def test_rules_hold_for_the_copy_and_for_later_changes(project, source, postgres):
    source.execute("CREATE SCHEMA old;")
    for number, table in enumerate(
        ["part_1", "part_2", "part_x", "people", "people_2", "old.notes"]
    ):
        source.execute(
            f"CREATE TABLE {table} (id int PRIMARY KEY, gone int, ssn text, tmp_a text);"
            f"INSERT INTO {table} VALUES ({number}, 0, 's', 't'), ({number + 10}, 1, 's', 't');"
        )
    convert(
        project,
        transforms=[
            rule("people", table_rename_opts={"value": "humans"}),
            rule("part_[[:digit:]]+", table_rename_opts={"value": "parts"}),
            rule("^peo.le$", table_rename_opts={"value": "staff"}),
            rule(".*", ".*", column_exclusion_opts={"column": "^(gone|tmp_.*)$"}),
            rule("people", column_exclusion_opts={"column": "ssn", "add_computed_def": False}),
            {"resource_specifier": {"schema": "old"}, "schema_rename_opts": {"value": "new"}},
        ],
        filters=[rule("people|part_[[:digit:]]", expr="gone != 1")],
    )
    project.weir("validate", "--connect", "p.yaml", *urls(source, postgres))
    project.run("--once", *urls(source, postgres))
    source.execute("UPDATE people SET gone = 1 - gone")
    project.run("--once", *urls(source, postgres))

    assert postgres.tables() == {"parts", "part_x", "staff", "people_2", "weir_offsets"}
    assert postgres.query("SELECT * FROM staff") == [(13,)]
    assert postgres.query("SELECT * FROM parts ORDER BY id") == [(0, "s"), (1, "s")]
    assert postgres.query("SELECT * FROM new.notes ORDER BY id") == [(5, "s"), (15, "s")]


def test_column_that_a_table_lacks_is_an_error_and_not_null(project, source, sqlite):
    source.execute("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1);")
    convert(project, filters=[rule(".*", expr="is_deleted != 1")])
    assert "/is_deleted" in project.run("--once", *urls(source, sqlite), status=3).stderr


def test_patterns_may_match_parts(project):
    exclusion = rule("^ord", ".*", column_exclusion_opts={"column": "ssn"})
    (stage,) = yaml.safe_load(convert(project, "--match-parts", transforms=[exclusion]).stdout)[
        "processors"
    ]
    assert (stage["tables"], stage["fields"]) == (["ord*"], ["/*ssn*"])


def test_what_is_not_converted_is_listed_and_refused_until_removed(project):
    conditions = {
        "ROUND(x, 2) < 1": "no such function, at character 1",
        "x IN (SELECT 1)": "at character 7",
        "at < CURRENT_DATE": "CURRENT_DATE",
        "x = 'open": "has no end",
        "a || b = 'x'": "expected an operator",
        "COALESCE(a, 1) / 2 = 0": "keeps its fraction",
        "(" * 100 + "x" + ")" * 100: "nests too deeply",
        "x" + " / y" * 100: "too large",
    }
    transforms = [
        rule("t", column_exclusion_opts={"column": "a[0-9]"}),
        rule("t", column_exclusion_opts={"column": "age", "add_computed_def": True}),
        rule("t", partition_opts={"by": "day"}),
        rule("t(", table_rename_opts={"value": "u"}),
    ]
    result = convert(
        project, filters=[rule("t", expr=e) for e in conditions], transforms=transforms, status=3
    )
    flags = "-p", "SOURCE_URL=postgres://127.0.0.1/a", "-p", "TARGET_URL=sqlite:b"
    report = project.weir("validate", "p.yaml", *flags, status=2).stdout
    for reason in [
        *conditions.values(),
        "a[0-9]",
        "add_computed_def",
        "partition_opts",
        "transformation 4",
    ]:
        assert reason in result.stderr and reason in report

    convert(project, filters=[rule("t", expr="name > 'm'")], status=3)
    assert "not converted: the order of texts" in project.run(*flags, status=2).stderr
    pipeline = yaml.safe_load((project / "p.yaml").read_text())
    del pipeline["processors"][0]["unconverted"]
    project.pipeline(**pipeline)
    project.weir("validate", "p.yaml", *flags)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_file_saved_on_windows_gives_the_same(project, encoding):
    sample = ROOT / "tests/fuzz/corpus/import/molt.json"
    project.write("in.json", sample.read_text().replace("\n", "\r\n").encode(encoding))
    assert (
        project.weir("import", "molt", "in.json").stdout
        == project.weir("import", "molt", sample).stdout
    )


@pytest.mark.parametrize("text", ["", "[]", '{"filters": 1}', '{"filters": [', "PK\3\4"])
def test_other_files_are_refused(project, text):
    project.write("in.json", text)
    result = project.weir("import", "molt", "in.json", status=2)
    assert 'cannot import "in.json"' in result.stderr and "hint: " in result.stderr
