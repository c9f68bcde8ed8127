"""Stores the single sign-on settings, and gives people the role and teams that their groups map to."""

from collections.abc import Collection

from django.db import transaction
from django.db.models import QuerySet

from predictor.models import GroupMapping, Identity, SignOnProvider, Team, User
from predictor.services import audit
from predictor.services.accounts import accounts, identities, sessions, teams
from predictor.services.accounts.identities import Person
from predictor.services.audit import Action
from predictor.services.errors import Conflict, Forbidden, Invalid


def provider() -> SignOnProvider | None:
    return SignOnProvider.objects.first()


@transaction.atomic
def configure(*, user: User, changed: SignOnProvider) -> None:
    local = changed.local_admin
    if local and local not in accounts.admins_with_passwords():
        raise Invalid("Choose an active admin who has a password.", field="local_admin")
    if local and local != accounts.local_admin():
        sessions.end_all(User.objects.filter(identities=None).exclude(pk__in=[local.pk, user.pk]))
    if (before := provider()) and before.issuers != changed.issuers:
        _suspend_users_of(before, acting=user)
    changed.save()
    passwords = f"passwords for {local.username} only" if local else "passwords on"
    audit.record(user, Action.SIGN_ON_CHANGED, f"{changed.issuer}, {passwords}")


@transaction.atomic
def turn_off(*, user: User) -> None:
    """Turns single sign-on off, and signs its users out. Groups and identities stay, in case it returns."""
    if not accounts.admins_with_passwords().exists():
        raise Conflict("No admin has a password, so none could sign in. Give one a password first.")
    if current := provider():
        _suspend_users_of(current, acting=user)
        current.delete()
        audit.record(user, Action.SIGN_ON_CHANGED, "turned off")


@transaction.atomic
def map_group(*, user: User, group: str, role: str, team: Team | None) -> None:
    if not GroupMapping.objects.filter(group=group, role=role, team=team).exists():
        mapping = GroupMapping.objects.create(group=group, role=role, team=team)
        audit.record(user, Action.SIGN_ON_CHANGED, f"added {mapping}")


@transaction.atomic
def unmap_group(*, user: User, mapping: GroupMapping) -> None:
    """Removes a mapping, and at once takes the role and the team that it alone gave anyone.

    Someone whose groups are not known loses them too. Their next sign-in gives back what they should have.
    """
    audit.record(user, Action.SIGN_ON_CHANGED, f"removed {mapping}")
    mapping.delete()
    current, remaining = provider(), list(GroupMapping.objects.select_related("team"))
    for identity in Identity.objects.filter(issuer__in=current.issuers if current else []):
        if not _may_be_in(identity, mapping):
            continue
        account = identity.user
        kept = [each for each in remaining if each.group in (identity.groups or [])]
        if mapping.role == User.Role.ADMIN:
            _set_role(account, _role_from(kept), by=user)
        if mapping.team and mapping.team not in [each.team for each in kept]:
            teams.leave(mapping.team, account, by=user)
        if not kept and account != user:
            accounts.suspend(User.objects.filter(pk=account.pk))


def admit(person: Person, groups: Collection[str], *, may_promote: bool = True) -> User:
    """Returns the person's user, with the role and teams that their groups give now.

    Someone in no mapped group is refused, and loses their role, mapped teams, sessions and tokens.
    """
    mappings = list(GroupMapping.objects.select_related("team"))
    theirs = [mapping for mapping in mappings if mapping.group in groups]
    role, given = _role_from(theirs), {mapping.team for mapping in theirs}
    with transaction.atomic():
        first_role = role if may_promote else User.Role.CLINICIAN
        if account := identities.admit(person, role=first_role) if theirs else identities.find(person):
            identity = account.identities.filter(issuer=person.issuer, subject=person.subject)
            identity.update(groups=sorted({mapping.group for mapping in theirs}))
            if may_promote or role != User.Role.ADMIN:
                _set_role(account, role)
            # A team that no mapping names is left as an admin set it.
            for team in {mapping.team for mapping in mappings if mapping.team}:
                (teams.join if team in given else teams.leave)(team, account)
            if theirs:
                return account
            accounts.suspend(User.objects.filter(pk=account.pk))
    raise Forbidden("You are in no group that may use HeartDSS. Ask an admin.")


def users_of(provider: SignOnProvider) -> QuerySet[User]:
    return User.objects.filter(pk__in=Identity.objects.filter(issuer__in=provider.issuers).values("user"))


def _suspend_users_of(provider: SignOnProvider, *, acting: User) -> None:
    """Suspends a provider's users. The acting admin stays signed in if they have a password of their own.

    Whoever has no password also loses the admin's role. They could still come in from a chart, and nothing
    would check their groups any more.
    """
    users = users_of(provider)
    for account in users.filter(role=User.Role.ADMIN):
        if not account.has_usable_password():
            _set_role(account, User.Role.CLINICIAN, by=acting)
    accounts.suspend(users.exclude(pk=acting.pk) if acting.has_usable_password() else users)


def _may_be_in(identity: Identity, mapping: GroupMapping) -> bool:
    """Tells whether a person was in the group or, if that is not known, holds what the group gives."""
    if identity.groups is not None:
        return mapping.group in identity.groups
    account = identity.user
    if mapping.role == User.Role.ADMIN and account.is_admin:
        return True
    return mapping.team in account.teams.all() if mapping.team else mapping.role != User.Role.ADMIN


def _role_from(mappings: list[GroupMapping]) -> str:
    return User.Role.ADMIN if any(each.role == User.Role.ADMIN for each in mappings) else User.Role.CLINICIAN


def _set_role(account: User, role: str, *, by: User | None = None) -> None:
    if role == User.Role.ADMIN or not accounts.must_stay_admin(account):
        accounts.set_role(user=by, account=account, role=role)
