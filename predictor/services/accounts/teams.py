"""Adds and removes teams and their members. A team's members see and amend the same work-ups."""

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction

from predictor.models import Team, User
from predictor.models.names import name_key
from predictor.services import audit
from predictor.services.audit import Action
from predictor.services.errors import Conflict, Invalid


@transaction.atomic
def add(*, user: User | None, name: str) -> Team:
    team = _save_with_name(Team(), name)
    audit.record(user, Action.TEAM_ADDED, team.name)
    return team


def find_or_add(*, user: User | None, name: str) -> Team:
    return Team.objects.filter(name_key=name_key(name)).first() or add(user=user, name=name)


@transaction.atomic
def rename(*, user: User, team: Team, name: str) -> None:
    before = team.name
    if _save_with_name(team, name).name != before:
        audit.record(user, Action.TEAM_RENAMED, f"{before} to {team.name}")


@transaction.atomic
def remove(*, user: User, team: Team) -> None:
    """Removes the team. Its work-ups stay, and are then seen by their makers and the admins."""
    if system := team.record_systems.first():
        raise Conflict(f"The work-ups of {system} go to this team. Give that system another team first.")
    audit.record(user, Action.TEAM_REMOVED, team.name)
    team.delete()


@transaction.atomic
def add_member(*, user: User | None, team: Team, account: User) -> None:
    """Puts a user in the team on an admin's word, even one who was taken out before."""
    team.excluded.remove(account)
    join(team, account, by=user)


@transaction.atomic
def remove_member(*, user: User | None, team: Team, account: User) -> None:
    """Takes a user out of the team until an admin puts them back."""
    team.excluded.add(account)
    leave(team, account, by=user)


@transaction.atomic
def join(team: Team, account: User, *, by: User | None = None) -> None:
    """Puts a user in the team because of a launch or a group, unless an admin has taken them out."""
    if not is_excluded(team, account):
        _, added = User.teams.through.objects.get_or_create(user=account, team=team)
        if added:
            audit.record(by, Action.MEMBER_ADDED, f"{account.username} in {team.name}")


@transaction.atomic
def leave(team: Team, account: User, *, by: User | None = None) -> None:
    """Takes a user out of the team because their group no longer gives it. They may join again."""
    removed, _ = User.teams.through.objects.filter(user=account, team=team).delete()
    if removed:
        audit.record(by, Action.MEMBER_REMOVED, f"{account.username} from {team.name}")


def is_excluded(team: Team, account: User) -> bool:
    return team.excluded.filter(pk=account.pk).exists()


def _save_with_name(team: Team, name: str) -> Team:
    team.name = " ".join(name.split())
    try:
        team.clean_fields(exclude=["name_key"])
        with transaction.atomic():
            team.save()
    except ValidationError:
        longest = Team._meta.get_field("name").max_length
        raise Invalid(f"A team needs a name of up to {longest} characters.", field="name") from None
    except IntegrityError:
        raise Invalid("There is a team of that name already.", field="name") from None
    return team
