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
UNRECORDED_LIST = Q(action=Action.LISTED, subject="")  # a list whose rows are not known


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
    return reduce(or_, (naming(each.pk) for each in record_links.of_same_patient(work_up)))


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


def naming(work_up: UUID) -> Q:
    """Returns a filter for the events that name the work-up or any of its assessments."""
    return audit.naming(Prediction.objects.filter(work_up=work_up).values_list("pk", flat=True))
