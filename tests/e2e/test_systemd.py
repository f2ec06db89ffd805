"""deploy/systemd, as far as it can be tried where systemd is not running."""

import configparser
import subprocess

from harness import ROOT, WEIR, Running
from listening import Listening

UNIT = (ROOT / "deploy/systemd/weir@.service").read_text()


def test_systemd_finds_no_fault_in_the_unit(project):
    unit = project.write("weir@.service", UNIT.replace("ExecStart=weir ", f"ExecStart={WEIR} "))
    checked = subprocess.run(
        ["systemd-analyze", "verify", unit.with_name("weir@shop.service")],
        capture_output=True,
        text=True,
    )
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")


def test_command_line_runs_and_ends_as_the_unit_expects(project):
    parser = configparser.ConfigParser(interpolation=None)
    parser.read_string(UNIT)
    service = parser["Service"]
    line = service["ExecStart"].replace("/etc/", "etc/").replace("%i", "shop").replace("%S", "lib")
    program, *arguments = line.replace("$WEIR_FLAGS", "--listen 0 --log-format json").split()
    assert program == WEIR.name

    def start(pipeline):
        project.write("etc/weir/shop.yaml", pipeline)
        project.started.append(Running([WEIR, *arguments], project.folder))
        return project.started[-1]

    run = Listening(
        start("{origin: {type: generator, count: 0, rate: 9}, destinations: {type: trash}}")
    )
    run.wait_for("/readyz", 200)
    run.running.stop()
    assert (project / "lib" / service["StateDirectory"] / "shop/state.db").exists()
    start("origin: 1").wait(int(service["RestartPreventExitStatus"]))
    refuses = (
        "{name: b, origin: {type: generator}, destinations: {type: trash, required_fields: /a}}"
    )
    start(refuses).wait(int(service["SuccessExitStatus"]))
