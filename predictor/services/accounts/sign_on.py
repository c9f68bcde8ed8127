"""Single sign-on: its settings, and the role and teams that a person's groups give them."""

from collections.abc import Collection

from django.db import transaction

from predictor.models import GroupMapping, SignOnProvider, Team, User
from predictor.services import audit
from predictor.services.accounts import accounts, identities, sessions, teams
from predictor.services.accounts.identities import Person
from predictor.services.audit import Action
from predictor.services.errors import Conflict, Forbidden, Invalid


def provider() -> SignOnProvider | None:
    return SignOnProvider.objects.first()


def may_use_password(account: User) -> bool:
    return accounts.local_admin() in (None, account)


@transaction.atomic
def configure(*, user: User, changed: SignOnProvider) -> None:
    local = changed.local_admin
    if local and local not in accounts.admins_with_passwords():
        raise Invalid("Choose an active admin who has a password.", field="local_admin")
    if local and local != accounts.local_admin():
        sessions.end_all(User.objects.filter(identities=None).exclude(pk__in=[local.pk, user.pk]))
    changed.save()
    passwords = f"passwords for {local.username} only" if local else "passwords on"
    audit.record(user, Action.SIGN_ON_CHANGED, f"{changed.issuer}, {passwords}")


@transaction.atomic
def turn_off(*, user: User) -> None:
    """Passwords work again. The groups and identities stay, in case it is turned back on."""
    if not accounts.admins_with_passwords().exists():
        raise Conflict("No admin has a password, so none could sign in. Give one a password first.")
    if SignOnProvider.objects.all().delete()[0]:
        audit.record(user, Action.SIGN_ON_CHANGED, "turned off")


@transaction.atomic
def map_group(*, user: User, group: str, role: str, team: Team | None) -> None:
    if not GroupMapping.objects.filter(group=group, role=role, team=team).exists():
        mapping = GroupMapping.objects.create(group=group, role=role, team=team)
        audit.record(user, Action.SIGN_ON_CHANGED, f"added {mapping}")


@transaction.atomic
def unmap_group(*, user: User, mapping: GroupMapping) -> None:
    """Only the provider knows who is in the group, so everyone who may be must sign in again."""
    audit.record(user, Action.SIGN_ON_CHANGED, f"removed {mapping}")
    mapping.delete()
    signed_on = User.objects.filter(identities__issuer__in=SignOnProvider.objects.values("issuer"))
    affected = signed_on.filter(role=User.Role.ADMIN) if mapping.role == User.Role.ADMIN else signed_on
    sessions.end_all((affected.filter(teams=mapping.team) if mapping.team else affected).exclude(pk=user.pk))
    # A sign-in changes only mapped teams, so it would never take them out of this one.
    if (team := mapping.team) and not team.group_mappings.exists():
        for account in signed_on.filter(teams=team):
            teams.remove_member(user=user, team=team, account=account)


def admit(person: Person, groups: Collection[str]) -> User:
    """Their user, with the role and teams that their groups give now."""
    mappings = list(GroupMapping.objects.select_related("team"))
    theirs = [mapping for mapping in mappings if mapping.group in groups]
    is_admin = any(mapping.role == User.Role.ADMIN for mapping in theirs)
    role = User.Role.ADMIN if is_admin else User.Role.CLINICIAN
    with transaction.atomic():
        # Someone in no group is refused, and also loses their role and teams, which a token could still use.
        account = identities.admit(person, role=role) if theirs else identities.find(person)
        if account:
            _give(account, role, mappings, {mapping.team for mapping in theirs})
            if theirs:
                return account
            accounts.end_sessions(account)
    raise Forbidden("You are in no group that may use HeartDSS. Ask an admin.")


def _give(account: User, role: str, mappings: list[GroupMapping], given: set[Team | None]) -> None:
    """Sets the role and the mapped teams. A team that no mapping names is left as an admin set it."""
    if role == User.Role.ADMIN or not accounts.must_stay_admin(account):
        accounts.set_role(user=None, account=account, role=role)
    for team in {mapping.team for mapping in mappings if mapping.team}:
        change = teams.add_member if team in given else teams.remove_member
        change(user=None, team=team, account=account)
