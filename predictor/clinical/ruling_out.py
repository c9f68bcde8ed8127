"""Decides when a low estimate is enough to call obstructive coronary disease unlikely.

These are this product's own cautious rules, not a guideline's. They read every recorded finding, whether or
not the stored cases weigh it, and they are the same under either start.
"""

import numpy as np

from predictor.clinical import guideline
from predictor.clinical.cases import Bools, Floats
from predictor.clinical.guideline import Likelihoods
from predictor.clinical.investigations import SIGNS
from predictor.clinical.patients import Patients

TARGET_PER_CENT = 85  # of the predicted maximum heart rate, which is 220 less the age
TARGET_AT_UNKNOWN_AGE = 160  # beats/min

# Each reason for not ruling out, in the words that follow "disease is not ruled out:".
REASONS = {code: f"there is {sign.words}" for code, sign in SIGNS.items()} | {
    "no_close_case": "no stored case is close to this patient",
    "uncalibrated": "this version's figure is not a calibrated chance",
    "finding_missing": "a finding that this model uses is not recorded",
    "chest_pain_missing": "chest pain is not recorded",
    "suspect_ecg": "the resting ECG is abnormal, and there is no normal scan",
    "submaximal_test": "the exercise test was submaximal",
    "exercise_test_incomplete": "the exercise test lacks its heart rate, angina or ST depression",
    "exercise_test_not_enough": "at this age and risk, a negative exercise test is not enough",
    "no_negative_test": "there is no normal stress test, and the history alone is not enough",
}


def target_heart_rate(patients: Patients) -> Floats:
    target = TARGET_PER_CENT * (220 - patients["age"]) / 100
    return np.where(patients.recorded("age"), target, TARGET_AT_UNKNOWN_AGE)


def submaximal(patients: Patients) -> Bools:
    return patients["max_heart_rate"] < target_heart_rate(patients)


def reasons_against(
    patients: Patients, likelihoods: Likelihoods, own_findings_complete: Bools | None
) -> dict[str, Bools]:
    """Marks the patients whose findings give each reason against ruling out, by the codes of REASONS.

    `own_findings_complete` is only for a model with none of the known findings. Its columns may hold the
    symptoms and tests under any name, so having all of them stands in for a negative exercise test.
    """
    elderly = guideline.beyond_oldest(patients)
    very_low = (likelihoods.high <= guideline.VERY_LOW) & np.where(
        patients.recorded("calcium_score"),
        ~elderly | (patients["calcium_score"] == 0),
        ~elderly & (likelihoods.cell <= guideline.VERY_LOW),
    )
    symptomatic = (patients["chest_pain"] >= 2) | (patients["dyspnoea"] == 1)  # 2 is atypical angina
    low = ~elderly & np.where(likelihoods.given, likelihoods.high <= guideline.LOW, ~symptomatic)
    begun, complete = patients.any_done("exercise"), patients.any_normal("exercise")
    too_slow = submaximal(patients)
    if own_findings_complete is None:
        exercised, unrecorded = complete, {"chest_pain_missing": ~patients.recorded("chest_pain")}
    else:
        exercised, unrecorded = np.ones_like(complete), {"finding_missing": ~own_findings_complete}

    # Beside an abnormal test, whatever else is lacking is no longer the reason.
    negative = ~patients.abnormal_test
    unscanned = negative & ~patients.any_normal("scan")
    groundless = unscanned & ~(patients.suspect_ecg | very_low | (exercised & low & ~too_slow))
    at_target = groundless & ~too_slow
    return {
        **dict(zip(SIGNS, patients.signs, strict=True)),
        **{code: applies & negative for code, applies in unrecorded.items()},
        "suspect_ecg": unscanned & patients.suspect_ecg,
        "submaximal_test": groundless & too_slow,
        "exercise_test_incomplete": at_target & begun & ~complete,
        "exercise_test_not_enough": at_target & complete,
        "no_negative_test": groundless & ~begun,
    }
