"""Types docs/tutorial.md into one shell, and expects what it shows."""

import os
import re
import signal
import subprocess
import time
from contextlib import suppress

from changes import rows
from harness import ROOT, WEIR, find_free_port

END = "end of a command"

# They change nothing, so they may be repeated until the pipeline has caught up.
LOOKS = ("curl ", "psql -At ", "weir status ", "weir errors list ")


def read_steps(text):
    for block in re.findall(r"^```console\n(.*?)^```", text, re.M | re.S):
        yield from re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.M)


def is_shown(shown, printed):
    pattern = re.escape(shown).replace("\\.\\.\\.\\\n", ".*").replace("\\.\\.\\.", ".*")
    return re.fullmatch(pattern, printed, re.S) is not None


def type_into(shell, command):
    print(f"{command}\necho {END} $?", file=shell.stdin, flush=True)
    printed = ""
    while END not in (line := shell.stdout.readline()):
        assert line, printed
        printed += line
    return printed + line.partition(END)[0], int(line.split()[-1])


def test_a_newcomers_path_runs_as_it_is_shown(project, source, postgres):
    page = (ROOT / "docs/tutorial.md").read_text().replace("9090", str(find_free_port()))
    steps = list(read_steps(page))
    verbs = {command.split()[1] for command, _ in steps if command.startswith("weir ")}
    assert verbs >= {"new", "validate", "preview", "run", "status", "errors", "verify"}
    urls = {"SOURCE_URL": source.url, "TARGET_URL": postgres.url}

    with subprocess.Popen(
        ["bash"],
        cwd=project.folder,
        env={**os.environ, **urls, "PATH": f"{WEIR.parent}:{os.environ['PATH']}", "no_proxy": "*"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as shell:
        try:
            for command, shown in steps:
                deadline = time.monotonic() + 60 * command.startswith(LOOKS)
                printed, status = type_into(shell, command)
                while not is_shown(shown, printed) and time.monotonic() < deadline:
                    time.sleep(0.1)
                    printed, status = type_into(shell, command)
                assert is_shown(shown, printed) and status == 0, f"$ {command}\n{printed}"
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)

    assert rows(postgres, "orders") == rows(source, "orders")
