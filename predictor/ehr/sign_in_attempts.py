"""Rate-limits and audits OAuth callbacks, for single sign-on and for a launch alike."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from django.http import HttpRequest

from predictor.ehr import pending_sign_ins, rate_limits
from predictor.ehr.pending_sign_ins import PendingSignIn
from predictor.services.accounts import identities
from predictor.services.accounts.identities import Person
from predictor.services.audit import Action
from predictor.services.errors import Refused
from predictor.web.signing_in import end_session

FAILED_CALLBACKS = rate_limits.AddressLimit("callbacks", a_minute=30)


@dataclass
class Attempt:
    pending: PendingSignIn
    person: Person | None = None  # set by the caller once the ID token is verified


@contextmanager
def attempt(request: HttpRequest, callback: str, how: str) -> Iterator[Attempt]:
    """Wraps a callback's checks. If one fails, it audits the refusal and signs the browser out.

    The browser may still hold a colleague's session, which the person who was refused must not inherit.
    """
    try:
        FAILED_CALLBACKS.count(request)
    except Refused:
        end_session(request)
        raise
    current = Attempt(pending_sign_ins.resume(request, callback))
    try:
        yield current
    except Refused as refusal:
        if current.person:
            identities.audit_refusal(current.person, f"{how}: {refusal}")
        else:
            rate_limits.audit_anonymous_failure(Action.SIGN_IN_FAILED, f"{how}: {refusal}")
        if "link" not in current.pending.context:  # a user who links has just typed their own password
            end_session(request)
        raise
    FAILED_CALLBACKS.refund(request)
