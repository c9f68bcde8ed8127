"""From someone whom a provider has vouched for, to a user."""

import re
from dataclasses import dataclass
from itertools import chain, count

from django.db import transaction

from predictor.models import Identity, User
from predictor.services import audit
from predictor.services.accounts import accounts
from predictor.services.audit import Action
from predictor.services.errors import Conflict, Forbidden

LONGEST_NAME = 100  # leaves room for a number


@dataclass(frozen=True)
class Person:
    """From a verified ID token. `name` only suggests a username, and never finds an account."""

    issuer: str
    subject: str
    name: str = ""


def find(person: Person) -> User | None:
    """Their user, even if deactivated."""
    return User.objects.filter(identities__issuer=person.issuer, identities__subject=person.subject).first()


@transaction.atomic
def admit(person: Person, *, role: str = User.Role.CLINICIAN) -> User:
    """Their user, who is added with `role` the first time. One who is deactivated is refused."""
    account = find(person)
    if account is None:
        account = accounts.add_user(user=None, username=_free_name(person), role=role, password=None)
        link(user=None, account=account, person=person)
    if not account.is_active:
        raise Forbidden("Your HeartDSS account has been deactivated. Ask an admin.")
    return account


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
    audit.record(user, Action.IDENTITY_UNLINKED, f"{identity.user.username} at {identity.issuer}")


def _free_name(person: Person) -> str:
    wanted = User.normalize_username(person.name or person.subject)
    stem = re.sub(r"[^\w.@+-]+", ".", wanted)[:LONGEST_NAME].strip(".") or "user"
    names = chain([stem], (f"{stem}-{number}" for number in count(2)))
    return next(name for name in names if not User.objects.named(name))
