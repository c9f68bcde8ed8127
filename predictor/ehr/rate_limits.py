"""Bounds the work and the audit rows that a caller who has not signed in can cause.

The counts are kept in each web process's memory, so that counting costs no query.
"""

import time
from http import HTTPStatus

from axes.helpers import get_client_ip_address
from django.core.cache import cache
from django.http import HttpRequest

from predictor.services import audit
from predictor.services.audit import Action
from predictor.services.errors import Refused

AUDITED_FAILURES_AN_HOUR = 20
MINUTE, HOUR = 60, 3600


class TooManyAttempts(Refused):
    status = HTTPStatus.TOO_MANY_REQUESTS


class AddressLimit:
    """Allows each client address a number of attempts a minute."""

    def __init__(self, name: str, a_minute: int) -> None:
        self.name, self.a_minute = name, a_minute

    def count(self, request: HttpRequest) -> None:
        if _increment(self._counter(request), MINUTE) > self.a_minute:
            raise TooManyAttempts("There have been too many attempts to sign in from here. Wait a minute.")

    def refund(self, request: HttpRequest) -> None:
        """Uncounts an attempt that succeeded, because a whole hospital may share one address."""
        _increment(self._counter(request), MINUTE, -1)

    def _counter(self, request: HttpRequest) -> str:
        return f"{self.name}:{get_client_ip_address(request)}"


def audit_anonymous_failure(action: Action, subject: str) -> None:
    """Audits the first failures of each kind in an hour. The last of them says that more are left out."""
    count = _increment(f"audited:{action}", HOUR)
    if count < AUDITED_FAILURES_AN_HOUR:
        audit.record(None, action, subject)
    elif count == AUDITED_FAILURES_AN_HOUR:
        audit.record(None, action, f"{subject} (More failures of this kind are not recorded this hour.)")


def _increment(name: str, seconds: int, step: int = 1) -> int:
    key = f"{name}:{time.time() // seconds:.0f}"
    return step if cache.add(key, step, timeout=2 * seconds) else cache.incr(key, step)
