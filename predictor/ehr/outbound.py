"""Makes every call to another system: to registered addresses only, and bounded in time and size.

No message here quotes a path, a query or a body, since those can hold a token or name a patient.
"""

import asyncio
import ssl
import threading
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING
from urllib.parse import unquote, urljoin, urlsplit

import orjson
from django.conf import settings

from predictor.services.errors import Invalid, Unavailable

if TYPE_CHECKING:
    import httpx

SECONDS = 10  # for all of one client's calls together
MOST_BYTES = 2**20  # in one reply
MOST_REDIRECTS = 3
LOOPBACK = ("localhost", "127.0.0.1", "::1")
DEFAULT_PORTS = {"https": 443, "http": 80}
# A call holds one of the process's threads. The rest stay free for users who need no other system.
CALLS_AT_ONCE = threading.BoundedSemaphore(max(1, settings.WEB_THREADS // 2))

JsonObject = Mapping[str, object]


class CallFailed(Unavailable):
    """Reports that the other system could not be called, or that its reply cannot be used."""


class NotDone(CallFailed):
    """Reports a failure after which the other system has certainly not acted, so a retry is safe."""


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]  # whatever their case
    content: bytes

    def json(self) -> JsonObject:
        try:
            document = orjson.loads(self.content)
        except orjson.JSONDecodeError:
            document = None
        if not isinstance(document, dict):
            raise CallFailed(f"The other system answered with status {self.status}, and not in JSON.")
        return document


def check_address(address: str) -> None:
    """Checks an address that an admin wants to register."""
    parts = _parts(address)
    if not parts or urlsplit(address).query or "#" in address:
        raise Invalid("Enter a whole address with no query, such as https://login.example.org/hospital.")
    if parts[0] != "https" and parts[1] not in LOOPBACK:
        raise Invalid("The address must start with https://, unless it is on this computer.")


def origin(address: str) -> str:
    parts = urlsplit(address)
    return f"{parts.scheme}://{parts.netloc}"


def lies_under(address: str, registered: str) -> bool:
    """Tells whether an address has the registered scheme, host and port, and a path below its path."""
    wanted, allowed = _parts(address), _parts(registered)
    return bool(wanted and allowed and wanted[: len(allowed)] == allowed)


class OutboundClient:
    """Calls registered addresses. Make one for each request served, since its calls share one deadline."""

    def __init__(self, registered: Iterable[str], *, seconds: float = SECONDS, most_bytes: int = MOST_BYTES):
        self.registered, self.most_bytes = list(registered), most_bytes
        self.deadline = time.monotonic() + seconds

    def is_registered(self, address: str) -> bool:
        return any(lies_under(address, registered) for registered in self.registered)

    def require_registered(self, address: str) -> str:
        if not self.is_registered(address):
            where = origin(address) if _parts(address) else "a malformed address"
            raise CallFailed(f"The other system pointed to {where}, outside the addresses registered for it.")
        return address

    def get(self, address: str, headers: Mapping[str, str] | None = None) -> Reply:
        """Sends a GET, and follows redirects. The headers may hold a token, so no other host gets them."""
        for _ in range(MOST_REDIRECTS + 1):
            reply = self.send("GET", address, headers)
            if reply.status not in (301, 302, 303, 307, 308) or "location" not in reply.headers:
                return reply
            try:
                onward = self.require_registered(urljoin(address, reply.headers["location"]))
            except ValueError:
                raise CallFailed("The other system redirected to a malformed address.") from None
            address, headers = onward, headers if lies_under(onward, origin(address)) else None
        raise CallFailed(f"{origin(address)} redirected too often.")

    def get_json(self, address: str, headers: Mapping[str, str] | None = None) -> JsonObject:
        reply = self.get(address, headers)
        if reply.status != 200:
            raise CallFailed(f"{origin(address)} answered with status {reply.status}.")
        return reply.json()

    def send(self, method: str, address: str, headers: Mapping[str, str] | None, body: bytes = b"") -> Reply:
        """Sends one request, and returns the reply whatever its status."""
        import httpx  # slow to import, and most sites call nobody

        host = origin(self.require_registered(address))
        # A compressed reply could swell past the limit.
        sent = {"Accept": "application/json", **(headers or {}), "Accept-Encoding": "identity"}
        if not CALLS_AT_ONCE.acquire(timeout=0.5):
            raise NotDone("HeartDSS is waiting on too many other systems. Try again shortly.")
        try:
            return asyncio.run(self._exchange(httpx.Request(method, address, headers=sent, content=body)))
        except TimeoutError:
            raise CallFailed(f"{host} did not answer in time.") from None
        except httpx.ProxyError:
            raise NotDone(f"The outbound proxy refused to connect to {host}.") from None
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            untrusted = "CERTIFICATE_VERIFY_FAILED" in str(error)
            why = "has a certificate that this server does not trust" if untrusted else "cannot be reached"
            failure = NotDone if isinstance(error, httpx.ConnectError) else CallFailed
            via = " through the outbound proxy" if _proxy_for(address) and not untrusted else ""
            raise failure(f"{host} {why}{via}.") from None
        finally:
            CALLS_AT_ONCE.release()

    async def _exchange(self, request: "httpx.Request") -> Reply:
        """Does the exchange. It is asynchronous because httpx's own time-outs restart with each byte."""
        import httpx

        trusted, proxy = _trusted_certificates(settings.CA_FILE), _proxy_for(str(request.url))
        via = (
            httpx.Proxy(proxy, ssl_context=trusted if proxy.startswith("https:") else None) if proxy else None
        )
        async with (
            asyncio.timeout(self.deadline - time.monotonic()),
            httpx.AsyncHTTPTransport(verify=trusted, proxy=via) as transport,
        ):
            response, content = await transport.handle_async_request(request), bytearray()
            async for chunk in response.aiter_raw():
                content += chunk
                if len(content) > self.most_bytes:
                    raise CallFailed(f"The other system sent more than {self.most_bytes / 2**20:g} MB.")
            return Reply(response.status_code, response.headers, bytes(content))


def _parts(address: str) -> tuple[object, ...] | None:
    """Splits an address into scheme, host, port and path segments, or gives None if it is ambiguous."""
    try:
        parts = urlsplit(address)
        port = parts.port or DEFAULT_PORTS[parts.scheme]
    except (ValueError, KeyError):
        return None
    segments = [segment for segment in unquote(parts.path).split("/") if segment]
    is_plain = address.isascii() and address.isprintable() and not set(address) & set(" \\")
    climbs = any(segment.partition(";")[0] == ".." or "\\" in segment for segment in segments)
    if not is_plain or climbs or not parts.hostname or "@" in parts.netloc:
        return None
    return parts.scheme, parts.hostname, port, *segments


def _proxy_for(address: str) -> str:
    """Returns the outbound proxy's address, or "" if there is none or this host is called directly."""
    host = f".{urlsplit(address).hostname}"
    is_direct = any(host.endswith(f".{name.lstrip('.')}") for name in settings.NO_PROXY)
    return "" if is_direct else settings.OUTBOUND_PROXY


@cache
def _trusted_certificates(ca_file: str) -> ssl.SSLContext:
    """Trusts the system's certificate authorities, and also those in the operator's file."""
    context = ssl.create_default_context()
    if ca_file:
        context.load_verify_locations(ca_file)
    return context
