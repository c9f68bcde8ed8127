"""The registry of record systems, and whom their launches let in."""

import hashlib
import time
from collections.abc import Collection

from django.db import IntegrityError, transaction

from predictor.models import GroupMapping, RecordSystem, SpentToken, User
from predictor.services import audit
from predictor.services.accounts import identities, sign_on, teams
from predictor.services.accounts.identities import Person
from predictor.services.audit import Action
from predictor.services.errors import Conflict, Invalid

LATEST_SECOND = 2**62  # that the column holds


@transaction.atomic
def save(*, user: User, system: RecordSystem) -> None:
    action = Action.SYSTEM_CHANGED if system.pk else Action.SYSTEM_REGISTERED
    try:
        system.save()
    except IntegrityError:
        raise Invalid("Another record system has that name, address or issuer.") from None
    framing = f", framed by {system.frame_origin}" if system.frame_origin else ""
    audit.record(user, action, f"{system} at {system.fhir_base}, for {system.team}{framing}")


@transaction.atomic
def remove(*, user: User, system: RecordSystem) -> None:
    """Its work-ups and users stay. Which chart each work-up came from is forgotten."""
    audit.record(user, Action.SYSTEM_REMOVED, system)
    system.delete()


def admit(system: RecordSystem, person: Person, groups: Collection[str] | None) -> User:
    """Their user, in the system's team. A launch adds clinicians, and never makes an admin.

    `groups` are given if the site's own sign-on provider vouched for them. Its rules then hold here too.
    """
    if system.team is None:
        raise Conflict(f"The team of {system} was removed. An admin must choose another.")
    admin_groups = GroupMapping.objects.filter(role=User.Role.ADMIN)
    if groups is not None and not admin_groups.filter(group__in=groups).exists():
        sign_on.admit(person, groups)
    with transaction.atomic():
        account = identities.admit(person)
        teams.add_member(user=None, team=system.team, account=account)
    return account


def spend_token(issuer: str, token_id: str, *, expires: int) -> bool:
    """False if it was spent before."""
    key = hashlib.sha256(ascii((issuer, token_id)).encode()).hexdigest()
    try:
        with transaction.atomic():
            SpentToken.objects.create(id=key, expires=min(expires, LATEST_SECOND))
    except IntegrityError:
        return False
    return True


def expire() -> None:
    SpentToken.objects.filter(expires__lt=time.time()).delete()
