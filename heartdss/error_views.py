"""Answers the requests that no other view could, with a page or in the API's shape."""

import errno
import logging
import sys
from functools import cache
from http import HTTPStatus

from django.core.exceptions import BadRequest, DisallowedHost
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

from heartdss.logs import causes
from predictor.services.errors import Unavailable
from predictor.web.signing_in import stale_form

logger = logging.getLogger(__name__)

API = "/api/v1/"
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# Both drivers raise OperationalError for these too, but they are faults in a statement, and no outage.
SQLITE_FAULTS = ("SQLITE_ERROR", "SQLITE_TOOBIG", "SQLITE_RANGE")
POSTGRESQL_FAULTS = ("40", "54")  # the classes of SQLSTATE for a deadlock, and for too large a statement


class IncompleteBody(BadRequest):
    """The client left, or fell silent, before it had sent all of its request."""


def failure(request: HttpRequest, status: HTTPStatus, title: str, message: str) -> HttpResponse:
    """Returns an error as JSON under the API's path, and as a page elsewhere."""
    headers = {"Cache-Control": "no-store"}
    if request.path.startswith(API):
        return JsonResponse({"errors": [{"field": None, "message": message}]}, status=status, headers=headers)
    page = render_to_string("errors/error.html", {"title": title, "message": message})
    return HttpResponse(page, status=status, headers=headers)


def server_error(request: HttpRequest) -> HttpResponse:
    """Answers an unhandled exception with a 503 if it is an outage, and otherwise with a 500."""
    error = sys.exception()
    if isinstance(error, Unavailable):  # raised in middleware, as by an upload for which there is no room
        return failure(request, error.status, "HeartDSS cannot answer now", str(error))
    return _outage(request, error) or failure(
        request,
        HTTPStatus.INTERNAL_SERVER_ERROR,
        "Something went wrong",
        "The fault is in HeartDSS, and it has been logged. Try again, and tell your admin if it persists.",
    )


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, IncompleteBody):
        message = "It stopped arriving part of the way through, and nothing was kept. Send it again."
        return failure(request, HTTPStatus.REQUEST_TIMEOUT, "That request was cut short", message)
    message = "The request is malformed, or has too many parts."
    if isinstance(exception, DisallowedHost):
        message = "HeartDSS does not answer to this name. Its operator can add it to HEARTDSS_HOSTS."
    # Django reports a session that it could not save as a bad request, whatever the reason.
    return _outage(request, exception) or failure(
        request, HTTPStatus.BAD_REQUEST, "That request cannot be read", message
    )


def too_many_downloads(request: HttpRequest) -> HttpResponse:
    message = "Too many large downloads are in progress. Try again when some have finished."
    return failure(request, HTTPStatus.SERVICE_UNAVAILABLE, "HeartDSS cannot send this now", message)


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    """Answers a form that failed the CSRF check, and names HEARTDSS_URL where that is the likely cause."""
    if not reason.startswith("Origin checking failed") or request.headers["Origin"] == "null":
        return stale_form(request, reason)
    _warn_of_wrong_address()
    return failure(
        request,
        HTTPStatus.FORBIDDEN,
        "HeartDSS does not know this address",
        "Nothing was done, because the form came from an address that HeartDSS does not know as its own. "
        "If you typed this site's usual address, ask your IT staff to set HEARTDSS_URL to it.",
    )


@cache
def _warn_of_wrong_address() -> None:
    """Logs the warning once in each process, since anyone can cause it."""
    logger.warning(
        "A form was refused because it came from another address than this site's. "
        "Behind a proxy, set HEARTDSS_URL to the address that users type."
    )


def _is_outage(error: BaseException) -> bool:
    """Returns whether the error means that the database is unreachable or the disk is full."""
    if isinstance(error, OperationalError | InterfaceError):
        from_driver = error.__cause__
        return not (
            getattr(from_driver, "sqlite_errorname", "").startswith(SQLITE_FAULTS)
            or (getattr(from_driver, "sqlstate", None) or "").startswith(POSTGRESQL_FAULTS)
        )
    return getattr(error, "errno", None) in NO_ROOM


def _outage(request: HttpRequest, error: BaseException | None) -> HttpResponse | None:
    """Returns a 503 if the database or the disk caused the error."""
    if not any(map(_is_outage, causes(error))):
        return None
    response = failure(
        request,
        HTTPStatus.SERVICE_UNAVAILABLE,
        "HeartDSS cannot answer now",
        "The database is unavailable, or its disk is full. Try again shortly, and tell IT if it persists.",
    )
    response["Retry-After"] = "5"
    return response
