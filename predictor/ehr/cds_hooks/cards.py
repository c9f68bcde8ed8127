"""Chooses the card for a patient whose chart was opened. Most patients get none."""

import uuid
from dataclasses import dataclass

from django.db import transaction
from django.utils import timezone
from django.utils.formats import date_format

from predictor.ehr.cds_hooks import calls
from predictor.ehr.cds_hooks.callers import SECONDS
from predictor.ehr.cds_hooks.discovery import PREFETCH
from predictor.ehr.fhir import mapping, record
from predictor.ehr.fhir.server import FhirServer
from predictor.ehr.outbound import CallFailed, JsonObject
from predictor.ehr.smart.authorisation import practitioner
from predictor.models import DiagnosticModel, RecordSystem, WorkUp
from predictor.models.diagnostic_model import DEFAULT_MODEL
from predictor.services import audit
from predictor.services.accounts import record_systems
from predictor.services.audit import Action
from predictor.services.errors import Forbidden
from predictor.services.work_ups import progress, record_links, work_ups
from predictor.services.work_ups.conclusions import Conclusion

LONGEST_SUMMARY = 139
INDICATORS = {"today": "critical", "soon": "warning"}  # by the next step's urgency; any other is "info"
GAP = "The record could not be read in full, so check the chart for known coronary disease."


@dataclass(frozen=True)
class Card:
    summary: str
    paragraphs: list[str]  # Markdown, so they must hold nothing that a user or the record wrote
    link_label: str
    audit_subject: str
    indicator: str = "info"


WORK_UP_WITHOUT_RESULT = Card(
    "This patient has an open work-up in HeartDSS",
    ["Open it to see the result."],
    "Open the work-up",
    "offering an open work-up",
)


def for_call(system: RecordSystem, body: bytes, launch_address: str) -> list[JsonObject]:
    """Answers a `patient-view` call with one card or none, and audits a card that is given."""
    call = calls.read(calls.PatientView, body)
    if call.fhir_server and call.fhir_server.rstrip("/") != system.fhir_base:
        raise Forbidden("Must be the FHIR base that is registered for this issuer.", field="fhirServer")
    if not (card := _choose(system, call)):
        return []
    card_id = uuid.uuid4()
    shown = f"{system}: card {card_id.hex} to {call.context.user_id}, {card.audit_subject}"
    audit.record(None, Action.CARD_SHOWN, shown)
    return [
        {
            "uuid": str(card_id),
            "summary": card.summary[:LONGEST_SUMMARY],
            "detail": "\n\n".join(filter(None, card.paragraphs)),
            "indicator": card.indicator,
            "source": {"label": "HeartDSS"},
            "links": [{"label": card.link_label, "url": launch_address, "type": "smart"}],
        }
    ]


@transaction.atomic
def note_feedback(system: RecordSystem, body: bytes) -> None:
    """Audits what became of each card. A clinician's comment is not kept, as it may name the patient."""
    for each in calls.read(calls.Feedback, body).feedback:
        audit.record(None, Action.CARD_FEEDBACK, f"{system}: card {each.card.hex} {each.outcome}")


def _choose(system: RecordSystem, call: calls.PatientView) -> Card | None:
    patient_id = call.context.patient_id
    given = filter(None, map((call.prefetch or {}).get, PREFETCH))
    documents: list[JsonObject] = [each for each in given if each.get("resourceType") != "OperationOutcome"]
    gathered = record.gather(documents, patient_id)  # first, so a call that mixes patients is always refused
    clinician = practitioner(call.context.user_id)
    user = record_systems.user_of(system, clinician)
    if not clinician or not system.team_id or (user and record_systems.is_shut_out(system, user)):
        return None
    token = call.fhir_authorization.access_token if call.fhir_authorization and call.fhir_server else ""
    server = FhirServer(system, token, seconds=SECONDS)
    of_chart = record_links.of_patient(system, patient_id).filter(team=system.team_id)
    if started := of_chart.in_progress().first():
        if not user or not work_ups.visible_to(user).filter(pk=started.pk).exists():
            return WORK_UP_WITHOUT_RESULT
        return _open_work_up(started, _with_history(server, call, documents))
    is_live = DiagnosticModel.objects.filter(name=DEFAULT_MODEL).exclude(live_version=None).exists()
    if not is_live or record_links.has_diagnosis(of_chart, within_days=mapping.RECENT_SYMPTOM_DAYS):
        return None

    # Most patients have no recent symptom, and then only their conditions need be fetched.
    for resource_types in (["Condition"], ["Patient", "Procedure"]):
        if fetched := [page for each in resource_types for page in _fetch_missing(server, call, each)]:
            documents += fetched
            gathered = record.gather(documents, patient_id)
        if not mapping.may_need_assessment(gathered, timezone.localdate()):
            return None
    return _offer(has_gaps=gathered.has_gaps)


def _with_history(server: FhirServer, call: calls.PatientView, given: list[JsonObject]) -> record.Record:
    """Completes the prefetched conditions and procedures. What cannot be fetched counts as a gap."""
    documents, has_failed = list(given), False
    for resource_type in ("Condition", "Procedure"):
        try:
            documents += _fetch_missing(server, call, resource_type)
        except CallFailed:
            has_failed = True
    gathered = record.gather(documents, call.context.patient_id)
    gathered.incomplete |= has_failed
    return gathered


def _fetch_missing(server: FhirServer, call: calls.PatientView, resource_type: str) -> list[JsonObject]:
    """Fetches what the prefetch lacks. A null there means that the record has no such data."""
    given = (call.prefetch or {}).get(resource_type, {})
    if given is None:
        return []
    if given.get("resourceType") in (None, "OperationOutcome"):
        return server.read(resource_type, call.context.patient_id)
    return [] if resource_type == "Patient" else list(server.pages(resource_type, given))[1:]


def _open_work_up(work_up: WorkUp, gathered: record.Record) -> Card:
    """Gives the headline, notices and next step that the result page will show after the card's link."""
    found = mapping.findings_of(gathered, timezone.localdate())
    # Only a launch stores what the chart shows.
    work_up.known_disease |= bool(found.known_coronary_disease)
    if found.acute_diagnoses:
        work_up.add_acute_diagnoses(found.acute_diagnoses)
        progress.update(work_up)
    conclusion = Conclusion.of(work_up)
    caveats = [
        *(["record not fully read"] if work_up.record_gaps or gathered.has_gaps else []),
        # An angiogram's headline stands even when the chart disagrees with it.
        *(["known coronary disease"] if work_up.known_disease and conclusion.kind else []),
    ]
    in_brackets = f" ({'; '.join(caveats)})" if caveats else ""
    day = date_format(timezone.localdate(work_up.updated_at), "j M Y")
    paragraphs = [
        GAP if gathered.has_gaps and not work_up.record_gaps else "",
        *map(str, work_ups.notices(work_up.latest)),
        " ".join(["Next:", conclusion.instruction, *conclusion.further_lines]) if conclusion.code else "",
        f"Last assessed on {day}. Open the work-up for its cautions and plan, or to add a result.",
    ]
    has_warning = work_up.acute_diagnoses or work_up.needs_reassessment
    return Card(
        f"Open work-up{in_brackets}: {conclusion.headline}",
        paragraphs,
        "Open the work-up",
        f"about {work_up.pk}",
        INDICATORS.get(conclusion.urgency or work_up.urgency, "warning" if has_warning else "info"),
    )


def _offer(*, has_gaps: bool) -> Card:
    return Card(
        "Recent chest pain or dyspnoea: estimate the likelihood of coronary disease?",
        [
            GAP if has_gaps else "",
            "HeartDSS fills in what the record holds. It is for stable symptoms, and not for a suspected "
            "acute coronary syndrome.",
        ],
        "Assess in HeartDSS",
        "offering an assessment",
    )
