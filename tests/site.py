"""A real site: the `heartdss` command, in processes of its own, with its own data folder and port."""

import atexit
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import httpx
import psutil
from filelock import FileLock

from tests import servers
from tests.servers import wait_until

ROOT = Path(__file__).parents[1]
PASSWORD = "a quiet ward at dawn"
PLAIN_HTTP = {"timeout": 120, "trust_env": False, "verify": False}  # loading certificates is slow
SITE_VARIABLES = ("HEARTDSS_", "DATABASE_URL", "REDIS_URL", "DJANGO_SETTINGS_MODULE")
# Two commands in one process, which halves the time that a test spends starting Python.
ADD_USER_WITH_TOKEN = """
from django.core.management import call_command
call_command("add_user", "api-{role}", "--role", "{role}", "--no-password")
call_command("create_token", "api-{role}")
"""
QUICK_PASSWORDS = {"DJANGO_SETTINGS_MODULE": "tests.quick_passwords"}
ROLES = ("admin", "clinician")
ADD_STAFF = f"""
from predictor.services.accounts import accounts
for role in {ROLES}:
    accounts.add_user(user=None, username=role, role=role, password="{PASSWORD}")
"""


class Running:
    """A command that keeps running, with all that it and its children have printed."""

    def __init__(self, command, **options):
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
            **options,
        )
        self.pid = self.process.pid
        self.lines = []
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        with self.process.stdout as output:
            for line in output:
                self.lines.append(line)

    @property
    def log(self):
        return "".join(self.lines)

    def family(self):
        """Every live process of its group, including any whose parent has died."""
        found = []
        for process in psutil.process_iter():
            with suppress(OSError, psutil.Error):
                if os.getpgid(process.pid) == self.pid and process.status() != psutil.STATUS_ZOMBIE:
                    found.append(process)
        return found

    def stop(self):
        """Whatever is left some time after being asked to stop is killed."""
        with suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGCONT)
            self.process.terminate()
            self._reader.join(20)
            os.killpg(self.pid, signal.SIGKILL)
        self.process.wait()


class Site:
    """`env` holds its settings, such as HEARTDSS_IDLE_MINUTES."""

    def __init__(self, folder, env=None, program=(sys.executable, ROOT / "manage.py")):
        self.folder = Path(folder)
        self.data_dir = self.folder / "data"
        self.program = program
        self.port = servers.free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.server = self.redis = None
        self.started, self._tokens, self._clients = [], {}, []
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(SITE_VARIABLES)}
        self.env |= {"HEARTDSS_DATA_DIR": str(self.data_dir), "HEARTDSS_WEB_PROCESSES": "1"}
        self.env |= {name: str(value) for name, value in (env or {}).items()}
        if servers.EVERYWHERE and "DATABASE_URL" not in self.env:
            self.env["DATABASE_URL"] = servers.shared_postgres().new_database()
        if servers.EVERYWHERE and "REDIS_URL" not in self.env:
            self.redis = servers.Redis().start()
            self.env["REDIS_URL"] = self.redis.url

    def prepared(self, staffed=False):
        """Gives it a copy of a new site's database, which is far quicker than making one.

        A staffed one has the users admin and clinician, who sign in with PASSWORD, and both API users.
        """
        self.env |= QUICK_PASSWORDS if staffed else {}
        url = self.env.get("DATABASE_URL")
        if url and not (servers.EVERYWHERE and url.startswith(servers.shared_postgres().url(""))):
            return self  # on a server of the test's own, it is prepared when it starts
        template = _template(postgres=bool(url), staffed=staffed)
        self._tokens = dict(template.tokens)
        if url:
            self.env["DATABASE_URL"] = servers.shared_postgres().new_database(template.database)
        else:
            self.data_dir.mkdir(mode=0o700)
            shutil.copy(template.database, self.data_dir)
        return self

    def command(self, *arguments, input="", check=True):
        """Runs `heartdss` to its end, and gives the CompletedProcess, in text."""
        done = subprocess.run(
            [*self.program, *map(str, arguments)],
            input=input,
            env=self.env,
            cwd=self.folder,
            capture_output=True,
            encoding="utf-8",
            timeout=600,
        )
        assert not (check and done.returncode), done.stderr
        return done

    def spawn(self, *arguments):
        running = Running([*self.program, *map(str, arguments)], env=self.env, cwd=self.folder)
        self.started.append(running)
        return running

    def start(self, command="serve", *options):
        server = self.server = self.spawn(command, "--port", self.port, *options)
        wait_until(lambda: "HeartDSS is at" in server.log or server.process.poll(), 300, lambda: server.log)
        assert server.process.poll() is None, server.log
        wait_until(self._answers, explain=lambda: server.log)
        return self

    def _answers(self):
        with suppress(httpx.TransportError):
            return self.health()

    def stop(self):
        """Stops every process. The data stays, for another `start`."""
        for running in self.started:
            if running.family():
                running.stop()

    def close(self):
        for client in self._clients:
            client.close()
        self.stop()
        if self.redis:
            self.redis.stop()

    @property
    def log(self):
        return "".join(running.log for running in self.started)

    @property
    def set_up_link(self):
        return re.search(r"http\S+/set-up/\S+", self.server.log).group()

    def add_user(self, name, role, password=None):
        """With no password, the user can only use tokens."""
        options = [] if password else ["--no-password"]
        self.command("add_user", name, "--role", role, *options, input=f"{password}\n")

    def token(self, role):
        """Of a user named api-admin or api-clinician, who is added on first use."""
        if role not in self._tokens:
            script = ADD_USER_WITH_TOKEN.format(role=role)
            self._tokens[role] = self.command("shell", "--no-imports", "-c", script).stdout.strip()
        return self._tokens[role]

    def client(self, role):
        return self.browser(f"{self.url}/api/v1/", headers={"Authorization": f"Bearer {self.token(role)}"})

    def browser(self, base_url=None, **options):
        """A client with no token."""
        client = httpx.Client(base_url=base_url or self.url, **PLAIN_HTTP | options)
        self._clients.append(client)
        return client

    def health(self):
        return httpx.get(f"{self.url}/healthz", **PLAIN_HTTP)


def running_site(tmp_path_factory):
    """The `site` fixture: a staffed site that several tests share."""
    with closing(Site(tmp_path_factory.mktemp("site"))) as site:
        yield site.prepared(staffed=True).start()


@cache
def shared_folder():
    """One for a run of the tests, whose parallel processes inherit it."""
    if "HEARTDSS_TEST_FOLDER" not in os.environ:
        os.environ["HEARTDSS_TEST_FOLDER"] = tempfile.mkdtemp(prefix="heartdss-templates-")
        atexit.register(shutil.rmtree, os.environ["HEARTDSS_TEST_FOLDER"], ignore_errors=True)
    return Path(os.environ["HEARTDSS_TEST_FOLDER"])


class Template(NamedTuple):
    """A database to copy, with its API users' tokens by role."""

    database: str  # a file, or a name on the PostgreSQL server
    tokens: dict[str, str]


@cache
def _template(*, postgres, staffed):
    """Made by whichever process needs it first. Each process has a PostgreSQL server of its own."""
    server = servers.shared_postgres() if postgres else None
    folder = shared_folder() / f"{server.port if server else 'sqlite'}-{'staffed' if staffed else 'new'}"
    with FileLock(folder.with_suffix(".lock")):
        if not (made := folder / "template.json").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            url = server.new_database() if server else ""
            with closing(Site(folder, {"DATABASE_URL": url, "REDIS_URL": ""})) as site:
                if staffed:
                    site.env |= QUICK_PASSWORDS
                    script = ADD_STAFF + "".join(ADD_USER_WITH_TOKEN.format(role=role) for role in ROLES)
                    printed = site.prepared().command("shell", "--no-imports", "-c", script).stdout
                    site._tokens = dict(zip(ROLES, printed.split(), strict=True))
                else:
                    site.command("prepare")
            database = site.env["DATABASE_URL"].rpartition("/")[2] or str(site.data_dir / "heartdss.sqlite3")
            made.write_text(json.dumps([database, site._tokens]))
    return Template(*json.loads(made.read_text()))
