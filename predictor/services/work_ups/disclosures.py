"""Finds in the audit trail who saw a patient, in any of their work-ups."""

from dataclasses import dataclass
from datetime import datetime
from functools import reduce
from operator import or_
from uuid import UUID

from django.db.models import Count, Max, Min, Q, QuerySet

from predictor.models import AuditEvent, Prediction, WorkUp
from predictor.services import audit
from predictor.services.audit import Action
from predictor.services.work_ups import record_links

LISTS = (Action.LISTED, Action.WORK_UPS_EXPORTED)
UNRECORDED_LIST = Q(action=Action.LISTED, subject="")  # release 0.1.0 did not note which rows a list held


@dataclass(frozen=True)
class Viewer:
    actor: str
    first: datetime
    last: datetime
    opened: int  # or changed
    listed: int
    perhaps_listed: int


def about(work_up: WorkUp) -> Q:
    """Returns a filter for the events about this patient: the work-ups with the same reference or chart."""
    return reduce(or_, map(_about_one, record_links.of_same_patient(work_up)))


def _about_one(work_up: WorkUp) -> Q:
    """Returns a filter for the events that showed the work-up, changed it, or may have listed it."""
    own = _naming(work_up.pk)
    unrecorded = AuditEvent.objects.filter(
        UNRECORDED_LIST, actor__in=_saw_it_in_lists(work_up), at__gte=work_up.created_at
    )
    found = own | Q(pk__in=unrecorded.values("pk"))
    # Until a split, whoever read one part read the other.
    splits = AuditEvent.objects.filter(own, action=Action.SPLIT)
    if split_at := splits.aggregate(at=Max("at"))["at"] or work_up.marked_at:
        for other in _other_parts(work_up):
            found |= _naming(other) & Q(at__gte=work_up.created_at, at__lt=split_at)
    return found


def viewers(events: QuerySet[AuditEvent]) -> list[Viewer]:
    """Sums the events up by user, the most recent viewer first."""
    in_a_list = Q(action__in=LISTS)
    rows = events.values("actor").annotate(
        first=Min("at"),
        last=Max("at"),
        opened=Count("id", filter=~in_a_list),
        listed=Count("id", filter=in_a_list & ~UNRECORDED_LIST),
        perhaps_listed=Count("id", filter=UNRECORDED_LIST),
    )
    return [Viewer(**row) for row in rows.order_by("-last")]


def _naming(work_up: UUID) -> Q:
    return audit.naming(Prediction.objects.filter(work_up=work_up).values_list("pk", flat=True))


def _other_parts(work_up: WorkUp) -> list[UUID]:
    """Returns the work-ups that were split from this one, or that it was split from."""
    own = Prediction.objects.filter(work_up=work_up)
    linked = Prediction.objects.filter(Q(pk__in=own.values("previous")) | Q(previous__in=own))
    return list(linked.exclude(work_up=work_up).order_by().values_list("work_up", flat=True).distinct())


def _saw_it_in_lists(work_up: WorkUp) -> set[str]:
    """In 0.1.0 a list held one's own assessments, or for an admin all of them, and no role ever changed."""
    added = AuditEvent.objects.filter(action=Action.USER_ADDED, subject__endswith=" as admin")
    admins = {subject.split()[0] for subject in added.values_list("subject", flat=True)}
    return admins | set(work_up.assessments.values_list("user__username", flat=True))
