"""Reads the record for a launch: who the patient is, and what to fill the form with."""

import re
import time
from dataclasses import dataclass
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
from predictor.services.work_ups import record_links, work_ups

TOKEN_SECONDS = 3600  # where the token response does not say
# A conversion leaves decimals that nobody measured. A calcium score keeps its own, since 0.4 is not 0.
ROUNDED_FINDINGS = ("resting_bp", "cholesterol", "max_heart_rate")
MOST_UNRECOGNISED = 500  # entries shown on the form


@dataclass(frozen=True)
class Search:
    resource_type: str
    query: dict[str, str]
    finds: str  # as a gap is named to the clinician
    advice: str = ""  # what they should do about a gap


def launched_chart(system: RecordSystem, user: User, tokens: JsonObject, saves_as: str) -> PatientChart:
    """Reads the patient whom a token response names."""
    patient_id, token = oauth.required_text(tokens, "patient"), oauth.required_text(tokens, "access_token")
    if not re.fullmatch(ID_PATTERN, patient_id):
        raise CallFailed(f"{system} named a patient by a malformed id.")
    patient = record.gather(
        FhirServer(system, token, user=user).read("Patient", patient_id), patient_id
    ).patient
    if patient is None:
        raise CallFailed(f"{system} sent the patient's details in a form that cannot be read.")
    suffix = f" ({system})"  # two systems may use one number
    number = references.tidy(patient.record_number(system.record_number_system) or patient_id)
    seconds, encounter_id = tokens.get("expires_in"), str(tokens.get("encounter") or "")
    writing_scope = rf"/({saves_as}|\*)\.(write|\*|c)"  # in either version of SMART
    return PatientChart(
        system_id=system.pk,
        patient_id=patient_id,
        record_number=number[: references.LONGEST],
        reference=number[: references.LONGEST - len(suffix)] + suffix,
        banner="" if tokens.get("need_patient_banner") in (False, "false") else _banner(patient),
        encounter_id=encounter_id if re.fullmatch(ID_PATTERN, encounter_id) else "",
        token=token,
        launched=time.time(),
        expires=time.time() + (seconds if isinstance(seconds, int) else TOKEN_SECONDS),
        saves_as=saves_as,
        may_write="scope" not in tokens or bool(re.search(writing_scope, str(tokens["scope"]))),
    )


def read_prefill(system: RecordSystem, user: User, chart: PatientChart) -> Prefill:
    """Reads the patient's findings. Whatever fails, is withheld or cannot be understood is named as a gap."""
    documents, gaps = _fetch(FhirServer(system, chart.live_token(), user=user), chart.patient_id)
    gathered = record.gather(documents, chart.patient_id)
    if gathered.unreadable:
        gaps["entries"] = (
            f"Entries that could not be understood, and were passed over: {gathered.unreadable:,}."
        )
    found = mapping.findings_of(gathered, timezone.localdate())
    earlier = record_links.closed_for(user=user, system=system, patient_id=chart.patient_id)
    confirmed = work_ups.proven_among(list(earlier))
    shown, more = found.unrecognised[:MOST_UNRECOGNISED], len(found.unrecognised) - MOST_UNRECOGNISED
    findings = {
        name: round(value) if name in ROUNDED_FINDINGS and isinstance(value, float) else value
        for name, value in found.findings.items()
    }
    if confirmed:
        findings.setdefault("presentation", "known_disease")
    return Prefill(
        findings=findings,
        sources={name: _words(source) for name, source in found.sources.items()},
        not_used=found.not_used,
        acute_diagnoses=found.acute_diagnoses,
        known_disease=[
            *(["disease confirmed in an earlier work-up"] if confirmed else []),
            *dict.fromkeys(map(_words, found.known_coronary_disease)),
        ],
        symptoms=list(dict.fromkeys(map(_words, found.recent_symptoms))),
        cardiac=[text for text in shown if mapping.CARDIAC_WORDS.search(text)],
        unrecognised=[
            *(text for text in shown if not mapping.CARDIAC_WORDS.search(text)),
            *([f"And {more:,} more, which are in the chart"] if more > 0 else []),
        ],
        gaps=gaps,
    )


def _fetch(server: FhirServer, patient_id: str) -> tuple[list[JsonObject], dict[str, str]]:
    """Runs the searches. It returns their pages, and an explanation for each that is not complete."""
    documents, gaps = [], {}
    for search in _searches(server.system, timezone.localdate()):
        what = search.finds.capitalize()
        try:
            pages = server.read(search.resource_type, patient_id, **search.query)
        except CallFailed as failure:
            gaps[search.finds] = f"{what} could not be read{search.advice}. {failure}"
            continue
        documents += pages
        if omissions := [code for _, header, _ in record.flattened(pages) for code in header.omissions]:
            gaps[search.finds] = (
                f"{what} could not be read in full{search.advice}. "
                f"{server.system} withheld some ({omissions[0]})."
            )
    return documents, gaps


def _searches(system: RecordSystem, today: date) -> list[Search]:
    """Lists the searches, gravest first, as they share one time limit.

    Pressures have a search of their own, because a few admissions leave thousands of them.
    """
    measured = {name: each.codes for name, each in mapping.MEASUREMENTS.items()}
    pressures, others = (
        ",".join(token for each in wanted for token in each.search_tokens)
        for wanted in (
            [measured.pop("resting_bp"), codes.PRESSURE_PANEL],
            [*measured.values(), codes.SMOKING_STATUS],
        )
    )
    since = today - timedelta(days=mapping.MEASUREMENTS["resting_bp"].days)
    return [
        Search("Patient", {}, "personal details"),
        Search("Condition", {}, "diagnoses", ", so check for risk factors and known coronary disease"),
        Search("Procedure", {}, "procedures", ", so check for a past stent or bypass"),
        Search("Observation", {"code": others}, "test results and smoking"),
        Search("Observation", {"code": pressures, "date": f"ge{since}"}, "blood pressure"),
        *([Search("FamilyMemberHistory", {}, "family history")] if system.reads_family_history else []),
    ]


def _banner(patient: Patient) -> str:
    born = f"born {date_format(patient.birth_date, 'j M Y')}" if patient.birth_date else ""
    parts = patient.full_name[: mapping.LONGEST_TEXT], born, "deceased" if patient.has_died else ""
    return ", ".join(filter(None, parts))


def _words(source: mapping.Source) -> str:
    kind = source.resource.partition("/")[0]
    when = date_format(source.date, "j M Y") if source.date else "undated"
    kind_in_words = "family history" if kind == "FamilyMemberHistory" else kind.lower()
    return source.text if kind == "Patient" else f"{source.text} ({kind_in_words}, {when})"
