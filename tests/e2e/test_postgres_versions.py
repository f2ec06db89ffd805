"""Each supported PostgreSQL release, as source and target, set up as the manual says."""

import shutil
import subprocess
from contextlib import closing

import pytest

from changes import rows
from feed import FILLER, pad
from harness import SERVERS, ROOT, PostgresServer
from test_postgres_definitions import follow_history

VERSIONS = (ROOT / "tests/e2e/postgres-versions").read_text().split()
PASSWORD = "pass-for-weir"

# The tests' own superuser comes in freely, and weir only by password over TLS.
ACCESS_RULES = """
host    all postgres 127.0.0.1/32 trust
hostssl all weir     127.0.0.1/32 scram-sha-256
"""

SHOP = """
    GRANT CREATE ON SCHEMA public TO shop_owner;
    SET ROLE shop_owner;
    CREATE TABLE items (id int PRIMARY KEY, price numeric(8, 2),
                        twice numeric GENERATED ALWAYS AS (price * 2) STORED);
    CREATE TABLE sales (id int PRIMARY KEY, at timestamptz) PARTITION BY RANGE (id);
    CREATE TABLE sales_low PARTITION OF sales FOR VALUES FROM (0) TO (10);
    CREATE TABLE sales_high PARTITION OF sales FOR VALUES FROM (10) TO (20);
    CREATE TABLE notes (body text);
    ALTER TABLE notes REPLICA IDENTITY FULL;
    INSERT INTO items VALUES (1, 1.50), (2, 2.25);
    INSERT INTO sales VALUES (1, now()), (2, now()), (11, now());
    INSERT INTO notes VALUES ('old')"""

CHANGES = """
    UPDATE items SET id = 3, price = 3 WHERE id = 1;
    DELETE FROM items WHERE id = 2;
    INSERT INTO items VALUES (4, 4.75);
    UPDATE sales SET id = 12 WHERE id = 1;
    DELETE FROM sales WHERE id = 11;
    BEGIN; TRUNCATE notes; INSERT INTO notes VALUES ('new'), ('new'); COMMIT"""

LATE_TABLE = """
    SET ROLE shop_owner;
    CREATE TABLE late (id int PRIMARY KEY);
    INSERT INTO late VALUES (1), (2)"""


def make_certificate(folder, name):
    """Self-signed, so it is its own authority."""
    certificate, key = folder / f"{name}.crt", folder / f"{name}.key"
    command = "openssl req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1"
    subject = ["-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(
        [*command.split(), *subject, "-out", certificate, "-keyout", key],
        check=True,
        capture_output=True,
    )
    return certificate, key


@pytest.fixture
def secure_server(request, project):
    """Of the release that is the parameter, or else the system's."""
    version, programs = getattr(request, "param", None), None
    if version is not None:
        programs = SERVERS / f"postgresql-{version}/bin"
        if not programs.exists():
            pytest.skip(f"PostgreSQL {version} is missing: tools/check installs it by micromamba")

    with closing(PostgresServer(programs, fsync="off")) as server:
        server.stop()
        for path in make_certificate(server.folder / "data", "server"):
            shutil.chown(path, server.folder.owner())
        (server.folder / "data/pg_hba.conf").write_text(ACCESS_RULES)
        server.settings |= {"ssl": "on", "password_encryption": "scram-sha-256"}
        server.start()
        yield server
        project.close()


def secure_url(database, authority=None):
    authority = authority or database.server.folder / "data/server.crt"
    return f"{database.url_for(f'weir:{PASSWORD}')}?sslmode=verify-full&sslrootcert={authority}"


@pytest.mark.unsanitized
@pytest.mark.parametrize("secure_server", VERSIONS, indirect=True)
def test_release_replicates_over_tls_with_the_documented_rights(project, secure_server):
    source, target = secure_server.create_database(), secure_server.create_database()
    source.execute(
        f"""CREATE ROLE shop_owner;
        CREATE ROLE weir LOGIN REPLICATION PASSWORD '{PASSWORD}';
        GRANT CREATE ON DATABASE {source.name} TO weir;
        ALTER ROLE weir SET temp_file_limit = '1GB';
        GRANT shop_owner TO weir; {SHOP}; {FILLER}"""
    )
    target.execute("GRANT CREATE ON SCHEMA public TO weir")
    project.pipeline(
        origin={"type": "postgres_cdc", "url": secure_url(source)},
        destinations=[{"type": "sql", "url": secure_url(target)}],
    )
    tables = {"items": "id, price", "sales": "*", "notes": "*"}

    def contents(database):
        return {table: rows(database, table, columns) for table, columns in tables.items()}

    project.weir("validate", "p.yaml", "--connect")
    project.run("--once")
    assert contents(target) == contents(source)

    source.execute(pad(33) + CHANGES)
    log = project.run("--once").stderr
    assert "backlog by queries" in log and "to the stream" not in log
    assert target.query("SELECT count(*) FROM filler") == [(66000,)]
    assert contents(target) == contents(source)

    source.execute(LATE_TABLE)
    tables["late"] = "*"
    project.run("--once")
    running = project.start()
    source.execute("DELETE FROM late WHERE id = 1; TRUNCATE sales")
    running.wait_until(lambda: contents(target) == contents(source))
    assert "warning" not in project.weir("status", "p.yaml").stderr
    running.stop()
    assert target.tables() == {*tables, "filler", "weir_offsets"}

    project.weir("reset", "p.yaml")
    assert source.query("SELECT slot_name FROM pg_replication_slots") == []
    assert source.query("SELECT pubname FROM pg_publication") == []

    follow_history(project, secure_server.create_database(), secure_server.create_database())


@pytest.mark.unsanitized
@pytest.mark.parametrize("secure_server", VERSIONS[-1:], indirect=True)
def test_time_limits_of_newer_releases_are_lifted(project, secure_server):
    target = secure_server.create_database()
    target.execute(
        f"""CREATE TABLE generated (id int,
                                    busy text DEFAULT current_setting('transaction_timeout'),
                                    idle text DEFAULT current_setting('idle_session_timeout'));
        ALTER DATABASE {target.name} SET transaction_timeout = '1min';
        ALTER DATABASE {target.name} SET idle_session_timeout = '1min'"""
    )
    project.pipeline(
        origin={"type": "generator", "count": 1}, destinations=[{"type": "sql", "url": target.url}]
    )

    project.run()

    assert rows(target, "generated") == [(1, "0", "0")]


def connect_as(project, role, url):
    """Returns why a run with `url` in that role fails."""
    stages = {"origin": {"type": "generator", "count": 1}, "destinations": [{"type": "trash"}]}
    if role == "source":
        stages["origin"] = {"type": "postgres_cdc", "url": url}
    else:
        stages["destinations"] = [{"type": "sql", "url": url}]
    project.pipeline(**stages)
    return project.run("--once", status=1).stderr


@pytest.mark.parametrize("role", ["source", "target"])
def test_required_tls_is_not_dropped_for_a_server_without_it(project, postgres, role):
    message = connect_as(project, role, postgres.url + "?sslmode=require")

    assert "does not support SSL" in message and "trying again" not in message


def test_wrong_certificate_or_password_is_refused_at_once(project, secure_server):
    database = secure_server.create_database()
    database.execute("CREATE ROLE weir LOGIN REPLICATION PASSWORD 'another'")
    stranger, _ = make_certificate(project.folder, "stranger")

    for role in ("source", "target"):
        for authority, cause in ((stranger, "certificate verify"), (None, "authentication")):
            message = connect_as(project, role, secure_url(database, authority))
            assert f"{cause} failed" in message
            assert "trying again" not in message and PASSWORD not in message
