"""Tells django-axes how to count wrong passwords, and keeps what was typed out of its tables."""

from typing import Any

from axes.handlers.database import AxesDatabaseHandler
from django.http import HttpRequest, QueryDict
from django.utils.crypto import salted_hmac

from predictor.models import User
from predictor.models.names import name_key
from predictor.services import audit
from predictor.services.audit import Action

Credentials = dict[str, str]
UNKNOWN_NAME = "an unknown name"


def lockout_name(request: HttpRequest, credentials: Credentials | None) -> str:
    """Returns the name that failures are counted under, which is the same for each spelling of a user.

    Anything else may be a password typed in the wrong box, so only a keyed hash of it is kept.
    """
    typed = (credentials or request.POST).get("username") or ""
    if account := User.objects.named(typed):
        return account.username
    return salted_hmac("lockout", name_key(typed), algorithm="sha256").hexdigest()


class Handler(AxesDatabaseHandler):
    def user_login_failed(
        self, sender: object, credentials: Credentials, request: Any = None, **signal: object
    ) -> None:
        """Counts a failure. The form and the query are hidden from django-axes, which would store them."""
        was_locked, sent = getattr(request, "axes_locked_out", False), (request.GET, request.POST)
        request.GET = request.POST = QueryDict()
        try:
            super().user_login_failed(sender, credentials, request, **signal)
        finally:
            request.GET, request.POST = sent
        if getattr(request, "axes_locked_out", False) and not was_locked:
            account = User.objects.named(credentials["username"])
            audit.record(account, Action.LOCKED_OUT, "" if account else UNKNOWN_NAME)
