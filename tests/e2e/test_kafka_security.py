"""TLS and SASL in the kafka stages, against a gate in front of the mock cluster."""

import subprocess

import pytest

from http_stand_in import make_certificate
from kafka_gate import MECHANISMS, Gate
from kafka_server import Cluster

USER, PASSWORD, KEY_PASSWORD = "weir", "an open sesame", "sealed-with-wax"
WRONG_PASSWORD = "a shut sesame"
PROPERTIES = {
    "ca_file": "ssl.ca.location",
    "certificate_file": "ssl.certificate.location",
    "key_file": "ssl.key.location",
    "key_password": "ssl.key.password",
    "sasl_mechanism": "sasl.mechanism",
    "username": "sasl.username",
    "password": "sasl.password",
}


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    made = {name: make_certificate(folder, name) for name in ("broker", "client")}
    made["elsewhere"] = make_certificate(folder, "elsewhere", "DNS:elsewhere.example")
    sealing = [
        "-in",
        "client.key",
        "-aes128",
        "-passout",
        f"pass:{KEY_PASSWORD}",
        "-out",
        "sealed.key",
    ]
    subprocess.run(["openssl", "pkey", *sealing], cwd=folder, check=True)
    made["sealed"] = (made["client"][0], folder / "sealed.key")
    return {name: tuple(map(str, pair)) for name, pair in made.items()}


@pytest.fixture
def open_gate(mock_kafka):
    gates = []

    def start(**settings):
        gates.append(Gate(mock_kafka, **settings))
        return gates[-1]

    yield start
    for gate in gates:
        gate.close()


def trusting(pair):
    return {"tls": True, "ca_file": pair[0]}


def logging_in(mechanism, password=PASSWORD):
    return {"sasl_mechanism": mechanism, "username": USER, "password": password}


def as_properties(options):
    protocol = "sasl_" * ("username" in options) + ("ssl" if "tls" in options else "plaintext")
    named = {PROPERTIES[name]: value for name, value in options.items() if name != "tls"}
    return {"properties": {"security.protocol": protocol, **named}}


def as_flags(options):
    return [f"-X{name}={value}" for name, value in as_properties(options)["properties"].items()]


def assert_discreet(result):
    for secret in (PASSWORD, WRONG_PASSWORD, KEY_PASSWORD):
        assert secret not in result.stdout + result.stderr


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_gate_lets_kcat_through_and_keeps_it_there(mock_kafka, open_gate, keys, mechanism):
    gate = open_gate(certificate=keys["broker"], passwords={USER: PASSWORD})
    flags = as_flags({**trusting(keys["broker"]), **logging_in(mechanism)})
    through, topic = Cluster(gate.brokers), mock_kafka.make_topic()
    through.kcat(*flags, "-P", "-t", topic, input=b"hello\n")
    assert [message.value for message in mock_kafka.consume(topic)] == [b"hello"]
    assert f"broker 1 at {gate.brokers}".encode() in through.kcat(*flags, "-L")
    assert gate.admitted_by == {mechanism}


def test_gate_keeps_kcat_out(open_gate, keys):
    tls = trusting(keys["broker"])
    by_password = open_gate(certificate=keys["broker"], passwords={USER: PASSWORD})
    by_certificate = open_gate(certificate=keys["broker"], client_ca=keys["client"][0])
    tries = [
        (by_password, {**tls, **logging_in("PLAIN", WRONG_PASSWORD)}, "Invalid username"),
        (
            by_password,
            {**tls, **logging_in("SCRAM-SHA-256", WRONG_PASSWORD)},
            "invalid credentials",
        ),
        (by_password, tls, "Disconnected"),
        (by_certificate, tls, "Failed to acquire metadata"),
    ]
    commands = [
        ["kcat", "-L", "-m1", "-b", gate.brokers, *as_flags(options)] for gate, options, _ in tries
    ]
    started = [subprocess.Popen(each, stderr=subprocess.PIPE, text=True) for each in commands]
    for process, (_, _, cause) in zip(started, tries):
        assert cause in process.communicate()[1] and process.returncode == 1
