"""An assessment as plain text, to copy into the patient's record."""

from django.utils import timezone

from predictor.clinical.diagnosis import INTENDED_USE, in_100
from predictor.models import Prediction
from predictor.services.scoring import worth_reading


def note(prediction: Prediction) -> str:
    version, answer = prediction.version, prediction.answer
    low, high = map(in_100, answer["interval"])
    vote = ", ".join(
        f"{version.outcome.words(name)}: {count}" for name, count in answer["vote"].items() if count
    )
    have = "it" if version.coronary else f"the outcome “{prediction.diagnosis}”"
    lines = [
        f"{version.outcome.headline(prediction.diagnosis)}.",
        f"About {in_100(prediction.probability)} in 100 patients like this one have {have} "
        f"(95% interval {low} to {high}).",
        f"Nearest past cases: {sum(answer['vote'].values())} ({vote}).",
        "",
        *(f"{each.label}: {each.words(prediction.findings.get(each.name))}" for each in version.findings),
        "",
        *(warning["message"] for warning in worth_reading(answer)),
        *answer["notes"],
        *([INTENDED_USE] if version.coronary else []),
        f"HeartDSS, {version}, {timezone.localtime(prediction.created_at):%Y-%m-%d %H:%M %Z}.",
        f"Assessment {prediction.pk}",
    ]
    return "\n".join([f"Patient: {prediction.reference}", *lines] if prediction.reference else lines)
