"""Serves the WSGI application through RSGI, Granian's own asynchronous interface.

Granian's WSGI interface would be less code, but it cannot give up on a body that stops arriving, which then
holds a thread for as long as the client likes. It also passes `X_Forwarded_For` off as `X-Forwarded-For`.

Here a small body arrives whole before its request takes a thread. A large one is read only when the view asks
for it, so that it can be refused unread, and on threads of their own, so that no prediction waits for it.
"""

import asyncio
import io
import sys
from collections.abc import Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain
from typing import Any, TypeVar
from wsgiref.types import WSGIApplication, WSGIEnvironment

from django.conf import settings
from granian.rsgi import RSGIProtocolClosed, RSGIReadError, Scope

from heartdss.error_views import IncompleteBody

SMALL_BYTES = 2**20  # of a request's body or a response's

T = TypeVar("T")
Protocol = Any  # Granian's wrapper for asyncio has no public name


class Gateway:
    def __init__(self, application: WSGIApplication) -> None:
        self._application = application
        self._for_small = ThreadPoolExecutor(settings.WEB_THREADS)
        self._for_large = ThreadPoolExecutor(settings.WEB_THREADS)

    async def __call__(self, scope: Scope, protocol: Protocol) -> None:
        environ = _environ(scope)
        exchange = Exchange(protocol)
        length = int(environ.get("CONTENT_LENGTH", 0))
        if "HTTP_TRANSFER_ENCODING" in environ:
            await exchange.receive(SMALL_BYTES)
            if exchange.whole_length is not None:
                del environ["HTTP_TRANSFER_ENCODING"]
                environ["CONTENT_LENGTH"] = str(exchange.whole_length)
        elif length <= SMALL_BYTES:
            await exchange.receive(length)
            exchange.ended = True
        environ["wsgi.input"] = io.BufferedReader(exchange)
        threads = self._for_small if exchange.ended else self._for_large
        with exchange:
            await exchange.loop.run_in_executor(threads, self._respond, environ, exchange)

    def _respond(self, environ: WSGIEnvironment, exchange: "Exchange") -> None:
        body = self._application(environ, exchange.start_response)
        try:
            with suppress(RSGIProtocolClosed, TimeoutError):  # the client has left, or stopped reading
                exchange.send(iter(body))
        finally:
            body.close()  # type: ignore[attr-defined]


class Exchange(io.RawIOBase):
    """One request and its response. But for `receive`, its methods are called from the request's thread."""

    def __init__(self, protocol: Protocol) -> None:
        self.loop = asyncio.get_running_loop()
        self.ended = False  # no more of the body will come
        self._broken = False
        self._protocol = protocol
        self._reader: Any = None
        self._received = bytearray()

    async def receive(self, at_least: int) -> None:
        try:
            while len(self._received) < at_least and not self.ended:
                self._reader = self._reader or self._protocol.reader()
                async with asyncio.timeout(settings.STALL_SECONDS):
                    data, self.ended = await self._reader.read()
                self._received += data
        except (TimeoutError, RSGIReadError):
            self.ended = self._broken = True

    @property
    def whole_length(self) -> int | None:
        """Before any of the body is read: its length, if all of it has come."""
        return len(self._received) if self.ended and not self._broken else None

    def close(self) -> None:
        """Granian keeps a connection open for as long as the reader of its unfinished body exists."""
        self._reader = None
        self._received.clear()
        super().close()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._received and not self.ended:
            asyncio.run_coroutine_threadsafe(self.receive(SMALL_BYTES), self.loop).result()
        if self._broken:
            raise IncompleteBody
        size = min(len(buffer), len(self._received))
        buffer[:size] = self._received[:size]
        del self._received[:size]
        return size

    def start_response(self, status: str, headers: list[tuple[str, str]], _: object = None, /) -> Any:
        self._head = int(status[:3]), headers

    def send(self, parts: Iterator[bytes]) -> None:
        pieces = _gathered(parts)
        first = next(pieces)
        if len(first) < SMALL_BYTES:
            self._protocol.write_bytes(*self._head, first)
            return
        writer = self._protocol.writer(*self._head)

        async def write(piece: bytes) -> None:
            await writer.write_bytes(piece)

        try:
            for piece in filter(None, chain([first], pieces)):
                self._wait_for(write(piece))
        except BaseException:
            writer.abort()  # or half a file would look like a whole one
            raise

    def _wait_for(self, work: Coroutine[None, None, T]) -> T:
        limited = asyncio.wait_for(work, settings.STALL_SECONDS)
        return asyncio.run_coroutine_threadsafe(limited, self.loop).result()


def _gathered(parts: Iterator[bytes]) -> Iterator[bytes]:
    """Pieces of SMALL_BYTES or more, and then one that is shorter."""
    piece = bytearray()
    for part in parts:
        piece += part
        if len(piece) >= SMALL_BYTES:
            yield bytes(piece)
            piece.clear()
    yield bytes(piece)


def _environ(scope: Scope) -> WSGIEnvironment:
    """As PEP 3333 lays down."""
    host, _, port = scope.server.rpartition(":")
    environ: WSGIEnvironment = {
        "REQUEST_METHOD": scope.method,
        "PATH_INFO": scope.path.encode().decode("latin-1"),
        "QUERY_STRING": scope.query_string.encode().decode("latin-1"),
        "REMOTE_ADDR": scope.client.rpartition(":")[0].strip("[]"),
        "SERVER_NAME": host,
        "SERVER_PORT": port,
        "SERVER_PROTOCOL": f"HTTP/{scope.http_version}",
        "wsgi.url_scheme": scope.scheme,
        "wsgi.errors": sys.stderr,
    }
    for name, value in scope.headers.items():
        if "_" in name:  # WSGI could not tell it from the header with hyphens, which a proxy vouches for
            continue
        key = name.upper().replace("-", "_")
        if key in ("CONTENT_LENGTH", "CONTENT_TYPE"):
            environ[key] = value
        elif (key := f"HTTP_{key}") in environ:
            environ[key] += f"; {value}" if name == "cookie" else f",{value}"
        else:
            environ[key] = value
    return environ
