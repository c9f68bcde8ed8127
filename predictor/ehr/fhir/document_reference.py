"""Writes an assessment's letter as a FHIR R4 DocumentReference, for a server that has no RiskAssessment.

A clinical note is not edited once it is filed. A later version, or a withdrawal, is therefore a further
document that names the first.
"""

from base64 import b64encode
from uuid import uuid5

from django.utils import timezone

from predictor.ehr.fhir.codes import LOINC
from predictor.ehr.fhir.resources import URI
from predictor.ehr.outbound import JsonObject
from predictor.models import RecordEntry
from predictor.models.record_link import IN_ERROR
from predictor.services.work_ups import letters

CONSULT_NOTE = {"system": LOINC, "code": "11488-4", "display": "Consult note"}
CLINICAL_NOTE = {
    "system": "http://hl7.org/fhir/us/core/CodeSystem/us-core-documentreference-category",
    "code": "clinical-note",
}


def identifier(entry: RecordEntry, number: int) -> str:
    """Identifies an entry's document, counting from 0. The first has the assessment's own id."""
    return (uuid5(entry.pk, str(number)) if number else entry.pk).urn


def label(identifier: str) -> str:
    """Shortens an identifier for the title, which a server keeps even if it drops the identifier."""
    return f"HeartDSS {identifier[-12:]}"


def document_reference(entry: RecordEntry, status: str, encounter_id: str) -> JsonObject:
    """Builds the entry's next document: the letter or, for a void work-up, the notice that withdraws it."""
    value, now = identifier(entry, entry.times_saved), timezone.now().isoformat(timespec="seconds")
    earlier = ", ".join(label(identifier(entry, number)) for number in range(entry.times_saved))
    if status == IN_ERROR:  # it quotes nothing of the work-up, which may by now name another patient
        title, text = (
            "Result withdrawn",
            f"Void. Do not use the result in: {earlier}. It was entered in error.",
        )
    else:
        title, text = "Assessment", letters.letter(entry.assessment).text
        if earlier or entry.assessment.previous_id:
            text = f"This replaces any earlier HeartDSS letter about this episode.\n\n{text}"
    title = f"{title} ({label(value)})"
    attachment = {
        "contentType": "text/plain;charset=utf-8",
        "data": b64encode(text.encode()).decode(),
        "title": title,
        "creation": now,
    }
    encounter = {"encounter": [{"reference": f"Encounter/{encounter_id}"}]} if encounter_id else {}
    return {
        "resourceType": "DocumentReference",
        "identifier": [{"system": URI, "value": value}],
        "status": "current",
        "docStatus": "final",
        "type": {"coding": [CONSULT_NOTE], "text": CONSULT_NOTE["display"]},
        "category": [{"coding": [CLINICAL_NOTE]}],
        "subject": {"reference": f"Patient/{entry.link.patient_id}"},
        "date": now,
        "description": title,
        "content": [{"attachment": attachment}],
        "context": {"period": {"start": now, "end": now}, **encounter},
    }
