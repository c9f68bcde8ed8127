"""Remembers a sign-in while the browser is away at the authorisation server.

Each sign-in has a signed cookie of its own. In the session, two tabs that start at once would overwrite
each other, and every anonymous launch would add a row to the database.
"""

import secrets
import time
from dataclasses import dataclass, field

from django.conf import settings
from django.core import signing
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.crypto import salted_hmac

from predictor.services.accounts import record_systems
from predictor.services.errors import Invalid

COOKIE_PREFIX = "sign_in_"
MOST_COOKIES = 10  # one for each tab
SECONDS = 600
STALE = "That sign-in has been used, took too long or began in another browser. Start it again."


@dataclass(frozen=True)
class PendingSignIn:
    """Holds one sign-in. Its PKCE verifier and nonce are derived from its state and the site's key."""

    callback: str  # the name of the URL that the browser comes back to
    context: dict[str, str]  # whatever the caller needs there
    state: str = field(default_factory=lambda: secrets.token_hex(20))

    @property
    def verifier(self) -> str:
        return salted_hmac("PKCE verifier", self.state, algorithm="sha256").hexdigest()

    @property
    def nonce(self) -> str:
        return salted_hmac("nonce", self.state, algorithm="sha256").hexdigest()

    def remember(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        """Sets this sign-in's cookie on the response, and drops the oldest if the browser holds too many."""
        earlier = [name for name in request.COOKIES if name.startswith(COOKIE_PREFIX) and name.isidentifier()]
        for name in earlier[: 1 - MOST_COOKIES]:
            response.delete_cookie(name, self._cookie_path)
        response.set_cookie(
            COOKIE_PREFIX + self.state,
            signing.dumps(self.context, salt=f"{self.callback} {self.state}", compress=True),
            max_age=SECONDS,
            path=self._cookie_path,
            httponly=True,
            samesite="Lax",
            secure=settings.SESSION_COOKIE_SECURE,
        )
        return response

    @property
    def _cookie_path(self) -> str:
        """Returns the callback's parent path, such as /smart/, under which a sign-in also starts."""
        return reverse(self.callback).removesuffix("callback/")


def resume(request: HttpRequest, callback: str) -> PendingSignIn:
    """Finds the sign-in that a callback continues. It works once, and only in the browser that began it."""
    state = request.GET.get("state", "")
    try:
        cookie = request.COOKIES.get(COOKIE_PREFIX + state, "")
        context = signing.loads(cookie, salt=f"{callback} {state}", max_age=SECONDS)
    except signing.BadSignature:
        raise Invalid(STALE) from None
    if not record_systems.spend_token(callback, state, expires=int(time.time()) + SECONDS):
        raise Invalid(STALE)
    return PendingSignIn(callback, context, state)
