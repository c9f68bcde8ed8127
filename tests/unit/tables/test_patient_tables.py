import numpy as np
import pytest

from predictor.clinical.finding import Finding, Option
from predictor.clinical.known import KNOWN
from predictor.tables import read_patients, read_table
from predictor.tables.problems import Refusal

FINDINGS = list(KNOWN.values())


def read(text, findings=FINDINGS, **options):
    return read_patients(read_table(text.encode(), every_row=True), findings, **options)


def recorded(patients, findings=FINDINGS):
    return [
        {each.name: each.decode(code) for each, code in zip(findings, row, strict=True) if not np.isnan(code)}
        for row in patients.values
    ]


def test_usual_names_units_and_words_are_understood():
    patients = read("Pt ID;Gender;Chol (mmol/L);Max HR;Oldpeak;CP;Ward\n007;F;5;150 bpm;1,5;None;East\n")
    assert recorded(patients) == [
        {
            "sex": "female",
            "cholesterol": 193.35,
            "max_heart_rate": 150,
            "st_depression": 1.5,
            "chest_pain": "none",
        }
    ]
    assert (patients.references, patients.ignored, patients.errors) == (["007"], ("Ward",), {})


def test_every_row_keeps_its_place():
    patients = read("age,sex,vessels\n61,male,0\nNA,?,-9\n\n47,male\n470,male,1.5\n55,female,1\n")
    assert patients.lines.tolist() == [2, 3, 5, 6, 7]
    assert recorded(patients)[1] == {}
    assert {row: [each.column for each in found] for row, found in patients.errors.items()} == {
        2: [None],
        3: ["age", "vessels"],
    }
    assert (
        str(patients.errors[3][0]) == "Line 6, column “age”: “470” is not a number between 18 and 110 years."
    )


@pytest.mark.parametrize("name", ["sex", "chest_pain", "resting_ecg", "st_slope", "thallium"])
def test_a_code_is_an_error_that_names_the_accepted_words(name):
    (problem,) = read(f"age,{name}\n61,1\n").errors[0]
    assert all(option.name in problem.message for option in KNOWN[name].options)


def test_yes_and_no_coded_one_and_two_are_not_guessed():
    assert list(read("age,exang\n61,1\n47,2\n").errors) == [0, 1]
    assert not read("age,exang\n61,1\n47,0\n").errors


def test_asymptomatic_casts_doubt_on_the_words_that_come_with_it():
    assert list(read("age,cp\n61,asymptomatic\n47,typical angina\n55,\n").errors) == [0, 1]
    assert list(read("age,cp\n61,asymptomatic\n47,typical_angina\n").errors) == [0]


@pytest.mark.parametrize(
    ("header", "cell", "cause"),
    [
        ("age", "18393", "age (days)"),
        ("st_depression", '"1,250"', "1250 or 1.25"),
        ("cholesterol", "2", "between"),
    ],
)
def test_a_number_in_doubt_is_an_error(header, cell, cause):
    patients = read(f"sex,{header}\nmale,{cell}\n")
    assert cause in patients.errors[0][0].message
    assert recorded(patients) == [{"sex": "male"}]


def test_a_resting_sign_is_not_taken_for_exercise_st_depression():
    patients = read("Age,St Depression\n" + "61,0\n47,1\n" * 10)
    assert (patients.found, patients.ignored) == (("age",), ("St Depression",))


def test_a_models_own_columns_come_before_known_findings_of_the_same_name():
    own = [
        Finding("cholesterol_other", "cholesterol"),
        Finding("ward", "Where", "category", (Option("east wing", "East wing"), Option("2", "Two"))),
        Finding("ldl", "LDL", unit="mg/dL"),
    ]
    findings = [*own, *FINDINGS]
    patients = read(
        "cholesterol,Station,ldl\n2,EAST WING,90\n3,2.0,3 mmol/L\n", findings, aliases={"Station": "ward"}
    )
    assert recorded(patients, findings) == [
        {"cholesterol_other": 2, "ward": "east wing", "ldl": 90},
        {"cholesterol_other": 3, "ward": "2"},
    ]
    assert list(patients.errors) == [1]


def test_a_table_without_a_header_is_read_in_the_templates_order():
    row = "male,typical_angina,130,250,no,normal,120,yes,2.4,flat,1,normal\n"
    assert [each["age"] for each in recorded(read(f"61,{row}47,{row}"))] == [61, 47]


def test_a_lone_patient_without_a_header_is_not_taken_for_one():
    assert (
        recorded(read("61,male,typical_angina,130,250,no,lv_hypertrophy,120,yes,2.4,flat,1,normal"))[0]["age"]
        == 61
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n1,2\n", "No column"),
        ("1,2\n3,4\n", "No column"),
        ("BP,SBP\n120,130\n", "each be"),
        ("age,age\n50,60\n", "each be"),
    ],
)
def test_a_table_whose_columns_are_unclear_is_refused(text, cause):
    with pytest.raises(Refusal, match=cause):
        read(text)


def test_a_decimal_comma_before_an_empty_last_cell_does_not_shift_its_row():
    rows = "age,st_depression,vessels,thallium\n54,1.5,0,\n60,1,2,,\n61,0.5,1,normal\n"
    assert list(read(rows).errors) == [1]
    assert not read(rows.replace(",", ";")).errors


def test_ucis_chest_pain_labels_are_told_from_a_stray_asymptomatic():
    assert list(read("age,cp\n61,asymptomatic\n47,Typical angina\n55,None\n").errors) == [0]
    assert list(read("age,cp\n61,asymptomatic\n50,asymptomatic\n47,typical_angina\n").errors) == [0, 1, 2]


@pytest.mark.parametrize(("name", "other"), [("vessels", "0"), ("st_depression", "0"), ("exang", "no")])
def test_none_is_not_recorded_only_where_it_cannot_be_the_word_for_nought(name, other):
    assert list(read(f"age,{name}\n61,none\n47,1\n").errors) == [0]
    assert recorded(read(f"age,{name}\n61,none\n47,{other}\n"))[0] == {"age": 61}


def test_m_is_male_unless_it_may_be_mujer():
    assert [each["sex"] for each in recorded(read("age,sexe\n61,H\n47,F\n"))] == ["male", "female"]
    assert list(read("age,sexo\n61,H\n47,M\n").errors) == [1]
