"""The answers to requests that no view could answer, as a page or in the API's shape."""

import errno
import sys
from http import HTTPStatus

from django.core.exceptions import BadRequest, DisallowedHost
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

from heartdss.logs import causes

API = "/api/v1/"
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class IncompleteBody(BadRequest):
    """The client left, or fell silent, before it had sent all of its request."""


def failure(request: HttpRequest, status: HTTPStatus, title: str, message: str) -> HttpResponse:
    headers = {"Cache-Control": "no-store"}
    if request.path.startswith(API):
        return JsonResponse({"errors": [{"field": None, "message": message}]}, status=status, headers=headers)
    page = render_to_string("errors/error.html", {"title": title, "message": message})
    return HttpResponse(page, status=status, headers=headers)


def server_error(request: HttpRequest) -> HttpResponse:
    return _outage(request, sys.exception()) or failure(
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


def _outage(request: HttpRequest, error: BaseException | None) -> HttpResponse | None:
    if not any(
        isinstance(cause, OperationalError | InterfaceError) or getattr(cause, "errno", None) in NO_ROOM
        for cause in causes(error)
    ):
        return None
    response = failure(
        request,
        HTTPStatus.SERVICE_UNAVAILABLE,
        "HeartDSS cannot answer now",
        "The database is unavailable, or its disk is full. Try again shortly, and tell IT if it persists.",
    )
    response["Retry-After"] = "5"
    return response
