"""Who may open a page, and for how long."""

from collections.abc import Callable
from datetime import timedelta
from functools import wraps
from typing import Any

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponseBase

from predictor.models import User
from predictor.web.progress import is_poll

View = Callable[..., HttpResponseBase]


class SignedIn(HttpRequest):
    """The type of a request that LoginRequiredMiddleware has let through."""

    user: User


def admin_only(view: View) -> View:
    @wraps(view)
    def guarded(request: SignedIn, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if not request.user.is_admin:
            raise PermissionDenied
        return view(request, *args, **kwargs)

    return guarded


def keep_session(request: HttpRequest) -> None:
    """The end is stored as a time, so that saving the session for another reason does not move it."""
    request.session.set_expiry(timedelta(seconds=settings.SESSION_COOKIE_AGE))


def idle_sign_out(get_response: View) -> View:
    """Middleware. Opening a page is activity; what a page fetches by itself, such as a chart, is not."""

    def respond(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        # A REST request never touches the session, so it stops at the first test.
        if (
            request.session.accessed
            and response.get("Content-Type", "").startswith("text/html")
            and response.status_code < 500
            and not is_poll(request)
            and request.headers.get("Sec-Fetch-Dest") != "image"
            and request.user.is_authenticated
        ):
            keep_session(request)
        return response

    return respond
