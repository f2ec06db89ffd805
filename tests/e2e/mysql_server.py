"""MariaDB, from Debian, and MySQL, from conda-forge, on loopback."""

import fcntl
import os
import re
import shutil
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import pymysql
import pytest

from harness import SCRATCH, SERVERS, find_free_port, wait_until

SYSTEM_DATABASES = {"information_schema", "mysql", "performance_schema", "sys"}


def find_mysql(release):
    """The server program of "mariadb", or of a MySQL release that tools/check installed."""
    if release == "mariadb":
        return Path("/usr/sbin/mariadbd")
    program = SERVERS / f"mysql-{release}/bin/mysqld"
    if not program.exists():
        pytest.skip(f"MySQL {release} is not installed; tools/check does that with micromamba")
    return program


class MysqlDatabase:
    kind = "mysql"

    def __init__(self, server, name):
        self.server = server
        self.name = name
        self.url = self.url_for("root")

    def url_for(self, user):
        return f"mysql://{user}@127.0.0.1:{self.server.port}/{self.name}"

    def connect(self):
        return pymysql.connect(
            unix_socket=str(self.server.socket),
            user="root",
            database=self.name or None,
            charset="utf8mb4",
            autocommit=True,
            max_allowed_packet=2**28,
            client_flag=pymysql.constants.CLIENT.MULTI_STATEMENTS,
        )

    def execute(self, script):
        """On one connection, where each statement commits unless the script says BEGIN."""
        with closing(self.connect()) as connection, connection.cursor() as cursor:
            cursor.execute(script)
            while cursor.nextset():
                pass

    def query(self, sql, *parameters):
        """In UTC, and with standard quotes, so that a test's SQL suits the other databases too."""
        with closing(self.connect()) as connection, connection.cursor() as cursor:
            cursor.execute(
                "SET time_zone = '+00:00', sql_mode = CONCAT(@@sql_mode, ',ANSI_QUOTES')"
            )
            cursor.execute(sql, parameters or None)
            return list(cursor.fetchall())

    def get_status(self, name):
        return int(self.query("SHOW GLOBAL STATUS LIKE %s", name)[0][1])

    def tables(self):
        return {name for (name,) in self.query("SHOW TABLES")}


class MysqlServer:
    """A new server. Apart from the log, what it logs is as its makers ship it. As root, it runs as
    the user mysql."""

    def __init__(self, program, logs=True, **settings):
        self.program = Path(program)
        self.is_mariadb = self.program.name == "mariadbd"
        self.folder = Path(tempfile.mkdtemp(prefix="weir-mysql-", dir=SCRATCH))
        self.socket = self.folder / "socket"
        self.port = find_free_port()
        self.process = None
        self.made, self.in_use = 0, set()
        self.admin = MysqlDatabase(self, "")
        self.common = ["--no-defaults", f"--datadir={self.folder / 'data'}"]
        # A server that starts removes what look like its temporary tables.
        self.common.append(f"--tmpdir={self.folder}")
        self.settings = {
            "bind_address": "127.0.0.1",
            "server_id": self.port,
            "character_set_server": "utf8mb4",
            "max_allowed_packet": "64M",
            # The tests kill processes, not the machine, so the server need not wait for the disk.
            "innodb_flush_log_at_trx_commit": 2,
            "sync_binlog": 0,
            "performance_schema": "OFF",
        }
        if logs:
            self.settings.update(log_bin="binlog", binlog_format="ROW")
        if not self.is_mariadb:
            self.settings.update(
                mysqlx="OFF", innodb_doublewrite="OFF", innodb_log_writer_threads="OFF"
            )
            self.settings.update(
                {"gtid_mode": "ON", "enforce_gtid_consistency": "ON"}
                if logs
                else {"skip_log_bin": None}
            )
        self.settings.update(settings)
        if os.geteuid() == 0:
            shutil.chown(self.folder, "mysql")
            self.common.append("--user=mysql")

        if SCRATCH:
            self.copy_first_data(Path(SCRATCH) / "-".join(self.program.parts[1:]))
        else:
            self.make_data()
        self.start()

    def make_data(self):
        if self.is_mariadb:
            options = ["--auth-root-authentication-method=normal", "--skip-test-db"]
            command = ["mariadb-install-db", *self.common, *options]
        else:
            command = [self.program, *self.common, "--initialize-insecure"]
        result = subprocess.run(command, capture_output=True, text=True, cwd=self.folder)
        assert result.returncode == 0, result.stdout + result.stderr

    def copy_first_data(self, first):
        """Making a data folder takes seconds, so only a program's first server does."""
        data = self.folder / "data"
        with open(f"{first}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not first.exists():
                self.make_data()
                # Each server must make its own UUID.
                (data / "auto.cnf").unlink(missing_ok=True)
                data.rename(first)
        subprocess.run(["cp", "-a", first, data], check=True)

    def start(self):
        command = [self.program, *self.common, f"--socket={self.socket}", f"--port={self.port}"]
        command += [f"--pid-file={self.folder / 'pid'}"]
        command += [f"--{n}" if v is None else f"--{n}={v}" for n, v in self.settings.items()]
        with open(self.folder / "log", "a") as log:
            self.process = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log)

        def is_ready():
            assert self.process.poll() is None, (self.folder / "log").read_text()
            try:
                return self.admin.query("SELECT 1")
            except pymysql.OperationalError:
                return False

        wait_until(is_ready, what=f"{self.program.name} to start")

    def stop(self):
        """The next start recovers as from a crash."""
        self.process.kill()
        self.process.wait()

    def create_database(self):
        self.made += 1
        database = MysqlDatabase(self, f"db{self.made}")
        self.admin.execute(f"CREATE DATABASE {database.name}")
        self.in_use.add(database.name)
        return database

    def drop_database(self, database):
        """With those that weir made for other schemas, unless a test still has one of its own."""
        self.in_use.discard(database.name)
        names = {database.name}
        if not self.in_use:
            names |= {name for name, in self.admin.query("SHOW DATABASES")} - SYSTEM_DATABASES
        for name in names:
            quoted = name.replace("`", "``")
            self.admin.execute(f"SET foreign_key_checks = 0; DROP DATABASE IF EXISTS `{quoted}`")

    def close(self):
        self.stop()
        shutil.rmtree(self.folder)


class PortableMysqlDatabase(MysqlDatabase):
    """Takes the SQL of the tests that run on every target, by these rewritings."""

    SPELLINGS = [
        (r"\btext( PRIMARY KEY| UNIQUE)", r"varchar(200) COLLATE utf8mb4_bin\1"),
        (r"(?<![\"\w])(sqlstate|generated|key|order)\b(?![\"=])", r'"\1"'),
        (r"(\w+) integer REFERENCES (\w+)", r"\1 integer, FOREIGN KEY (\1) REFERENCES \2 (id)"),
    ]

    def respell(self, sql):
        for pattern, replacement in self.SPELLINGS:
            sql = re.sub(pattern, replacement, sql)
        return sql

    def execute(self, script):
        super().execute("SET sql_mode = 'ANSI_QUOTES,STRICT_ALL_TABLES';" + self.respell(script))

    def query(self, sql, *parameters):
        return super().query(self.respell(sql), *parameters)


def sysbench(database, table_size, *arguments):
    """The command for its write-only workload on two tables."""
    options = {
        "mysql-socket": database.server.socket,
        "mysql-user": "root",
        "mysql-db": database.name,
        "tables": 2,
        "table-size": table_size,
        "rand-seed": 1,
    }
    flags = [f"--{name}={value}" for name, value in options.items()]
    return ["sysbench", "oltp_write_only", *flags, *arguments]
