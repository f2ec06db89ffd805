"""TLS and SASL in the kafka stages, against a gate in front of the mock cluster."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from http_stand_in import make_certificate
from kafka_gate import MECHANISMS, SASL_AUTHENTICATE, SASL_HANDSHAKE, Gate
from kafka_server import Cluster

USER, PASSWORD, KEY_PASSWORD = "weir", "an open sesame", "sealed-with-wax"
WRONG_PASSWORD = "a shut sesame"
ROLES = ("destination", "origin")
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


def presenting(pair, password=KEY_PASSWORD):
    return {"certificate_file": pair[0], "key_file": pair[1], "key_password": password}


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


def write_pipeline(project, role, gate, topic, options):
    """A run that retried would outlast the test, as it has ten minutes to start."""
    kafka = {"type": "kafka", "brokers": gate.brokers, **options}
    if role == "destination":
        origin, destination = {"type": "generator", "count": 3}, {**kafka, "topic": topic}
    else:
        properties = {**kafka.get("properties", {}), "fetch.wait.max.ms": 10}
        origin = {**kafka, "topics": [topic], "partitions": "all", "properties": properties}
        destination = {"type": "file", "path": "out.jsonl"}
    pipeline = {"origin": origin, "destinations": [destination], "start_timeout": "10m"}
    return project.write(f"{role}.yaml", yaml.safe_dump(pipeline))


@pytest.mark.parametrize("spell", [dict, as_properties], ids=["options", "properties"])
@pytest.mark.parametrize("way", ["tls", "certificate", *MECHANISMS])
def test_records_cross(project, mock_kafka, open_gate, keys, way, spell):
    settings, options = {"certificate": keys["broker"]}, trusting(keys["broker"])
    if way == "certificate":
        settings["client_ca"] = keys["client"][0]
        options.update(presenting(keys["sealed"]))
    if way == "SCRAM-SHA-256":
        settings, options = {}, {}
    if way in MECHANISMS:
        settings["passwords"] = {USER: PASSWORD}
        options.update(logging_in(way))

    gate, topic = open_gate(**settings), mock_kafka.make_topic(partitions=1)
    for role in ROLES:
        path = write_pipeline(project, role, gate, topic, spell(options))
        assert_discreet(project.weir("run", path, "--once"))
    assert project.read_lines("out.jsonl") == [{"id": 1}, {"id": 2}, {"id": 3}]
    assert gate.admitted_by == {way} & set(MECHANISMS)


def assert_refused(project, gate, options, cause, remedy):
    """For both roles, when run and when validated."""
    paths = [write_pipeline(project, role, gate, "orders", options) for role in ROLES]
    commands = [(*verb, path) for verb in (["run"], ["validate", "--connect"]) for path in paths]
    with ThreadPoolExecutor() as pool:
        results = list(
            pool.map(lambda each: project.weir(*each, status=None, timeout=30), commands)
        )
    for result in results:
        said = result.stdout + result.stderr
        assert result.returncode in (1, 2) and "trying again" not in said, said
        assert cause in said and remedy in said.partition("hint: ")[2], said
        assert_discreet(result)
    assert not gate.admitted_by


@pytest.mark.parametrize(
    "mechanism, spell, cause",
    [
        ("PLAIN", dict, "Invalid username or password"),
        ("SCRAM-SHA-512", as_properties, "invalid credentials"),
    ],
    ids=["PLAIN", "SCRAM"],
)
def test_wrong_password_stops_it(project, open_gate, keys, mechanism, spell, cause):
    gate = open_gate(certificate=keys["broker"], passwords={USER: PASSWORD})
    options = {**trusting(keys["broker"]), **logging_in(mechanism, WRONG_PASSWORD)}
    assert_refused(project, gate, spell(options), cause, '"password"')


def test_mechanism_that_is_not_offered_stops_it(project, open_gate):
    gate = open_gate(passwords={USER: PASSWORD}, mechanisms=["SCRAM-SHA-512"])
    assert_refused(project, gate, logging_in("PLAIN"), "SCRAM-SHA-512", '"sasl_mechanism"')


@pytest.mark.parametrize(
    "shown, trusted, remedy",
    [("broker", "client", '"ca_file"'), ("elsewhere", "elsewhere", "name")],
    ids=["untrusted", "wrong-host"],
)
def test_certificate_that_does_not_verify_stops_it(
    project, open_gate, keys, shown, trusted, remedy
):
    gate = open_gate(certificate=keys[shown], passwords={USER: PASSWORD})
    options = {**trusting(keys[trusted]), **logging_in("PLAIN")}
    assert_refused(project, gate, options, "certificate verify failed", remedy)


def test_missing_client_certificate_stops_it(project, open_gate, keys):
    gate = open_gate(certificate=keys["broker"], client_ca=keys["client"][0])
    assert_refused(
        project, gate, trusting(keys["broker"]), "certificate required", '"certificate_file"'
    )


def test_wrong_key_password_stops_it(project, open_gate, keys):
    options = {**trusting(keys["broker"]), **presenting(keys["sealed"], WRONG_PASSWORD)}
    assert_refused(
        project, open_gate(certificate=keys["broker"]), options, "ssl.key", '"key_password"'
    )


def test_connection_lost_while_logging_in_is_no_refusal(project, mock_kafka, open_gate):
    gate, topic = open_gate(passwords={USER: PASSWORD}), mock_kafka.make_topic()
    gate.hang_ups += [SASL_HANDSHAKE, SASL_AUTHENTICATE]
    project.weir("run", write_pipeline(project, "destination", gate, topic, logging_in("PLAIN")))
    assert not gate.hang_ups and len(mock_kafka.consume(topic)) == 3
