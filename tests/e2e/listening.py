"""Asks a `weir run --listen` on loopback."""

import json
import re
from contextlib import closing
from http.client import HTTPConnection

from prometheus_client.parser import text_string_to_metric_families


class Listening:
    def __init__(self, running):
        self.running = running
        logged = running.wait_until(
            lambda: re.search(r'listening on http://(.*?)["\n]', running.log)
        )
        self.address = logged[1]

    def ask(self, path, method="GET", body=None, **headers):
        with closing(HTTPConnection(self.address, timeout=60)) as connection:
            connection.request(method, path, body, headers=headers)
            reply = connection.getresponse()
            return reply.status, reply.read().decode()

    def wait_for(self, path, status):
        self.running.wait_until(lambda: self.ask(path)[0] == status)

    def status(self, **headers):
        status, body = self.ask("/status", **headers)
        assert status == 200, body
        return json.loads(body)

    def get_json(self, path):
        status, body = self.ask(path)
        assert status == 200, body
        return json.loads(body)

    def metrics(self):
        """Each sample by its name and its labels' values, but for the pipeline's."""
        status, body = self.ask("/metrics")
        assert status == 200, body
        return {
            (name, *(text for label, text in labels.items() if label != "pipeline")): value
            for family in text_string_to_metric_families(body)
            for name, labels, value, *_ in family.samples
        }
