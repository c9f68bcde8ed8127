"""Ends a launch on the patient's open work-up, or else on the form, filled in from their record."""

from dataclasses import replace
from functools import partial

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect

from predictor.ehr.smart import patient_charts
from predictor.ehr.smart.prefill import Prefill
from predictor.models import RecordSystem, WorkUp
from predictor.models.diagnostic_model import DEFAULT_MODEL
from predictor.services import audit
from predictor.services.errors import Conflict, NotFound
from predictor.services.versions import serving
from predictor.services.work_ups import record_copies, record_links
from predictor.services.work_ups.record_links import ChartReading
from predictor.web.access import SignedIn
from predictor.web.clinic.assessing import NewPatient, new_patient_page
from predictor.web.forms import form_page
from predictor.web.idempotency import idempotent


@form_page
@idempotent
def patient(request: SignedIn, key: str) -> HttpResponse:
    from predictor.ehr.smart.reading import read_prefill  # imported late, as pydantic takes memory

    if not (chart := patient_charts.find(request, key)):
        raise NotFound("This launch has ended. Open HeartDSS from the patient's chart again.")
    user, system = request.user, RecordSystem.objects.get(pk=chart.system_id)
    started = record_links.open_for(user=user, system=system, patient_id=chart.patient_id)
    if request.method == "POST":
        prefill = Prefill.unsealed(request.POST.get("prefill", ""), key)
    elif started and chart.has_expired:
        messages.warning(request, "The record was not read again. Open HeartDSS from the chart to do that.")
        return redirect("result", started.latest_id)
    else:
        prefill = read_prefill(system, user, chart)
    reading = ChartReading(
        system, chart.patient_id, bool(prefill.known_disease), prefill.acute_diagnoses, list(prefill.gaps)
    )
    if started and request.method != "POST":  # coronary disease may have entered the record since
        record_links.note_reading(started, user=user, reading=reading)
        patient_charts.keep(request, key, replace(chart, warnings=prefill.warnings))
        return redirect("result", started.latest_id)

    by_hand = record_links.entered_by_hand(
        user=user, system=system, known_as=[chart.record_number, chart.reference]
    )
    if "adopt" in request.POST:
        return redirect("result", (started or _adopt(request, by_hand, reading)).latest_id)
    if by_hand:
        audit.viewed(user, [by_hand.pk])
    model = serving.live(DEFAULT_MODEL)
    known = {name for name, finding in model.accepted.items() if finding.known}
    start = NewPatient(
        model,
        findings={name: value for name, value in prefill.findings.items() if name in known},
        reference=chart.reference,
        team=system.team,
        known_disease=reading.known_disease,
        on_start=partial(record_links.start, user=user, reading=reading),
        template="record_systems/assess.html",
    )
    return new_patient_page(
        request,
        start,
        system=system,
        banner=chart.banner,
        prefill=prefill,
        sealed_prefill=prefill.sealed(key),
        started=started,
        by_hand=by_hand,
        last_closed=record_links.closed_for(user=user, system=system, patient_id=chart.patient_id).first(),
        wrongly_in_chart=record_copies.wrongly_in_chart(
            user=user, system=system, patient_id=chart.patient_id
        ),
    )


def _adopt(request: SignedIn, by_hand: WorkUp | None, reading: ChartReading) -> WorkUp:
    """Ties the hand-entered work-up to the chart, if it is still the one that the clinician was offered."""
    if not by_hand or str(by_hand.pk) != request.POST["adopt"]:
        raise Conflict("That work-up has changed. Open HeartDSS from the patient's chart again.")
    record_links.adopt(by_hand, user=request.user, reading=reading)
    messages.success(request, f"This work-up is now tied to the chart in {reading.system}.")
    return by_hand
