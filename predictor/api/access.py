"""Authenticates, authorises and rate-limits callers.

A view is for admins unless it says otherwise.
"""

import time
from typing import TYPE_CHECKING, cast

from django.conf import settings
from django.core.cache import cache
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

from predictor.models import User
from predictor.services.accounts import accounts

if TYPE_CHECKING:  # DRF imports this module while it defines APIView
    from rest_framework.views import APIView


def caller(request: Request) -> User:
    return cast(User, request.user)


class BearerToken(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, None] | None:
        header = request.META.get("HTTP_AUTHORIZATION")
        if header is None:
            return None
        scheme, _, secret = header.partition(" ")
        if scheme.lower() == "bearer" and (user := accounts.token_holder(secret.strip())):
            return user, None
        raise AuthenticationFailed("The token is wrong, has expired or was revoked. Send “Bearer TOKEN”.")

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class IsAdmin(BasePermission):
    message = "Only an admin may do this."

    def has_permission(self, request: Request, view: "APIView") -> bool:
        return request.user.is_authenticated and caller(request).is_admin


class PerUserRate(BaseThrottle):
    """Counts each user's requests per minute in this process, with no query and no Redis.

    DRF's own throttle copies the time of every recent request on each new one.
    """

    def allow_request(self, request: Request, view: "APIView") -> bool:
        key = f"rate:{request.user.pk}:{time.time() // 60:.0f}"
        return cache.add(key, 1, timeout=120) or cache.incr(key) <= settings.REQUESTS_PER_MINUTE

    def wait(self) -> float:
        return 60 - time.time() % 60
