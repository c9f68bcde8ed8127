"""Finds or adds the user for a person whom a sign-on provider or a record system has vouched for."""

import re
from dataclasses import dataclass
from itertools import chain, count

from django.db import transaction

from predictor.models import AuditEvent, Identity, User
from predictor.services import audit
from predictor.services.accounts import accounts
from predictor.services.audit import Action
from predictor.services.errors import Conflict, Forbidden

LONGEST_NAME = 100  # leaves room for a number


@dataclass(frozen=True)
class Person:
    """Holds whom a verified ID token names. `name` only suggests a username, and never finds a user."""

    issuer: str
    subject: str
    name: str = ""
    full_name: str = ""


def find(person: Person) -> User | None:
    """Finds the person's user, even a deactivated one."""
    return User.objects.filter(identities__issuer=person.issuer, identities__subject=person.subject).first()


@transaction.atomic
def admit(person: Person, *, role: str = User.Role.CLINICIAN) -> User:
    """Returns the person's user, adding one with `role` the first time. A deactivated user is refused."""
    account = find(person)
    if account is None:
        account = accounts.add_user(user=None, username=_free_name(person), role=role, password=None)
        link(user=None, account=account, person=person)
    if not account.is_active:
        raise Forbidden("Your HeartDSS account has been deactivated. Ask an admin.")
    if person.full_name:
        accounts.set_full_name(user=None, account=account, full_name=person.full_name)
    accounts.renew_tokens(account)
    return account


def audit_refusal(person: Person, reason: str) -> None:
    """Records that a verified person was refused. One who has no user is named as their provider has them."""
    if account := find(person):
        audit.record(account, Action.SIGN_IN_FAILED, reason)
    else:  # no username has a space, so this cannot pass for one
        AuditEvent.objects.create(
            actor=f"{_suggested_name(person)} (not a user)",
            action=Action.SIGN_IN_FAILED,
            subject=f"{reason} They are {person.subject} at {person.issuer}",
        )


@transaction.atomic
def link(*, user: User | None, account: User, person: Person) -> None:
    identity, added = Identity.objects.get_or_create(
        issuer=person.issuer, subject=person.subject, defaults={"user": account}
    )
    if identity.user != account:
        raise Conflict(f"That sign-on belongs to the user {identity.user}. An admin can unlink it there.")
    if added:
        audit.record(user, Action.IDENTITY_LINKED, f"{account.username} at {person.issuer}")


@transaction.atomic
def unlink(*, user: User, identity: Identity) -> None:
    accounts.end_sessions(identity.user)
    identity.delete()
    if identity.user.has_usable_password() and not identity.user.identities.exists():
        User.objects.filter(pk=identity.user_id).update(tokens_lapse_at=None)  # now an ordinary local user
    audit.record(user, Action.IDENTITY_UNLINKED, f"{identity.user.username} at {identity.issuer}")


def _suggested_name(person: Person) -> str:
    wanted = User.normalize_username(person.name or person.subject)
    return re.sub(r"[^\w.@+-]+", ".", wanted)[:LONGEST_NAME].strip(".") or "user"


def _free_name(person: Person) -> str:
    stem = _suggested_name(person)
    names = chain([stem], (f"{stem}-{number}" for number in count(2)))
    return next(name for name in names if not User.objects.named(name))
