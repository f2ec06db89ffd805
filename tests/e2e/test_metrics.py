"""/metrics, as Prometheus' own client library reads it, and the page's other sources."""

import json

from prometheus_client.parser import text_string_to_metric_families

from feed import ITEMS
from listening import Listening
from probe import PLUGIN, Probe

ODD = 'a "b" \\ c\nd'


def test_counts_agree_with_the_status_and_labels_survive(project):
    script = "function on_record(r, meta) meta.op = weir.DELETE; assert(r.id % 5 > 0) return r end"
    project.pipeline(
        name='q"uote',
        origin={"type": "generator", "count": 0, "rate": 200},
        processors=[
            {
                "id": "first",
                "type": "filter",
                "keep": True,
                "preconditions": "${row.id <= 10}",
                "on_record_error": "discard",
            },
            {"id": ODD, "type": "lua", "script": script},
        ],
        destinations=[{"type": "sql", "url": "sqlite:t.db", "on_conflict": "converge"}],
    )
    run = Listening(project.start("--listen=0"))
    run.running.wait_until(
        lambda: run.status()["stages"][-1]["records"] == 8 and run.status()["stages"][1]["discards"]
    )

    metrics, stages = run.metrics(), run.status()["stages"]
    assert metrics["weir_records_total", "sql", "destination", "delete"] == 8
    assert metrics["weir_records_total", "sql", "destination", "insert"] == 0
    assert metrics["weir_conflicts_total", "sql"] == stages[-1]["conflicts"] == 8
    assert metrics["weir_error_records_total", ODD] == metrics[("weir_error_store_records",)] == 2
    assert 0 < metrics["weir_discards_total", "first"] <= stages[1]["discards"]
    assert metrics[("weir_healthy",)] == metrics[("weir_ready",)] == 1
    assert ("weir_source_lag_bytes",) not in metrics

    families = list(text_string_to_metric_families(run.ask("/metrics")[1]))
    assert len({family.name for family in families}) == len(families)
    for family in families:
        assert family.documentation
        for sample in family.samples:
            assert sample.labels["pipeline"] == 'q"uote'
            assert family.type == ("counter" if sample.name.endswith("_total") else "gauge")
    assert run.get_json("/graph") == json.loads(project.weir("graph", "p.yaml", "--json").stdout)
    run.running.stop()


def test_restarts_are_counted(project):
    writer = Probe(project, "writer")
    project.pipeline(
        origin={"type": "generator"}, destinations=[writer.stage()], start_timeout="5m"
    )
    writer.fault("open", "passing")
    run = Listening(project.start(*PLUGIN, "--listen=0"))
    run.running.wait_until(lambda: run.metrics()[("weir_restarts_total",)] >= 1)
    assert run.metrics()[("weir_ready",)] == 0 and run.status()["restarts"] >= 1


def test_lag_shows_while_a_destination_is_held_up(project, source):
    writer = Probe(project, "writer")
    source.execute(ITEMS)
    project.pipeline(
        origin={"type": "postgres_cdc", "url": source.url}, destinations=[writer.stage()]
    )
    run = Listening(project.start(*PLUGIN, "--listen=0"))
    run.running.wait_until(writer.committed)
    writer.fault("write", "block")
    source.execute("INSERT INTO items SELECT n, repeat('x', 100) FROM generate_series(2, 1001) n")

    run.running.wait_until(lambda: run.metrics().get(("weir_source_lag_bytes",), 0) > 100_000)
    run.running.wait_until(lambda: run.metrics().get(("weir_lag_seconds", "writer"), 0) > 0)
    assert run.status()["retained_bytes"] >= run.status()["lag_bytes"] > 100_000
    writer.mend("write")
    run.running.wait_until(lambda: run.metrics()["weir_lag_seconds", "writer"] == 0)
    run.running.stop()


def test_recent_errors_have_no_rows_and_no_secrets(project):
    script = "function on_record(r) assert(r.id > 25, r.id .. ' password=hunter22') return r end"
    project.pipeline(
        origin={"type": "generator", "count": 0, "rate": 500, "fields": {"/card": "4111-1111"}},
        processors=[
            {"type": "lua", "script": script},
            {"type": "field_remover", "fields": "/card"},
        ],
        destinations=[{"type": "trash"}],
    )
    run = Listening(project.start("--listen=0"))
    run.running.wait_until(lambda: run.get_json("/errors")["stored"] == 25)
    recent = run.get_json("/errors")["recent"]
    assert [each["message"].split()[-2:] for each in recent] == [
        [str(n), "password=***"] for n in range(25, 5, -1)
    ]
    assert {"stage": "lua", "op": "insert", "table": "generated"}.items() <= recent[0].items()
    assert project.errors()[0]["row"]["card"] not in json.dumps(recent)
    run.running.stop()


def test_recent_errors_have_their_hints(project):
    script = "function on_record(r, meta) meta.op = weir.DELETE return r end"
    project.pipeline(
        origin={"type": "generator", "count": 0, "rate": 50},
        processors={"type": "lua", "script": script},
        destinations={"type": "sql", "url": "sqlite:t.db"},
    )
    run = Listening(project.start("--listen=0"))
    newest = run.running.wait_until(lambda: run.get_json("/errors")["recent"])[0]
    assert "on_conflict: converge" in newest["hint"]
