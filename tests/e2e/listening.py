"""Asks a `weir run --listen` on loopback."""

import json
import re
from contextlib import closing
from http.client import HTTPConnection


class Listening:
    def __init__(self, running):
        self.running = running
        logged = running.wait_until(lambda: re.search(r"listening on http://(.*)\n", running.log))
        self.address = logged[1]

    def ask(self, path, method="GET", **headers):
        with closing(HTTPConnection(self.address, timeout=60)) as connection:
            connection.request(method, path, headers=headers)
            reply = connection.getresponse()
            return reply.status, reply.read().decode()

    def wait_for(self, path, status):
        self.running.wait_until(lambda: self.ask(path)[0] == status)

    def status(self, **headers):
        status, body = self.ask("/status", **headers)
        assert status == 200, body
        return json.loads(body)
