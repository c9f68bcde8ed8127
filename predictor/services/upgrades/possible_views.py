"""Finds the audit events in which someone may have seen a patient, but which do not name the work-up.

Release 0.1.0 did not record which rows a list held. It also stored some work-ups that mixed two patients.
"""

from uuid import UUID

from django.db.models import Max, Q

from predictor.models import AuditEvent, Prediction, WorkUp
from predictor.services.audit import Action
from predictor.services.work_ups import disclosures, record_links


def about(work_up: WorkUp) -> Q:
    """Returns a filter for the events that may have shown this patient, in any of their work-ups."""
    found = Q()
    for each in record_links.of_same_patient(work_up):
        found |= _unrecorded_lists(each) | _before_split(each)
    return found


def _unrecorded_lists(work_up: WorkUp) -> Q:
    """Matches the lists of its makers and the admins. In that release, nobody else could list it."""
    added = AuditEvent.objects.filter(action=Action.USER_ADDED, subject__endswith=" as admin")
    admins = {subject.split()[0] for subject in added.values_list("subject", flat=True)}
    makers = set(work_up.assessments.values_list("user__username", flat=True))
    lists = AuditEvent.objects.filter(
        disclosures.UNRECORDED_LIST, actor__in=admins | makers, at__gte=work_up.created_at
    )
    return Q(pk__in=lists.values("pk"))


def _before_split(work_up: WorkUp) -> Q:
    """Matches the events about its other parts until they were split off, since those showed it too."""
    splits = AuditEvent.objects.filter(disclosures.naming(work_up.pk), action=Action.SPLIT)
    found = Q()
    if split_at := splits.aggregate(at=Max("at"))["at"] or work_up.marked_at:
        for other in _other_parts(work_up):
            found |= disclosures.naming(other) & Q(at__gte=work_up.created_at, at__lt=split_at)
    return found


def _other_parts(work_up: WorkUp) -> list[UUID]:
    """Returns the work-ups that were split from this one, or that it was split from."""
    own = Prediction.objects.filter(work_up=work_up)
    linked = Prediction.objects.filter(Q(pk__in=own.values("previous")) | Q(previous__in=own))
    return list(linked.exclude(work_up=work_up).order_by().values_list("work_up", flat=True).distinct())
