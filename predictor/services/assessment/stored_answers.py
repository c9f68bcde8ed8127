"""Works out the whole answer for one patient, and reads a stored one back."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from predictor.models import Prediction
from predictor.services.assessment import explanations, scoring
from predictor.services.assessment.answer_types import Answer, Case, StoredAnswer
from predictor.services.versions import serving
from predictor.services.versions.serving import Disclosed, LoadedVersion


class ScoredPatient(NamedTuple):
    diagnosis: str
    probability: float
    answer: StoredAnswer


def compute(
    model: LoadedVersion, findings: Mapping[str, object], *, known_disease: bool = False
) -> ScoredPatient:
    """Works out the answer from `findings`, as JSON values by name. A record system sets `known_disease`."""
    patient = np.array(scoring.encode(model, findings, known_disease=known_disease))
    scoring.require_scorable(model, patient)
    explained = model.scorer.explain(patient)
    [result] = scoring.results(model, patient[None], explained.results)
    decisions = explained.results.decisions
    answer: StoredAnswer = {
        "interval": result["interval"],
        "probabilities": result["probabilities"],
        "missing": result["missing"],
        "warnings": result["warnings"],
        "guideline": result["guideline"],
        "advice": result["advice"],
        "decision": decisions and decisions.of(0),
        **explanations.explain(model, patient, explained),
    }
    return ScoredPatient(result["diagnosis"], result["probability"], answer)


def read(prediction: Prediction) -> Answer:
    """Returns the answer as it was given, except that a withdrawn case has no outcome or findings."""
    stored: StoredAnswer = prediction.answer
    model = None if prediction.version.withdrawn else serving.load(prediction.version)

    def case(number: int, distance: float) -> Case:
        shown = model.case(number - 1) if model else Disclosed(outcome=None, findings=None)
        return {"case": number, "distance": distance, **shown}

    nearest, other = stored["neighbours"], stored["nearest_other"]
    return {
        **stored,
        "neighbours": [
            {**case(number, distance), "weight": weight}
            for number, distance, weight in zip(
                nearest["cases"], nearest["distances"], nearest["weights"], strict=True
            )
        ],
        "nearest_other": case(other["case"], other["distance"]) if other else None,
    }
