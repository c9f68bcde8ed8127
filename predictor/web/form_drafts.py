"""Supports the drafts of unfinished forms. The browser holds them: see static/drafts.js."""

from django.http import HttpRequest, HttpResponseBase
from django.utils.crypto import salted_hmac

from predictor.models import User

FIELD = "draft_id"
RECEIVED = "received_drafts"
MOST_RECEIVED = 10
LONGEST_ID = 32


def key(user: User) -> str:
    """Returns the key that encrypts this user's drafts. Only their own pages carry it."""
    return salted_hmac("drafts", f"{user.pk} {user.created_at}", algorithm="sha256").hexdigest()


def note_receipt(request: HttpRequest, response: HttpResponseBase) -> None:
    """Tells the next page that a form was acted on, so that the browser drops its draft."""
    if response.has_header("Location") and (draft := request.POST.get(FIELD)):
        request.session[RECEIVED] = [*received(request), draft[:LONGEST_ID]][-MOST_RECEIVED:]


def received(request: HttpRequest) -> list[str]:
    return request.session.get(RECEIVED, [])
