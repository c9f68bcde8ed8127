"""Turns patients' findings into their results, by the same code for one patient and for a batch."""

import math
from collections.abc import Iterator, Mapping
from itertools import islice

import numpy as np

from predictor.clinical import guideline
from predictor.clinical.cases import Floats
from predictor.clinical.finding import InvalidValue
from predictor.clinical.patients import CONTRADICTION, KNOWN_DISEASE, UNSTABLE
from predictor.learning.scorers import Results
from predictor.services.assessment.answer_types import PatientResult
from predictor.services.assessment.warnings import warnings
from predictor.services.errors import LONGEST_UNKNOWN_NAME, MOST_UNKNOWN_NAMED, FieldError, Invalid
from predictor.services.versions.serving import LoadedVersion

NO_FINDING = "Record at least one of the findings that this model uses."


def encode(
    model: LoadedVersion, findings: Mapping[str, object], *, known_disease: bool = False
) -> list[float]:
    """Returns a patient's codes, in the order of `model.accepted`.

    `known_disease` is a record system's flag, which outranks any presentation but an unstable one.
    """
    codes = dict.fromkeys(model.accepted, math.nan)
    errors = []
    # Any `most` names include enough unknown ones to fill the error, so a huge body need not be read whole.
    most = len(codes) + MOST_UNKNOWN_NAMED
    unknown = 0
    for name, value in islice(findings.items(), most):
        if name in codes:
            try:
                codes[name] = model.accepted[name].encode(value)
            except InvalidValue as error:
                errors.append(FieldError(f"findings.{name}", str(error)))
        elif (unknown := unknown + 1) <= MOST_UNKNOWN_NAMED:
            field = f"findings.{name[:LONGEST_UNKNOWN_NAME]}"
            errors.append(FieldError(field, "This model knows no finding of that name."))
    if unknown > MOST_UNKNOWN_NAMED or len(findings) > most:
        errors.append(FieldError("findings", "It holds more unknown names than are listed here."))
    if errors:
        raise Invalid(errors=errors)
    if known_disease and model.outcome.coronary and codes["presentation"] != UNSTABLE:
        codes["presentation"] = KNOWN_DISEASE
    return list(codes.values())


def refusals(model: LoadedVersion, patients: Floats) -> Iterator[tuple[int, FieldError]]:
    """Yields the row of each patient who cannot be scored, with the reason."""
    scorer = model.scorer
    for row in (~scorer.scorable(patients)).nonzero()[0].tolist():
        yield row, FieldError("findings", NO_FINDING)
    for row in scorer.contradictory(patients).nonzero()[0].tolist():
        yield row, FieldError("findings.high_risk_ischaemia", CONTRADICTION)


def require_scorable(model: LoadedVersion, patient: Floats) -> None:
    if errors := [error for _, error in refusals(model, patient[None])]:
        raise Invalid(errors=errors)


def input_names(model: LoadedVersion) -> set[str]:
    """Returns the names of the accepted findings that can play a part in a result."""
    return set(model.scorer.inputs)


def results(model: LoadedVersion, patients: Floats, scored: Results) -> list[PatientResult]:
    """Builds the results of `patients`, coded as in `encode`. `scored` may have further rows after theirs."""
    diagnoses, classes, scores = model.outcome.diagnoses, model.outcome.classes, scored.scores
    rows = slice(len(patients))
    columns = (scored.diagnoses, scored.reported, scores.probabilities, scores.low, scores.high)
    answers: list[PatientResult] = [
        {
            "diagnosis": diagnoses[diagnosis],
            "probability": probabilities[reported],
            "interval": [low[reported], high[reported]],
            "probabilities": dict(zip(classes, probabilities, strict=True)),
            "advice": None,
            "guideline": None,
            "missing": [],
            "warnings": [],
        }
        for diagnosis, reported, probabilities, low, high in zip(
            *(column[rows].tolist() for column in columns), strict=True
        )
    ]
    for row, position in np.argwhere(np.isnan(model.scorer.own(patients))).tolist():
        answers[row]["missing"].append(model.findings[position].name)
    for warning, applies in warnings(model, patients, scored):
        for row in applies.nonzero()[0].tolist():
            answers[row]["warnings"].append(warning)
    if decisions := scored.decisions:
        likelihoods = decisions.cohort.likelihoods()
        figures = (each[rows].tolist() for each in (likelihoods.low, likelihoods.high, likelihoods.bands))
        for answer, advice, low, high, band in zip(answers, decisions.advice(rows), *figures, strict=True):
            answer["advice"] = advice
            if not math.isnan(high):
                answer["guideline"] = {
                    "likelihood": high,
                    "range": [low, high],
                    "band": guideline.BANDS[band],
                    "next_step": advice["text"],
                }
    return answers
