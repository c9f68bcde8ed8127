"""Tracks what has been saved to patients' charts, and whether each copy there is still right."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from predictor.models import Prediction, RecordEntry, RecordLink, RecordSystem, User, WorkUp
from predictor.models.record_link import FINAL, IN_ERROR
from predictor.models.work_up import WorkUpStatus
from predictor.services import audit
from predictor.services.audit import Action
from predictor.services.errors import Conflict, Refused
from predictor.services.work_ups import letters, record_links, work_ups

CLAIM_LASTS = timedelta(minutes=1)  # well over what the calls may take; it frees the claim of a dead process


def status_of(work_up: WorkUp) -> str:
    return IN_ERROR if work_up.is_void else FINAL


def is_current(entry: RecordEntry) -> bool:
    """Tells whether the chart's copy is known to say what the assessment's letter says now."""
    status = status_of(entry.link.work_up)
    if entry.in_doubt or entry.status != status:
        return False
    return status == IN_ERROR or entry.digest == _digest(entry.assessment)


def to_correct(link: RecordLink) -> list[Prediction]:
    """Lists the assessments whose copy dates, or may date, from before a voiding or a reinstating."""
    if not link.holds and not link.work_up.is_void:  # it may be another patient's now, so is not put back
        return []
    may_stand = Q(in_doubt=True) & Q(link__work_up__status=WorkUpStatus.VOID)
    entries = link.entries.filter(~Q(status__in=["", status_of(link.work_up)]) | may_stand)
    return [
        entry.assessment for entry in entries.select_related("assessment").order_by("assessment__created_at")
    ]


def wrongly_in_chart(*, user: User, system: RecordSystem, patient_id: str) -> list[WorkUp]:
    """Lists the work-ups that are void, or may be another patient's, and that this chart still shows."""
    entries = RecordEntry.objects.filter(
        Q(status=FINAL) | Q(in_doubt=True), link__system=system, link__patient_id=patient_id
    )
    sound = record_links.of_patient(system, patient_id).exclude(status=WorkUpStatus.VOID)
    return list(work_ups.visible_to(user).filter(pk__in=entries.values("link")).exclude(pk__in=sound))


def why_not_saveable(link: RecordLink, assessment: Prediction) -> str:
    if link.work_up.is_void:
        return "A void result is not saved to the record."
    if not link.holds:
        return f"Its reference was changed, so this work-up is no longer tied to a chart in {link.system}."
    return "Only the latest assessment is saved to the record." if assessment.superseded_by else ""


@contextmanager
def claimed(*, user: User, link: RecordLink, assessment: Prediction) -> Iterator[RecordEntry]:
    """Gives the assessment's entry to one request at a time, and stores it after the block.

    A refusal inside the block is kept as the entry's failure, for the result page to show.
    """
    now, rows = timezone.now(), RecordEntry.objects.filter(pk=assessment.pk)
    rows.get_or_create(assessment=assessment, link=link)
    if not rows.exclude(claimed_at__gt=now - CLAIM_LASTS).update(claimed_at=now, failure=""):
        raise Conflict("This result is being saved already. Reload the page in a moment.")
    entry = rows.get()
    before = entry.status, entry.times_saved
    try:
        yield entry
    except Refused as refusal:
        entry.failure = str(refusal)
    with transaction.atomic():
        if entry.status and (entry.status, entry.times_saved) != before:
            entry.saved_at = timezone.now()
            audit.record(user, Action.SAVED_TO_RECORD, f"{assessment.pk} to {link.system}, as {entry.status}")
        entry.claimed_at = None
        _store(entry)


def mark_sent(entry: RecordEntry) -> None:
    """Stores what is about to be sent, so that not even a crash leads to its being sent blindly again."""
    entry.in_doubt = True
    entry.sent_status, entry.sent_digest = status_of(entry.link.work_up), _digest(entry.assessment)
    _store(entry)


def mark_arrived(entry: RecordEntry) -> None:
    entry.status, entry.digest, entry.in_doubt = entry.sent_status, entry.sent_digest, False
    entry.times_saved += 1


def _digest(assessment: Prediction) -> str:
    return hashlib.sha256(letters.letter(assessment).text.encode()).hexdigest()


def _store(entry: RecordEntry) -> None:
    """Updates the entry's row. Unlike `save`, it does nothing if the system has been removed meanwhile."""
    columns = (field.attname for field in RecordEntry._meta.fields if not field.is_relation)
    RecordEntry.objects.filter(pk=entry.pk).update(**{name: getattr(entry, name) for name in columns})
