"""Working out the whole answer for one patient, and reading a stored one back."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from predictor.models import Prediction
from predictor.services.assessment import explanations, scoring
from predictor.services.assessment.answer_types import Answer, Case, StoredAnswer
from predictor.services.versions import serving
from predictor.services.versions.serving import Disclosed, LoadedVersion


class Assessed(NamedTuple):
    diagnosis: str
    probability: float
    answer: StoredAnswer


def work_out(model: LoadedVersion, findings: Mapping[str, object]) -> Assessed:
    """`findings` are JSON values by name."""
    patient = np.array([scoring.encode(model, findings)])
    evidence = model.stored.classifier.assess(scoring.used(model, patient)[0])
    verdicts = explanations.verdicts_now_and_after(model, patient, evidence)
    [result] = scoring.results(model, patient, evidence.scores, verdicts.rows(slice(1)))
    answer: StoredAnswer = {
        "interval": result["interval"],
        "probabilities": result["probabilities"],
        "missing": result["missing"],
        "warnings": result["warnings"],
        "guideline": result["guideline"],
        **explanations.explain(model, patient, evidence, verdicts),
    }
    return Assessed(result["diagnosis"], result["probability"], answer)


def read(prediction: Prediction) -> Answer:
    """The answer as it was given, except that a withdrawn case has no outcome or findings."""
    stored: StoredAnswer = prediction.answer
    model = None if prediction.version.withdrawn else serving.load(prediction.version)

    def case(number: int, distance: float) -> Case:
        shown = model.case(number - 1) if model else Disclosed(outcome=None, findings=None)
        return {"case": number, "distance": distance, **shown}

    nearest, other = stored["neighbours"], stored["nearest_other"]
    return {
        **stored,
        "guideline": stored.get("guideline"),
        "influences": [
            {**each, "against_normal": each.get("against_normal")} for each in stored["influences"]
        ],
        "neighbours": [
            {**case(number, distance), "weight": weight}
            for number, distance, weight in zip(
                nearest["cases"], nearest["distances"], nearest["weights"], strict=True
            )
        ],
        "nearest_other": case(other["case"], other["distance"]) if other else None,
    }
