"""`weir run --listen`. Tests that wait for health_timeout run several pipelines side by side."""

import json
import os
import signal
import socket
import time

import pytest

from harness import Project
from listening import Listening
from probe import PLUGIN, Probe

TOKEN = "a-token-of-some-length"
OK, UNHEALTHY, NOT_READY = (200, "ok\n"), (503, "unhealthy\n"), (503, "not ready\n")


class Steered(Listening):
    """A run of the stages reader, middle and writer, which meet the faults from their start."""

    def __init__(self, project, *faults, flags=("--listen", "0"), env=None, **sections):
        self.probes = {name: Probe(project, name) for name in ("reader", "middle", "writer")}
        origin, processor, destination = (probe.stage() for probe in self.probes.values())
        stages = {"origin": origin, "processors": [processor], "destinations": [destination]}
        limits = {"memory_limit": "1MiB", "health_timeout": "1s", "start_timeout": "5m"}
        project.pipeline(**{**stages, **limits, **sections})
        for name, *fault in map(str.split, faults):
            self.probes[name].fault(*fault)
        super().__init__(project.start(*PLUGIN, *flags, env=env))


@pytest.fixture
def steer(project):
    def start(*faults, **options):
        own = Project(project / str(len(project.started)))
        own.started = project.started
        return Steered(own, *faults, **options)

    return start


def with_token(token):
    return {**os.environ, "WEIR_LISTEN_TOKEN": token}


def refusal(project, *flags, status=2, **options):
    project.pipeline(origin={"type": "generator"}, destinations=[{"type": "trash"}])
    message = project.run(*flags, status=status, **options).stderr
    assert "listening on" not in message and not (project / ".weir").exists()
    return message


def test_health_fails_while_nothing_moves_and_says_why_elsewhere(steer):
    problems = {
        "reader read block": 'stage "reader" has been stuck',
        "middle process block": "a processor has been stuck",
        "writer write block": 'stage "writer" has been stuck',
        "writer commit block": 'stage "writer" has been stuck',
        "writer open block": "opening the stages has taken longer",
        "reader read unfinished": 'stage "writer" has waited for the rest of a transaction',
        "writer open passing": "longer than health_timeout: writer: could not open",
        "writer write passing": "longer than health_timeout: writer: could not write",
    }
    runs = {fault: steer("reader read idle 100", fault) for fault in problems}
    for fault, run in runs.items():
        run.wait_for("/healthz", 503)
        run.running.wait_until(lambda: problems[fault] in run.status().get("problem", ""))
        assert "warning: unhealthy: " in run.running.log
    assert runs["writer write block"].ask("/healthz") == UNHEALTHY

    for fault, run in runs.items():
        name, callback, _ = fault.split()
        if name == "reader":
            run.probes[name].fault("read", "idle", 100)
        else:
            run.probes[name].mend(callback)
    for run in runs.values():
        run.wait_for("/healthz", 200)
        assert "healthy again" in run.running.stop()


def test_health_stays_good_while_idle_or_moving(steer):
    one_long_transaction = {
        "type": "generator",
        "count": 0,
        "rate": 20,
        "transaction_size": 10**6,
    }
    idle = steer("reader read idle", health_timeout="2s")
    copying = steer(origin=one_long_transaction, health_timeout="2s")
    recovered = steer("reader read idle", "writer open passing", health_timeout="2s")
    recovered.running.wait_until(lambda: "trying again" in recovered.running.log)
    recovered.probes["writer"].mend("open")

    runs = [idle, copying, recovered]
    for run in runs:
        run.wait_for("/readyz", 200)
    end = time.monotonic() + 2.6
    while time.monotonic() < end:
        assert [run.ask("/healthz") for run in runs] == [OK] * 3
        time.sleep(0.1)
    assert copying.probes["writer"].ids("record") and not copying.probes["writer"].committed()

    # It has committed nothing, and yet its first failure no longer counts.
    recovered.probes["writer"].fault("open", "block")
    recovered.probes["reader"].fault("read", "passing")
    recovered.wait_for("/readyz", 503)
    assert recovered.ask("/healthz") == OK


def test_ready_only_while_an_attempt_runs(steer):
    run = steer("writer open block", "writer write block", health_timeout="5m")
    writer = run.probes["writer"]

    def assert_state(readiness, outcome):
        run.running.wait_until(lambda: run.status()["outcome"] == outcome)
        assert (run.ask("/readyz"), run.ask("/healthz")) == (readiness, OK)

    assert_state(NOT_READY, "starting")
    writer.mend("open")
    assert_state(OK, "running")
    writer.fault("open", "passing")
    writer.fault("write", "passing")
    assert_state(NOT_READY, "retrying: writer: could not open")
    writer.fault("write", "block")
    writer.mend("open")
    run.running.wait_until(lambda: writer.journal()[-1][0] == "block")
    run.running.process.send_signal(signal.SIGTERM)
    assert_state(NOT_READY, "stopping")
    writer.mend("write")
    run.running.wait()


def test_status_is_that_of_the_command(project):
    run = Steered(project, "reader read idle 1")
    run.running.wait_until(lambda: run.status()["stages"][-1]["records"] > 0)
    served = run.status()
    run.running.stop()
    printed = json.loads(project.weir("status", "p.yaml", "--json", *PLUGIN).stdout)
    assert served["stages"][-1]["records"] == len(run.probes["writer"].committed())
    assert served == {
        **printed,
        "running": True,
        "outcome": "running",
        "updated": served["updated"],
    }


def test_status_hides_secrets(steer):
    """The secret is a word of the failure's message."""
    run = steer("reader open passing", origin={"type": "probe", "id": "reader", "api_key": "could"})
    run.running.wait_until(lambda: run.status()["outcome"] == "retrying: reader: *** not open")


def test_host_and_origin_are_checked_but_not_for_the_probes(steer):
    run = steer(
        "reader read idle", flags=["--listen=:0", "--listen-name=weir.example"], health_timeout="5m"
    )
    run.wait_for("/readyz", 200)
    assert run.address.startswith("127.0.0.1:")
    for host in ("localhost:1", "[::1]:1", "WEIR.example", run.address):
        assert run.ask("/status", Host=host, Origin=f"http://{host}")[0] == 200

    strangers = [{"Host": host} for host in ("other.example", "localhost.example", "")]
    strangers += [{"Origin": origin} for origin in ("null", f"http://{run.address}.example")]
    for headers in strangers:
        assert run.ask("/status", **headers)[0] == 403
        assert [run.ask(path, **headers) for path in ("/healthz", "/readyz")] == [OK, OK]
    assert "--listen-name" in run.ask("/status", Host="other.example")[1]
    assert run.ask("/other")[0] == 404
    assert run.ask("/healthz", "POST")[0] == 405
    assert run.ask("/healthz", "HEAD") == (200, "")


@pytest.mark.parametrize("is_in_a_file", [False, True])
def test_token_guards_all_but_the_probes(project, steer, is_in_a_file):
    file = ["--listen-token-file", project.write("token", TOKEN + "\n")] * is_in_a_file
    env = with_token("one-that-the-file-overrides" if is_in_a_file else TOKEN)
    run = steer(
        "reader read idle", flags=["--listen=127.0.0.1:0", *file], env=env, health_timeout="5m"
    )
    run.wait_for("/readyz", 200)
    assert run.ask("/healthz") == OK
    assert run.ask("/status")[0] == run.ask("/other")[0] == 401
    for wrong in (f"Bearer {TOKEN}x", f"Bearer {TOKEN[:-1]}", "Bearer", TOKEN):
        assert run.ask("/status", Authorization=wrong)[0] == 401
    assert run.status(Authorization=f"Bearer {TOKEN}")["pipeline"] == "p"
    assert TOKEN not in run.running.stop()


@pytest.mark.parametrize("address", ["0.0.0.0:0", "[::]:0"])
def test_off_loopback_it_does_not_start_without_a_token(project, address):
    message = refusal(project, "--listen", address, env=with_token(""))
    assert "without a token" in message and "WEIR_LISTEN_TOKEN" in message


def test_mistakes_in_the_flags_are_named(project):
    for address in ("", "http", "65536", "127.0.0.1", "::1:0", "http://127.0.0.1:0"):
        assert "Write PORT or HOST:PORT" in refusal(project, "--listen", address)
    for token in ("too-short", "long enough, but with spaces"):
        message = refusal(project, "--listen=0", env=with_token(token))
        assert "16 or more" in message and token not in message
    assert "cannot read the token" in refusal(project, "--listen=0", "--listen-token-file=none")
    assert "need --listen" in refusal(project, "--listen-name=weir.example")


def test_port_in_use_is_named(project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"127.0.0.1:{port}: Address already in use" in refusal(
            project, "--listen", port, status=1
        )
