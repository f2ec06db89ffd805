"""The commands, what they print and their exit statuses."""

import json
import os
import pty
import re
import sqlite3
import subprocess
from contextlib import closing

import jsonschema
import pytest

from harness import WEIR, SqliteDatabase

GENERATOR = {"type": "generator", "count": 3}
TRASH = {"type": "trash"}
PICKY = {"type": "trash", "preconditions": "${row.id != 2}"}
ENDLESS = {"type": "generator", "count": 0, "rate": 100}
VERBS = "run", "validate", "status", "errors", "snapshot", "reset", "stages", "schema"


@pytest.fixture
def simple(project):
    project.pipeline(origin=GENERATOR, destinations=[TRASH])
    return project


def status(project):
    return json.loads(project.weir("status", "p.yaml", "--json").stdout)


def test_version(project):
    assert re.fullmatch(
        r"weir \d+\.\d+\.\d+ \(plugin ABI \d+\)\n", project.weir("--version").stdout
    )


@pytest.mark.parametrize("verb", VERBS)
def test_help_covers_each_command(project, verb):
    assert f"\n  {verb} " in project.weir("--help").stdout
    own = project.weir(verb, "--help").stdout
    assert f" {verb} " in own and "--state" in own


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("", "Usage: weir"),
        ("rnu p.yaml", 'Did you mean "run"'),
        ("run", "too few arguments"),
        ("run p.yaml p.yaml", "too many arguments"),
        ("run p.yaml --connect", "--connect"),
        ("run p.yaml -p region", "NAME=VALUE"),
        ("run p.yaml --plugin-path nowhere", "nowhere"),
        ("run missing.yaml", 'cannot read pipeline "missing.yaml"'),
        ("run .", "Is a directory"),
        ("errors show p.yaml", "weir errors list"),
        ("stages genrator", 'Did you mean "generator"'),
    ],
)
def test_invalid_command_exits_with_2(simple, arguments, message):
    result = simple.weir(*arguments.split(), status=2)
    assert message in result.stderr and result.stdout == ""
    assert not (simple / ".weir").exists()


def test_validate_judges_every_file_and_writes_nothing(simple):
    simple.write("bad.yaml", "origin: {type: generator}")
    report = simple.weir("validate", "bad.yaml", "p.yaml", status=2).stdout
    assert report.startswith("bad.yaml:1:1: error:") and report.endswith("p.yaml: valid\n")
    assert sorted(os.listdir(simple.folder)) == ["bad.yaml", "p.yaml"]


def test_summary_counts_operations_discards_and_errors(project):
    codes = {"sdc.operation.type": "${row.id % 3 + 1}"}
    project.pipeline(
        origin={**GENERATOR, "count": 6},
        processors=[
            {**PICKY, "type": "expression", "attributes": codes, "on_record_error": "discard"}
        ],
        destinations=[{**TRASH, "preconditions": "${row.id != 1}"}],
    )
    result = project.run(status=3)
    assert result.stdout == ""
    assert re.sub(r"after [\d.]+s", "after Ns", result.stderr).splitlines() == [
        "warning: trash: first error record of its kind: precondition ${row.id != 1} does not hold",
        "p: finished after Ns",
        "  generator   read 6 (insert 6)",
        "  expression  took 5 (insert 5), discards 1",
        "  trash       wrote 4 (insert 2, delete 1, update 1), discards 0, conflicts 0, errors 1",
        "              at record 6",
        "warning: 1 new error record; see `weir errors list p.yaml`",
    ]


def test_only_new_error_records_give_status_3(project):
    project.pipeline(origin=GENERATOR, destinations=[PICKY])
    project.run(status=3)
    project.pipeline(origin={**GENERATOR, "count": 5}, destinations=[PICKY])
    assert project.summary()["trash"]["errors"] == 0


def test_quiet_leaves_only_warnings_and_errors(project):
    project.pipeline(origin=GENERATOR, destinations=[PICKY])
    first, last = project.run("--quiet", status=3).stderr.splitlines()
    assert first.startswith("warning: trash: ") and last.startswith("warning: 1 new error record")
    assert project.run("--quiet").stderr == ""


def test_run_with_nothing_new_says_how_to_start_over(simple):
    simple.run("--state", "my state")
    log = simple.run("--state", "my state").stderr
    assert "nothing new to read" in log and "`weir reset p.yaml --state 'my state'`" in log
    assert not (simple / ".weir").exists()


def test_stopped_run_does_not_claim_that_there_was_nothing_to_read(project):
    project.pipeline(origin={"type": "file", "path": "-", "format": "jsonl"}, destinations=[TRASH])
    log = project.start(stdin=subprocess.PIPE).stop()
    assert "stopped before it had read anything new" in log


def test_progress_line_is_redrawn_on_a_terminal_and_then_cleared(project):
    project.pipeline(origin={**ENDLESS, "count": 60}, destinations=[TRASH])
    terminal, line = pty.openpty()
    subprocess.run([WEIR, "run", "p.yaml"], cwd=project.folder, stderr=line, check=True)
    os.write(line, b"END")
    shown = b""
    while not shown.endswith(b"END"):
        shown += os.read(terminal, 4096)
    os.close(terminal)
    os.close(line)
    *progress, summary = shown.decode().split("\r\033[K")
    assert progress and summary.startswith("p: finished")
    for each in progress:
        assert re.fullmatch(r"\d+s  read \d+ \(\d+/s\)  wrote \d+  errors 0", each)


def test_no_progress_line_goes_to_a_file(project):
    project.pipeline(origin={**ENDLESS, "count": 30}, destinations=[TRASH])
    assert project.run().stderr.startswith("p: finished")


def test_status_before_the_first_run_writes_nothing(simple):
    assert simple.weir("status", "p.yaml").stdout == "p: has not run\n"
    assert not (simple / ".weir").exists()


def test_status_adds_up_all_runs(project):
    for count, exit_status in (3, 3), (5, 0):
        project.pipeline(origin={**GENERATOR, "count": count}, destinations=[PICKY])
        project.run(status=exit_status)
    report = status(project)
    assert (report["running"], report["outcome"], report["errors"]) == (False, "finished", 1)
    assert (report["stages"][1]["records"], report["stages"][1]["position"]) == (4, "record 5")
    assert "last run finished" in project.weir("status", "p.yaml").stdout


@pytest.mark.parametrize("end, outcome", [("stop", "stopped"), ("kill", "killed")])
def test_status_tells_whether_it_is_running(project, end, outcome):
    project.pipeline(origin=ENDLESS, destinations=[TRASH])
    running = project.start()
    running.wait_until(lambda: status(project)["stages"][1]["records"] > 0)
    assert status(project)["running"]
    assert project.weir("status", "p.yaml").stdout.startswith("p: running\n")
    getattr(running, end)()
    assert (status(project)["running"], status(project)["outcome"]) == (False, outcome)


def test_status_keeps_the_cause_of_a_failure(project):
    project.pipeline(origin=GENERATOR, destinations=[{**PICKY, "on_record_error": "stop"}])
    project.run(status=1)
    assert status(project)["outcome"].startswith("failed: trash: stopped at a record")


def test_errors_list_shows_the_record_and_the_reason(project):
    project.pipeline(origin=GENERATOR, destinations=[PICKY])
    assert "no error records" in project.weir("errors", "list", "p.yaml").stderr
    project.run(status=3)
    (stored,) = project.errors()
    assert sorted(stored["error"]) == ["code", "id", "message", "stage", "status", "time"]
    assert project.weir("errors", "list", "p.yaml").stdout.splitlines() == [
        f"#1  {stored['error']['time']}  stage trash  table generated  insert",
        "  precondition: precondition ${row.id != 2} does not hold",
        '  row {"id":2}',
    ]


def test_reset_starts_over_and_keeps_error_records_single(project):
    project.pipeline(origin=GENERATOR, destinations=[PICKY])
    project.run(status=3)
    project.weir("reset", "p.yaml")
    assert status(project)["stages"][1]["records"] == 0
    assert len(project.errors()) == 1
    assert project.summary(status=3)["trash"]["records"] == 2
    assert len(project.errors()) == 1


@pytest.mark.parametrize("command", ["run", "status", "errors list", "reset"])
class TestUnusableState:
    @pytest.fixture
    def state(self, simple):
        simple.run()
        return simple / ".weir/p/state.db"

    def test_damaged_file_is_named_and_left_alone(self, project, state, command):
        state.write_bytes(b"not a database" * 100)
        log = project.weir(*command.split(), "p.yaml", status=1).stderr
        assert str(state) in log and "Restore its whole folder from a backup" in log
        assert state.read_bytes() == b"not a database" * 100

    def test_newer_file_is_refused(self, project, state, command):
        with closing(sqlite3.connect(state)) as database:
            database.execute("PRAGMA user_version = 999")
        assert "has version 999" in project.weir(*command.split(), "p.yaml", status=1).stderr


def test_state_folder_that_cannot_be_made_names_the_flag(simple):
    assert "--state" in simple.run("--state", "p.yaml/below", status=1).stderr


def test_report_that_cannot_be_written_fails():
    with open("/dev/full", "w") as full:
        result = subprocess.run([WEIR, "schema"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 1 and "could not write to standard output" in result.stderr


def test_stages_lists_types_and_describes_one(project):
    listed = project.weir("stages").stdout
    assert all(f" {name} " in listed for name in ("generator", "selector", "trash"))
    described = project.weir("stages", "stream_selector").stdout
    assert described.startswith("selector (processor)")
    assert "lanes" in described and "on_record_error" in described


@pytest.mark.parametrize(
    "change, is_valid",
    [
        ({}, True),
        ({"memory_limit": "8MiB", "retry_timeout": "${wait:-5s}", "parameters": {"a": 1}}, True),
        ({"processors": {"type": "field_remover", "fields": "/a", "tables": ["t"]}}, True),
        ({"processors": [{"type": "expression_evaluator", "fields": {"/a": 1}}]}, True),
        ({"processors": None, "name": None, "errors": [TRASH]}, True),
        ({"destinations": None}, False),
        ({"destinations": []}, False),
        ({"destinations": [GENERATOR]}, False),
        ({"destinations": [{**TRASH, "on_record_error": "shrug"}]}, False),
        ({"destinations": [{**TRASH, "tables": []}]}, False),
        ({"origin": {**GENERATOR, "cuont": 1}}, False),
        ({"origin": {**GENERATOR, "count": "many"}}, False),
        ({"origin": {**GENERATOR, "count": -1}}, False),
        ({"origin": {**GENERATOR, "when": True}}, False),
        ({"processors": [{"type": "field_remover"}]}, False),
        ({"processors": [{"type": "field_remover", "fields": ["ssn"]}]}, False),
        ({"start_timeout": 5}, False),
        ({"colour": "blue"}, False),
    ],
)
def test_schema_agrees_with_validate(project, change, is_valid):
    pipeline = {"origin": GENERATOR, "destinations": [TRASH], **change}
    project.pipeline(**pipeline)
    project.weir("validate", "p.yaml", status=0 if is_valid else 2)
    schema = json.loads(project.weir("schema").stdout)
    assert jsonschema.Draft7Validator(schema).is_valid(pipeline) == is_valid


def test_schema_is_draft_7(project):
    jsonschema.Draft7Validator.check_schema(json.loads(project.weir("schema").stdout))


def test_first_error_record_of_a_kind_is_logged_with_its_hint(project, sqlite):
    sqlite.execute("CREATE TABLE generated (other int)")
    project.pipeline(
        origin={"type": "generator", "count": 3}, destinations=[{"type": "sql", "url": sqlite.url}]
    )
    printed = project.run(status=3).stderr
    assert printed.count('has no column for field "id"') == printed.count("extra_fields") == 1


def test_state_file_may_be_opened_while_another_process_is_making_it(project):
    project.pipeline(origin=GENERATOR, destinations=[TRASH])
    maker = SqliteDatabase(project.write(".weir/p/state.db", "")).connect()
    maker.execute("BEGIN IMMEDIATE")
    running = project.start()
    with pytest.raises(subprocess.TimeoutExpired):
        running.process.wait(0.5)
    maker.close()
    running.wait()
