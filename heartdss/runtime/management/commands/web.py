import sys
from contextlib import ExitStack, suppress
from typing import Any

from django.conf import settings
from django.core.management import CommandParser
from django.db import Error

from heartdss.logs import log_uncaught_errors
from heartdss.runtime import preload, processes
from heartdss.runtime.web_server import WebServer
from predictor.management.product_command import ProductCommand
from predictor.operations import data_folder, installation
from predictor.services import storage
from predictor.services.accounts import accounts
from predictor.services.errors import Refused


class Command(ProductCommand):
    help = "Starts the web server alone. Training, large uploads and large batches also need a worker."

    may_upgrade = False
    companions: tuple[str, ...] = ()  # functions to keep running beside it, each in a process of its own

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="The address to listen on (127.0.0.1).")
        parser.add_argument("--port", type=int, default=8000, help="The port to listen on (8000).")

    def handle(self, *, host: str, port: int, **_: Any) -> None:
        server = WebServer(host, port)
        with ExitStack() as running:
            ready = installation.ready()
            preload.load(self.companions)
            if ready:
                installation.prepare()
            else:
                _prepare(may_upgrade=self.may_upgrade)
            running.enter_context(data_folder.being_used())
            welcome = [f"HeartDSS is at {server.url}/"]
            if accounts.needs_set_up():
                welcome.append(f"Create the first admin at {server.url}/set-up/{accounts.set_up_key()}/")
            if not server.ip.is_loopback and not settings.PROXIES:
                self.stderr.write(
                    "Traffic is not encrypted. Put a TLS proxy in front before entering patients."
                )
            preload.disconnect()
            log_uncaught_errors()

            def announce() -> None:
                self.stdout.write("\n".join(welcome))
                self.stdout.flush()

            for path in self.companions:
                running.enter_context(processes.kept_running(path))
            server.run(announce)
        with suppress(Error):
            storage.purge_deleted_rows()  # which also leaves all of a SQLite site in its one file


def _prepare(*, may_upgrade: bool) -> None:
    """Prepares the site in a child process, to keep training's libraries out of the launcher's memory."""
    preload.disconnect()
    # Other cores compile the slowest code while the tables are made.
    with (
        processes.alongside("predictor.learning.kernel.index.compile_search"),
        processes.alongside("predictor.learning.cohorts.compile_rules"),
    ):
        if processes.run_to_end(f"{__name__}.prepare_or_exit", may_upgrade):
            raise SystemExit(1)


def prepare_or_exit(may_upgrade: bool) -> None:
    try:
        installation.prepare(may_upgrade=may_upgrade)
    except Refused as refusal:
        sys.exit(f"CommandError: {refusal}")
