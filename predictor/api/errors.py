"""Gives every error one shape: `{"errors": [{"field": ..., "message": ...}]}`."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from django.core.exceptions import RequestDataTooBig, SuspiciousOperation
from rest_framework.response import Response
from rest_framework.settings import api_settings
from rest_framework.views import exception_handler

from predictor.services.errors import FieldError, Refused


def respond(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, Refused):
        return _response(error.errors, error.status)
    if isinstance(error, RequestDataTooBig):
        return _response([FieldError(None, "The request is too large.")], 413)
    if isinstance(error, SuspiciousOperation):
        return _response([FieldError(None, "The request has too many parts, or a malformed one.")], 400)
    if response := exception_handler(error, context):
        detail = getattr(error, "detail", "There is nothing at this address.")
        response.data = _response(list(_flattened(detail, ())), response.status_code).data
    return response


def _response(errors: list[FieldError], status: int) -> Response:
    return Response({"errors": [asdict(error) for error in errors]}, status)


def _flattened(detail: object, path: tuple[str, ...]) -> Iterator[FieldError]:
    if isinstance(detail, dict):
        for key, inner in detail.items():
            yield from _flattened(
                inner, path if key == api_settings.NON_FIELD_ERRORS_KEY else (*path, str(key))
            )
    elif isinstance(detail, list):
        for inner in detail:
            yield from _flattened(inner, path)
    else:
        yield FieldError(".".join(path) or None, str(detail))
