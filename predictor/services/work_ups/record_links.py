"""The work-ups of a record system's patients, and what has been written back to their charts."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from predictor.models import Prediction, RecordEntry, RecordLink, RecordSystem, User, WorkUp
from predictor.models.work_up import WorkUpStatus
from predictor.services import audit
from predictor.services.audit import Action
from predictor.services.errors import Conflict, Refused
from predictor.services.work_ups import work_ups

FINAL, IN_ERROR = "final", "entered-in-error"  # FHIR's statuses
CLAIM_LASTS = timedelta(minutes=1)  # well over what the calls may take; it frees the claim of a dead process


def of_patient(system: RecordSystem, patient_id: str) -> QuerySet[WorkUp]:
    links = system.links.filter(patient_id=patient_id, search_key=F("work_up__search_key"))
    return WorkUp.objects.filter(pk__in=links.values("work_up"))


def open_for(*, user: User, system: RecordSystem, patient_id: str) -> WorkUp | None:
    return (
        (of_patient(system, patient_id) & work_ups.visible_to(user)).filter(status=WorkUpStatus.OPEN).first()
    )


def link(work_up: WorkUp, *, system: RecordSystem, patient_id: str, known_disease: bool) -> None:
    """Call it in the transaction that stores the work-up."""
    if not RecordSystem.objects.select_for_update().filter(pk=system.pk):
        raise Conflict(f"{system} is no longer registered.")
    if open_for(user=work_up.user, system=system, patient_id=patient_id):
        raise Conflict("Not saved: a work-up was started for this patient while this form was open.")
    system.links.create(work_up=work_up, patient_id=patient_id, search_key=work_up.search_key)
    set_known_disease(work_up, known_disease)


def set_known_disease(work_up: WorkUp, known: bool) -> None:
    if work_up.known_disease != known:
        work_up.known_disease = known
        work_up.save(update_fields=["known_disease"])


def link_of(work_up: WorkUp) -> RecordLink | None:
    found = RecordLink.objects.select_related("system").filter(pk=work_up.pk).first()
    if found:
        found.work_up = work_up
    return found


def status_of(work_up: WorkUp) -> str:
    return IN_ERROR if work_up.is_void else FINAL


def outdated(link: RecordLink) -> list[Prediction]:
    """The assessments whose copy in the chart dates, or may date, from before a voiding or reinstating."""
    if not link.holds and not link.work_up.is_void:  # it may be another patient's now, so is not put back
        return []
    may_stand = Q(in_doubt=True) & Q(link__work_up__status=WorkUpStatus.VOID)
    entries = link.entries.filter(~Q(status__in=["", status_of(link.work_up)]) | may_stand)
    return [entry.assessment for entry in entries.select_related("assessment")]


def left_standing(*, user: User, system: RecordSystem, patient_id: str) -> list[WorkUp]:
    """Work-ups that are void, or may be another patient's, and whose results this chart still shows."""
    entries = RecordEntry.objects.filter(
        Q(status=FINAL) | Q(in_doubt=True), link__system=system, link__patient_id=patient_id
    )
    sound = of_patient(system, patient_id).exclude(status=WorkUpStatus.VOID)
    return list(work_ups.visible_to(user).filter(pk__in=entries.values("link")).exclude(pk__in=sound))


def why_not_saveable(link: RecordLink, assessment: Prediction) -> str:
    if link.work_up.is_void:
        return "A void result is not saved to the record."
    if not link.holds:
        return f"Its reference was changed, so this work-up is no longer tied to a chart in {link.system}."
    return "Only the latest assessment is saved to the record." if assessment.superseded_by else ""


@contextmanager
def writing(*, user: User, link: RecordLink, assessment: Prediction) -> Iterator[RecordEntry]:
    """Gives its entry to one request at a time. A refusal inside the block is kept as the entry's failure."""
    now, rows = timezone.now(), RecordEntry.objects.filter(pk=assessment.pk)
    rows.get_or_create(assessment=assessment, link=link)
    if not rows.exclude(claimed_at__gt=now - CLAIM_LASTS).update(claimed_at=now, failure=""):
        raise Conflict("This result is being saved already. Reload the page in a moment.")
    entry = rows.get()
    before = entry.status
    try:
        yield entry
    except Refused as refusal:
        entry.failure = str(refusal)
    with transaction.atomic():
        if entry.status != before:
            entry.saved_at = timezone.now()
            audit.record(user, Action.SAVED_TO_RECORD, f"{assessment.pk} to {link.system}, as {entry.status}")
        changed = ("resource_id", "status", "saved_at", "in_doubt", "failure")
        rows.update(claimed_at=None, **{name: getattr(entry, name) for name in changed})


def set_in_doubt(entry: RecordEntry) -> None:
    """Stored before the resource is sent, so that not even a crash leads to its being sent blindly again."""
    entry.in_doubt = True
    RecordEntry.objects.filter(pk=entry.pk).update(in_doubt=True)
