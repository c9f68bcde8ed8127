"""PostgreSQL and Redis servers of the tests' own, on loopback.

With HEARTDSS_TEST_SERVERS=1 every test uses them in place of the embedded database and broker.
"""

import atexit
import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from functools import cache
from pathlib import Path

import psycopg
import pytest
import redis

EVERYWHERE = os.environ.get("HEARTDSS_TEST_SERVERS") == "1"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=120, explain=lambda: ""):
    """Gives the condition's first true value. The limit is there to end a hang, not to time anything."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Still waiting after {seconds} s. {explain()}"
        time.sleep(0.1)
    return value


class Server:
    stop_signal = signal.SIGTERM

    def __init__(self):
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="heartdss-server-"))
        self.process = None
        self.account = {}
        atexit.register(self.remove)

    def start(self):
        log = self.folder / "log"
        with log.open("a") as file:
            self.process = subprocess.Popen(
                self.command(), cwd=self.folder, stdout=file, stderr=file, **self.account
            )
        wait_until(self.answers, explain=log.read_text)
        return self

    def stop(self):
        if self.process:
            self.process.send_signal(signal.SIGCONT)
            self.process.send_signal(self.stop_signal)
            self.process.wait()

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)


class Postgres(Server):
    stop_signal = signal.SIGINT  # a fast shutdown, which drops its clients

    def __init__(self):
        folders = [os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
        initdb = shutil.which("initdb", path=os.pathsep.join(folders))
        if not initdb:
            pytest.skip("needs PostgreSQL's server programs")
        super().__init__()
        self.programs = Path(initdb).resolve().parent
        self.numbers = itertools.count()
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            self.account = {"user": "nobody"}
            shutil.chown(self.folder, "nobody")
        options = ["-D", "data", "-U", "heartdss", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]
        subprocess.run([initdb, *options], cwd=self.folder, check=True, capture_output=True, **self.account)

    def command(self):
        place = ["-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        return [self.programs / "postgres", "-D", "data", *place, "-F"]  # no test cuts the power, so no fsync

    def url(self, database="postgres"):
        return f"postgres://heartdss@127.0.0.1:{self.port}/{database}"

    def answers(self):
        try:
            psycopg.connect(self.url()).close()
        except psycopg.OperationalError:
            return False
        return True

    def new_database(self, template="template1"):
        name = f"site_{next(self.numbers)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self.url(name)


class Redis(Server):
    def __init__(self):
        if not shutil.which("redis-server"):
            pytest.skip("needs redis-server")
        super().__init__()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def command(self):
        return ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]

    def client(self):
        return redis.Redis.from_url(self.url)

    def answers(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@cache
def shared_postgres():
    return Postgres().start()
