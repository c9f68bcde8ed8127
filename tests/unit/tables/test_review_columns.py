import json

import numpy as np
import pytest

from predictor.clinical.known import KNOWN, UCI_LAYOUT
from predictor.tables.formats.files import read_table
from predictor.tables.review.answers import Answers
from tests.unit.tables.samples import (
    accepted,
    as_csv,
    column_of,
    decoded,
    patients,
    questions,
    renamed,
    review,
    reviewed,
    rows_of,
    table_of,
)

CLEAN = patients()
ROWS = range(200)
ILL = [outcome == "present" for outcome in CLEAN["outcome"]]
PERSONAL = {
    "Pt ID": [70_001 + row * 37 % 1000 for row in ROWS],
    "MRN": [f"00{48_211 + row}" for row in ROWS],
    "Patientennummer": [f"500.{3 * row:03}" for row in ROWS],
    "PatientName": ["Okafor", "Lindqvist"] * 100,
    "Kennung": [f"K-{row:04}x" for row in ROWS],
    "Versicherung": [4_857_773_456 + row * 7919 % 100_003 for row in ROWS],
    "DOB": [19_000 + row * 13 for row in ROWS],
    "Seen": ["03/05/2024", "2024-05-04 10:30", "5 May 2024", "6.5.24"] * 50,
    "Admitted": [45_301 + row * 7 % 90 for row in ROWS],
    "History": [f"tight chest on hill number {row}" for row in ROWS],
    "Post code": ["Zetland", "Quorn"] * 100,
    "ZIP5": [44_106, 44_195] * 100,
    "Familienname": ["Okafor", "Lindqvist"] * 100,
    "Unit No": [310_007 + row * 7919 % 100_003 for row in ROWS],
    "Contact": [7_700_900_000 + row % 60 * 7919 for row in ROWS],
    "Ward book": [1_003 + row % 120 * 61 for row in ROWS],
    "Card": [1 + row * 7 % 701 for row in ROWS],
    "Who": [f"Person {chr(65 + row % 26)}{chr(97 + row % 3)}" for row in ROWS],
    "Sent by": ["Dr Okafor", "Dr Lindqvist"] * 100,
    "Reach": ["a@example.org", "b@example.org"] * 100,
    "Other": ["wife rang twice", "moved to Quorn", *[""] * 198],
    "Follow up": ["12/03/2021", *["awaited"] * 199],
    "Diagnosis": ["Lives alone at 12 High Street, and her daughter Ann is the carer"] * 2 + [""] * 198,
    "Seen by": ["Okafor", "Okafor", "Abara", "Abara", "Lindqvist", *[""] * 195],
    "Comments": ["sister of a nurse", ""] * 100,
}


@pytest.mark.parametrize("header", PERSONAL)
def test_identifiers_dates_and_free_text_are_left_out_and_never_shown(header):
    reading = reviewed({header: PERSONAL[header], **CLEAN})
    assert column_of(reading, header).role == "ignored"
    assert len(reading.cases().findings) == len(CLEAN) - 1
    kept = json.dumps([reading.to_json(), reading.answers.to_json()])
    assert not column_of(reading, header).range
    assert not [cell for cell in PERSONAL[header] if len(str(cell)) > 4 and str(cell) in kept]


def test_an_identifier_chosen_as_the_outcome_is_not_shown():
    reading = reviewed({**PERSONAL, **CLEAN}, label="Kennung")
    assert "too many different values" in reading.problems[0].message
    assert "K-0001x" not in str(reading.to_json())


def test_measurements_that_are_all_different_are_no_identifiers():
    random = np.random.default_rng(0)
    columns = {"Platelets": random.integers(90_000, 450_000, 200), "BMI": random.normal(27, 3, 200), **CLEAN}
    assert reviewed(columns).cases().names[:2] == ["platelets", "bmi"]


def test_the_admin_can_bring_back_a_column_that_was_left_out():
    columns = {"Drug name": ["aspirin", "aspirin", "statin", "statin"] * 50, **CLEAN}
    assert column_of(reviewed(columns), "Drug name").role == "ignored"
    assert "drug_name" in reviewed(columns, columns={"Drug name": {"role": "feature"}}).cases().names


def test_ordinary_names_are_safe_and_never_collide():
    headers = ["<script>", "=1+1", "a b", "a-b", "年龄", "体重", "reference ", "St Depression", "model"]
    columns = {header: ["<b>", "=2+2", "=2+2", "<b>"] * 50 for header in headers if header != "reference "}
    findings = reviewed({**columns, **CLEAN}).cases().findings[: len(columns)]
    names = [finding.name for finding in findings]
    assert all(name.isidentifier() and name.isascii() and name not in (*KNOWN, "model") for name in names)
    assert len(set(names)) == len(names)
    assert [finding.label for finding in findings] == list(columns)
    assert [option.label for option in findings[0].options] == ["<b>", "=2+2"]


@pytest.mark.parametrize(
    ("header", "cells", "kind"),
    [
        ("St Depression", [0, 0, 1, 1], "boolean"),
        ("Ca", [9.1, 9.4, 8.8, 10], "number"),
        ("FBS", [90, 131, 104, 88], "number"),
        ("ECG", ["normal", "AF", "paced", "normal"], "category"),
    ],
)
def test_a_namesake_of_a_known_finding_is_an_ordinary_column(header, cells, kind):
    columns = {header: cells * 50, "age": CLEAN["age"], "outcome": CLEAN["outcome"]}
    column = column_of(reviewed(columns), header)
    assert (column.finding, column.kind) == ("ordinary", kind)


def test_graded_cholesterol_is_not_taken_for_mmol():
    columns = {**CLEAN, "cholesterol": [1 + row % 3 for row in ROWS]}
    assert list(questions(reviewed(columns))) == ["identity:cholesterol"]
    assert decoded(accepted(columns).cases(), "cholesterol_other")[:3] == [1, 2, 3]


def test_codes_in_an_ordinary_column_can_be_named():
    said = {"Smoking": {"values": {"1": "Never", "2": "Former", "9": "missing"}}}
    cases = reviewed({"Smoking": [1, 2, 9, 1, 2] * 40, **CLEAN}, columns=said).cases()
    assert decoded(cases, "smoking_other")[:3] == ["never", "former", None]


def test_none_beside_another_word_for_no_is_still_a_value():
    cases = reviewed({"Complications": ["none", "nil"] * 100, **CLEAN}).cases()
    assert decoded(cases, "complications")[:2] == ["none", "nil"]


def test_a_column_of_ticks_is_yes_or_no():
    assert decoded(accepted({"Diabetic": ["x", "", "", "x"] * 50, **CLEAN}).cases(), "diabetes")[:2] == [
        True,
        False,
    ]


def test_an_outcome_without_a_usual_name_is_asked_for():
    columns = renamed(CLEAN, outcome="Finding at follow-up")
    assert questions(reviewed(columns))["label"].proposed == "Finding at follow-up"
    assert reviewed(columns, label="Finding at follow-up").ready


def test_a_file_without_a_header_is_offered_the_templates_order():
    table = read_table(as_csv(rows_of(CLEAN)[1:]))
    assert list(questions(review(table, Answers()))) == ["order"]
    assert accepted(table).cases().names == list(UCI_LAYOUT)
    assert accepted(table, replies={"order": "ordinary"}).cases().names[0] == "column_1"


LEAKS = {
    "Report": ["diseased" if ill else "clear" for ill in ILL],
    "LAD": ["stenotic" if ill and row % 2 else "open" for row, ill in enumerate(ILL)],
    "Worst lesion": [55 + row % 45 if ill else row % 50 for row, ill in enumerate(ILL)],
    "Stent length": [12 + row % 20 if ill and row % 5 else "" for row, ill in enumerate(ILL)],
    "vessels": [1 + row % 3 if ill else 0 for row, ill in enumerate(ILL)],
}


@pytest.mark.parametrize("header", LEAKS)
def test_a_column_that_gives_the_outcome_away_is_questioned(header):
    columns = {**CLEAN, header: LEAKS[header]}
    assert list(questions(reviewed(columns))) == [f"leak:{header}"]
    assert column_of(accepted(columns), header).role == "ignored"
    assert column_of(reviewed(columns, replies={f"leak:{header}": "keep"}), header).role == "feature"


def test_repeated_rows_are_questioned_and_one_of_each_is_kept():
    columns = {name: values + values[:50] for name, values in CLEAN.items()}
    assert "50 rows" in questions(reviewed(columns))["repeats"].message
    assert accepted(columns).fingerprint == reviewed(CLEAN).fingerprint


def test_rows_that_are_alike_by_chance_are_not_questioned():
    assert reviewed({name: CLEAN[name] for name in ("sex", "chest_pain", "outcome")}).ready


@pytest.mark.parametrize(("reply", "kept"), [("first", slice(0, 150)), ("last", slice(50, 200))])
def test_a_patient_with_several_visits_is_questioned(reply, kept):
    columns = {"MRN": [f"A{row % 150}" for row in ROWS], **CLEAN}
    assert list(questions(reviewed(columns))) == ["same_patient:MRN"]
    assert (
        decoded(reviewed(columns, replies={"same_patient:MRN": reply}).cases(), "age") == CLEAN["age"][kept]
    )


def test_a_wide_table_of_categories_has_a_reading_of_bounded_size():
    columns = {
        f"c{at}": [f"v{(row * 7 + at) % 40 // 2 * 2 + row // 100}" for row in ROWS] for at in range(200)
    }
    reading = reviewed({**columns, "outcome": CLEAN["outcome"]})
    assert sum(len(column.values) for column in reading.columns) <= 5_002
    assert len(reading.columns[0].values) + reading.columns[0].more_values == 40


def test_names_are_left_out_of_a_table_of_a_few_patients():
    assert (
        column_of(reviewed({"Who": ["Okafor", "Lindqvist", "Abara"], **patients(3)}), "Who").role == "ignored"
    )


def test_a_heart_rate_predicted_from_age_is_questioned():
    columns = {**CLEAN, "max_heart_rate": [220 - age for age in CLEAN["age"]]}
    assert questions(reviewed(columns))["predicted:max_heart_rate"].proposed == "ignore"
    assert "max_heart_rate" not in accepted(columns).cases().names


def test_several_unknown_outcome_words_are_not_all_proposed_as_disease():
    columns = {**CLEAN, "outcome": ["Normal", "Mild", "Severe", "Severe"] * 50}
    assert questions(reviewed(columns, coronary=True))["classes:outcome"].proposed is None


@pytest.mark.parametrize(
    ("header", "cells", "first"),
    [
        ("dobEF", [50 + row % 21 for row in ROWS], 50),
        ("Rate pressure product", [21_013 + row * 37 for row in ROWS], 21_013),
        ("Ref vessel diameter", [2.5 + row / 100 for row in ROWS], 2.5),
        ("Exercise time", [f"{4 + row % 9}:{30 - row % 20}" for row in ROWS], 4.5),
        ("Peak BP", [f"{170 + row % 7}/90" for row in ROWS], 170),
        ("LDL", [f"{159 - row % 70}{' (H)' * (row % 70 < 30)}" for row in ROWS], 159),
    ],
)
def test_a_measurement_is_proposed_as_kept(header, cells, first):
    assert accepted({header: cells, **CLEAN}).cases().values[0, 0] == first


def test_a_column_of_the_files_own_is_used_only_once_it_is_kept():
    table = table_of({"LDL": CLEAN["cholesterol"][::-1], "Ward": ["East", "West"] * 100, **CLEAN})
    unseen = review(table, Answers())
    assert questions(unseen)["keep"].proposed == {"LDL": "feature", "Ward": "feature"}
    assert column_of(unseen, "LDL").role == "feature"
    assert not review(table, Answers(replies={"keep": {"LDL": "feature"}})).ready
    kept = review(table, Answers(replies={"keep": {"LDL": "feature", "Ward": "ignored"}}))
    assert kept.cases().names[:2] == ["ldl", "age"]
    assert kept.codebook.left_out == ("Ward",)
