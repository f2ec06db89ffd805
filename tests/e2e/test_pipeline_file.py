"""The options of a pipeline and of every stage, and what is said of mistakes."""

import json
import os

import pytest

from probe import PLUGIN

GENERATOR = {"type": "generator", "count": 4}
TRASH = {"type": "trash"}
OUT = {"type": "file", "path": "out.jsonl"}
MINIMAL = "origin: {type: generator}\ndestinations: [{type: trash}]\n"
MARK = {"type": "expression", "fields": {"/seen": True}}


def mistakes(project, text=None, *flags, **sections):
    project.pipeline(text, **sections)
    return project.weir("validate", "p.yaml", *flags, status=2).stdout


def column(project, field="id", name="out.jsonl"):
    return [row.get(field) for row in project.read_lines(name)]


def changes(project, *records):
    project.write_lines("in.jsonl", records)
    return {"type": "file", "path": "in.jsonl", "format": "changes"}


def test_version_one_is_read(project):
    project.pipeline("version: 1\n" + MINIMAL)
    assert project.weir("validate", "p.yaml").stdout == "p.yaml: valid\n"


@pytest.mark.parametrize(
    "line, message",
    [
        ("version: 2", "does not read pipelines of this version"),
        ("name: a/b", "cannot be a pipeline's name"),
        ("name: ..", "cannot be a pipeline's name"),
        ("name: ''", "cannot be a pipeline's name"),
        ("memory_limit: 64", "at least 1MiB"),
        ("health_timeout: 0s", "at least 1s"),
        ("memory_limit: lots", "as in 64MiB"),
        ("memory_limit: 99999999999999GiB", "as in 64MiB"),
        ("max_record_size: 2GiB", "between 1B and 1GiB"),
        ("max_error_records: -1", "not negative"),
        ("start_timeout: 5", "as in 5s"),
        ("retry_timeout: [5s]", "takes a single value"),
        ("parameters: [a]", "takes a mapping"),
        ("name: ${row.id}", "cannot read a record"),
        ("name: ${nowhere}", 'parameter "nowhere" is not set'),
        ("procesors: []", 'Did you mean "processors"'),
        ("origin: {type: generator}", '"origin" is given twice'),
        ("processors: [{type: trash}]", 'belongs under "destinations"'),
        ("processors: [{type: field_remover}]", 'needs the option "fields"'),
        ("processors: [{type: field_remover, fields: ssn}]", 'Write "/ssn"'),
        ("processors: [expression]", "has no type"),
        ("processors: [{type: expression, id: a.b}]", "cannot be empty or hold a dot"),
        ("processors: [{type: expression, tables: []}]", '"tables" is empty'),
        ("processors: [{type: expression, on_record_error: discrad}]", 'Did you mean "discard"'),
        (
            "processors: [{type: expression, input: trash}]",
            'no earlier stage or lane is called "trash"',
        ),
        ("processors: [{type: expression, input: [generator, generator.default]}]", "twice"),
        ("processors: [{type: expression, id: a}, {type: expression, id: a}]", 'has the id "a"'),
        ("processors: [{type: selector, lanes: {a: true}}]", 'no stage reads "selector.a"'),
        ("processors: [{type: selector, lanes: {default: true}}]", "takes no condition"),
        ("errors: [{type: trash, input: generator}]", "takes no input"),
        ("---\nname: b", "second YAML document"),
    ],
)
def test_mistake_is_reported_once(project, line, message):
    report = mistakes(project, f"{MINIMAL}{line}\n")
    assert message in report
    assert report.count(": error: ") == 1


@pytest.mark.parametrize(
    "content, message",
    [
        (b"", "the file is empty"),
        (b"just words", "must be a mapping"),
        (b"name: a", "has no origin"),
        (b"origin: [{type: generator}]", "one origin, not a list"),
        (b"name: caf\xe9", "p.yaml:1:10: error: the file is not UTF-8"),
        (b"origin:\n\ttype: generator", "Indent with spaces"),
        (b"```yaml\nname: a\n```", "Remove the Markdown fence"),
        (b"version:\xc2\xa01\nname: ${a}", "no-break space"),
        (b"name: a\rid: caf\xe9", "p.yaml:2:8: error: the file is not UTF-8"),
        ("name: a".encode("utf-16")[:-1], "starts as UTF-16LE"),
        ("name: “a”".encode(), "p.yaml:1:7: error: a typographic quote"),
        ("name: “a: b”".encode(), "typographic quotes"),
        ("name: a\u00a0".encode(), "p.yaml:1:7: error: a no-break or invisible space (U+00A0)"),
        ("origin:\n\u00a0\u00a0type: a".encode(), "p.yaml:2:1: error: a no-break"),
        ("origin:\n  type:\u00a0a".encode(), "p.yaml:2:3: error: a no-break"),
        ("destinations:\n  – type: trash".encode(), "p.yaml:2:3: error: a long dash"),
        (b"a: " + b"[" * 100000, "nests deeper than 256"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_file_that_is_no_pipeline_is_refused(project, content, message):
    project.write("p.yaml", content)
    assert message in project.weir("validate", "p.yaml", status=2).stdout


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_file_saved_on_windows_is_read(project, encoding):
    project.write("p.yaml", MINIMAL.replace("\n", "\r\n").encode(encoding))
    assert project.summary()["trash"]["records"] == 10


def test_bare_words_stay_text_unless_they_are_true_or_false(project):
    project.pipeline(
        "origin: {type: generator, count: 1}\n"
        "processors: {type: expression, when: yes,\n"
        "  fields: {/a: True, /b: NO, /c: 007, /d: '“x”'}}\n"
        "destinations: {type: file, path: out.jsonl, header: off}\n"
    )
    project.run()
    assert [column(project, field) for field in "abcd"] == [[True], ["NO"], ["007"], ["“x”"]]


@pytest.mark.parametrize(
    "given, warning",
    [
        ("rows=1", None),
        ("spare=1", None),
        ("rwos=1", 'no parameter "rwos"; did you mean "rows"?'),
        ("colour=1", 'no parameter "colour", so -p sets nothing'),
    ],
)
def test_parameter_that_nothing_uses_gets_a_warning(project, given, warning):
    origin = {**GENERATOR, "count": "${rows:-2}"}
    project.pipeline(parameters={"spare": 0}, origin=origin, destinations=[TRASH])
    said = project.run("--quiet", "-p", given).stderr
    assert warning in said if warning else said == ""


def test_mistake_is_shown_with_its_place_line_and_hint(project):
    assert mistakes(
        project, MINIMAL + 'processors:\n  - type: expression\n    when: "${row.é = 1}"\n'
    ) == (
        'p.yaml:5:20: error: expected an operator or "}" in the expression\n'
        '    5 |     when: "${row.é = 1}"\n'
        "      |                    ^\n"
        "hint: Compare with ==.\n"
    )


def test_all_mistakes_are_reported_in_the_files_order(project):
    text = """\
destinations:
  - {type: trash, input: nowhere}
  - {type: trsh}
origin: {type: generator, cuont: 1, rate: fast}
memory_limit: 1
"""
    found = [json.loads(line) for line in mistakes(project, text, "--json").splitlines()]
    assert [(each["line"], each["column"]) for each in found] == [
        (2, 26),
        (3, 12),
        (4, 27),
        (4, 43),
        (5, 15),
    ]
    assert all(each["file"] == "p.yaml" and each["message"] and each["hint"] for each in found)


@pytest.mark.parametrize(
    "option",
    ["path: -", "fields: {/a: ${b}}", "when: ${a ? b : c}", "tables: [*]", "tables: *_log"],
)
def test_yaml_error_that_quotes_would_mend_says_so(project, option):
    assert "in quotes" in mistakes(project, f"destinations:\n  - type: file\n    {option}\n")


@pytest.mark.parametrize(
    "origin",
    [
        "{type: probe, api_key: hunter22, cuont: 1}",
        "{type: probe, api_key: 'hunter22${'}",
        "{type: probe, api_kye: hunter22}",
        "{type: probe, bearer: hunter22}",
        "{type: probe, source: 'me:hunter22@db/x', cuont: 1}",
        "{type: probe, source: 'postgres://me:hunter22@db/x', cuont: 1}",
        "{type: probe, source: 'postgres://me:a hunter22@db/x', cuont: 1}",
        "{type: probe, source: 'postgres://me:a hunter22@db/${unset}'}",
        "{type: porbe, source: 'postgres://db/x?password=hunter22'}",
        "{type: porbe, password: hunter22}",
        "{type: probe, source: postgres://me:hunter22@db/${x}}",
    ],
)
def test_secret_is_not_quoted_with_a_mistake(project, origin):
    report = mistakes(project, f"origin: {origin}\ndestinations: [{{type: trash}}]", *PLUGIN)
    assert "***" in report and "hunter22" not in report


def test_secret_from_a_parameter_is_not_logged(project):
    origin = {"type": "probe", "count": 1, "api_key": "${key}", "source": "${url}"}
    project.pipeline(origin=origin, destinations=[TRASH])
    flags = *PLUGIN, "-p", "key=hunter22", "-p", "url=postgres://me:swordfish@db"
    for _ in range(2):
        log = project.run(*flags).stderr
        assert "using *** at postgres://me:***@db" in log
        assert "hunter22" not in log and "swordfish" not in log


@pytest.mark.parametrize("merge", ["*a", "[*a, *b]"])
def test_anchors_and_merges_share_options(project, merge):
    project.pipeline(
        f"""\
origin: {{type: generator}}
destinations:
  - &a {{type: trash, id: a, when: "${{row.id < 3}}"}}
  - &b {{type: trash, id: b, when: "${{row.id < 9}}"}}
  - {{<<: {merge}, id: c}}
"""
    )
    assert project.summary()["c"]["records"] == 2


def test_name_keys_the_state(project):
    project.pipeline(name="orders-${region}", origin=GENERATOR, destinations=[TRASH])
    read = [
        project.summary("-p", f"region={each}")["trash"]["records"] for each in ("eu", "us", "eu")
    ]
    assert read == [4, 4, 0]
    assert sorted(os.listdir(project / ".weir")) == ["orders-eu", "orders-us"]


def test_paths_and_state_start_at_the_files_folder(project):
    project.write("sub/orders.yaml", json.dumps({"origin": GENERATOR, "destinations": [OUT]}))
    project.weir("run", "sub/orders.yaml")
    assert column(project, name="sub/out.jsonl") == [1, 2, 3, 4]
    assert os.listdir(project / "sub/.weir") == ["orders"]


def test_parameters_come_from_flags_then_the_file_then_the_environment(project):
    project.pipeline(
        parameters={"a": "file", "b": "file", "c": None, "both": "${a}+${b}"},
        origin={**GENERATOR, "fields": {"/v": "${a} ${b} ${c} ${d:-default} ${both} $${a}"}},
        destinations=[OUT],
    )
    project.run("-p", "a=x=1", env={**os.environ, "a": "env", "b": "env", "c": "env"})
    assert column(project, "v")[0] == "x=1 file env default x=1+file ${a}"


def test_parameter_is_never_read_as_yaml_or_as_an_expression(project):
    value = '", id: [${row.id} #\n'
    project.pipeline(
        origin={**GENERATOR, "count": "${n}", "fields": {"/v": "${v}"}}, destinations=[OUT]
    )
    project.run("-p", f"v={value}", "-p", "n=1")
    assert column(project, "v") == [value]


def test_max_record_size_refuses_a_larger_record(project):
    origin = {**GENERATOR, "fields": {"/text": "(${row.id == 2 ? long : ''})"}}
    project.pipeline(
        max_record_size="1KiB", parameters={"long": "x" * 1025}, origin=origin, destinations=[OUT]
    )
    project.run(status=3)
    assert column(project) == [1, 3, 4]
    assert [each["error"]["code"] for each in project.errors()] == ["too_large"]


def test_max_error_records_stops_the_run_and_loses_nothing(project):
    stages = {"origin": GENERATOR, "destinations": [{**OUT, "preconditions": "${row.id == 4}"}]}
    project.pipeline(max_error_records=2, **stages)
    assert "max_error_records is 2" in project.run(status=1).stderr
    assert len(project.errors()) == 2
    project.pipeline(max_error_records=3, **stages)
    project.run(status=3)
    assert [each["row"]["id"] for each in project.errors()] == [1, 2, 3]
    assert column(project) == [4]


def test_errors_destinations_get_each_source_record_once(project):
    project.pipeline(
        origin=GENERATOR,
        processors=[
            MARK,
            {"type": "expression", "id": "odd", "preconditions": "${row.id % 2 == 1}"},
        ],
        destinations=[{**TRASH, "preconditions": "${row.id != 3}"}],
        errors=[
            {**OUT, "format": "changes"},
            {**OUT, "path": "odd.jsonl", "when": "${record:errorStage() == 'odd'}"},
        ],
    )
    project.run(status=3)
    project.run()
    stored = project.errors()
    for record in stored:
        del record["error"]["id"], record["error"]["status"]
    assert project.read_lines("out.jsonl") == stored
    assert column(project, "row") == [{"id": 2}, {"id": 4}, {"id": 3}]
    assert len(project.read_lines("odd.jsonl")) == 2


def test_ids_default_to_the_type(project):
    project.pipeline(origin=GENERATOR, destinations=[TRASH, {**TRASH, "id": "trash_2"}, {**TRASH}])
    assert list(project.summary()) == ["generator", "trash", "trash_2", "trash_3"]


def test_id_keys_a_destinations_position(project):
    for id, written in ("a", 4), ("b", 4), ("a", 0):
        project.pipeline(origin=GENERATOR, destinations=[{**TRASH, "id": id}])
        assert project.summary()[id]["records"] == written


def test_input_reads_an_earlier_stage(project):
    raw = {**OUT, "path": "raw.jsonl", "input": "generator"}
    project.pipeline(origin=GENERATOR, processors=[MARK], destinations=[OUT, raw])
    project.run()
    assert column(project, "seen") == [True] * 4
    assert column(project, "seen", "raw.jsonl") == [None] * 4


def test_joined_lanes_keep_source_order(project):
    lanes = {"two": "${row.id % 2 == 0}", "three": "${row.id % 3 == 0}"}
    project.pipeline(
        memory_limit="1MiB",
        origin={**GENERATOR, "count": 3000},
        processors=[
            {"type": "selector", "id": "by", "lanes": lanes},
            {**MARK, "input": "by.three"},
        ],
        destinations=[{**OUT, "input": ["expression", "by.default", "by.two"]}],
    )
    project.run()
    assert column(project) == [id for id in range(1, 3001) for _ in range(1 + (id % 6 == 0))]


@pytest.mark.parametrize(
    "choice, taken",
    [
        ({"tables": "orders"}, [1, 3]),
        ({"tables": ["a.*"]}, [1, 2]),
        ({"tables": ["b.orders", "?sers"]}, [2, 3]),
        ({"when": "${row.id > 1}"}, [2, 3]),
        ({"tables": "orders", "when": "${row.id > 1}"}, [3]),
    ],
)
def test_other_records_bypass_a_processor_and_skip_a_destination(project, choice, taken):
    tables = ("a", "orders"), ("a", "users"), ("b", "orders")
    records = [
        {"schema": schema, "table": table, "row": {"id": id}}
        for id, (schema, table) in enumerate(tables, 1)
    ]
    project.pipeline(
        origin=changes(project, *records),
        processors=[{**MARK, **choice}],
        destinations=[OUT, {**OUT, "path": "chosen.jsonl", **choice}],
    )
    project.run()
    assert column(project) == [1, 2, 3]
    assert [row["id"] for row in project.read_lines("out.jsonl") if "seen" in row] == taken
    assert column(project, name="chosen.jsonl") == taken


def test_when_that_cannot_be_evaluated_is_a_record_error(project):
    project.pipeline(origin=GENERATOR, destinations=[{**OUT, "when": "${1 % (row.id - 2) < 9}"}])
    project.run(status=3)
    assert column(project) == [1, 3, 4]


@pytest.mark.parametrize("role", ["origin", "processor", "destination"])
class TestEveryStage:
    def write(self, project, role, **options):
        rows = {"id": 1, "a": None}, {"id": 2}, {"id": 3, "a": 1}
        stages = {
            "origin": changes(project, *({"row": row} for row in rows)),
            "processor": MARK,
            "destination": OUT,
        }
        stages[role] = {**stages[role], "id": "guard", **options}
        project.pipeline(
            origin=stages["origin"],
            processors=[stages["processor"]],
            destinations=[stages["destination"]],
        )

    @pytest.mark.parametrize(
        "options, code",
        [
            ({"required_fields": ["/id", "/a"]}, "required_field"),
            ({"preconditions": [True, "${row.id != 2}"]}, "precondition"),
        ],
    )
    def test_guard_makes_an_error_record(self, project, role, options, code):
        self.write(project, role, **options)
        assert project.summary(status=3)["guard"]["errors"] == 1
        assert column(project) == [1, 3]
        (stored,) = project.errors()
        assert stored["row"] == {"id": 2}
        assert (stored["error"]["stage"], stored["error"]["code"]) == ("guard", code)

    def test_discard_counts_the_record(self, project, role):
        self.write(project, role, required_fields="/a", on_record_error="discard")
        counts = project.summary()["guard"]
        assert (counts["records"], counts["discards"]) == (2, 1)
        assert column(project) == [1, 3]
        assert project.errors() == []

    def test_stop_ends_the_run_before_the_record(self, project, role):
        self.write(project, role, required_fields="/a", on_record_error="stop")
        log = project.run(status=1).stderr
        assert "guard: stopped at a record" in log and '"/a" is missing' in log
        self.write(project, role)
        project.run()
        assert column(project) == [1, 2, 3]
