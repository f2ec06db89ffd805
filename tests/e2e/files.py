"""Pipelines from file to file."""


def copy(project, source, target="out.jsonl", origin=None, destination=None, **sections):
    project.pipeline(
        origin={"type": "file", "path": source, **(origin or {})},
        destinations=[{"type": "file", "path": target, **(destination or {})}],
        **sections,
    )


def load(project, name, content, status=0, settings=None, **origin):
    """Reads one file, and returns its rows."""
    project.write(name, content)
    copy(project, name, origin=origin, **(settings or {}))
    project.run(status=status)
    return project.read_lines("out.jsonl")


def refusal(project, name, content, status=1, **origin):
    """Reads one file that stops the run, and returns what weir said."""
    project.write(name, content)
    copy(project, name, origin=origin)
    return project.run(status=status).stderr


def messages(project):
    return [each["error"]["message"] for each in project.errors()]


def numbered(start, stop):
    return [{"n": n} for n in range(start, stop)]
