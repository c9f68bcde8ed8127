"""When a low probability is not enough to call coronary disease unlikely.

These are this product's own cautious rules, not a guideline's. They read every recorded finding, whether or
not the model uses it, and they are the same at every prevalence.
"""

import numpy as np

from predictor.clinical import guideline
from predictor.clinical.cases import Bools, Floats
from predictor.clinical.patients import Patients

POSITIVE_ST_DEPRESSION = 1  # mm
POSITIVE_CALCIUM_SCORE = 100
TARGET_PER_CENT = 85  # of the predicted maximum heart rate, which is 220 less the age
TARGET_AT_UNKNOWN_AGE = 160  # beats/min

POSITIVE_TESTS = {
    "st_elevation": "ST elevation",
    "st_depression": f"ST depression of {POSITIVE_ST_DEPRESSION} mm or more",
    "exercise_angina": "angina on exercise",
    "thallium": "a thallium defect",
    "stress_imaging": "abnormal stress imaging",
    "vessels": "a calcified vessel",
    "calcium_score": f"a calcium score of {POSITIVE_CALCIUM_SCORE} or more",
}
# Each bar to ruling out, in the words that follow "disease is not ruled out:".
BARS = {name: f"there is {words}" for name, words in POSITIVE_TESTS.items()} | {
    "no_close_case": "no stored case is close to this patient",
    "uncalibrated": "this version gives only the share of a few neighbours' votes",
    "finding_missing": "a finding that this model uses is not recorded",
    "chest_pain_missing": "chest pain is not recorded",
    "submaximal_test": "the exercise test was submaximal",
    "exercise_test_incomplete": "the exercise test lacks its heart rate, angina or ST depression",
    "exercise_test_not_enough": "with these symptoms and risks, a negative exercise test is not enough",
    "no_negative_test": "there is no normal stress test, and no guideline likelihood of 5% or less",
}
_EXERCISE_TEST = ("max_heart_rate", "exercise_angina", "st_depression")


def positive_tests(patients: Patients) -> dict[str, Bools]:
    """The patients who have each of POSITIVE_TESTS."""
    return {
        "st_elevation": patients["st_depression"] < 0,
        "st_depression": patients["st_depression"] >= POSITIVE_ST_DEPRESSION,
        "exercise_angina": patients["exercise_angina"] > 0,
        "thallium": patients["thallium"] > 0,
        "stress_imaging": patients["stress_imaging"] > 0,
        "vessels": patients["vessels"] > 0,
        "calcium_score": patients["calcium_score"] >= POSITIVE_CALCIUM_SCORE,
    }


def imaged(patients: Patients) -> Bools:
    """A thallium scan is stress imaging too."""
    return patients.recorded("stress_imaging") | patients.recorded("thallium")


def target_heart_rate(patients: Patients) -> Floats:
    age = patients["age"]
    return np.where(np.isnan(age), TARGET_AT_UNKNOWN_AGE, TARGET_PER_CENT * (220 - age) / 100)


def submaximal(patients: Patients) -> Bools:
    return patients["max_heart_rate"] < target_heart_rate(patients)


def lacking_grounds(patients: Patients, likelihood: Floats, incomplete: Bools | None) -> dict[str, Bools]:
    """Why there is no ground for ruling out, for the patients who have none. Positive tests are not judged.

    `likelihood` is the guideline's. `incomplete` is only for a model with none of the known findings, and
    marks the patients who lack any of its own.
    """
    # A code of 2 or more is atypical or typical angina.
    suspect = (
        (patients["chest_pain"] >= 2) | (patients["dyspnoea"] > 0) | (patients["age"] > guideline.OLDEST)
    )
    low_before_test = np.where(
        np.isnan(likelihood), ~suspect, likelihood <= guideline.BAND_EDGES[guideline.LOW]
    )
    recorded = ~np.isnan([patients[name] for name in _EXERCISE_TEST])
    begun, complete, too_slow = recorded.any(axis=0), recorded.all(axis=0), submaximal(patients)
    groundless = ~(
        patients.normal("thallium")
        | patients.normal("stress_imaging")
        | (complete & ~too_slow & low_before_test)
        | (likelihood <= guideline.BAND_EDGES[guideline.VERY_LOW])
    )
    if incomplete is None:
        bars = {"chest_pain_missing": ~patients.recorded("chest_pain")}
    else:
        # Its columns may hold the symptoms and tests under any name, so together they are the ground, unless
        # a known finding speaks against it.
        bars = {"finding_missing": incomplete}
        groundless &= ~low_before_test | too_slow
    return bars | {
        "submaximal_test": groundless & too_slow,
        "exercise_test_incomplete": groundless & begun & ~complete & ~too_slow,
        "exercise_test_not_enough": groundless & complete & ~too_slow,
        "no_negative_test": groundless & ~begun,
    }
