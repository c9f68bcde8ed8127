"""Calls to a registered record system. Each is audited, and no system can take every place for a call."""

import threading
from collections.abc import Iterable, Mapping

from django.conf import settings

from predictor.ehr import outbound
from predictor.ehr.outbound import NotDone, Reply
from predictor.models import RecordSystem, User
from predictor.services import audit
from predictor.services.audit import Action

# One fewer than `outbound` allows in all, so that sign-on and the other systems outlast one that hangs.
CALLS_AT_ONCE = max(1, settings.WEB_THREADS // 2 - 1)
MOST_BYTES = 8 * 2**20  # in one page of a search
_places: dict[int, threading.Semaphore] = {}


class SystemClient(outbound.OutboundClient):
    """`purpose` is what the audit trail says of the next calls, since an address can name a patient."""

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
        place = _places.setdefault(self.system.pk, threading.Semaphore(CALLS_AT_ONCE))
        if not place.acquire(timeout=0.5):
            raise NotDone(f"{self.system} has yet to answer earlier calls. Try again shortly.")
        ending = "failed"
        try:
            reply = super().send(method, address, headers, body)
            ending = f"status {reply.status}"
            return reply
        finally:
            place.release()
            audit.record(self.user, Action.SYSTEM_CALLED, f"{self.system}: {method} {self.purpose}, {ending}")
