"""MongoDB, from conda-forge, on loopback."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import pymongo
import pytest
from bson.codec_options import CodecOptions
from bson.raw_bson import RawBSONDocument

from harness import SCRATCH, SERVERS, find_free_port, wait_until


def find_mongodb():
    program = SERVERS / "mongodb-8.0/bin/mongod"
    if not program.exists():
        pytest.skip("MongoDB is not installed; tools/check does that with micromamba")
    return program


class MongoDatabase:
    """`database["orders"]` is pymongo's collection, and `database.db` its database."""

    kind = "mongodb"

    def __init__(self, server, name):
        self.server = server
        self.name = name
        self.url = f"mongodb://127.0.0.1:{server.port}/{name}"
        self.db = server.client[name]

    def __getitem__(self, collection):
        return self.db[collection]

    def documents(self, collection):
        return list(self[collection].find().sort("_id"))

    def raw_documents(self, collection):
        """The bytes of each, which show types and order too."""
        raw = self[collection].with_options(CodecOptions(RawBSONDocument))
        return [document.raw for document in raw.find().sort("_id")]

    def tables(self):
        return set(self.db.list_collection_names())


class MongoServer:
    """A new replica set of one member, or else a standalone server. `arguments` go to mongod, and
    `client_options` to pymongo."""

    def __init__(self, *arguments, replicates=True, oplog_size=512, **client_options):
        self.program = find_mongodb()
        self.folder = Path(tempfile.mkdtemp(prefix="weir-mongodb-", dir=SCRATCH))
        self.port = find_free_port()
        replication = ["--replSet=rs0", f"--oplogSize={oplog_size}"] if replicates else []
        self.arguments = [*arguments, *replication]
        self.client_options = client_options
        self.process = self.client = None
        self.made = 0
        self.launch()
        if replicates:
            members = [{"_id": 0, "host": f"127.0.0.1:{self.port}"}]
            self.client.admin.command("replSetInitiate", {"_id": "rs0", "members": members})
        self.wait_for_election()

    def launch(self):
        log = self.folder / "log"
        command = [self.program, f"--dbpath={self.folder}", f"--port={self.port}", *self.arguments]
        command += ["--bind_ip=127.0.0.1", "--nounixsocket", "--wiredTigerCacheSizeGB=1"]
        command += ["--setParameter=diagnosticDataCollectionEnabled=false"]
        command += ["--setParameter=enableTestCommands=true"]
        with open(log, "w") as output:
            self.process = subprocess.Popen(command, stdout=output, stderr=output)

        def is_listening():
            assert self.process.poll() is None, log.read_text()
            return "Waiting for connections" in log.read_text()

        wait_until(is_listening, what="mongod to start")
        self.client = self.client or pymongo.MongoClient(
            "127.0.0.1", self.port, directConnection=True, **self.client_options
        )

    def wait_for_election(self):
        def is_primary():
            try:
                return self.client.admin.command("hello")["isWritablePrimary"]
            except pymongo.errors.AutoReconnect:
                return False

        wait_until(is_primary, what="mongod to take writes")

    def start(self):
        self.launch()
        self.wait_for_election()

    def stop(self):
        """The next start recovers as from a crash."""
        self.process.kill()
        self.process.wait()

    def fail_commands(self, commands, mode, **how):
        """Sets the server's failCommand for weir's connections. The mode "off" ends it."""
        data = {"failCommands": commands, "appName": "weir", **how}
        self.client.admin.command("configureFailPoint", "failCommand", mode=mode, data=data)

    def create_database(self):
        self.made += 1
        return MongoDatabase(self, f"db{self.made}")

    def drop_database(self, database):
        """A killed weir may have left a transaction, whose locks the drop would wait for."""
        self.fail_commands([], "off")
        self.client.admin.command("killAllSessions", [])
        self.client.drop_database(database.name)

    def close(self):
        self.client.close()
        self.stop()
        shutil.rmtree(self.folder)
