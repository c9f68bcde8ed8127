import numpy as np
import pytest

from predictor.clinical.diagnosis import BANDS, diagnose
from predictor.clinical.finding import Finding
from predictor.clinical.guideline import RISK_FACTORS
from predictor.clinical.known import KNOWN

OWN = Finding("troponin", "Troponin")
FINDINGS = [*KNOWN.values(), OWN]
NO_RISKS = dict.fromkeys([*RISK_FACTORS, "dyspnoea"], False)
MAN = {"age": 60, "sex": "male", "chest_pain": "non_anginal", **NO_RISKS}  # a likelihood of 6%
EXERCISE = {"max_heart_rate": 136, "exercise_angina": False, "st_depression": 0.9}


def bars(patient, *, far=False, calibrated=True, used=(KNOWN["age"],)):
    """The reasons that a probability of 1% is not called unlikely."""
    values = np.array([[finding.encode(patient.get(finding.name)) for finding in FINDINGS]])
    found = diagnose(FINDINGS, values, np.array([0.01]), np.array([far]), used=used, calibrated=calibrated)
    reasons = [name for name, applies in found.bars.items() if applies[0]]
    assert BANDS[found.bands[0]] == ("not_excluded" if reasons else "unlikely")
    return reasons


@pytest.mark.parametrize(
    "patient",
    [
        MAN | {"thallium": "normal"},
        MAN | {"stress_imaging": "normal", "max_heart_rate": 90, "chest_pain": "typical_angina"},
        MAN | EXERCISE,
        MAN | {"age": 45},
        MAN | {"calcium_score": 0},
        MAN | EXERCISE | {"calcium_score": 99, "vessels": 0},
        {"chest_pain": "non_anginal"} | EXERCISE | {"max_heart_rate": 160},
    ],
)
def test_each_ground_rules_out(patient):
    assert bars(patient) == []


@pytest.mark.parametrize(
    ("finding", "value", "bar"),
    [
        ("st_depression", 1, "st_depression"),
        ("st_depression", -0.1, "st_elevation"),
        ("exercise_angina", True, "exercise_angina"),
        ("thallium", "fixed_defect", "thallium"),
        ("thallium", "reversible_defect", "thallium"),
        ("stress_imaging", "abnormal", "stress_imaging"),
        ("vessels", 1, "vessels"),
        ("calcium_score", 100, "calcium_score"),
    ],
)
def test_a_positive_test_outweighs_every_ground_whether_or_not_the_model_uses_it(finding, value, bar):
    cleared = MAN | EXERCISE | {"thallium": "normal", "stress_imaging": "normal"}
    assert bars(cleared | {finding: value}) == [bar]
    assert bars(cleared | {finding: value, "troponin": 1}, used=[OWN]) == [bar]


@pytest.mark.parametrize(
    ("patient", "bar"),
    [
        (MAN, "no_negative_test"),
        (MAN | {"vessels": 0}, "no_negative_test"),
        (MAN | {"chest_pain": None, "thallium": "normal"}, "chest_pain_missing"),
        (MAN | EXERCISE | {"max_heart_rate": 135}, "submaximal_test"),
        (MAN | EXERCISE | {"age": None, "max_heart_rate": 159}, "submaximal_test"),
        (MAN | EXERCISE | {"exercise_angina": None}, "exercise_test_incomplete"),
        (MAN | EXERCISE | {"chest_pain": "typical_angina"}, "exercise_test_not_enough"),
        (MAN | EXERCISE | {"age": 81}, "exercise_test_not_enough"),
        (MAN | EXERCISE | {"sex": None, "chest_pain": "atypical_angina"}, "exercise_test_not_enough"),
        (MAN | EXERCISE | {"sex": None, "dyspnoea": True}, "exercise_test_not_enough"),
    ],
)
def test_without_a_ground_the_reason_is_named(patient, bar):
    assert bars(patient) == [bar]


def test_it_needs_a_close_case_and_a_calibrated_model():
    assert bars(MAN | EXERCISE, far=True) == ["no_close_case"]
    assert bars(MAN | EXERCISE, calibrated=False) == ["uncalibrated"]


def test_a_model_of_no_known_finding_needs_all_of_its_own_and_no_known_one_against_it():
    assert bars({"troponin": 1}, used=[OWN]) == []
    assert bars(MAN | EXERCISE, used=[OWN]) == ["finding_missing"]
    assert bars({"troponin": 1, "chest_pain": "typical_angina"}, used=[OWN]) == ["no_negative_test"]
