"""A batch never scores a cell or a row as something that it is not."""

import csv
import io

import pytest

from predictor.services.assessment import file_scoring
from predictor.services.errors import Invalid
from predictor.services.versions import serving


@pytest.fixture
def score(prepared):
    def rows_of(header, *lines):
        scored = file_scoring.score(serving.live("coronary"), "\n".join([header, *lines]).encode())
        return list(csv.DictReader(io.StringIO(scored.csv.decode())))

    return rows_of


@pytest.mark.parametrize(
    ("header", "cells", "scored"),
    [
        ("Calcium score", [0, 1, 3, 2, 0], False),
        ("CAC", [1, 2, 4, 9], False),
        ("Calcium score", [0, 0, 0, 3], True),
        ("Calcium score", [0, 2, 3, 140], True),
        ("Calcium score (Agatston units)", [0, 1, 3], True),
    ],
)
def test_grades_of_calcium_are_withheld_and_scores_are_not(score, header, cells, scored):
    rows = score(f"age,sex,{header}", *(f"60,male,{cell}" for cell in cells))
    assert {bool(row["diagnosis"]) for row in rows} == {scored}


def test_two_columns_for_one_finding_stop_a_file_only_if_the_finding_is_used(score):
    assert score("age,sex,SBP,Resting BP", "60,male,140,85")[0]["not_used"] == "SBP and Resting BP"
    with pytest.raises(Invalid, match="could each be st_depression"):
        score("age,sex,oldpeak,ST dep", "60,male,1,2")


def test_a_letter_after_a_pressure_is_no_unit(score):
    (row,) = score("age_y,sex,rest_bp_s,rest_bp_d", "60,male,140,85")
    assert (row["error"], "rest_bp" in row["warnings"], "age" in row["missing"]) == ("", False, False)


@pytest.mark.parametrize("column", ["st_depression", "exercise_angina"])
def test_a_failed_formula_is_read_as_not_done_with_a_warning(score, column):
    rows = score(f"age,sex,{column}", "60,male,#N/A", "60,male,#DIV/0!", "60,male,", "60,male,0")
    assert [column in row["warnings"] for row in rows[:3]] == [True, True, False]
    assert rows[0]["probability"] == rows[2]["probability"]


def test_a_limit_is_called_one(score):
    error = score("age,sex,st_depression", "60,male,<1", "60,male,2")[0]["error"]
    assert ("is a limit" in error, "mV" in error) == (True, False)


def test_a_subtotal_and_an_overlong_reference_are_errors(score):
    lines = ["A1,50,140", "Ward mean,55,150", f"{'x' * 201},60,160", f"{'x' * 200},60,160", "A4,70,130"]
    rows = score("reference,age,max_heart_rate", *lines)
    assert [bool(row["error"]) for row in rows] == [False, True, True, False, False]
    assert [bool(row["probability"]) for row in rows] == [True, False, False, True, True]
