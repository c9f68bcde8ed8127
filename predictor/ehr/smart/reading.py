"""What a launch reads from the record: who the patient is, and what to fill the form with."""

import re
import time
from datetime import date, timedelta

from django.utils import timezone
from django.utils.formats import date_format

from predictor.clinical import references
from predictor.ehr import oauth
from predictor.ehr.fhir import codes, mapping, record
from predictor.ehr.fhir.resources import Patient
from predictor.ehr.fhir.server import ID_PATTERN, FhirServer
from predictor.ehr.outbound import CallFailed, JsonObject
from predictor.ehr.smart.patient_charts import PatientChart
from predictor.ehr.smart.prefill import Prefill
from predictor.models import RecordSystem, User
from predictor.models.work_up import WorkUpStatus
from predictor.services.work_ups import record_links, work_ups

TOKEN_SECONDS = 3600  # where the token response does not say
# A conversion leaves decimals that nobody measured. A calcium score keeps its own, since 0.4 is not 0.
WHOLE = ("resting_bp", "cholesterol", "max_heart_rate")
WRITING = r"/(RiskAssessment|\*)\.(write|\*|c)"  # in a scope of either version


def chart_in_context(system: RecordSystem, user: User, tokens: JsonObject) -> PatientChart:
    patient_id, token = oauth.text(tokens, "patient"), oauth.text(tokens, "access_token")
    if not re.fullmatch(ID_PATTERN, patient_id):
        raise CallFailed(f"{system} named a patient by a malformed id.")
    patient = record.gather(
        FhirServer(system, token, user=user).read("Patient", patient_id), patient_id
    ).patient
    if patient is None:
        raise CallFailed(f"{system} sent the patient's details in a form that cannot be read.")
    suffix = f" ({system})"  # two systems may use one number
    reference = references.tidy(patient.record_number or patient_id)[: references.LONGEST - len(suffix)]
    seconds = tokens.get("expires_in")
    return PatientChart(
        system_id=system.pk,
        patient_id=patient_id,
        reference=reference + suffix,
        banner="" if tokens.get("need_patient_banner") is False else _banner(patient),
        token=token,
        expires=time.time() + (seconds if isinstance(seconds, int) else TOKEN_SECONDS),
        may_write="scope" not in tokens or bool(re.search(WRITING, str(tokens["scope"]))),
    )


def prefill(system: RecordSystem, user: User, chart: PatientChart) -> Prefill:
    """A search that fails leaves its findings not known, and says so."""
    server = FhirServer(system, chart.live_token(), user=user)
    documents, gaps = server.read("Patient", chart.patient_id), []
    for resource_type, only, consequence in _searches(timezone.localdate()):
        try:
            documents += server.read(resource_type, chart.patient_id, **only)
        except CallFailed as failure:
            gaps.append(f"{consequence} {failure}")
    gathered = record.gather(documents, chart.patient_id)
    if gathered.unreadable:
        gaps.append(f"Entries that could not be understood, and were passed over: {gathered.unreadable:,}.")
    found = mapping.findings_of(gathered, timezone.localdate())
    earlier = record_links.of_patient(system, chart.patient_id) & work_ups.visible_to(user)
    confirmed = earlier.filter(status=WorkUpStatus.CONFIRMED, confirmed__outcome="present").exists()
    return Prefill(
        findings={
            name: round(value) if name in WHOLE and isinstance(value, float) else value
            for name, value in found.findings.items()
        },
        sources={name: _words(source) for name, source in found.sources.items()},
        not_used=found.not_used,
        known_disease=[
            *(["disease confirmed in an earlier work-up"] if confirmed else []),
            *dict.fromkeys(map(_words, found.known_coronary_disease)),
        ],
        symptoms=list(dict.fromkeys(map(_words, found.recent_symptoms))),
        gaps=gaps,
    )


def _searches(today: date) -> list[tuple[str, dict[str, str], str]]:
    """Diagnoses come first, as all share one time limit. A few admissions leave thousands of pressures."""
    measured = {name: each.codes for name, each in mapping.MEASUREMENTS.items()}
    pressures, others = (
        ",".join(token for each in wanted for token in each.tokens)
        for wanted in (
            [measured.pop("resting_bp"), codes.PRESSURE_PANEL],
            [*measured.values(), codes.SMOKING_STATUS],
        )
    )
    since = today - timedelta(days=mapping.MEASUREMENTS["resting_bp"].days)
    return [
        (
            "Condition",
            {},
            "Diagnoses could not be read, so check for risk factors and known coronary disease.",
        ),
        ("Procedure", {}, "Procedures could not be read, so check for a past stent or bypass."),
        ("Observation", {"code": others}, "Test results and smoking could not be read."),
        ("Observation", {"code": pressures, "date": f"ge{since}"}, "Blood pressure could not be read."),
    ]


def _banner(patient: Patient) -> str:
    born = f"born {date_format(patient.birth_date, 'j M Y')}" if patient.birth_date else ""
    parts = patient.full_name[: mapping.LONGEST_TEXT], born, "deceased" if patient.has_died else ""
    return ", ".join(filter(None, parts))


def _words(source: mapping.Source) -> str:
    kind = source.resource.partition("/")[0]
    when = date_format(source.date, "j M Y") if source.date else "undated"
    return source.text if kind == "Patient" else f"{source.text} ({kind.lower()}, {when})"
