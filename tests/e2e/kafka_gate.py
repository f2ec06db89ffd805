"""TLS and SASL in front of a mock cluster of one broker, which has neither."""

import base64
import hashlib
import hmac
import os
import socket
import ssl
import struct
import threading
from contextlib import suppress

from proxy import hang_up

METADATA, FIND_COORDINATOR, SASL_HANDSHAKE, API_VERSIONS, SASL_AUTHENTICATE = 3, 10, 17, 18, 36
UNSUPPORTED_SASL_MECHANISM, SASL_AUTHENTICATION_FAILED = 33, 58
MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
MAX_FRAME_SIZE = 100 * 1024 * 1024
SCRAM_ITERATIONS = 4096


class Refused(Exception):
    pass


def sized(data, size="h"):
    return struct.pack(f"!{size}", len(data)) + data


def read_frame(stream):
    """A TLS greeting on a plain port reads as a huge size."""
    size = int.from_bytes(stream.read(4), "big")
    if not 0 < size <= MAX_FRAME_SIZE or len(frame := stream.read(size)) < size:
        raise ConnectionError
    return frame


def check_plain(passwords, message):
    """Like check_scram(), it yields each challenge and returns its last word."""
    _, user, password = message.decode().split("\0")
    if passwords.get(user) != password:
        raise Refused("Authentication failed: Invalid username or password")
    yield from ()
    return b""


def check_scram(passwords, message, mechanism):
    """RFC 5802, with no channel binding."""
    algorithm = "sha" + mechanism[-3:]
    first = message.decode().split(",", 2)[2]
    asked = dict(part.split("=", 1) for part in first.split(","))
    password = passwords.get(asked["n"].replace("=2C", ",").replace("=3D", "="))
    nonce, salt = asked["r"] + os.urandom(12).hex(), os.urandom(16)
    challenge = f"r={nonce},s={base64.b64encode(salt).decode()},i={SCRAM_ITERATIONS}"
    final, _, proof = (yield challenge.encode()).decode().rpartition(",p=")

    salted = hashlib.pbkdf2_hmac(algorithm, (password or "").encode(), salt, SCRAM_ITERATIONS)
    exchange = f"{first},{challenge},{final}".encode()
    key = hmac.digest(salted, b"Client Key", algorithm)
    signature = hmac.digest(hashlib.new(algorithm, key).digest(), exchange, algorithm)
    is_proved = base64.b64decode(proof) == bytes(a ^ b for a, b in zip(key, signature))

    # Before 2.6.1, librdkafka repeats its own nonce in front, which older brokers let pass.
    if password is None or not is_proved or not final.endswith(nonce):
        raise Refused(
            "Authentication failed during authentication due to invalid credentials with SASL "
            f"mechanism {mechanism}"
        )
    server_key = hmac.digest(salted, b"Server Key", algorithm)
    return b"v=" + base64.b64encode(hmac.digest(server_key, exchange, algorithm))


class Session:
    """One client's connection. Like a broker, it answers a request before it reads the next."""

    def __init__(self, gate, broker):
        self.gate = gate
        self.broker = broker
        self.is_admitted = gate.passwords is None
        self.is_refused = False
        self.mechanism = self.check = None

    def shake_hands(self, body):
        wanted, offered = body[2:].decode(), self.gate.mechanisms
        self.mechanism, self.is_refused = wanted, wanted not in offered
        head = struct.pack("!hi", UNSUPPORTED_SASL_MECHANISM * self.is_refused, len(offered))
        return head + b"".join(sized(name.encode()) for name in offered)

    def take_step(self, message):
        if self.check:
            return self.check.send(message)
        if self.mechanism == "PLAIN":
            self.check = check_plain(self.gate.passwords, message)
        else:
            self.check = check_scram(self.gate.passwords, message, self.mechanism)
        return next(self.check)

    def authenticate(self, body, version):
        head, word = struct.pack("!hh", 0, -1), b""
        try:
            word = self.take_step(body[4:])
        except StopIteration as end:
            word, self.is_admitted = end.value, True
            self.gate.admitted_by.add(self.mechanism)
        except Refused as refusal:
            head = struct.pack("!h", SASL_AUTHENTICATION_FAILED) + sized(str(refusal).encode())
            self.is_refused = True
        session_lifetime = bytes(8 if version >= 1 else 0)
        return head + sized(word, "i") + session_lifetime

    def forward(self, request, key):
        self.broker.write(sized(request, "i"))
        self.broker.flush()
        reply = read_frame(self.broker)[4:]
        if key in (METADATA, FIND_COORDINATOR):
            return reply.replace(*map(spell_address, (self.gate.broker_address, self.gate.address)))
        # The mock refuses the versions of this request that have another layout.
        if key == API_VERSIONS and reply[:2] == b"\0\0":
            count = int.from_bytes(reply[2:6], "big") + 2
            added = struct.pack("!hi6h", 0, count, SASL_HANDSHAKE, 0, 1, SASL_AUTHENTICATE, 0, 1)
            return added + reply[6:]
        return reply

    def answer(self, request):
        key, version, correlation, name_size = struct.unpack_from("!hh4sh", request)
        body = request[10 + max(name_size, 0) :]
        if self.gate.hang_ups[:1] == [key]:
            del self.gate.hang_ups[:1]
            raise ConnectionError
        if self.is_admitted or key == API_VERSIONS:
            return correlation + self.forward(request, key)
        if key == SASL_HANDSHAKE and not self.mechanism:
            return correlation + self.shake_hands(body)
        if key == SASL_AUTHENTICATE and self.mechanism:
            return correlation + self.authenticate(body, version)
        raise ConnectionError


def spell_address(address):
    return sized(address[0].encode()) + struct.pack("!i", address[1])


class Gate:
    """`certificate` is a pair of files and turns TLS on; `client_ca` then requires a client's.
    `passwords`, by user, turn SASL on."""

    def __init__(
        self, cluster, certificate=None, client_ca=None, passwords=None, mechanisms=MECHANISMS
    ):
        host, port = cluster.brokers.split(":")
        self.broker_address = (host, int(port))
        self.passwords, self.mechanisms = passwords, mechanisms
        self.admitted_by = set()
        self.hang_ups = []  # The keys of the requests to answer so, in turn.
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER) if certificate else None
        if certificate:
            self.tls.load_cert_chain(*certificate)
        if client_ca:
            self.tls.load_verify_locations(client_ca)
            self.tls.verify_mode = ssl.CERT_REQUIRED
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = self.listener.getsockname()
        self.brokers = "%s:%d" % self.address
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with suppress(OSError):
            while True:
                client, _ = self.listener.accept()
                threading.Thread(target=self.serve, args=[client], daemon=True).start()

    def serve(self, plain):
        with suppress(OSError), plain, socket.create_connection(self.broker_address) as broker:
            plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            client = self.tls.wrap_socket(plain, server_side=True) if self.tls else plain
            with client, client.makefile("rb") as requests, broker.makefile("rwb") as upstream:
                session = Session(self, upstream)
                with suppress(ConnectionError):
                    while not session.is_refused:
                        client.sendall(sized(session.answer(read_frame(requests)), "i"))
                # A broker ends TLS in good order.
                if self.tls:
                    client.setblocking(False)
                    client.unwrap()

    def close(self):
        hang_up(self.listener)
        self.listener.close()
