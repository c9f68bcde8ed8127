from contextlib import AbstractContextManager, nullcontext
from typing import Any

from django.conf import settings
from django.core.management import CommandParser
from django.db import connection

from heartdss.logs import log_uncaught_errors
from heartdss.runtime.web_server import WebServer
from predictor.management.product_command import ProductCommand
from predictor.operations import installation
from predictor.services import accounts


class Command(ProductCommand):
    help = "Starts the web server alone. Training, large uploads and large batches also need a worker."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="The address to listen on (127.0.0.1).")
        parser.add_argument("--port", type=int, default=8000, help="The port to listen on (8000).")

    def handle(self, *, host: str, port: int, **_: Any) -> None:
        server = WebServer(host, port)
        installation.prepare()
        welcome = [f"HeartDSS is at {server.url}/"]
        if accounts.needs_set_up():
            welcome.append(f"Create the first admin at {server.url}/set-up/{accounts.set_up_key()}/")
        if not server.ip.is_loopback and not settings.PROXIES:
            self.stderr.write("Traffic is not encrypted. Put a TLS proxy in front before entering patients.")
        connection.close()
        log_uncaught_errors()

        def announce() -> None:
            self.stdout.write("\n".join(welcome))
            self.stdout.flush()

        with self.companions():
            server.run(announce)

    def companions(self) -> AbstractContextManager[None]:
        return nullcontext()
