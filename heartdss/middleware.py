"""Limits the size of a request, forbids caching, and finds the client's address."""

import ipaddress
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponseBase

from heartdss.error_views import API, failure
from predictor.tables.limits import MOST_BYTES

Respond = Callable[[HttpRequest], HttpResponseBase]
OTHER_FIELDS_BYTES = 2**20  # room for an upload's other fields


def most_bytes(content_type: str) -> int:
    """Returns the size of the largest body that a request of this content type may have."""
    if content_type.lower().startswith("multipart/form-data"):
        return MOST_BYTES + OTHER_FIELDS_BYTES
    return settings.DATA_UPLOAD_MAX_MEMORY_SIZE


def limit_body_and_caching(get_response: Respond) -> Respond:
    """Returns middleware that refuses an oversized body unread, and keeps every answer out of caches."""

    def respond(request: HttpRequest) -> HttpResponseBase:
        length = str(request.META.get("CONTENT_LENGTH", ""))
        size = int(length) if length.isdecimal() else 0
        if size > most_bytes(request.content_type or ""):
            return failure(
                request,
                HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
                "That is too large",
                f"A file may be up to {MOST_BYTES // 2**20} MB, "
                f"and any other request up to {most_bytes('') // 2**20} MB.",
            )
        if size > OTHER_FIELDS_BYTES and _is_anonymous_upload(request):
            response: HttpResponseBase = redirect_to_login(request.path)
        else:
            response = get_response(request)
        response["Cache-Control"] = "no-store"
        return response

    return respond


def _is_anonymous_upload(request: HttpRequest) -> bool:
    """Returns whether a stranger is uploading to a page. The CSRF check would write it all to disk."""
    is_upload = request.content_type == "multipart/form-data" and not request.path.startswith(API)
    return is_upload and not request.user.is_authenticated


def client_address(request: HttpRequest) -> str:
    """Returns the client's IP address, trusting only what the site's own proxies put in X-Forwarded-For."""
    forwarded = request.META.get("HTTP_X_FORWARDED_FOR", "").split(",")
    if 0 < settings.PROXIES <= len(forwarded):
        heard = forwarded[-settings.PROXIES].strip()
        for address in (heard, heard.rpartition(":")[0].strip("[]")):  # IIS adds the client's port
            with suppress(ValueError):
                return str(ipaddress.ip_address(address))
    return request.META.get("REMOTE_ADDR", "")
