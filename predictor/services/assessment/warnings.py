"""Builds the warnings that go with a result, by the same code for one patient and for a batch."""

from collections.abc import Iterator

import numpy as np

from predictor.clinical import ruling_out
from predictor.clinical.cases import Bools, Floats
from predictor.clinical.investigations import SIGNS
from predictor.clinical.numbering import SIGN, members
from predictor.learning.cohorts import Decisions
from predictor.learning.scorers import Results
from predictor.services.assessment.answer_types import ResultWarning
from predictor.services.versions.serving import LoadedVersion

ST_ELEVATION = "ST elevation is a red flag of its own, whatever the probability."
NOT_RULED_OUT = "The estimate is low, but disease is not ruled out: {}."
SUBMAXIMAL = (
    "The exercise test was submaximal: "
    f"under {ruling_out.TARGET_PER_CENT}% of the predicted maximum heart rate."
)
SUBMAXIMAL_AT_UNKNOWN_AGE = (
    "The exercise test counts as submaximal: "
    f"under {ruling_out.TARGET_AT_UNKNOWN_AGE} beats/min, and age is not recorded."
)
NO_CLOSE_CASE = "No stored case is close to this patient, so the result is uncertain."
ABOUT_A_FINDING = {
    "out_of_range": "“{}” is outside the stored cases' range, so it was scored as the nearest value in it.",
    "outlying": "“{}” is far from the usual values among the stored cases.",
    "rare": "Very few stored cases have this value of “{}”, so its weight is uncertain.",
}
# A clinician must be told when one of these is recorded and the estimate passes over it.
SIGNIFICANT_FINDINGS = {"chest_pain", "dyspnoea", *(sign.finding for sign in SIGNS.values())}

Warnings = Iterator[tuple[ResultWarning, Bools]]


def warnings(model: LoadedVersion, patients: Floats, results: Results) -> Warnings:
    """Yields each warning, gravest first, with the patients that it applies to.

    `results` may have further rows after those of `patients`.
    """
    scores, decisions, count = results.scores, results.decisions, len(patients)
    if decisions:
        yield from _clinical(decisions, count)
    yield {"code": "no_close_case", "message": NO_CLOSE_CASE}, scores.far[:count]
    for code, message in ABOUT_A_FINDING.items():
        flags = getattr(scores, code)
        for position in np.logical_or.reduce(flags).nonzero()[0].tolist():
            finding, applies = model.findings[position], flags[:, position]
            # ST elevation is entered as a negative depression, and is never scored as one.
            if decisions and finding.name == "st_depression":
                applies = applies & (patients[:, position] >= 0)
            yield {"code": code, "message": message.format(finding.label)}, applies
    yield from _unused(model, patients, results)


def _clinical(decisions: Decisions, count: int) -> Warnings:
    patients, reasons = decisions.cohort.patients[:count], decisions.reasons[:count]
    yield {"code": "st_elevation", "message": ST_ELEVATION}, patients["signs"] & SIGN.st_elevation != 0
    for reason in members(ruling_out.REASON, int(np.bitwise_or.reduce(reasons))):
        message = NOT_RULED_OUT.format(ruling_out.REASONS[reason])
        yield {"code": "not_ruled_out", "message": message}, reasons & getattr(ruling_out.REASON, reason) != 0
    if np.count_nonzero(slow := decisions.submaximal[:count] == 1):
        aged = ~np.isnan(patients["age"])
        yield {"code": "submaximal_test", "message": SUBMAXIMAL}, slow & aged
        yield {"code": "submaximal_test", "message": SUBMAXIMAL_AT_UNKNOWN_AGE}, slow & ~aged


def _unused(model: LoadedVersion, patients: Floats, results: Results) -> Warnings:
    given, findings = patients == patients, list(model.accepted.values())
    # Cases that lack chest pain leave the symptoms to the guideline, which does not start every estimate.
    own = model.version.features
    unvoted = set() if "chest_pain" in own else {"chest_pain", "dyspnoea"}.difference(own)
    for position in np.logical_or.reduce(given).nonzero()[0].tolist():
        finding, applies = findings[position], given[:, position]
        if results.estimates and finding.name in unvoted:
            applies = applies & ~results.estimates.from_guideline[: len(patients)]
        elif finding.name in model.scorer.counted or (results.decisions and not finding.learnable):
            continue
        if results.decisions and finding.name in SIGNIFICANT_FINDINGS:
            message = f"“{finding.label}” is recorded, but has no part in the estimate. Weigh it yourself."
            # Breathlessness matters only where it is present, and ST elevation has its own warning.
            significant = applies & (patients[:, position] >= (finding.name == "dyspnoea"))
            yield {"code": "telling_finding_not_used", "message": message}, significant
        yield {"code": "not_used", "message": f"This version does not use “{finding.label}”."}, applies
