"""Who saw a patient, from the audit trail."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models import Count, Max, Min, Q, QuerySet

from predictor.models import AuditEvent, Prediction, WorkUp
from predictor.services.audit import Action

LISTS = (Action.LISTED, Action.WORK_UPS_EXPORTED)
SENT_TO_A_RECORD_SYSTEM = (Action.CARD_SHOWN, Action.SAVED_TO_RECORD)  # their subjects say more than an id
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
    """The events that showed the work-up, changed it, or may have listed it."""
    ids = _assessment_ids(work_up.pk)
    found = _naming(ids, work_up.pk) | (UNRECORDED_LIST & Q(actor__in=_saw_it_in_lists(work_up)))
    # Until a split, whoever read one part read the other.
    splits = AuditEvent.objects.filter(action=Action.SPLIT, subject__in=ids)
    if split_at := splits.aggregate(at=Max("at"))["at"] or work_up.marked_at:
        for other in _other_parts(work_up):
            found |= _naming(_assessment_ids(other), other) & Q(at__lt=split_at)
    return found & Q(at__gte=work_up.created_at)


def viewers(events: QuerySet[AuditEvent]) -> list[Viewer]:
    """The latest first."""
    in_a_list = Q(action__in=LISTS)
    rows = events.values("actor").annotate(
        first=Min("at"),
        last=Max("at"),
        opened=Count("id", filter=~in_a_list),
        listed=Count("id", filter=in_a_list & ~UNRECORDED_LIST),
        perhaps_listed=Count("id", filter=UNRECORDED_LIST),
    )
    return [Viewer(**row) for row in rows.order_by("-last")]


def _assessment_ids(work_up: UUID) -> list[str]:
    return [str(key) for key in Prediction.objects.filter(work_up=work_up).values_list("pk", flat=True)]


def _naming(assessments: list[str], work_up: UUID) -> Q:
    return (
        Q(subject__in=assessments)
        | Q(action__in=LISTS, subject__contains=str(work_up))
        | Q(action__in=SENT_TO_A_RECORD_SYSTEM, subject__regex="|".join(assessments))
    )


def _other_parts(work_up: WorkUp) -> list[UUID]:
    """Those that hold an assessment which one of its own amended, or was amended by."""
    own = Prediction.objects.filter(work_up=work_up)
    linked = Prediction.objects.filter(Q(pk__in=own.values("previous")) | Q(previous__in=own))
    return list(linked.exclude(work_up=work_up).order_by().values_list("work_up", flat=True).distinct())


def _saw_it_in_lists(work_up: WorkUp) -> set[str]:
    """In 0.1.0 a list held one's own assessments, or for an admin all of them, and no role ever changed."""
    added = AuditEvent.objects.filter(action=Action.USER_ADDED, subject__endswith=" as admin")
    admins = {subject.split()[0] for subject in added.values_list("subject", flat=True)}
    return admins | set(work_up.assessments.values_list("user__username", flat=True))
