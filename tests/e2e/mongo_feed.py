"""The MongoDB origins, seen through a file of changes."""

from contextlib import contextmanager

from bson import Timestamp

from feed import Feed

REPLACE = 7
IMAGES = {"changeStreamPreAndPostImages": {"enabled": True}}


class MongoFeed(Feed):
    def __init__(self, project, source, origin):
        self.origin = origin
        super().__init__(project, source)

    def send_to(self, *targets, **options):
        self.project.pipeline(
            origin={"type": self.origin, "url": self.source.url, **options},
            destinations=[
                {"type": "mongodb" if each.kind == "mongodb" else "sql", "url": each.url}
                for each in targets
            ],
        )

    def run(self):
        """Runs the pipeline, and returns the new records."""
        self.log = self.project.run("--once").stderr
        records = self.records()
        new, self.seen = records[self.seen :], len(records)
        return new

    def changes(self):
        return [(each["op"], each["table"], each["row"]) for each in self.run()]


@contextmanager
def transaction(database):
    with database.server.client.start_session() as session, session.start_transaction():
        yield session


@contextmanager
def fail_point(server, name, **data):
    server.client.admin.command("configureFailPoint", name, mode="alwaysOn", data=data)
    try:
        yield
    finally:
        server.client.admin.command("configureFailPoint", name, mode="off")


@contextmanager
def parameter(server, name, value):
    was = server.client.admin.command("setParameter", **{name: value})["was"]
    try:
        yield
    finally:
        server.client.admin.command("setParameter", **{name: was})


def get_time(server) -> Timestamp:
    return server.client.admin.command("hello")["lastWrite"]["opTime"]["ts"]
