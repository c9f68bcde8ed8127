"""The Granian web server runs on the address that the operator chose."""

import ipaddress
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from functools import partial

from django.conf import settings
from granian.constants import HTTPModes, Interfaces
from granian.log import LogLevels
from granian.server import Server
from granian.server.mp import WorkerProcess

from heartdss.runtime.gateway import Gateway
from heartdss.runtime.processes import RESTART_SECONDS, START_METHOD, STOP_SECONDS, load_in_child
from predictor.services.errors import Unavailable

# Granian has no option for it. A test fails if this stops taking effect.
WorkerProcess._spawn_method = START_METHOD


class WebServer:
    """The server reserves its port when it is created, so that one in use is refused before any slow work."""

    def __init__(self, host: str, port: int) -> None:
        try:
            family, *_, place = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)[0]
            if host == "localhost":  # IPv6 may come first, and clients that try only IPv4 are common
                family, place = socket.AF_INET, ("127.0.0.1", 0)
            self._reserved = _reserve_port(family, str(place[0]), port)
        except (OSError, OverflowError, UnicodeError) as error:
            reason = getattr(error, "strerror", None) or error
            raise Unavailable(
                f"Cannot listen on {host} port {port}: {reason}. Choose another with --host or --port."
            ) from error
        ip, self.port = self._reserved.getsockname()[:2]
        self.ip = ipaddress.ip_address(ip)
        self._name = "localhost" if self.ip.is_unspecified else f"[{host}]" if ":" in host else host
        if sys.platform != "linux":
            self._reserved.close()
        # On every interface, there is no knowing by which name the machine will be called, unless told.
        self._answers_to = "*" if self.ip.is_unspecified and not settings.NAMED_HOSTS else self._name

    @property
    def url(self) -> str:
        return settings.PUBLIC_URL or f"http://{self._name}:{self.port}"

    def run(self, on_ready: Callable[[], None]) -> None:
        """Serves requests until Ctrl-C or SIGTERM."""
        threading.Thread(target=self._await_first_process, args=[on_ready], daemon=True).start()
        while True:
            server = Server(
                "heartdss.wsgi.application",
                address=str(self.ip),
                port=self.port,
                interface=Interfaces.RSGI,
                http=HTTPModes.http1,
                websockets=False,
                workers=settings.WEB_PROCESSES,
                respawn_failed_workers=True,
                workers_kill_timeout=STOP_SECONDS,
                log_level=LogLevels.error,
                log_dictconfig=_logging(),
            )
            # Granian would take a closed terminal for a request to reload.
            server.on_startup(partial(signal.signal, signal.SIGHUP, signal.getsignal(signal.SIGHUP)))
            try:
                server.serve(target_loader=partial(_load_application, self._answers_to))
                return
            except SystemExit:  # Granian gives up on a process that dies twice in quick succession
                if server.interrupt_signal:
                    return
                time.sleep(RESTART_SECONDS)

    def _await_first_process(self, on_ready: Callable[[], None]) -> None:
        """Calls `on_ready` once the port answers. It resolves no name, as a fork could inherit that lock."""
        loopback = "127.0.0.1" if self.ip.version == 4 else "::1"
        while True:
            with socket.socket(self._reserved.family) as probe:
                if not probe.connect_ex((loopback if self.ip.is_unspecified else str(self.ip), self.port)):
                    break
            time.sleep(0.02)
        on_ready()


def _load_application(host: str, path: str) -> Gateway:
    settings.ALLOWED_HOSTS.append(host)  # from the command line, which the settings cannot see
    return Gateway(load_in_child(path))


def _reserve_port(family: socket.AddressFamily, ip: str, port: int) -> socket.socket:
    reserved = socket.socket(family)
    reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, True)
    reserved.bind((ip, port))
    if sys.platform == "linux":
        # Granian's processes share the port by SO_REUSEPORT, as would a second site's, which would then get
        # half the patients. This lets them in, and makes the second site's own reservation fail.
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, False)
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, True)
    return reserved


def _logging() -> dict[str, object]:
    """Returns the logging settings for Granian, with a logger that it can write its own level into."""
    return {**settings.LOGGING, "loggers": {**settings.LOGGING["loggers"], "_granian": {}}}  # type: ignore[dict-item]
