"""The man page and the shells' completions say what --help says."""

import os
import pty
import re
import select
import subprocess

import pytest

from harness import BUILD, ROOT, WEIR

pytestmark = pytest.mark.unsanitized


def list_verbs(project):
    commands = project.weir("--help").stdout.partition("Commands:\n")[2].partition("\n\n")[0]
    verbs = re.findall(r"^  ([a-z]+)\b", commands, re.M)
    assert {"run", "errors", "stages"} < set(verbs)
    return verbs


def list_flags(project, verb):
    return set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", project.weir(verb, "--help").stdout, re.M))


def complete(project, *words):
    kind, *lines = project.weir("--complete", *words).stdout.splitlines()
    assert kind == "words"
    return [line.partition("\t")[0] for line in lines]


def press_tab(project, typed):
    """Types into a real bash on a terminal, and returns the line as Tab leaves it."""
    startup = project.write(
        ".bashrc",
        f"source '{ROOT}/tools/weir/completion/weir.bash'\n"
        """bind -x '"\\C-t": printf "<%s>" "$READLINE_LINE"'\n"""
        "PS1=ready\n",
    )
    keyboard, terminal = pty.openpty()
    shell = subprocess.Popen(
        ["bash", "--rcfile", startup, "-i"],
        cwd=project.folder,
        env={"PATH": f"{WEIR.parent}:/usr/bin:/bin", "HOME": project.folder, "TERM": "dumb"},
        start_new_session=True,
        **dict.fromkeys(["stdin", "stdout", "stderr"], terminal),
    )

    def read_until(pattern):
        shown = ""
        while not (found := re.search(pattern, shown)):
            assert select.select([keyboard], [], [], 30)[0], shown
            shown += os.read(keyboard, 4096).decode()
        return found

    try:
        read_until("ready")
        os.write(keyboard, f"{typed}\t\x14".encode())
        return read_until("<(.*)>")[1]
    finally:
        shell.kill()
        shell.wait()
        os.close(keyboard)
        os.close(terminal)


@pytest.mark.parametrize(
    "typed, added",
    [
        ("weir val", "idate "),
        ("weir --state errors -q val", "idate "),
        ("weir run --on", "ce "),
        ("weir status --on", ""),
        ("weir errors li", "st "),
        ("weir errors list or", "ders.yaml "),
        ("weir errors -p url=redis://a:1 li", "st "),
        ("weir errors -p a=li", ""),
        ("weir validate orders.yaml or", "ders.yaml "),
        ("weir run orders.yaml or", ""),
        ("weir run my", "\\ shop/"),
        ("weir run my\\ shop/", "a.yml "),
        ("weir run ~/or", "ders.yaml "),
        ("weir run --state ", "my\\ shop/"),
        ("weir run --state=", "my\\ shop/"),
        ("weir preview --input orders.j", "sonl "),
        ("weir graph --format=d", "ot "),
        ("weir stages postgres_", "cdc "),
        ("weir snapshot orders.yaml or", ""),
        ("weir nothing or", ""),
    ],
)
def test_bash_completes(project, typed, added):
    for name in ("orders.yaml", "orders.jsonl", "my shop/a.yml", "my shop/a.txt"):
        project.write(name, "")
    assert press_tab(project, typed) == typed + added


def test_every_verb_and_flag_is_completed(project):
    assert complete(project, "") == list_verbs(project)
    for verb in list_verbs(project):
        assert set(complete(project, verb, "-")) == list_flags(project, verb)


def test_man_page_has_every_verb_and_flag_and_no_warning(project):
    page = subprocess.run(
        ["groff", "-man", "-ww", "-Tascii", "-P-cbou", BUILD / "tools/weir/weir.1"],
        capture_output=True,
        text=True,
    )
    assert (page.returncode, page.stderr) == (0, "")
    assert "@" not in page.stdout.partition("EXAMPLES")[0]

    commands, common = re.search(
        r"\nCOMMANDS(.*)\nOPTIONS(.*)\nSIGNALS", page.stdout, re.S
    ).groups()
    sections = {text.split()[0]: text for text in re.split(r"\n {5,7}weir ", commands)[1:]}
    assert list(sections) == list_verbs(project)
    for verb, text in sections.items():
        assert list_flags(project, verb) - set(re.findall(r"--[\w-]+", text + common)) == {"--help"}
