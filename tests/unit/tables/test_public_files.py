from functools import cache

import numpy as np
import pytest

from predictor.clinical import statlog
from predictor.tables.codebook.decoding import apply
from predictor.tables.formats.files import read_table
from predictor.tables.overlap import find_repeats
from predictor.tables.problems import Refusal
from predictor.tables.review.answers import Answers
from tests.real_data import real_file
from tests.unit.tables.samples import accepted, column_of, questions, review

STATLOG = statlog.load()
STORED = [("statlog", STATLOG)]
# Rows and diseased patients, once every proposal is accepted.
CLEVELAND = {
    "uci/heart.dat": (270, 120),
    "uci/processed.cleveland.data": (303, 139),
    "weka/heart-statlog.arff": (270, 120),
    "weka/heart-c.arff": (303, 138),
    "recoded/Heart_Disease_Prediction.csv": (270, 120),
    "recoded/islr_Heart.csv": (303, 139),
    "recoded/kaggle303_heart.csv": (303, 138),
    "recoded/kaggle1025_heart.csv": (302, 138),
    "recoded/heart_cleveland_upload.csv": (297, 137),
}
OTHERS = {
    "uci/processed.hungarian.data": (294, 106),
    "weka/labor.arff": (57, None),
    "weka/soybean.arff": (683, None),
    "other/Z-Alizadeh sani dataset.xlsx": (303, 216),
    "other/extention_ZAlizadeh_sani_dataset.csv": (303, 216),
    "other/framingham.csv": (4240, 644),
    "other/cardio_train.csv": (70_000, 34_979),
    "other/arrhythmia.data": (452, None),
}
OTHER_OUTCOMES = [name for name in OTHERS if "hungarian" not in name and "Alizadeh" not in name]


@cache
def table(name):
    return read_table(real_file(name).read_bytes())


@cache
def confirmed(name, **replies):
    if "cardio_train" in name:  # nothing is proposed for its codes
        replies["meaning.sex:gender"] = {"1": "female", "2": "male"}
    return accepted(table(name), STORED, coronary=name not in OTHER_OUTCOMES, replies=replies)


@pytest.mark.parametrize(("name", "expected"), (CLEVELAND | OTHERS).items())
def test_accepting_the_proposals_gives_the_right_rows_and_diseased(name, expected):
    reading = confirmed(name)
    assert (len(reading.cases()), reading.counts.get("present")) == expected
    assert bool(reading.overlaps) == (name in CLEVELAND)


@pytest.mark.parametrize("name", CLEVELAND)
def test_a_patient_reads_the_same_from_every_file(name):
    cases = confirmed(name).cases()
    rows = find_repeats(cases, STATLOG).rows
    assert cases.findings == STATLOG.findings
    assert (rows >= 0).sum() >= 269  # some copies of Cleveland have one patient altered
    assert np.array_equal(cases.values[rows >= 0], STATLOG.values[rows[rows >= 0]])
    assert np.array_equal(cases.outcomes[rows >= 0], STATLOG.outcomes[rows[rows >= 0]])


def test_files_that_hold_one_table_share_a_fingerprint():
    names = [name for name, (rows, _) in CLEVELAND.items() if rows == 270]
    assert len({confirmed(name).fingerprint for name in names}) == 1
    assert confirmed("recoded/islr_Heart.csv").fingerprint != confirmed(names[0]).fingerprint


@pytest.mark.parametrize("stored", [STORED, []], ids=["by matching", "by the findings alone"])
def test_the_inverted_label_is_questioned(stored):
    question = questions(review(table("recoded/kaggle303_heart.csv"), Answers(), stored))["classes:target"]
    assert "inverted" in question.message
    assert question.proposed == {"0": "present", "1": "absent"}


def test_repeated_patients_can_be_kept():
    reading = accepted(table("recoded/kaggle1025_heart.csv"), STORED, replies={"repeats": "keep"})
    assert (reading.rows, reading.counts["present"]) == (1025, 499)


def test_only_the_angiogram_columns_are_taken_for_leaks():
    leaks = [
        question.column
        for name in CLEVELAND | OTHERS
        for question in confirmed(name).answered
        if question.id.startswith("leak")
    ]
    assert leaks == ["LAD", "LCX", "RCA"]


def test_the_merge_conflict_is_refused_with_its_lines():
    with pytest.raises(Refusal) as refused:
        table("recoded/heart_cleveland_upload.mergeconflict.csv")
    assert [problem.line for problem in refused.value.problems] == [1, 299, 597]


def test_namesakes_of_known_findings_stay_ordinary():
    assert column_of(confirmed("other/framingham.csv"), "heartRate").finding == "ordinary"
    assert column_of(confirmed("other/cardio_train.csv"), "cholesterol").name == "cholesterol_other"
    assert column_of(confirmed("other/Z-Alizadeh sani dataset.xlsx"), "St Depression").kind == "boolean"


def test_another_site_shares_no_patient_with_statlog():
    repeats = find_repeats(confirmed("uci/processed.hungarian.data").cases(), STATLOG)
    assert repeats.certain
    assert not repeats.repeated.any()


@pytest.mark.parametrize("name", CLEVELAND | OTHERS)
def test_a_file_scores_by_its_codebook_with_the_values_that_it_trained_with(name):
    cases = confirmed(name, repeats="keep").cases()
    decoded = apply(table(name), confirmed(name).codebook, cases.findings)
    assert not any(column.faults() for column in decoded.columns)
    assert np.array_equal(decoded.values(), cases.values, equal_nan=True)
