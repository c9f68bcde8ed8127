"""Worked patients of a chest-pain clinic, from the findings to the next step. They are model-labelled."""

import csv

import pytest

from predictor.clinical.known import KNOWN
from tests.pathway import answer, bundled, exercise, history
from tests.real_data import real_file

YOUNG_WOMAN = history(42, "female", "non_anginal")  # 0.4% by the guideline
MAN = history(57, "male", "atypical_angina", 2)  # 12%
ANGINA = history(67, "male", "typical_angina", 3)  # 37%
OLD_WOMAN = history(84, "female", "non_anginal")  # 6%, as at 80

# Each with the diagnosis, the next step and its urgency.
WORKED = [
    (YOUNG_WOMAN, "unlikely no_test none"),
    (YOUNG_WOMAN | {"chest_pain": "none"}, "unlikely no_test none"),
    (YOUNG_WOMAN | {"age": 22}, "unlikely no_test none"),
    (YOUNG_WOMAN | {"presentation": "unstable"}, "not_excluded emergency today"),
    (YOUNG_WOMAN | exercise(170, st_depression=-1), "not_excluded emergency today"),
    (YOUNG_WOMAN | exercise(170, st_depression=-0.9), "unlikely no_test none"),
    (YOUNG_WOMAN | {"ecg_uninterpretable": True, "st_depression": -2}, "not_excluded emergency today"),
    (YOUNG_WOMAN | {"presentation": "known_disease"}, "not_excluded known_disease routine"),
    (YOUNG_WOMAN | {"presentation": "no_symptoms", "calcium_score": 300}, "not_excluded no_symptoms soon"),
    (YOUNG_WOMAN | {"high_risk_ischaemia": True}, "not_excluded invasive_angiography soon"),
    (YOUNG_WOMAN | exercise(170, True, 3), "not_excluded invasive_angiography soon"),
    (YOUNG_WOMAN | exercise(170, True, 1), "not_excluded ct_angiography soon"),
    (YOUNG_WOMAN | {"stress_imaging": "abnormal"}, "not_excluded ct_angiography soon"),
    (YOUNG_WOMAN | {"resting_ecg": "st_t_abnormality"}, "not_excluded ct_angiography routine"),
    (YOUNG_WOMAN | {"resting_ecg": "lv_hypertrophy"}, "unlikely no_test none"),
    (YOUNG_WOMAN | {"calcium_score": 1200}, "not_excluded stress_imaging soon"),
    (MAN, "not_excluded calcium_or_ct routine"),
    (MAN | {"calcium_score": 0}, "unlikely no_test none"),
    (MAN | {"calcium_score": 60}, "not_excluded ct_angiography routine"),
    (MAN | {"calcium_score": 250}, "not_excluded ct_or_imaging soon"),
    (MAN | {"calcium_score": 250, "thallium": "normal"}, "not_excluded treat_and_review soon"),
    (MAN | {"vessels": 1, "stress_imaging": "normal"}, "not_excluded treat_and_review soon"),
    (MAN | exercise(160), "unlikely no_test none"),
    (
        MAN | exercise(160, True) | {"vessels": 1, "stress_imaging": "normal"},
        "not_excluded ct_angiography soon",
    ),
    (
        MAN | exercise(160, st_depression=2) | {"ecg_uninterpretable": True},
        "not_excluded ct_angiography routine",
    ),
    (ANGINA, "not_excluded ct_or_imaging routine"),
    (ANGINA | {"calcium_score": 1100}, "likely stress_imaging soon"),
    (ANGINA | {"stress_imaging": "normal"}, "unlikely no_test none"),
    (ANGINA | {"stress_imaging": "abnormal"}, "likely invasive_angiography soon"),
    (ANGINA | {"thallium": "reversible_defect"}, "likely invasive_angiography soon"),
    (ANGINA | {"thallium": "fixed_defect"}, "not_excluded ct_angiography soon"),
    (ANGINA | exercise(100, True, 2.5), "likely invasive_angiography soon"),
    (OLD_WOMAN, "not_excluded calcium_or_ct routine"),
    (OLD_WOMAN | {"calcium_score": 0}, "unlikely no_test none"),
    (OLD_WOMAN | {"calcium_score": 5}, "not_excluded ct_angiography routine"),
    (OLD_WOMAN | {"stress_imaging": "normal"}, "unlikely no_test none"),
    ({"chest_pain": "atypical_angina"}, "not_excluded record_history routine"),
    ({"chest_pain": "non_anginal", "exercise_angina": True}, "not_excluded ct_angiography soon"),
]


@pytest.mark.parametrize(("patient", "expected"), WORKED)
def test_worked_patients(patient, expected):
    given = answer(bundled("guideline"), patient)
    assert f"{given.diagnosis} {given.advice} {given.urgency}" == expected


@pytest.mark.parametrize(
    ("patient", "prompts"),
    [
        (MAN, ["record_ecg"]),
        (MAN | {"high_risk_ischaemia": True}, ["high_risk", "record_ecg"]),
        (MAN | {"resting_ecg": "normal"}, []),
        (MAN | {"ecg_uninterpretable": True}, ["echocardiogram"]),
        (MAN | {"resting_ecg": "lv_hypertrophy", "calcium_score": 3}, ["echocardiogram", "prevention"]),
        (
            ANGINA | {"dyspnoea": True, "stress_imaging": "normal"},
            ["record_ecg", "echocardiogram", "microvascular"],
        ),
        (ANGINA | {"presentation": "known_disease", "stress_imaging": "abnormal"}, ["refer"]),
        (ANGINA | {"presentation": "unstable", "stress_imaging": "abnormal"}, []),
    ],
)
def test_the_lines_that_follow_the_next_step(patient, prompts):
    assert answer(bundled("guideline"), patient).prompts == prompts


def test_a_second_set_of_worked_patients():
    with real_file("guideline/vignettes.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 50
    for row in rows:
        patient = {name: KNOWN[name].parse(typed) for name, typed in row.items() if name in KNOWN}
        given = answer(bundled("guideline"), patient)
        assert (
            float(row["percent_from"] or 0) <= round(given.percent, 1) <= float(row["percent_to"] or 100)
        ), row
        assert given.diagnosis in row["diagnosis"].split("|"), row
        assert given.advice in row["advice"].split("|"), row
