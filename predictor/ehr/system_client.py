"""Calls a registered record system. Each call is audited, and no one system can hold up the others."""

import threading
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

from django.conf import settings
from django.core.cache import cache

from predictor.ehr import outbound, rate_limits
from predictor.ehr.outbound import CallFailed, NotDone, Reply
from predictor.models import RecordSystem, User
from predictor.services import audit
from predictor.services.audit import Action

# One fewer than `outbound` allows in all, so that sign-on and the other systems outlast one that hangs.
CALLS_AT_ONCE = max(1, settings.WEB_THREADS // 2 - 1)
MOST_BYTES = 8 * 2**20  # in one page of a search
ANSWER_KEPT_SECONDS = 300
FAILURE_KEPT_SECONDS = 10
_call_slots: dict[int, threading.Semaphore] = {}  # by system

Answer = TypeVar("Answer")


class SystemClient(outbound.OutboundClient):
    """Calls one system. It audits each call's `purpose`, and not its address, which can name a patient."""

    def __init__(
        self,
        system: RecordSystem,
        registered: Iterable[str],
        purpose: str,
        *,
        user: User | None = None,
        seconds: float | None = None,
    ) -> None:
        super().__init__(registered, seconds=seconds or outbound.SECONDS, most_bytes=MOST_BYTES)
        self.system, self.purpose, self.user = system, purpose, user

    def send(self, method: str, address: str, headers: Mapping[str, str] | None, body: bytes = b"") -> Reply:
        slots = _call_slots.setdefault(self.system.pk, threading.Semaphore(CALLS_AT_ONCE))
        if not slots.acquire(timeout=0.5):
            raise NotDone(f"{self.system} has yet to answer earlier calls. Try again shortly.")
        status = None
        try:
            reply = super().send(method, address, headers, body)
            status = reply.status
            return reply
        finally:
            slots.release()
            call = f"{self.system}: {method} {self.purpose}, {f'status {status}' if status else 'failed'}"
            if self.user or status == 200:
                audit.record(self.user, Action.SYSTEM_CALLED, call)
            else:
                rate_limits.audit_anonymous_failure(Action.SYSTEM_CALLED, call)


def cached(address: str, fetch: Callable[[str], Answer], *, fresh: bool = False) -> Answer:
    """Fetches a system's public document, or gives the answer or the failure that this process last got.

    Anyone can start a launch or send a token, so each of those must not become a call to the system.
    """
    key = f"fetched:{hash(address)}"
    if fresh or (answer := cache.get(key)) is None:
        try:
            answer, seconds = fetch(address), ANSWER_KEPT_SECONDS
        except CallFailed as failure:
            answer, seconds = CallFailed(str(failure)), FAILURE_KEPT_SECONDS
        cache.set(key, answer, seconds)
    if isinstance(answer, CallFailed):
        raise answer
    return answer
