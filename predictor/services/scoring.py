"""From a model's scores to a diagnosis and its warnings, alike for one patient and for a million."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from predictor.clinical import diagnosis as wording
from predictor.clinical.cases import Bools, Floats, Ints
from predictor.clinical.finding import InvalidValue
from predictor.learning.answers import Scores
from predictor.services.errors import FieldError, Invalid
from predictor.services.serving import LoadedVersion

NO_FINDING = "Record at least one of the findings that this model uses."

FINDING_WARNINGS = {
    "out_of_range": "{} is outside the stored cases' range, so it was scored as the nearest value in it.",
    "outlying": "{} is far from the usual values among the stored cases.",
    "rare": "Very few stored cases have this value of {}, so the result rests on little.",
}


def encode(model: LoadedVersion, findings: Mapping[str, object]) -> list[float]:
    """A patient's codes, in the order of `model.accepted`."""
    codes = dict.fromkeys(model.accepted, math.nan)
    errors = []
    for name, value in findings.items():
        try:
            if name not in codes:
                raise InvalidValue("This model knows no finding of that name.")
            codes[name] = model.accepted[name].encode(value)
        except InvalidValue as error:
            errors.append(FieldError(f"findings.{name}", str(error)))
    if errors:
        raise Invalid(errors=errors)
    if all(math.isnan(codes[finding.name]) for finding in model.findings):
        raise Invalid(NO_FINDING, field="findings")
    return list(codes.values())


def unscorable(used_values: Floats) -> Bools:
    """The patients who have none of the version's findings."""
    return np.logical_and.reduce(np.isnan(used_values), axis=1)


def used(model: LoadedVersion, patients: Floats) -> Floats:
    """The columns that the version is asked about."""
    return np.ascontiguousarray(patients[:, : len(model.findings)])


class Verdicts:
    """The diagnosis of each patient, given their codes in the order of `model.accepted`."""

    def __init__(self, model: LoadedVersion, patients: Floats, probabilities: Floats, far: Bools) -> None:
        self.bars: dict[str, Bools] = {}
        if model.outcome.coronary:
            st_depression = patients[:, list(model.accepted).index("st_depression")]
            self.bars = wording.bars_to_ruling_out(
                model.findings, used(model, patients), st_depression, far, calibrated=model.version.calibrated
            )
            self.classes: Ints = np.ones(len(patients), dtype=np.int64)
            self.diagnoses = wording.band(probabilities[:, 1], np.logical_or.reduce(list(self.bars.values())))
        else:
            # Of equally likely classes the later wins, so that a tie never falls to "absent".
            self.classes = self.diagnoses = probabilities.shape[1] - 1 - probabilities[:, ::-1].argmax(axis=1)


def results(model: LoadedVersion, patients: Floats, scores: Scores) -> list[dict[str, Any]]:
    verdicts = Verdicts(model, patients, scores.probabilities, scores.far)
    diagnoses, classes = model.outcome.diagnoses, model.outcome.classes
    columns = (verdicts.diagnoses, verdicts.classes, scores.probabilities, scores.low, scores.high)
    answers: list[dict[str, Any]] = [
        {
            "diagnosis": diagnoses[diagnosis],
            "probability": probabilities[reported],
            "interval": [low[reported], high[reported]],
            "probabilities": dict(zip(classes, probabilities, strict=True)),
            "missing": [],
            "warnings": [],
        }
        for diagnosis, reported, probabilities, low, high in zip(*(c.tolist() for c in columns), strict=True)
    ]
    for row, position in np.argwhere(np.isnan(used(model, patients))).tolist():
        answers[row]["missing"].append(model.findings[position].name)
    for code, message, applies in _warnings(model, patients, scores, verdicts):
        warning = {"code": code, "message": message}
        for row in applies.nonzero()[0].tolist():
            answers[row]["warnings"].append(warning)
    return answers


def worth_reading(result: Mapping[str, Any]) -> list[dict[str, str]]:
    """A result's warnings for a person. A line for each unused finding would bury those that matter."""
    return [warning for warning in result["warnings"] if warning["code"] != "not_used"]


def _warnings(
    model: LoadedVersion, patients: Floats, scores: Scores, verdicts: Verdicts
) -> Iterator[tuple[str, str, Bools]]:
    """Each warning, gravest first, with the patients that it applies to."""
    if verdicts.bars:
        message = "ST elevation is a red flag of its own, whatever the probability."
        yield "st_elevation", message, verdicts.bars["st_elevation"]
        low = scores.probabilities[:, 1] <= wording.BAND_EDGES[0]
        for bar, applies in verdicts.bars.items():
            reason = wording.BARS_TO_RULING_OUT[bar]
            yield (
                "not_ruled_out",
                f"The probability is low, but disease is not ruled out: {reason}.",
                applies & low,
            )
    yield "no_close_case", "No stored case is close to this patient, so the result is uncertain.", scores.far
    for code, message in FINDING_WARNINGS.items():
        flags = getattr(scores, code)
        for position in np.flatnonzero(flags.any(axis=0)):
            yield code, message.format(f"“{model.findings[position].label}”"), flags[:, position]
    unused = list(model.accepted.values())[len(model.findings) :]
    given = ~np.isnan(patients[:, len(model.findings) :])
    for position in np.flatnonzero(given.any(axis=0)):
        finding, applies = unused[position], given[:, position]
        if verdicts.bars and finding.name in wording.TELLING_FINDINGS:
            message = f"“{finding.label}” is recorded, but has no part in this result. Weigh it yourself."
            yield "telling_finding_not_used", message, applies
        yield "not_used", f"This version does not use “{finding.label}”.", applies
