import pytest

from predictor.clinical.decision import decide, to_store
from predictor.clinical.diagnosis import BANDS
from predictor.clinical.guideline import RISK_FACTORS
from predictor.clinical.patients import contradictory
from predictor.clinical.ruling_out import Support
from tests.pathway import patient_of

NO_RISKS = dict.fromkeys([*RISK_FACTORS, "dyspnoea"], False)
MAN = {"age": 60, "sex": "male", "chest_pain": "non_anginal", **NO_RISKS}  # a likelihood of 6%
EXERCISE = {"max_heart_rate": 136, "exercise_angina": False, "st_depression": 0.9}


def reasons_for(patient, *, far=False, calibrated=True, own_complete=None):
    """The reasons that an estimate of 1% is not called unlikely."""
    record = patient_of(patient)
    ruling = decide(record, 0.01, Support(far, calibrated, own_complete is None, bool(own_complete)))
    reasons = to_store(record, ruling)["reasons"]
    assert BANDS[ruling.diagnosis] == ("not_excluded" if reasons else "unlikely")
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
    assert reasons_for(patient) == []


@pytest.mark.parametrize(
    ("finding", "value", "reason"),
    [
        ("st_depression", 1, "st_depression"),
        ("exercise_angina", True, "exercise_angina"),
        ("thallium", "fixed_defect", "fixed_defect"),
        ("thallium", "reversible_defect", "reversible_defect"),
        ("stress_imaging", "abnormal", "stress_imaging"),
        ("vessels", 1, "vessels"),
        ("calcium_score", 100, "calcium_score"),
    ],
)
def test_a_positive_test_outweighs_every_ground_whether_or_not_the_model_uses_it(finding, value, reason):
    cleared = MAN | EXERCISE | {"thallium": "normal", "stress_imaging": "normal"}
    assert reasons_for(cleared | {finding: value}) == [reason]
    assert reasons_for(cleared | {finding: value}, own_complete=True) == [reason]


@pytest.mark.parametrize(
    ("patient", "reason"),
    [
        (MAN, "no_negative_test"),
        (MAN | {"age": 50, "chest_pain": "atypical_angina"}, "no_negative_test"),  # 4%, in a cell of 6%
        (MAN | {"age": 45, "resting_ecg": "st_t_abnormality"}, "suspect_ecg"),
        (MAN | EXERCISE | {"ecg_uninterpretable": True}, "suspect_ecg"),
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
def test_without_a_ground_the_reason_is_named(patient, reason):
    assert reasons_for(patient) == [reason]


def test_it_needs_a_close_case_and_a_calibrated_model():
    assert reasons_for(MAN | EXERCISE, far=True) == ["no_close_case"]
    assert reasons_for(MAN | EXERCISE, calibrated=False) == ["uncalibrated"]


def test_a_model_of_no_known_finding_needs_all_of_its_own_and_no_known_one_against_it():
    assert reasons_for({}, own_complete=True) == []
    assert reasons_for(MAN | EXERCISE, own_complete=False) == ["finding_missing"]
    assert reasons_for({"chest_pain": "typical_angina"}, own_complete=True) == ["no_negative_test"]


def test_high_risk_ischaemia_contradicts_scans_that_are_all_normal():
    scans = [{}, {"thallium": "normal"}, {"thallium": "fixed_defect", "stress_imaging": "normal"}]
    patients = (patient_of(each | {"high_risk_ischaemia": True}) for each in scans)
    assert list(map(contradictory, patients)) == [False, True, False]
