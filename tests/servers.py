"""PostgreSQL, Redis, PgBouncer and nginx servers of the tests' own, on loopback.

With HEARTDSS_TEST_SERVERS=1 every test uses the first two, where it would otherwise use SQLite alone.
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


def program(name):
    folders = [os.environ["PATH"], "/usr/sbin", *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    return shutil.which(name, path=os.pathsep.join(folders)) or pytest.skip(f"needs {name}")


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
        wait_until(lambda: self.process.poll() is not None or self.answers(), explain=log.read_text)
        assert self.process.poll() is None, log.read_text()
        return self

    def answers(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def without_root(self):
        if os.geteuid() == 0:
            self.account = {"user": "nobody"}
            shutil.chown(self.folder, "nobody")

    def certify(self, name="IP:127.0.0.1"):
        """Makes key.pem, and cert.pem, which is its own authority."""
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "key.pem"]
        subject = ["-subj", "/CN=test", "-addext", f"subjectAltName={name}"]
        command = [program("openssl"), "req", "-x509", *key, *subject, "-out", "cert.pem"]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True, **self.account)
        self.certificate = self.folder / "cert.pem"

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
        initdb = program("initdb")
        super().__init__()
        self.programs = Path(initdb).resolve().parent
        self.numbers = itertools.count()
        self.without_root()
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


class PgBouncer(Server):
    """In its strictest usual mode, where each transaction may get another session."""

    stop_signal = (
        signal.SIGKILL
    )  # it stores nothing, and what each gentler signal means depends on its version

    def __init__(self, postgres):
        self.program = program("pgbouncer")
        super().__init__()
        self.without_root()
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=heartdss\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\nserver_round_robin = 1\n"
        )

    def command(self):
        return [self.program, "pgbouncer.ini"]


class Redis(Server):
    def __init__(self):
        self.program = program("redis-server")
        super().__init__()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def command(self):
        return [self.program, "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]

    def client(self):
        return redis.Redis.from_url(self.url)


class RedisOverTLS(Redis):
    def __init__(self, name="IP:127.0.0.1"):
        super().__init__()
        self.certify(name)
        self.url = f"rediss://127.0.0.1:{self.port}/0"

    def command(self):
        files = ["--tls-cert-file", "cert.pem", "--tls-key-file", "key.pem", "--tls-auth-clients", "no"]
        return [*super().command(), "--port", "0", "--tls-port", str(self.port), *files]


class Nginx(Server):
    """It speaks TLS. Its spool folders cannot be written, so a request that it would spool fails."""

    def __init__(self):
        self.program = program("nginx")
        super().__init__()
        self.without_root()
        self.certify()
        self.url = f"https://127.0.0.1:{self.port}"
        (self.folder / "spool").mkdir(mode=0o555)

    def serve(self, location):
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        spools = "".join(f"{kind}_temp_path spool;" for kind in kinds)
        (self.folder / "nginx.conf").write_text(
            "daemon off; master_process off; pid nginx.pid; error_log stderr warn; events {}"
            f"http {{ access_log access.log; {spools} server {{ listen 127.0.0.1:{self.port} ssl;"
            f"ssl_certificate cert.pem; ssl_certificate_key key.pem;\n{location}\n}} }}"
        )
        return self.start()

    def command(self):
        return [self.program, "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"]


@cache
def shared_postgres():
    return Postgres().start()
