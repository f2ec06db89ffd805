"""`--log-format json`."""

import json
import os
from datetime import datetime, timezone

FLAG = "--log-format=json"


def parse(log):
    entries = [json.loads(line) for line in log.splitlines()]
    for entry in entries:
        age = datetime.now(timezone.utc) - datetime.fromisoformat(entry.pop("time"))
        assert 0 <= age.total_seconds() < 600
        assert entry["level"] in ("info", "warning", "error") and entry["message"]
    return entries


def test_warnings_and_the_summary_are_objects(project):
    project.pipeline(
        origin={"type": "generator", "count": 3},
        processors=[
            {
                "type": "lua",
                "script": "function on_record(r) weir.log('a \"hunter22hunter22\"') return r end",
            },
            {"id": "guard", "type": "filter", "keep": True, "required_fields": "/absent"},
        ],
        destinations=[{"type": "trash"}],
    )
    env = {**os.environ, "WEIR_LISTEN_TOKEN": "hunter22" * 2}
    entries = parse(project.run(FLAG, "--listen=0", status=3, env=env).stderr)
    assert entries[1] == {"level": "info", "pipeline": "p", "stage": "lua", "message": 'a "***"'}
    (warning,) = [entry for entry in entries if entry.get("stage") == "guard"]
    assert warning["level"] == "warning" and "hint" not in warning["message"]
    (summary,) = [entry for entry in entries if "outcome" in entry]
    assert (summary["outcome"], summary["errors"], summary["stages"][0]["records"]) == (
        "finished",
        3,
        3,
    )


def test_failures_and_mistakes_keep_their_hints(project):
    stage = {
        "id": "guard",
        "type": "trash",
        "required_fields": "/absent",
        "on_record_error": "stop",
    }
    project.pipeline(origin={"type": "generator"}, destinations=[stage])
    (failure,) = parse(project.run(FLAG, "--quiet", status=1).stderr)
    assert (failure["level"], failure["stage"]) == ("error", "guard")
    assert "on_record_error: to_error" in failure["hint"]

    project.pipeline("origin: {type: generator, cont: 1}\ndestinations: {type: trash}")
    (mistake,) = parse(project.run(FLAG, status=2).stderr)
    assert (mistake["file"], mistake["line"]) == ("p.yaml", 1) and '"count"' in mistake["hint"]
    assert parse(project.run(FLAG, "--no-such-flag", status=2).stderr)[0]["level"] == "error"
    assert "text and json" in project.run("--log-format=xml", status=2).stderr


def test_lines_that_a_library_prints_are_wrapped(project, source):
    """libpq warns of a password file that others may read."""
    project.write("pgpass", "").chmod(0o644)
    project.pipeline(
        origin={"type": "postgres_cdc", "url": source.url}, destinations={"type": "trash"}
    )
    source.execute("CREATE TABLE items (id int PRIMARY KEY)")
    log = project.run("--once", FLAG, env={**os.environ, "PGPASSFILE": "pgpass"}).stderr
    assert any("password file" in entry["message"] for entry in parse(log) if entry.get("library"))
