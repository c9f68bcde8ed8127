"""What holds for every request but those for static files. It runs for each prediction, so it is lean."""

import ipaddress
from collections.abc import Callable
from http import HTTPStatus

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase

from heartdss.failures import failure
from predictor.tables.limits import MOST_BYTES

Respond = Callable[[HttpRequest], HttpResponseBase]
BESIDE_THE_FILE = 2**20  # room for an upload's other fields


def most_bytes(content_type: str) -> int:
    if content_type.lower().startswith("multipart/form-data"):
        return MOST_BYTES + BESIDE_THE_FILE
    return settings.DATA_UPLOAD_MAX_MEMORY_SIZE


def front_door(get_response: Respond) -> Respond:
    """Middleware. It refuses an oversized body before reading it, and keeps every answer out of caches."""

    def respond(request: HttpRequest) -> HttpResponseBase:
        length = str(request.META.get("CONTENT_LENGTH", ""))
        if length.isdecimal() and int(length) > most_bytes(request.content_type or ""):
            return failure(
                request,
                HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
                "That is too large",
                f"A file may be up to {MOST_BYTES // 2**20} MB, "
                f"and any other request up to {most_bytes('') // 2**20} MB.",
            )
        response = get_response(request)
        response["Cache-Control"] = "no-store"
        return response

    return respond


def client_address(request: HttpRequest) -> str:
    """Each proxy appends the address that it heard from. Anything before those, the client wrote itself."""
    forwarded = request.META.get("HTTP_X_FORWARDED_FOR", "").split(",")
    if 0 < settings.PROXIES <= len(forwarded):
        try:
            return str(ipaddress.ip_address(forwarded[-settings.PROXIES].strip()))
        except ValueError:
            pass
    return request.META["REMOTE_ADDR"]
