"""Empty stores of either kind."""

import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psycopg

from tests.needs import require
from tests.servers import free_port

PASSWORD = "not-a-real-secret"


@dataclass(frozen=True)
class Postgresql:
    programs: Path
    folder: Path
    port: int

    def url(self, name):
        return f"postgresql://test:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def new_database(self):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {(name := f'test_{uuid.uuid4().hex}')}")
        return self.url(name)

    def settings(self, folder):
        """The keys `database` and `storage` for an empty store."""
        return {"database": self.new_database(), "storage": str(folder / "storage")}

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''"
        self.run("pg_ctl", "start", "--wait", "-D", "data", "-l", "log", "-o", options)

    def stop(self):
        """As a crash does."""
        self.run("pg_ctl", "stop", "--wait", "-D", "data", "-m", "immediate")

    def run(self, program, *arguments):
        """The server refuses to run as root."""
        user = "nobody" if os.geteuid() == 0 else None
        subprocess.run(
            [self.programs / program, *arguments], cwd=self.folder, user=user, check=True, capture_output=True
        )


@contextmanager
def postgresql():
    """A server of its own on loopback."""
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl")) or [shutil.which("pg_ctl")]
    require(found[-1], "PostgreSQL's server")
    with tempfile.TemporaryDirectory(prefix="scolionode-postgresql-") as name:
        server = Postgresql(Path(found[-1]).parent, Path(name), free_port())
        (server.folder / "password").write_text(PASSWORD)
        if os.geteuid() == 0:
            shutil.chown(name, "nobody")
        server.run(
            "initdb", "-D", "data", "-U", "test", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "--no-sync"
        )
        server.start()
        try:
            yield server
        finally:
            server.stop()
