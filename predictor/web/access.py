"""Restricts pages to admins, and ends the sessions that are left idle."""

from collections.abc import Callable
from datetime import timedelta
from functools import wraps
from urllib.parse import urlencode

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponseBase
from django.urls import reverse
from django.utils.crypto import salted_hmac

from predictor.models import User
from predictor.web import form_drafts
from predictor.web.polling import is_poll

View = Callable[..., HttpResponseBase]
UNSENT = "unsent"  # in the sign-in page's query, when a form came after its session had ended
# The id of the user whose pages this browser last showed. It outlives the session, and grants nothing.
LAST_USER_COOKIE = "last_user"
LAUNCHED_USER_COOKIE = "launched_user"  # likewise, the user who last came from a patient's chart


class SignedIn(HttpRequest):
    """Types a request that LoginRequiredMiddleware has let through, and which therefore has a user."""

    user: User


def admin_only(view: View) -> View:
    @wraps(view)
    def guarded(request: SignedIn, *args: object, **kwargs: object) -> HttpResponseBase:
        if not request.user.is_admin:
            raise PermissionDenied
        return view(request, *args, **kwargs)

    return guarded


def keep_session(request: HttpRequest) -> None:
    """Extends the session. Its end is a fixed time, so saving it for another reason does not move it."""
    request.session.set_expiry(timedelta(seconds=settings.SESSION_COOKIE_AGE))


def remember_user(response: HttpResponseBase, cookie: str, user: User) -> None:
    secure = settings.SESSION_COOKIE_SECURE
    response.set_cookie(cookie, str(user.pk), httponly=True, samesite="Lax", secure=secure)


def session_tag(request: HttpRequest) -> str:
    """Lets a page tell its own session from a later one, without knowing the session's key."""
    return salted_hmac("session tag", request.session.session_key or "", algorithm="sha256").hexdigest()[:16]


def idle_sign_out(get_response: View) -> View:
    """Makes the middleware that extends a session when a page is opened, but not by polls or images."""

    def respond(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        # A REST request never touches the session, so it stops at the first test.
        if not request.session.accessed or response.status_code >= 500:
            return response
        is_post = request.method == "POST"
        if not request.user.is_authenticated:
            is_turned_away = response.get("Location", "").startswith(f"{reverse('sign_in')}?next=")
            if is_post and is_turned_away and request.path != reverse("sign_out"):
                # Only the user who sent the form is taken back to its page: see `signing_in.carry_on`.
                sender = request.COOKIES.get(LAST_USER_COOKIE, "")
                response["Location"] += f"&{urlencode({UNSENT: 1, 'for': sender})}"
        elif (
            response.get("Content-Type", "").startswith("text/html")
            and not is_poll(request)
            and request.headers.get("Sec-Fetch-Dest") != "image"
        ):
            keep_session(request)
            if request.COOKIES.get(LAST_USER_COOKIE) != str(request.user.pk):
                remember_user(response, LAST_USER_COOKIE, request.user)
            if is_post:
                form_drafts.note_receipt(request, response)
        return response

    return respond
