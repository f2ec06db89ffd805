"""POST /preview."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Project
from listening import Listening

JSON = {"Content-Type": "application/json"}
SECRET = "only-in-the-environment"
CHANGES = [
    {"op": "insert", "table": "orders", "key": ["id"], "row": {"id": 1, "price": 12, "qty": 2}},
    {"op": "insert", "table": "orders", "key": ["id"], "row": {"id": 2, "price": 5, "qty": 0}},
]
PIPELINE = """
parameters: {salt: a-parameter}
origin: {type: generator, count: 0, rate: 1}
processors:
  - type: expression
    tables: [orders]
    fields: {/total: "${row.price * row.qty}", /region: "${region}"}
    preconditions: ${row.qty > 0}
  - {id: size, type: selector, tables: [orders], lanes: {large: "${row.total > 100}"}}
destinations:
  - {type: sql, url: "sqlite:target.db", tables: [orders]}
  - {id: large, type: trash, input: size.large}
"""


class Previewing(Listening):
    def post(self, changes=CHANGES, **stages):
        status, body = self.ask(
            "/preview", "POST", json.dumps({"changes": changes, **stages}), **JSON
        )
        return status, [json.loads(line) for line in body.splitlines()]

    def refusal(self, status=400, **request):
        answered, lines = self.post(**request)
        assert answered == status, lines
        return "{message}; {hint}".format(**{"hint": "", **lines[-1]["error"]})


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("preview"))
    project.pipeline(PIPELINE)
    project.write("private.lua", f"function on_record() return {{text = '{SECRET}'}} end")
    started = Previewing(
        project.start("--listen=0", "-pregion=eu", env={**os.environ, "HIDDEN": SECRET})
    )
    started.project = project
    started.wait_for("/readyz", 200)
    yield started
    try:
        assert started.status()["errors"] == 0
        started.running.stop()
    finally:
        project.close()


def lua(body, **options):
    return [{"type": "lua", "script": f"function on_record(row) {body} return row end", **options}]


def test_answer_is_that_of_the_command_for_the_pipeline_as_it_was_started(run):
    run.project.write_lines("changes.jsonl", CHANGES)
    printed = run.project.weir(
        "preview",
        "p.yaml",
        "--json",
        "--input=-",
        "-pregion=eu",
        input=(run.project / "changes.jsonl").read_text(),
    )
    run.project.pipeline("edited: since")
    status, steps = run.post()
    assert (status, steps) == (200, [json.loads(line) for line in printed.stdout.splitlines()])
    assert 'total = 24, region = "eu"' in steps[3]["action"] and steps[-1]["step"] == "refused"


def test_posted_mapping_and_patch_give_their_documents_and_write_nothing(run):
    mapping = {"name": "Orders", "source_table": "orders", "patch": "this.Twice = row.double"}
    status, steps = run.post(
        processors="- type: expression\n  fields: {/double: '${row.qty * 2}'}",
        destination={"type": "document", "url": "sqlite:made.db", "collections": [mapping]},
    )
    assert status == 200 and [step["stage"] for step in steps[:3]] == [
        "generator",
        "expression",
        "document",
    ]
    assert "Orders/1" in steps[2]["action"] and '"Twice":4' in steps[2]["action"].replace(" ", "")
    assert not (run.project / "made.db").exists()


@pytest.mark.parametrize(
    "stage, cause",
    [
        ({"type": "expression", "fields": {"/a": "${HIDDEN}"}}, "get no parameter"),
        ({"type": "expression", "fields": {"/a": "${runtime:conf('region')}"}}, "get no parameter"),
        ({"type": "filter", "keep": True, "id": "${salt}"}, "get no parameter"),
        (
            {"type": "filter", "keep": "${runtime:loadResource('private.lua', false)}"},
            "needs the pipeline",
        ),
        ({"type": "lua", "script_file": "private.lua"}, "cannot read a file"),
        (
            {"type": "sql_lookup", "url": "sqlite:target.db", "query": "SELECT 1"},
            "cannot be posted",
        ),
    ],
)
def test_posted_processor_reaches_nothing_outside(run, stage, cause):
    refusal = run.refusal(processors=stage, destination={"type": "trash"})
    assert cause in refusal and SECRET not in refusal


def test_posted_script_has_no_params_and_destination_no_file(run):
    _, steps = run.post(
        processors=lua("row.seen = next(params) or 'none'"), destination={"type": "trash"}
    )
    assert steps[1]["record"]["row"]["seen"] == "none"
    assert "cannot be posted" in run.refusal(destination={"type": "file", "path": "out.jsonl"})
    assert "cannot read a file" in run.refusal(
        destination={"type": "sql", "script_file": "private.lua"}
    )


def test_secrets_of_replaced_stages_are_hidden(project):
    project.pipeline(
        parameters={"password": "hunter22"},
        origin={"type": "generator", "count": 0, "rate": 1},
        processors={"type": "expression", "fields": {"/leak": "${password}"}},
        destinations={"type": "sql", "url": "postgres://weir:${password}@127.0.0.1:1/none"},
        start_timeout="5m",
    )
    _, steps = Previewing(project.start("--listen=0")).post(destination={"type": "trash"})
    assert steps[1]["record"]["row"]["leak"] == "***"


def test_mistakes_in_the_request_are_named(run):
    assert run.ask("/preview")[0] == 405
    assert run.ask("/preview", "POST", "{}", **{"Content-Type": "text/plain"})[0] == 415
    assert run.ask("/preview", "POST", "{}", Origin="http://other.example", **JSON)[0] == 403
    assert run.ask("/preview", "POST", **{"Content-Length": str(2**20 + 1)}, **JSON)[0] == 413
    assert run.ask("/preview", "POST", **{"Transfer-Encoding": "chunked"}, **JSON)[0] == 411
    status, body = run.ask("/preview", "POST", "{", **JSON)
    assert status == 400 and "cannot read the request" in body
    assert "1 to 1000" in run.refusal(changes=CHANGES * 501)
    assert 'no member "parameters"' in run.refusal(parameters={})
    assert 'Did you mean "fields"' in run.refusal(
        processors="{type: field_remover, field: /a}", destination="type: trash"
    )
    stops = lua("error('no')", on_record_error="stop")
    assert "stopped at a record" in run.refusal(
        422, processors=stops, destination={"type": "trash"}
    )


def test_endless_script_is_ended_and_holds_up_no_probe(run):
    request = {
        "processors": lua("while true do end", max_steps=2**60),
        "destination": {"type": "trash"},
    }
    with ThreadPoolExecutor() as pool:
        both = [pool.submit(run.post, **request) for _ in range(2)]
        run.running.wait_until(lambda: any(each.done() for each in both))
        assert run.ask("/healthz")[0] == 200 and not all(each.done() for each in both)
    (ended, lines), (refused, _) = sorted((each.result() for each in both), key=lambda it: it[0])
    assert (ended, refused) == (422, 429) and "took more than" in lines[0]["error"]["message"]


@pytest.mark.unsanitized
def test_memory_and_the_answer_are_bounded(run):
    limits, trash = {"max_steps": 2**60, "max_memory": "8GiB"}, {"type": "trash"}
    hoards = lua("row.n = #('x'):rep(1 << 29)", **limits)
    assert "memory" in json.dumps(
        run.post(CHANGES[:1], processors=hoards, destination=trash)[1][-1]
    )
    talks = lua("row[('x'):rep(3 << 20)] = 1", **limits)
    assert "larger than 8MiB" in run.refusal(422, processors=talks, destination=trash)
