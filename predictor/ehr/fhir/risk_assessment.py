"""An assessment as a FHIR R4 RiskAssessment."""

import re

import orjson

from predictor.ehr.fhir.codes import SNOMED
from predictor.ehr.fhir.resources import URI
from predictor.ehr.outbound import JsonObject
from predictor.models import Prediction, RecordLink
from predictor.services.assessment.result_wording import ResultWording
from predictor.services.work_ups import notes, record_copies
from predictor.services.work_ups.conclusions import Conclusion

CORONARY_DISEASE = {
    "coding": [{"system": SNOMED, "code": "53741008", "display": "Coronary arteriosclerosis"}],
    "text": "Obstructive coronary artery disease at the time of assessment",
}


def identifier(assessment: Prediction) -> tuple[str, str]:
    """Its system and value."""
    return URI, assessment.pk.urn


def risk_assessment(assessment: Prediction, link: RecordLink | None) -> JsonObject:
    # Slow to import, and large. R4B's RiskAssessment is R4's; the library has no R4 of its own.
    from fhir.resources.R4B.riskassessment import RiskAssessment

    result, conclusion, version = ResultWording(assessment), Conclusion(assessment), assessment.version
    system, value = identifier(assessment)
    other_outcome = {"text": f"{version.outcome.name}: {version.outcome.words(assessment.chance_of)}"}
    estimate: JsonObject = {"rationale": conclusion.instruction}
    if conclusion.estimate_stands:
        estimate = {
            "probabilityDecimal": f"{100 * assessment.chance:.1f}",  # FHIR's is a percentage
            "rationale": f"About {result.count} in 100 {result.whose} {result.interval}",
        }
    paragraphs = [
        *notes.note(assessment).split("\n\n"),
        *([f"It replaces assessment {assessment.previous_id}."] if assessment.previous_id else []),
    ]
    if link and not link.holds:  # the note may by now name another patient
        paragraphs = ["Void. Do not use this result."]
    resource = RiskAssessment.model_validate(
        {
            "identifier": [{"system": system, "value": value}],
            "status": record_copies.status_of(assessment.work_up),
            "method": {"text": f"HeartDSS, {version}"},
            "code": {"text": "Diagnostic estimate from similar past cases"},
            "subject": _subject(assessment, link),
            "occurrenceDateTime": assessment.created_at.replace(microsecond=0),
            "performer": {"display": assessment.user.username},
            "prediction": [
                {
                    "outcome": CORONARY_DISEASE if version.coronary else other_outcome,
                    "qualitativeRisk": {"text": conclusion.headline},
                    **estimate,
                }
            ],
            "note": [{"text": _markdown(paragraph)} for paragraph in paragraphs],
        }
    )
    return orjson.loads(resource.model_dump_json())


def _subject(assessment: Prediction, link: RecordLink | None) -> JsonObject:
    if link:
        return {"reference": f"Patient/{link.patient_id}", "display": f"A patient of {link.system}"}
    if assessment.reference:
        return {"type": "Patient", "identifier": {"value": assessment.reference}}
    return {"type": "Patient", "display": "No reference was recorded"}


def _markdown(text: str) -> str:
    """A note is Markdown, so what users typed is escaped, and two spaces keep each line's end."""
    return re.sub(r"[\\`*_\[\]<]", r"\\\g<0>", text).replace("\n", "  \n")
