"""Chooses the card for a patient whose chart was opened. Most patients get none."""

import uuid
from dataclasses import dataclass
from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.formats import date_format

from predictor.ehr.cds_hooks import calls
from predictor.ehr.cds_hooks.callers import SECONDS
from predictor.ehr.fhir import mapping, record
from predictor.ehr.fhir.server import FhirServer
from predictor.ehr.outbound import JsonObject
from predictor.ehr.smart.authorisation import practitioner
from predictor.models import DiagnosticModel, RecordSystem, WorkUp
from predictor.models.diagnostic_model import DEFAULT_MODEL
from predictor.models.work_up import WorkUpStatus
from predictor.services import audit
from predictor.services.accounts import record_systems
from predictor.services.audit import Action
from predictor.services.errors import Forbidden
from predictor.services.work_ups import record_links, work_ups
from predictor.services.work_ups.conclusions import Conclusion

LONGEST_SUMMARY = 139
NEEDED = ("Patient", "Condition", "Procedure")
GAP = "The record could not be read in full, so check the chart for known coronary disease. "


@dataclass(frozen=True)
class Advice:
    summary: str
    detail: str
    link: str
    about: str  # for the audit trail


def for_call(system: RecordSystem, body: bytes, launch_address: str) -> list[JsonObject]:
    call = calls.read(calls.PatientView, body)
    if call.fhir_server and call.fhir_server.rstrip("/") != system.fhir_base:
        raise Forbidden("Must be the FHIR base that is registered for this issuer.", field="fhirServer")
    if not (advice := _advice(system, call)):
        return []
    card = uuid.uuid4()
    shown = f"{system}: card {card.hex} to {call.context.user_id}, {advice.about}"
    audit.record(None, Action.CARD_SHOWN, shown)
    return [
        {
            "uuid": str(card),
            "summary": advice.summary[:LONGEST_SUMMARY],
            "detail": advice.detail,
            "indicator": "info",
            "source": {"label": "HeartDSS"},
            "links": [{"label": advice.link, "url": launch_address, "type": "smart"}],
        }
    ]


@transaction.atomic
def note_feedback(system: RecordSystem, body: bytes) -> None:
    """Audits what became of each card. A clinician's comment is not kept, as it may name the patient."""
    for each in calls.read(calls.Feedback, body).feedback:
        audit.record(None, Action.CARD_FEEDBACK, f"{system}: card {each.card.hex} {each.outcome}")


def _advice(system: RecordSystem, call: calls.PatientView) -> Advice | None:
    patient_id, prefetch = call.context.patient_id, call.prefetch or {}
    # Whatever the answer would be, a call that mixes two patients is refused.
    given = (each for each in map(prefetch.get, NEEDED) if each)
    documents: list[JsonObject] = [each for each in given if each.get("resourceType") != "OperationOutcome"]
    gathered = record.gather(documents, patient_id)
    clinician = practitioner(call.context.user_id)
    user = record_systems.user_of(system, clinician)
    if not clinician or not system.team_id or (user and record_systems.is_shut_out(system, user)):
        return None
    seen = record_links.of_patient(system, patient_id).filter(team=system.team_id)
    if started := seen.in_progress().first():
        if not user or not work_ups.visible_to(user).filter(pk=started.pk).exists():
            return _work_up_without_its_result()
        prefetched = mapping.findings_of(gathered, timezone.localdate())
        known_disease = started.known_disease or bool(prefetched.known_coronary_disease)
        return _open_work_up(started, known_disease, has_gaps=bool(started.record_gaps) or gathered.has_gaps)
    lately = timezone.now() - timedelta(days=mapping.RECENT_SYMPTOM_DAYS)
    answered = seen.filter(
        Q(confirmed__outcome="present") | Q(updated_at__gt=lately), status=WorkUpStatus.CONFIRMED
    )
    if answered.exists() or not DiagnosticModel.objects.filter(name=DEFAULT_MODEL).exclude(live_version=None):
        return None

    token = call.fhir_authorization.access_token if call.fhir_authorization and call.fhir_server else ""
    server = FhirServer(system, token, seconds=SECONDS)
    # Most patients have no such symptom, and then the rest need not be fetched.
    for resource_types in (["Condition"], ["Patient", "Procedure"]):
        if fetched := [page for each in resource_types for page in _rest(server, call, each)]:
            documents += fetched
            gathered = record.gather(documents, patient_id)
        found = mapping.findings_of(gathered, timezone.localdate())
        if not found.recent_symptoms or found.known_coronary_disease:
            return None
    is_outside_its_use = "age" in found.not_used or (gathered.patient and gathered.patient.has_died)
    return (
        None
        if is_outside_its_use or mapping.has_unstable_angina(gathered, timezone.localdate())
        else _offer(has_gaps=gathered.has_gaps)
    )


def _rest(server: FhirServer, call: calls.PatientView, resource_type: str) -> list[JsonObject]:
    """Fetches what the prefetch lacks. A null there means that the record has no such data."""
    given = (call.prefetch or {}).get(resource_type, {})
    if given is None:
        return []
    if given.get("resourceType") in (None, "OperationOutcome"):
        return server.read(resource_type, call.context.patient_id)
    return [] if resource_type == "Patient" else list(server.pages(resource_type, given))[1:]


def _open_work_up(work_up: WorkUp, known_disease: bool, *, has_gaps: bool) -> Advice:
    day = date_format(timezone.localdate(work_up.updated_at), "j M Y")
    conclusion = Conclusion.of(work_up)
    headline = conclusion.headline
    if known_disease and conclusion.estimate_stands:
        headline = "Coronary disease is on record, so its estimate does not apply"
    return Advice(
        f"Open work-up{' (record not fully read)' if has_gaps else ''}, last assessed {day}: {headline}",
        (GAP if has_gaps else "")
        + (f"Next: {conclusion.instruction} " if conclusion.code and headline == conclusion.headline else "")
        + "Open it for the details and the plan, or to add a result.",
        "Open the work-up",
        f"about {work_up.pk}",
    )


def _work_up_without_its_result() -> Advice:
    """The card for someone whom HeartDSS does not yet know to be allowed to see the work-up."""
    return Advice(
        "This patient has an open work-up in HeartDSS",
        "Open it to see the result.",
        "Open the work-up",
        "offering an open work-up",
    )


def _offer(*, has_gaps: bool) -> Advice:
    return Advice(
        "Recent chest pain or dyspnoea: estimate the likelihood of coronary disease?",
        (GAP if has_gaps else "") + "HeartDSS fills in what the record holds. It is for stable symptoms, "
        "and not for a suspected acute coronary syndrome.",
        "Assess in HeartDSS",
        "offering an assessment",
    )
