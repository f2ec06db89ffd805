"""`weir preview` and `weir graph`."""

import json

import pytest

SERVERS = """
origin: {type: postgres_cdc, url: "${UNSET_SOURCE}"}
processors:
  - {type: expression, tables: [orders], fields: {/qty: "${row.qty * 2}", /new: x}}
  - {id: size, type: selector, lanes: {large: "${row.qty > 10}"}}
destinations:
  - {type: sql, url: "${UNSET_TARGET}", input: [size.default, size.large], columns: {n: qty}}
  - {type: file, path: large.csv, input: size.large}
errors:
  - {id: rejects, type: file, path: rejects.changes}
"""


def change(op, **row):
    return {"op": op, "table": "orders", "key": ["id"], "row": row}


def steps(project, *flags, **options):
    printed = project.weir("preview", "p.yaml", "--json", *flags, **options).stdout
    return [json.loads(line) for line in printed.splitlines()]


def list_files(project):
    return sorted(path.name for path in project.folder.iterdir())


def test_each_stage_shows_its_change_without_any_server(project):
    project.pipeline(SERVERS)
    project.write_lines("in.jsonl", [change("update", id=1, qty=6), change(6, id=2, qty=1)])
    shown = project.weir("preview", "p.yaml", "--input", "in.jsonl")
    first, second = shown.stdout.split("\n\n")
    assert first.splitlines() == [
        "record 1",
        "  postgres_cdc  update orders, key id",
        '                row {"id": 1, "qty": 6}',
        "  expression    ~ row.qty: 6 -> 12",
        '                + row.new: "x"',
        "  size          to lane large",
        '  sql           would update table "orders" where id = 1: n = 12, new = "x"',
        '  file          would write to "large.csv":',
        "                id,qty,new",
        "                1,12,x",
    ]
    assert "  sql           error record: " in second and "undelete" in second
    assert shown.stderr == ""
    assert list_files(project) == ["in.jsonl", "p.yaml"]


def test_changes_may_come_from_standard_input(project):
    project.pipeline(SERVERS)
    found = steps(project, "--input", "-", input=json.dumps(change("delete", id=1, qty=0)))
    assert found[-1]["action"] == 'delete from table "orders" where id = 1'


def test_preview_neither_moves_nor_heeds_the_position(project, sqlite):
    project.write("in.csv", "id\n1\n2\n3\n")
    project.pipeline(
        origin={"type": "file", "path": "in.csv"}, destinations=[{"type": "sql", "url": sqlite.url}]
    )
    before = steps(project, "-n", 2)
    assert [step["record"]["row"] for step in before if step["stage"] == "sql"] == [
        {"id": "1"},
        {"id": "2"},
    ]
    assert list_files(project) == ["in.csv", "p.yaml"]
    project.run()
    assert sqlite.query('SELECT count(*) FROM "in"') == [(3,)]
    assert steps(project, "-n2") == before


def test_file_origin_keeps_its_options_and_shows_malformed_lines_in_their_place(project):
    project.write("other.csv", "a|b\n1|2\n3|4|5\n6|7\n8|9|0\n")
    project.pipeline(
        origin={"type": "file", "path": "in.csv", "delimiter": "|"},
        destinations=[{"type": "trash"}],
    )
    found = steps(project, "--input", "other.csv", "-n", 3)
    assert [(step["number"], step["step"]) for step in found] == [
        (1, "gave"),
        (1, "wrote"),
        (2, "refused"),
        (3, "gave"),
        (3, "wrote"),
    ]


def test_endless_origin_is_left_after_the_sample(project):
    project.pipeline(
        origin={"type": "generator"}, destinations=[{"type": "trash", "when": "${row.id > 1}"}]
    )
    assert [step["step"] for step in steps(project) if step["stage"] == "trash"] == ["skipped"] + [
        "wrote"
    ] * 9


def test_what_led_up_to_a_stop_is_shown(project):
    project.pipeline(
        origin={"type": "generator"},
        destinations=[
            {"type": "trash", "preconditions": "${row.id < 2}", "on_record_error": "stop"}
        ],
    )
    shown = project.weir("preview", "p.yaml", status=1)
    assert "record 2" in shown.stdout and "does not hold" in shown.stderr


def test_database_gives_rows_of_each_table_and_is_left_as_it_was(project, source, postgres):
    source.execute(
        "CREATE TABLE a (id int PRIMARY KEY); INSERT INTO a SELECT generate_series(1, 50);"
        "CREATE TABLE b (id int); INSERT INTO b SELECT generate_series(1, 50)"
    )
    project.pipeline(
        origin={"type": "postgres_cdc", "url": source.url},
        destinations=[{"type": "sql", "url": postgres.url}],
    )

    def sample(*flags):
        return [
            s["record"]["table"] for s in steps(project, "-n", 2, *flags) if s["stage"] == "sql"
        ]

    assert sample() == ["a", "a", "b", "b"]
    assert sample("--table", "b") == ["b", "b"]
    assert "no table" in project.weir("preview", "p.yaml", "--table", "c", status=2).stderr
    assert (
        source.query(
            "SELECT 1 FROM pg_replication_slots WHERE database = current_database()"
            " UNION ALL SELECT 1 FROM pg_publication"
        )
        == []
    )
    assert postgres.tables() == set()


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["preview", "p.yaml"], "UNSET_SOURCE"),
        (["preview", "p.yaml", "-n", "0"], "from 1 to"),
        (["graph", "p.yaml", "--format", "svg"], "mermaid and dot"),
    ],
)
def test_mistake_is_named(project, arguments, message):
    project.pipeline(SERVERS)
    assert message in project.weir(*arguments, status=2).stderr


def test_graph_has_lanes_and_the_error_feed(project):
    project.pipeline(SERVERS)
    assert project.weir("graph", "p.yaml").stdout.splitlines() == [
        "flowchart LR",
        '  s0(["postgres_cdc"])',
        '  s1["expression<br>tables: orders"]',
        '  s2["size<br>selector"]',
        '  s3[("sql")]',
        '  s4[("file")]',
        '  s5[("rejects<br>file")]',
        "  s0 --> s1",
        "  s1 --> s2",
        '  s2 -->|"default"| s3',
        '  s2 -->|"large"| s3',
        '  s2 -->|"large"| s4',
        '  s6(["error records"])',
        "  s6 --> s5",
    ]
    assert '  s2 -> s4 [label="large"]\n' in project.weir("graph", "p.yaml", "--format=dot").stdout
    edges = json.loads(project.weir("graph", "p.yaml", "--json").stdout)["edges"]
    assert edges[-1] == {"from": "size", "lane": "large", "to": "file"}


def test_names_stay_text_in_a_graph(project):
    project.pipeline(
        origin={"type": "generator", "id": '"]<b>\\\n'}, destinations=[{"type": "trash"}]
    )
    assert '"#34;]#60;b#62;#92; <br>' in project.weir("graph", "p.yaml").stdout
    assert r'label="\"]<b>\\ \ngenerator"' in project.weir("graph", "p.yaml", "--format=dot").stdout
