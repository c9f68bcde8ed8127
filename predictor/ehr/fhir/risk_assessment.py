"""Writes an assessment as a FHIR R4 RiskAssessment."""

import re

import orjson

from predictor.ehr.fhir.codes import SNOMED
from predictor.ehr.fhir.resources import URI
from predictor.ehr.outbound import JsonObject
from predictor.models import Prediction, RecordLink
from predictor.services.assessment.result_wording import ResultWording
from predictor.services.work_ups import letters, record_copies
from predictor.services.work_ups.conclusions import Conclusion


def risk_assessment(assessment: Prediction, link: RecordLink | None) -> JsonObject:
    """Builds the resource. It has a `prediction` only while the estimate is the work-up's best answer."""
    # This is slow to import. The library has no R4, but R4B's RiskAssessment is the same.
    from fhir.resources.R4B.riskassessment import RiskAssessment

    conclusion = Conclusion(assessment)
    paragraphs = [
        *([] if conclusion.estimate_stands else [f"{conclusion.headline}."]),
        *letters.letter(assessment).text.split("\n\n"),
        *([f"It replaces assessment {assessment.previous_id}."] if assessment.previous_id else []),
    ]
    if link and not link.holds:  # the note may by now name another patient
        paragraphs = ["Void. Do not use this result."]
    resource = RiskAssessment.model_validate(
        {
            "identifier": [{"system": URI, "value": assessment.pk.urn}],
            "status": record_copies.status_of(assessment.work_up),
            "method": {"text": f"HeartDSS, {assessment.version}"},
            "code": {"text": "Diagnostic estimate"},
            "subject": _subject(assessment, link),
            "occurrenceDateTime": assessment.created_at.replace(microsecond=0),
            "performer": {"display": assessment.user.signature},
            # Validators read R4's rule ras-2 as refusing a prediction that has no probability.
            "prediction": [_prediction(conclusion)] if conclusion.estimate_stands else None,
            "mitigation": conclusion.instruction or None,
            "note": [{"text": _markdown(paragraph)} for paragraph in paragraphs],
        }
    )
    return orjson.loads(resource.model_dump_json())


def _prediction(conclusion: Conclusion) -> JsonObject:
    assessment = conclusion.assessment
    result, outcome = ResultWording(assessment), assessment.version.outcome
    coding = [{"system": SNOMED, "code": code, "display": term} for code, term in outcome.snomed]
    return {
        "outcome": {"coding": coding or None, "text": outcome.title(assessment.chance_of)},
        "qualitativeRisk": {"text": conclusion.headline},
        "probabilityDecimal": f"{100 * assessment.chance:.1f}",  # FHIR's is a percentage
        "rationale": f"About {result.count} in 100 {result.population_clause} {result.interval}",
    }


def _subject(assessment: Prediction, link: RecordLink | None) -> JsonObject:
    if link:
        return {"reference": f"Patient/{link.patient_id}", "display": f"A patient of {link.system}"}
    if assessment.reference:
        return {"type": "Patient", "identifier": {"value": assessment.reference}}
    return {"type": "Patient", "display": "No reference was recorded"}


def _markdown(text: str) -> str:
    """Turns plain text into Markdown, by escaping what users typed and keeping each line break."""
    return re.sub(r"[\\`*_\[\]<]", r"\\\g<0>", text).replace("\n", "  \n")
