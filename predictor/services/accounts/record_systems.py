"""Registers record systems, and decides who may launch from them or see their cards."""

import hashlib
import time
from collections.abc import Collection

from django.db import IntegrityError, transaction

from predictor.models import RecordSystem, SpentToken, User
from predictor.services import audit
from predictor.services.accounts import identities, sign_on, teams
from predictor.services.accounts.identities import Person
from predictor.services.audit import Action
from predictor.services.errors import Conflict, Forbidden, Invalid

LATEST_SECOND = 2**62  # the latest expiry that a spent token's column can hold


@transaction.atomic
def save(*, user: User, system: RecordSystem) -> None:
    action = Action.SYSTEM_CHANGED if system.pk else Action.SYSTEM_REGISTERED
    try:
        system.save()
    except IntegrityError:
        raise Invalid("Another record system has that name, address, or issuer and tenant.") from None
    framing = f", framed by {system.frame_origin}" if system.frame_origin else ""
    audit.record(user, action, f"{system} at {system.fhir_base}, for {system.team}{framing}")


@transaction.atomic
def remove(*, user: User, system: RecordSystem) -> None:
    """Removes a record system. Its users and work-ups stay, but no work-up is tied to a chart any more."""
    audit.record(user, Action.SYSTEM_REMOVED, system)
    system.delete()


def admit(system: RecordSystem, person: Person, practitioner: str, groups: Collection[str] | None) -> User:
    """Returns the user for a launch, and puts them in the system's team. It never makes anyone an admin.

    `groups` are given if the site's own sign-on provider vouched for the person. Its rules then hold too.
    """
    if system.team is None:
        raise Conflict(f"The team of {system} was removed. An admin must choose another.")
    if groups is not None:
        sign_on.admit(person, groups, may_promote=False)
    with transaction.atomic():
        # The lock stops two first launches by one person from adding two users.
        RecordSystem.objects.select_for_update().filter(pk=system.pk).first()
        account = identities.admit(person)
        if is_shut_out(system, account):
            raise Forbidden(f"An admin took you out of {system.team}, so you cannot launch from {system}.")
        teams.join(system.team, account)
        system.practitioners.update_or_create(reference=practitioner, defaults={"user": account})
    return account


def is_shut_out(system: RecordSystem, account: User) -> bool:
    """Tells whether the user is deactivated, or is a clinician taken out of the system's team."""
    if not account.is_active or system.team is None:
        return True
    return not account.is_admin and teams.is_excluded(system.team, account)


def user_of(system: RecordSystem, practitioner: str) -> User | None:
    """Finds the user who has launched from that system as that practitioner, if anyone has.

    Someone whose access has lapsed counts as unknown until they sign in again, unless they are shut out.
    """
    known = system.practitioners.filter(reference=practitioner).select_related("user").first()
    if not known or (known.user.tokens_have_lapsed and not is_shut_out(system, known.user)):
        return None
    return known.user


def spend_token(issuer: str, token_id: str, *, expires: int) -> bool:
    """Marks a single-use token as used. It returns False if the token had been used before."""
    key = hashlib.sha256(ascii((issuer, token_id)).encode()).hexdigest()
    try:
        with transaction.atomic():
            SpentToken.objects.create(id=key, expires=min(expires, LATEST_SECOND))
    except IntegrityError:
        return False
    return True


def expire() -> None:
    SpentToken.objects.filter(expires__lt=time.time()).delete()
