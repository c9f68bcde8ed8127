"""What single patients are told, read as a cardiologist would."""

import pytest

from predictor.clinical.guideline import RISK_FACTORS
from predictor.services.assessment import scoring, stored_answers
from predictor.services.errors import Invalid
from predictor.services.versions import serving

NO_RISKS = dict.fromkeys([*RISK_FACTORS, "dyspnoea"], False)
NEGATIVE = {
    "chest_pain": "atypical_angina",
    "resting_ecg": "normal",
    "max_heart_rate": 170,
    "exercise_angina": False,
    "st_depression": 0,
}
YOUNG_WOMAN = {"age": 40, "sex": "female", **NO_RISKS}


@pytest.fixture
def answer(prepared):
    return lambda findings: stored_answers.compute(serving.live("coronary"), findings)


@pytest.mark.parametrize(
    "positive",
    [
        {"st_depression": 2},
        {"exercise_angina": True, "st_depression": 1},
        {"vessels": 0, "thallium": "reversible_defect"},
        {"calcium_score": 300},
    ],
)
def test_a_positive_test_is_never_unlikely_and_never_lowers_the_estimate(answer, positive):
    assert answer(YOUNG_WOMAN | NEGATIVE).diagnosis == "unlikely"
    diagnosis, probability, given = answer(YOUNG_WOMAN | NEGATIVE | positive)
    assert (diagnosis, probability < 0.15) == ("not_excluded", True)
    assert "not_ruled_out" in [warning["code"] for warning in given["warnings"]]
    assert (given["advice"]["code"], given["advice"]["urgency"]) == ("ct_angiography", "soon")
    against = {each["finding"]: each["against_normal"] for each in given["influences"]}
    assert against["age"] is None
    assert all(against[name] > 0 for name in positive.keys() - {"vessels"})


@pytest.mark.parametrize(
    ("patient", "diagnosis", "percent", "band"),
    [
        ({"age": 35, "sex": "female"}, "unlikely", 2, "very_low"),
        ({"age": 75, "sex": "male"}, "likely", 44, "moderate"),
    ],
)
def test_typical_angina_means_different_things_at_35_and_75(answer, patient, diagnosis, percent, band):
    given = answer(patient | NO_RISKS | {"chest_pain": "typical_angina", "resting_ecg": "normal"})
    guideline = given.answer["guideline"]
    assert (given.diagnosis, round(100 * guideline["likelihood"]), guideline["band"]) == (
        diagnosis,
        percent,
        band,
    )


def test_a_submaximal_test_is_named(answer):
    warnings = answer(YOUNG_WOMAN | NEGATIVE | {"max_heart_rate": 152}).answer["warnings"]
    assert warnings[0]["code"] == "submaximal_test"


def test_a_flood_of_unknown_names_gets_a_small_error(prepared):
    flood = {"x" * 10_000: 1} | dict.fromkeys(map(str, range(100_000)))
    with pytest.raises(Invalid) as refusal:
        scoring.encode(serving.live("coronary"), flood)
    assert len(refusal.value.errors) == scoring.MOST_UNKNOWN_NAMED + 1
    assert len(str(refusal.value.errors)) < 4_000
