"""An assessment as plain text, to copy into the patient's record."""

from django.utils import timezone

from predictor.clinical.guideline import CITATION
from predictor.models import Prediction
from predictor.services.assessment.result_wording import ResultWording
from predictor.services.work_ups import results, work_ups


def note(prediction: Prediction) -> str:
    return as_note(ResultWording(prediction))


def as_note(result: ResultWording) -> str:
    prediction, version = result.prediction, result.version
    confirmed = "; ".join(map(results.in_words, results.standing(prediction.work_up)))
    paragraphs: list[list[str | None]] = [
        [prediction.reference and f"Patient: {prediction.reference}"],
        [str(notice) for notice in work_ups.notices(prediction)],
        [
            f"{result.headline}.",
            *result.red_flags,
            f"About {result.count} in 100 {result.whose} {result.interval}",
            *result.qualifiers,
            *(_guideline(result) if version.coronary else []),
            *(f"Caution: {caution}" for caution in result.cautions),
            f"Next: {' '.join(result.next_step)}".strip(),
            confirmed and f"Confirmed outcome: {confirmed}.",
        ],
        [*result.findings, *(f"{finding.label}: {finding.unrecorded}" for finding in result.missing)],
        [
            f"Past cases: {result.vote}",
            result.intended_use,
            f"HeartDSS, {version}, {timezone.localtime(prediction.created_at):%Y-%m-%d %H:%M %Z}.",
            f"Assessment {prediction.pk}",
        ],
    ]
    return "\n\n".join(filter(None, ("\n".join(filter(None, lines)) for lines in paragraphs)))


def _guideline(result: ResultWording) -> list[str]:
    opening = f"Guideline likelihood ({CITATION}):"
    if not (figure := result.guideline):
        return [f"{opening} {result.why_no_guideline}"]
    return [
        f"{opening} {figure.count} in 100, {figure.band}. {figure.caveat}".strip(),
        result.why_they_differ,
    ]
