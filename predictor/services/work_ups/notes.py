"""An assessment as plain text, to copy into the patient's record."""

from django.utils import timezone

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
            *([f"About {result.count} in 100 {result.whose} {result.interval}"] * result.estimate_applies),
            *result.notes,
            *result.qualifiers,
            result.guideline,
            *(f"Caution: {caution}" for caution in result.cautions),
            result.advice and f"Next: {result.advice['text']}",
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
