"""Watches and steers the stages of tests/probe."""

from harness import BUILD

PLUGIN = ("--plugin-path", BUILD / "tests/probe")


class Probe:
    def __init__(self, project, name):
        self.project = project
        self.name = name

    def stage(self, **options):
        return {"type": "probe", "id": self.name, **options}

    def fault(self, callback, kind, from_id=0):
        self.project.write("fault", f"{kind} {from_id}").rename(self.order(callback))

    def mend(self, callback):
        self.order(callback).unlink()

    def order(self, callback):
        return self.project / f"{self.name}.{callback}"

    def journal(self):
        path = self.project / f"{self.name}.journal"
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [(event, int(id), int(time) / 1e6) for event, id, time in map(str.split, lines)]

    def ids(self, wanted):
        return [id for event, id, _ in self.journal() if event == wanted]

    def times(self, wanted):
        return [time for event, _, time in self.journal() if event == wanted]

    def is_held_back(self):
        return [event for event, _, _ in self.journal()[-3:]] == ["tick"] * 3

    def committed(self):
        """The records that a transactional destination would hold."""
        kept, pending = [], []
        for event, id, _ in self.journal():
            if event == "record":
                pending.append(id)
            elif event == "committed":
                kept += pending
            if event in ("committed", "open"):
                pending = []
        return kept
