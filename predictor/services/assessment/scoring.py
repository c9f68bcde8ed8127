"""From a model's scores to a diagnosis and its warnings, alike for one patient and for a million."""

import math
from collections.abc import Iterator, Mapping
from copy import copy
from functools import lru_cache
from itertools import compress, islice
from typing import Self

import numpy as np

from predictor.clinical import guideline, ruling_out
from predictor.clinical.cases import Bools, Floats, Ints
from predictor.clinical.diagnosis import BAND_EDGES, BEARING, UNLIKELY, Diagnoses, diagnose
from predictor.clinical.finding import Finding, InvalidValue
from predictor.clinical.guideline import Likelihoods
from predictor.learning.answers import Scores
from predictor.services.assessment.answer_types import Answer, Guideline, PatientResult, ResultWarning
from predictor.services.errors import LONGEST_UNKNOWN_NAME, MOST_UNKNOWN_NAMED, FieldError, Invalid
from predictor.services.versions.serving import LoadedVersion

NO_FINDING = "Record at least one of the findings that this model uses."

FINDING_WARNINGS = {
    "out_of_range": "{} is outside the stored cases' range, so it was scored as the nearest value in it.",
    "outlying": "{} is far from the usual values among the stored cases.",
    "rare": "Very few stored cases have this value of {}, so the result rests on little.",
}
NOT_RULED_OUT = "The probability is low, but disease is not ruled out: {}."
SUBMAXIMAL = (
    "The exercise test was submaximal: "
    f"under {ruling_out.TARGET_PER_CENT}% of the predicted maximum heart rate."
)
SUBMAXIMAL_AT_UNKNOWN_AGE = (
    "The exercise test counts as submaximal: "
    f"under {ruling_out.TARGET_AT_UNKNOWN_AGE} beats/min, and age is not recorded."
)
# A clinician must be told when one of these is recorded and the model passes over it.
TELLING_FINDINGS = ("chest_pain", "dyspnoea", *ruling_out.POSITIVE_TESTS)


def encode(model: LoadedVersion, findings: Mapping[str, object]) -> list[float]:
    """A patient's codes, in the order of `model.accepted`."""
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
    if all(math.isnan(codes[finding.name]) for finding in model.findings):
        raise Invalid(NO_FINDING, field="findings")
    return list(codes.values())


def bearing(model: LoadedVersion) -> set[str]:
    """The names of the accepted findings that can play a part in a result."""
    read = BEARING if model.outcome.coronary else frozenset()
    known = {name for name in read if name in model.accepted and model.accepted[name].known}
    return known | {finding.name for finding in model.findings}


def unscorable(used_values: Floats) -> Bools:
    """The patients who have none of the version's findings."""
    return np.logical_and.reduce(np.isnan(used_values), axis=1)


def used(model: LoadedVersion, patients: Floats) -> Floats:
    """The columns that the version is asked about."""
    return np.ascontiguousarray(patients[:, : len(model.findings)])


class Verdicts:
    """The diagnosis of each patient, given their codes in the order of `model.accepted`."""

    diagnoses: Ints  # positions in `model.outcome.diagnoses`
    classes: Ints  # the class whose probability is reported
    coronary: Diagnoses | None = None  # None for another outcome

    def __init__(self, model: LoadedVersion, patients: Floats, probabilities: Floats, far: Bools) -> None:
        if model.outcome.coronary:
            self.coronary = diagnose(
                list(model.accepted.values()),
                patients,
                probabilities[:, 1],
                far,
                used=model.findings,
                calibrated=model.version.calibrated,
            )
            self.diagnoses, self.classes = self.coronary.bands, np.ones(len(patients), dtype=np.int64)
        else:
            # Of equally likely classes the later wins, so that a tie never falls to "absent".
            self.classes = self.diagnoses = probabilities.shape[1] - 1 - probabilities[:, ::-1].argmax(axis=1)

    def rows(self, chosen: slice) -> Self:
        part = copy(self)
        part.diagnoses, part.classes = self.diagnoses[chosen], self.classes[chosen]
        part.coronary = self.coronary and self.coronary.rows(chosen)
        return part

    @property
    def guideline(self) -> Likelihoods | None:
        return self.coronary.guideline if self.coronary else None


def results(
    model: LoadedVersion, patients: Floats, scores: Scores, verdicts: Verdicts | None = None
) -> list[PatientResult]:
    verdicts = verdicts or Verdicts(model, patients, scores.probabilities, scores.far)
    diagnoses, classes = model.outcome.diagnoses, model.outcome.classes
    columns = (verdicts.diagnoses, verdicts.classes, scores.probabilities, scores.low, scores.high)
    answers: list[PatientResult] = [
        {
            "diagnosis": diagnoses[diagnosis],
            "probability": probabilities[reported],
            "interval": [low[reported], high[reported]],
            "probabilities": dict(zip(classes, probabilities, strict=True)),
            "guideline": None,
            "missing": [],
            "warnings": [],
        }
        for diagnosis, reported, probabilities, low, high in zip(*(c.tolist() for c in columns), strict=True)
    ]
    for row, position in np.argwhere(np.isnan(used(model, patients))).tolist():
        answers[row]["missing"].append(model.findings[position].name)
    for warning, applies in warnings(model, patients, scores, verdicts):
        for row in applies.nonzero()[0].tolist():
            answers[row]["warnings"].append(warning)
    if verdicts.coronary:
        for row, given in guidelines(verdicts.coronary):
            answers[row]["guideline"] = given
    return answers


def worth_reading(result: PatientResult | Answer) -> list[ResultWarning]:
    """A result's warnings for a person. A line for each unused finding would bury those that matter."""
    return [warning for warning in result["warnings"] if warning["code"] != "not_used"]


def warnings(
    model: LoadedVersion, patients: Floats, scores: Scores, verdicts: Verdicts
) -> Iterator[tuple[ResultWarning, Bools]]:
    """Each warning, gravest first, with the patients that it applies to."""
    if coronary := verdicts.coronary:
        message = "ST elevation is a red flag of its own, whatever the probability."
        yield {"code": "st_elevation", "message": message}, coronary.bars["st_elevation"]
        if (low := scores.probabilities[:, 1] <= BAND_EDGES[0]).any():
            barred = np.array(list(coronary.bars.values())) & low
            for bar, applies in compress(zip(coronary.bars, barred, strict=True), barred.any(axis=1)):
                message = NOT_RULED_OUT.format(ruling_out.BARS[bar])
                yield {"code": "not_ruled_out", "message": message}, applies
        if (slow := ruling_out.submaximal(coronary.patients)).any():
            aged = coronary.patients.recorded("age")
            yield {"code": "submaximal_test", "message": SUBMAXIMAL}, slow & aged
            yield {"code": "submaximal_test", "message": SUBMAXIMAL_AT_UNKNOWN_AGE}, slow & ~aged
    message = "No stored case is close to this patient, so the result is uncertain."
    yield {"code": "no_close_case", "message": message}, scores.far
    for code, message in FINDING_WARNINGS.items():
        flags = getattr(scores, code)
        for position in np.flatnonzero(flags.any(axis=0)):
            finding = model.findings[position]
            applies = flags[:, position] & _unless_elevation(finding, patients[:, position], coronary)
            yield {"code": code, "message": message.format(f"“{finding.label}”")}, applies
    unused = list(model.accepted.values())[len(model.findings) :]
    given = ~np.isnan(patients[:, len(model.findings) :])
    for position in np.flatnonzero(given.any(axis=0)):
        finding, applies = unused[position], given[:, position]
        if coronary and finding.name in TELLING_FINDINGS:
            message = f"“{finding.label}” is recorded, but has no part in the estimate. Weigh it yourself."
            codes = patients[:, len(model.findings) + position]
            telling = (
                codes == 1 if finding.name == "dyspnoea" else _unless_elevation(finding, codes, coronary)
            )
            yield {"code": "telling_finding_not_used", "message": message}, applies & telling
        yield {"code": "not_used", "message": f"This version does not use “{finding.label}”."}, applies


def _unless_elevation(finding: Finding, codes: Floats, coronary: Diagnoses | None) -> Bools | bool:
    """ST elevation is entered as a negative depression. It has its own warning, and none under that name."""
    return codes >= 0 if coronary and finding.name == "st_depression" else True


def guidelines(diagnoses: Diagnoses) -> Iterator[tuple[int, Guideline]]:
    """For each row that has a likelihood."""
    likelihoods, patients = diagnoses.guideline, diagnoses.patients
    rows = np.flatnonzero(~np.isnan(likelihoods.high))
    if not len(rows):
        return
    columns = (
        likelihoods.low,
        likelihoods.high,
        likelihoods.bands,
        diagnoses.positive,
        diagnoses.bands == UNLIKELY,
        patients.recorded("calcium_score"),
        ruling_out.imaged(patients),
    )
    entries = map(_guideline, *(column[rows].tolist() for column in columns))
    yield from zip(rows.tolist(), entries, strict=True)


@lru_cache(maxsize=4096)
def _guideline(
    low: float, high: float, band: int, positive: bool, ruled_out: bool, calcium: bool, imaged: bool
) -> Guideline:
    """Patients of one age and history share an entry, which spares a large batch most of this work."""
    invasive = high > guideline.INVASIVE_ABOVE
    step = guideline.next_step(
        band,
        invasive=invasive,
        positive=positive,
        ruled_out=ruled_out,
        calcium_done=calcium,
        imaging_done=imaged,
    )
    return {"likelihood": high, "range": [low, high], "band": guideline.BANDS[band], "next_step": step}
