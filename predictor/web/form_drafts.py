"""Supports the drafts of unfinished forms. The browser holds them: see static/drafts.js."""

from contextlib import suppress
from uuid import UUID

from django.http import HttpRequest, HttpResponseBase
from django.utils.crypto import salted_hmac

from predictor.models import Prediction, User

FIELD = "draft_id"
RECEIVED = "received_drafts"
MOST_RECEIVED = 10
LONGEST_ID = 32
MOST_ASKED_ABOUT = 100


def key(user: User) -> str:
    """Returns the key that encrypts this user's drafts. Only their own pages carry it."""
    return salted_hmac("drafts", f"{user.pk} {user.created_at}", algorithm="sha256").hexdigest()


def note_receipt(request: HttpRequest, response: HttpResponseBase) -> None:
    """Tells the next page that a form was acted on, so that the browser drops its draft."""
    if response.has_header("Location") and (draft := request.POST.get(FIELD)):
        request.session[RECEIVED] = [*received(request), draft[:LONGEST_ID]][-MOST_RECEIVED:]


def received(request: HttpRequest) -> list[str]:
    return request.session.get(RECEIVED, [])


def erased(request: HttpRequest) -> list[UUID]:
    """Returns those of the assessments that the browser has drafts for whose work-up no longer exists."""
    asked = set()
    for given in request.GET.getlist("draft")[:MOST_ASKED_ABOUT]:
        with suppress(ValueError):
            asked.add(UUID(given))
    return list(asked - set(Prediction.objects.filter(pk__in=asked).values_list("pk", flat=True)))
