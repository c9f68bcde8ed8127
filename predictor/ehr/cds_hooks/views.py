"""Serves the three CDS Hooks endpoints: discovery, the service itself, and feedback on its cards."""

from collections.abc import Callable
from functools import wraps
from http import HTTPStatus

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.csrf import csrf_exempt

from predictor.ehr import oauth
from predictor.ehr.cds_hooks import callers
from predictor.ehr.cds_hooks.discovery import SERVICE
from predictor.ehr.outbound import CallFailed, JsonObject
from predictor.ehr.signed_tokens import BadToken
from predictor.services.errors import Refused

# For a client that runs in a browser. No cookie counts here, so no other page gains anything by calling.
CORS = {"Access-Control-Allow-Origin": "*", "Access-Control-Allow-Headers": "Authorization, Content-Type"}

View = Callable[[HttpRequest], HttpResponse]


def endpoint(method: str) -> Callable[[View], View]:
    """Makes a view answer one method and CORS preflights, with no session, and refuse in JSON."""

    def decorate(view: View) -> View:
        @csrf_exempt
        @login_not_required
        @wraps(view)
        def respond(request: HttpRequest) -> HttpResponse:
            if request.method != method:
                status = (
                    HTTPStatus.NO_CONTENT if request.method == "OPTIONS" else HTTPStatus.METHOD_NOT_ALLOWED
                )
                return HttpResponse(status=status, headers=CORS | {"Allow": f"{method}, OPTIONS"})
            try:
                return view(request)
            except BadToken as refusal:
                return _refusal(refusal, HTTPStatus.UNAUTHORIZED, {"WWW-Authenticate": "Bearer"})
            except Refused as refusal:
                return _refusal(refusal, refusal.status)

        return respond

    return decorate


@endpoint("GET")
def discovery(request: HttpRequest) -> HttpResponse:
    return _answer({"services": [SERVICE]})


@endpoint("POST")
def patient_view(request: HttpRequest) -> HttpResponse:
    system = callers.authenticated(
        _authorization(request), oauth.public_address(request, "cds_hooks:service")
    )
    from predictor.ehr.cds_hooks import cards  # imported late, as pydantic takes memory

    try:
        return _answer(
            {"cards": cards.for_call(system, request.body, oauth.public_address(request, "smart:launch"))}
        )
    except CallFailed as failure:
        return _refusal(failure, HTTPStatus.PRECONDITION_FAILED)


@endpoint("POST")
def feedback(request: HttpRequest) -> HttpResponse:
    system = callers.authenticated(
        _authorization(request), oauth.public_address(request, "cds_hooks:feedback")
    )
    from predictor.ehr.cds_hooks import cards

    cards.note_feedback(system, request.body)
    return _answer({})


def _authorization(request: HttpRequest) -> str:
    return request.headers.get("Authorization", "")


def _answer(document: JsonObject) -> HttpResponse:
    return JsonResponse(document, headers=CORS)


def _refusal(refusal: Refused, status: HTTPStatus, headers: dict[str, str] | None = None) -> HttpResponse:
    errors = [{"field": error.field, "message": error.message} for error in refusal.errors]
    return JsonResponse({"errors": errors}, status=status, headers=CORS | (headers or {}))
