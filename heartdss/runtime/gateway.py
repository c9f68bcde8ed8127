"""The gateway serves the WSGI application through RSGI, Granian's own asynchronous interface.

Granian's WSGI interface would be less code, but it cannot give up on a body that stops arriving, which then
holds a thread for as long as the client likes. It also passes `X_Forwarded_For` off as `X-Forwarded-For`.

Here no slow client holds a thread that an assessment needs. A small body arrives whole before its request
takes a thread. A large one is read only when the view asks for it, so that it can be refused unread, and on a
separate pool of threads. A long response is made a piece at a time, and no thread waits while it is sent.
"""

import asyncio
import io
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any
from wsgiref.types import WSGIApplication, WSGIEnvironment

from django.conf import settings
from django.core.handlers.wsgi import WSGIRequest
from django.db import close_old_connections
from granian.rsgi import RSGIProtocolClosed, RSGIReadError, Scope

from heartdss.error_views import IncompleteBody, too_many_downloads

SMALL_BYTES = 2**20  # of a request's body or a response's
PIECE_BYTES = 2**16  # of a long response
# The kernel takes megabytes of a response at once, and no more until most have gone. So a slow but steady
# download looks silent for far longer than it is, and gets this many times the patience that an upload gets.
DOWNLOAD_PATIENCE = 20
MOST_UNSENT_BYTES = 2**29  # of long responses in memory; beyond this, further ones are refused
STREAM_BYTES = 2**23  # about what an export holds in memory while it is sent

Protocol = Any  # Granian's wrapper for asyncio has no public name
Head = tuple[int, list[tuple[str, str]]]  # a response's status and headers


class Gateway:
    """Adapts the WSGI application to RSGI, and runs it on pools of threads."""

    def __init__(self, application: WSGIApplication) -> None:
        self._application = application
        self._for_requests = ThreadPoolExecutor(settings.WEB_THREADS)
        self._for_uploads = ThreadPoolExecutor(settings.WEB_THREADS)
        self._for_downloads = ThreadPoolExecutor(1)  # more would only take the GIL from assessments
        self._unsent_bytes = 0

    async def __call__(self, scope: Scope, protocol: Protocol) -> None:
        environ = _environ(scope)
        body = RequestBody(protocol)
        length = int(environ.get("CONTENT_LENGTH", 0))
        if "HTTP_TRANSFER_ENCODING" in environ:
            await body.receive(SMALL_BYTES)
            if body.whole_length is not None:
                del environ["HTTP_TRANSFER_ENCODING"]
                environ["CONTENT_LENGTH"] = str(body.whole_length)
        elif length <= SMALL_BYTES:
            await body.receive(length)
            body.ended = True
        environ["wsgi.input"] = io.BufferedReader(body)
        threads = self._for_requests if body.ended else self._for_uploads
        with body, suppress(RSGIProtocolClosed, TimeoutError):  # the client has left, or stopped reading
            if unsent := await body.loop.run_in_executor(threads, self._respond, environ, protocol):
                await self._stream(protocol, *unsent)

    def _respond(self, environ: WSGIEnvironment, protocol: Protocol) -> tuple[Head, Any] | None:
        """Runs the view. It sends a short response, and returns a long one for `_stream` to send."""
        heads: list[Head] = []

        def start_response(status: str, headers: list[tuple[str, str]], _: object = None, /) -> Any:
            heads.append((int(status[:3]), headers))

        response: Any = self._application(environ, start_response)
        if int(response.get("Content-Length", sys.maxsize if response.streaming else 0)) > SMALL_BYTES:
            if self._unsent_bytes <= MOST_UNSENT_BYTES:
                close_old_connections()
                return heads[0], response
            response.close()
            response = too_many_downloads(WSGIRequest(environ))
            heads[0] = response.status_code, list(response.items())
        try:
            protocol.write_bytes(*heads[0], b"".join(response))
        finally:
            response.close()
        return None

    async def _stream(self, protocol: Protocol, head: Head, response: Any) -> None:
        pieces = _pieces(response)
        size = STREAM_BYTES if response.streaming else int(response["Content-Length"])
        self._unsent_bytes += size

        async def next_piece() -> bytes:
            return await asyncio.wrap_future(self._for_downloads.submit(_next_piece, pieces))

        try:
            piece = await next_piece()
            if len(piece) < PIECE_BYTES:
                protocol.write_bytes(*head, piece)
                return
            writer = protocol.writer(*head)
            try:
                while piece:
                    async with asyncio.timeout(DOWNLOAD_PATIENCE * settings.STALL_SECONDS):
                        await writer.write_bytes(piece)
                    piece = await next_piece()
            except BaseException:
                writer.abort()  # or half a file would look like a whole one
                raise
        finally:
            self._unsent_bytes -= size
            self._for_downloads.submit(response.close)


class RequestBody(io.RawIOBase):
    """Gives the view's thread a request's body, which `receive` collects in the event loop."""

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
        """Returns the body's length if all of it has come. It holds only until some is read."""
        return len(self._received) if self.ended and not self._broken else None

    def close(self) -> None:
        """Drops the reader, because Granian keeps the connection open for as long as that exists."""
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


def _pieces(parts: Iterable[bytes]) -> Iterator[bytes]:
    """Regroups the parts into pieces of PIECE_BYTES, and a last one that is shorter."""
    left = b""
    for part in parts:
        left += part
        whole = len(left) - len(left) % PIECE_BYTES
        yield from (left[start : start + PIECE_BYTES] for start in range(0, whole, PIECE_BYTES))
        left = left[whole:]
    yield left


def _next_piece(pieces: Iterator[bytes]) -> bytes:
    try:
        return next(pieces, b"")
    finally:
        close_old_connections()  # which returns a PostgreSQL connection to its pool


def _environ(scope: Scope) -> WSGIEnvironment:
    """Returns the request's WSGI environment, as PEP 3333 describes it."""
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
