"""Filters the worklist, and orders its work-ups by how soon they need attention."""

from datetime import date
from enum import StrEnum

from django.db.models import Case, Q, QuerySet, When
from django.utils import timezone

from predictor.clinical import references
from predictor.models import User, WorkUp
from predictor.models.work_up import WorkUpStatus
from predictor.services.date_ranges import between
from predictor.services.work_ups import work_ups


class Whose(StrEnum):
    MINE = "mine"
    TEAM = "team"


class Stage(StrEnum):
    NEEDS_ATTENTION = "attention"
    OPEN = "open"
    CLOSED = "closed"


def matching(*, user: User, reference: str = "", whose: str = "", awaiting_outcome: bool = False) -> Q:
    """Returns a filter for the work-ups that a list shows this user. `reference` may be any part of one."""
    wanted = work_ups.may_see(user) & (
        Q(status=WorkUpStatus.OPEN, closed="") if awaiting_outcome else ~Q(status=WorkUpStatus.VOID)
    )
    if reference:
        wanted &= Q(search_key__contains=references.search_key(reference))
    if whose:
        wanted &= Q(user=user) if whose == Whose.MINE else Q(team__in=work_ups.teams_of(user))
    return wanted


def rows(
    wanted: Q,
    *,
    stage: str = "",
    unsettled: bool = False,
    diagnosis: str = "",
    since: date | None = None,
    until: date | None = None,
) -> QuerySet[WorkUp]:
    """Narrows the `matching` work-ups, and puts those that need attention first and closed ones last."""
    found = WorkUp.objects.filter(wanted, between("updated_at", since, until))
    if unsettled:
        found = found.filter(marked_at__isnull=False)
    if diagnosis:
        found = found.filter(diagnosis=diagnosis)
    today, soon, overdue = Q(urgency="today"), Q(urgency="soon"), Q(due__lt=timezone.localdate())
    to_review = Q(needs_reassessment=True) | Q(plan_overtaken=True, closed="")
    real = ~Q(status=WorkUpStatus.EXAMPLE)
    if stage == Stage.NEEDS_ATTENTION:
        found = found.filter(real, today | soon | overdue | to_review)
    elif stage:
        found = found.filter(Q(closed="") if stage == Stage.OPEN else ~Q(closed=""))
    attention = (today, soon & overdue, soon, overdue, to_review)
    groups = (*(group & real for group in attention), Q(closed=""))
    rank = Case(*(When(group, then=at) for at, group in enumerate(groups)), default=len(groups))
    return found.order_by(rank, "-updated_at")
