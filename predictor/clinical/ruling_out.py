"""Decides when a low estimate is enough to call obstructive coronary disease unlikely.

These are this product's own cautious rules, not a guideline's. They read every recorded finding, whether or
not the stored cases weigh it, and they are the same under either start.
"""

import math
from typing import NamedTuple

from predictor.clinical import guideline
from predictor.clinical.compilable import compilable
from predictor.clinical.investigations import SIGNS
from predictor.clinical.numbering import EXERCISE_TESTS, SCANS, bits
from predictor.clinical.patients import ATYPICAL_ANGINA, Patient, suspect_ecg

TARGET_PER_CENT = 85  # of the predicted maximum heart rate, which is 220 less the age
TARGET_AT_UNKNOWN_AGE = 160  # beats/min

# Each reason for not ruling out, in the words that follow "disease is not ruled out:".
REASONS = {code: f"there is {sign.words}" for code, sign in SIGNS.items()} | {
    "finding_missing": "a finding that this model uses is not recorded",
    "chest_pain_missing": "chest pain is not recorded",
    "suspect_ecg": "the resting ECG is abnormal, and there is no normal scan",
    "submaximal_test": "the exercise test was submaximal",
    "exercise_test_incomplete": "the exercise test lacks its heart rate, angina or ST depression",
    "exercise_test_not_enough": "at this age and risk, a negative exercise test is not enough",
    "no_negative_test": "there is no normal stress test, and the history alone is not enough",
    "no_close_case": "no stored case is close to this patient",
    "uncalibrated": "this version's figure is not a calibrated chance",
}
REASON = bits(REASONS)  # the signs come first, so a set of signs is also a set of reasons


class Support(NamedTuple):
    """Says how far a model's stored cases support its estimate for one patient."""

    far: bool = False  # no stored case is close
    calibrated: bool = True
    # A model with none of the known findings may hold the symptoms and tests under any name. So having all
    # of its own findings recorded stands in for a negative exercise test.
    has_known_findings: bool = True
    own_findings_recorded: bool = False


@compilable
def submaximal(patient: Patient) -> bool:
    if math.isnan(patient.age):
        return patient.max_heart_rate < TARGET_AT_UNKNOWN_AGE
    return patient.max_heart_rate < TARGET_PER_CENT * (220 - patient.age) / 100


@compilable
def reasons_against(patient: Patient, support: Support) -> int:
    """Returns the reasons against ruling out disease, as a bit set of REASON."""
    reasons = REASON.no_close_case * support.far | REASON.uncalibrated * (not support.calibrated)
    if patient.signs:
        return reasons | patient.signs  # beside an abnormal test, whatever else is lacking is not the reason
    if support.has_known_findings and math.isnan(patient.chest_pain):
        reasons |= REASON.chest_pain_missing
    if not (support.has_known_findings or support.own_findings_recorded):
        reasons |= REASON.finding_missing
    return reasons | _lack_of_grounds(patient, support)


@compilable
def _lack_of_grounds(patient: Patient, support: Support) -> int:
    """Returns 0 if a patient with no abnormal test has a ground for ruling out, or else what is lacking."""
    if patient.normal & SCANS:
        return 0
    if suspect_ecg(patient):
        return REASON.suspect_ecg
    likelihood = guideline.likelihood(patient)
    if _very_low(patient, likelihood):
        return 0
    if submaximal(patient):
        return REASON.submaximal_test
    exercised = patient.normal & EXERCISE_TESTS
    if (exercised or not support.has_known_findings) and _low(patient, likelihood):
        return 0
    if exercised:
        return REASON.exercise_test_not_enough
    return REASON.exercise_test_incomplete if patient.done & EXERCISE_TESTS else REASON.no_negative_test


@compilable
def _very_low(patient: Patient, likelihood: guideline.Likelihood) -> bool:
    """Says whether the guideline's likelihood is so low that no stress test is needed."""
    if guideline.beyond_oldest(patient) and patient.calcium_score != 0:
        return False
    if math.isnan(patient.calcium_score) and likelihood.cell > guideline.VERY_LOW:
        return False
    return likelihood.high <= guideline.VERY_LOW


@compilable
def _low(patient: Patient, likelihood: guideline.Likelihood) -> bool:
    """Says whether the history is mild enough for a negative exercise test to rule out disease."""
    if guideline.beyond_oldest(patient):
        return False
    if guideline.applies(patient):
        return likelihood.high <= guideline.LOW
    return not (patient.chest_pain >= ATYPICAL_ANGINA or patient.dyspnoea == 1)
