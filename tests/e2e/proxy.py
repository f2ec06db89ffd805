"""A loopback proxy in front of a test's PostgreSQL database, which counts and loses messages."""

import socket
import struct
import threading
from contextlib import suppress

QUERY, PARSE, SYNC = b"Q", b"P", b"S"


def read_messages(connection):
    """Each whole message of a client. The first has no type byte."""
    header_size = 4
    with connection.makefile("rb") as stream:
        while len(header := stream.read(header_size)) == header_size:
            (length,) = struct.unpack("!I", header[-4:])
            yield header + stream.read(length - 4)
            header_size = 5


def hang_up(*connections):
    for connection in connections:
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)


class Proxy:
    def __init__(self, database):
        self.server_address = ("127.0.0.1", database.server.port)
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = (
            f"postgres://postgres@127.0.0.1:{self.listener.getsockname()[1]}/{database.name}"
            "?sslmode=disable&gssencmode=disable"
        )
        self.round_trips = 0
        self.lose_commit_after = None  # Bytes. The reply to the next COMMIT after them is lost.
        self.lost_replies = 0
        self.is_silent = False  # Connections, new ones too, stay open and carry nothing.
        self.swallowed = 0
        self.sockets = [self.listener]
        self.spawn(self.accept)

    def spawn(self, work, *arguments):
        def until_hung_up():
            with suppress(OSError):
                work(*arguments)

        threading.Thread(target=until_hung_up, daemon=True).start()

    def accept(self):
        while True:
            client, _ = self.listener.accept()
            server = socket.create_connection(self.server_address)
            for each in (client, server):
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self.sockets.append(each)
            is_doomed = threading.Event()
            self.spawn(self.carry_requests, client, server, is_doomed)
            self.spawn(self.carry_replies, client, server, is_doomed)

    def carry_requests(self, client, server, is_doomed):
        has_seen_marker = False
        commit = b"COMMIT"  # Or the name that it was prepared under.
        try:
            for message in read_messages(client):
                if self.is_silent:
                    self.swallowed += 1
                    continue
                self.round_trips += message[:1] in (QUERY, SYNC)
                if self.lose_commit_after and self.lose_commit_after in message:
                    has_seen_marker = True
                if message[:1] == PARSE and b"\0COMMIT\0" in message:
                    commit = message[5 : message.index(b"\0", 5) + 1]
                elif has_seen_marker and commit in message:
                    self.lose_commit_after = None
                    is_doomed.set()
                server.sendall(message)
        finally:
            hang_up(server)

    def carry_replies(self, client, server, is_doomed):
        while reply := server.recv(65536):
            if not is_doomed.is_set():
                client.sendall(reply)
            elif b"COMMIT" in reply:
                self.lost_replies += 1
                break
        if not self.is_silent:
            hang_up(client, server)

    def close(self):
        hang_up(*self.sockets)
        for each in self.sockets:
            each.close()
