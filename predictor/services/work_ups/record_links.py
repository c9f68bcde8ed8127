"""Ties work-ups to patients' charts, and notes on each what the chart's last reading showed."""

from dataclasses import dataclass
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from predictor.clinical import references
from predictor.models import RecordLink, RecordSystem, User, WorkUp
from predictor.models.diagnostic_model import DEFAULT_MODEL
from predictor.models.work_up import WorkUpQuerySet, WorkUpStatus
from predictor.services import audit
from predictor.services.audit import Action
from predictor.services.errors import Conflict
from predictor.services.work_ups import work_ups

_HOLDS = Q(search_key=F("work_up__search_key"))  # `RecordLink.holds`, as a filter


@dataclass(frozen=True)
class ChartReading:
    """Names the chart that a launch read, and holds what a work-up must note of it."""

    system: RecordSystem
    patient_id: str
    known_disease: bool
    acute_diagnoses: dict[str, str]  # the day of each one's onset, by its name
    gaps: list[str]  # what could not be read in full, such as "diagnoses"


def of_patient(system: RecordSystem, patient_id: str) -> WorkUpQuerySet:
    return WorkUp.objects.filter(pk__in=system.links.filter(_HOLDS, patient_id=patient_id).values("work_up"))


def of_same_patient(work_up: WorkUp) -> QuerySet[WorkUp]:
    """Finds this work-up, and every other that has its reference or is tied to its chart."""
    same = Q(pk=work_up.pk)
    if work_up.search_key and not work_up.is_example:
        same |= Q(search_key=work_up.search_key)
    if (found := link_of(work_up)) and found.holds:
        same |= Q(pk__in=of_patient(found.system, found.patient_id).values("pk"))
    return WorkUp.objects.filter(same)


def open_for(*, user: User, system: RecordSystem, patient_id: str) -> WorkUp | None:
    return (of_patient(system, patient_id) & work_ups.visible_to(user)).in_progress().first()


def closed_for(*, user: User, system: RecordSystem, patient_id: str) -> QuerySet[WorkUp]:
    """Finds the chart's closed work-ups that the user may see, the newest first."""
    theirs = of_patient(system, patient_id) & work_ups.visible_to(user)
    return theirs.counted().exclude(closed="").order_by("-created_at")


def has_diagnosis(of_chart: WorkUpQuerySet, *, within_days: int) -> bool:
    """Tells whether one of a chart's work-ups proved disease, or has an outcome and was lately assessed."""
    confirmed = list(of_chart.filter(status=WorkUpStatus.CONFIRMED))
    since = timezone.now() - timedelta(days=within_days)
    return bool(work_ups.proven_among(confirmed)) or any(each.updated_at > since for each in confirmed)


def entered_by_hand(*, user: User, system: RecordSystem, known_as: list[str]) -> WorkUp | None:
    """Finds an open work-up of the system's team that has one of these references, and no chart."""
    tied = RecordLink.objects.filter(_HOLDS | Q(entries__isnull=False), work_up=OuterRef("pk"))
    same = (
        work_ups.visible_to(user)
        .in_progress()
        .filter(~Exists(tied), team=system.team, search_key__in=map(references.search_key, known_as))
    )
    return next((each for each in same if each.version.model.name == DEFAULT_MODEL), None)


def start(work_up: WorkUp, *, user: User, reading: ChartReading) -> None:
    """Ties a new work-up to the chart that its form was filled from, in the transaction that stores it.

    That form showed any acute diagnosis, so the presentation that the clinician chose has answered it.
    """
    work_up.add_acute_diagnoses(reading.acute_diagnoses, seen=True)
    work_up.save(update_fields=["acute_diagnoses"])
    _link(work_up, user=user, reading=reading)


def _link(work_up: WorkUp, *, user: User, reading: ChartReading) -> None:
    system, patient_id = reading.system, reading.patient_id
    if not RecordSystem.objects.select_for_update().filter(pk=system.pk):
        raise Conflict(f"{system} is no longer registered.")
    if open_for(user=user, system=system, patient_id=patient_id):
        raise Conflict("Not saved: a work-up was started for this patient while this form was open.")
    chart = {"system": system, "patient_id": patient_id, "search_key": work_up.search_key}
    RecordLink.objects.update_or_create(work_up=work_up, defaults=chart)
    note_reading(work_up, user=user, reading=reading)


@transaction.atomic
def adopt(work_up: WorkUp, *, user: User, reading: ChartReading) -> None:
    """Ties a work-up that was entered by hand to a chart, once a clinician has said that it is theirs."""
    _link(work_ups.locked(user=user, key=work_up.pk), user=user, reading=reading)
    audit.record(user, Action.TIED_TO_CHART, work_up.pk)


@transaction.atomic
def note_reading(work_up: WorkUp, *, user: User, reading: ChartReading) -> None:
    """Stores what a reading of the chart showed. Only one with no gap can clear what an earlier found."""
    work_up = work_ups.locked(user=user, key=work_up.pk, even_if_void=True)
    before = work_up.known_disease, work_up.acute_diagnoses, work_up.record_gaps
    work_up.record_gaps = reading.gaps
    work_up.known_disease = reading.known_disease or (work_up.known_disease and bool(reading.gaps))
    work_up.acute_diagnoses = {
        name: dates
        for name, dates in work_up.acute_diagnoses.items()
        if reading.gaps or name in reading.acute_diagnoses
    }
    work_up.add_acute_diagnoses(reading.acute_diagnoses)
    if before != (work_up.known_disease, work_up.acute_diagnoses, work_up.record_gaps):
        work_ups.save(work_up)


def hand_over(duplicate: WorkUp, kept: WorkUp, *, user: User) -> None:
    """Passes a merged duplicate's chart, and what it showed, to the work-up that is kept.

    The caller has locked both, and saves the one that is kept. If that has a chart already, it keeps it.
    """
    if not ((link := link_of(duplicate)) and link.holds):
        return
    kept.known_disease |= duplicate.known_disease
    kept.acute_diagnoses = duplicate.acute_diagnoses | kept.acute_diagnoses
    kept.record_gaps = list(dict.fromkeys([*kept.record_gaps, *duplicate.record_gaps]))
    if not link_of(kept):
        RecordLink.objects.create(
            work_up=kept, system=link.system, patient_id=link.patient_id, search_key=kept.search_key
        )
        audit.record(user, Action.TIED_TO_CHART, kept.pk)


def link_of(work_up: WorkUp) -> RecordLink | None:
    found = RecordLink.objects.select_related("system").filter(pk=work_up.pk).first()
    if found:
        found.work_up = work_up
    return found
