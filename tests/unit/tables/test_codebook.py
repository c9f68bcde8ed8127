import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from predictor.clinical.finding import Finding
from predictor.clinical.known import KNOWN
from predictor.tables.codebook.decoding import apply
from predictor.tables.codebook.mismatches import find_mismatches
from predictor.tables.codebook.naming import by_names
from predictor.tables.codebook.record import Codebook, Entry
from predictor.tables.formats.files import read_table
from predictor.tables.review.answers import Answers
from predictor.tables.review.reading import Reading
from tests.unit.tables.samples import (
    accepted,
    as_csv,
    decoded,
    patients,
    questions,
    recoded,
    review,
    table_of,
)

FINDINGS = [*KNOWN.values(), Finding("ldl", "LDL", unit="mg/dL")]
HEADER = ["id", "sex", "cp", "exang", "ca", "chol", "oldpeak", "calcium_score", "ldl"]
CELLS = ["", "0", "1", "2", "-9", "999", "5.2", "1,250", "1.250", "2,5", "<5", "3 mmol/L", "120/80", "8:07"]
CELLS += ["yes", "Y", "T", "F", "M", "H", "none", "asymptomatic", "typical angina", "=1+1"]
CONFIRMED = Codebook(
    (
        Entry("sex", "sex", {"1": "male", "2": "female"}),
        Entry("oldpeak", "st_depression", unit="mV", decimal_mark=",", negated=True),
        Entry("ldl", "ldl", {"999": "missing"}, uses_bounds=True, treated_as_missing=("unreadable",)),
    )
)


def results(rows, codebook):
    table = read_table(as_csv([HEADER, *(["p", *row] for row in rows)], delimiter=";"), every_row=True)
    read = apply(table, codebook or by_names(table, FINDINGS), FINDINGS)
    said = [(each.faults() | each.remarks(), each.column.codes) for each in read.columns]
    return [
        (str(values), [messages.get(codes[row]) for messages, codes in said])
        for row, values in enumerate(read.values().tolist())
    ]


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(
    st.lists(st.lists(st.sampled_from(CELLS), min_size=8, max_size=8), min_size=2, max_size=12),
    st.sampled_from([None, CONFIRMED]),
)
def test_a_row_is_read_the_same_alone_as_among_any_others(rows, codebook):
    assert results(rows, codebook) == [results([row], codebook)[0] for row in rows]


def test_a_codebook_and_a_reading_come_back_from_json_as_they_were():
    done = accepted(
        {"LDL": [90, 999, 120, "high"] * 50, **recoded(patients(), "sex", {"female": 2, "male": 1})}
    )
    assert Codebook.from_json(json.loads(json.dumps(done.codebook.to_json()))) == done.codebook
    assert Reading.from_json(json.loads(json.dumps(done.to_json()))) == done.reading


@pytest.mark.parametrize(
    ("header", "cells", "withheld"),
    [
        ("exang", ["1", "2"] * 5 + ["yes", ""], {"1", "2"}),
        ("exang", ["1"] * 90 + ["2"], {"1", "2"}),
        ("exang", ["1"] * 90 + ["2"] * 5 + ["0"], {"0", "1", "2"}),
        ("cp", ["asymptomatic", "typical angina"] * 5, {"asymptomatic", "typical angina"}),
        ("cp", ["asymptomatic", "none"] * 5, set()),
        ("exang", ["1", "0", "9"] * 5, set()),
        ("exang", ["2", *["1", "0"] * 5], set()),
        ("Ca", ["2.4", "2.3"] * 5 + ["2"], {"2", "2.3", "2.4"}),
        ("sex", ["H", "M"], {"M"}),
        ("sex", ["H", "M", "F"], set()),
    ],
)
def test_a_column_in_another_coding_is_withheld_and_a_slip_is_not(header, cells, withheld):
    table = table_of({"age": [60] * len(cells), header: cells})
    found = find_mismatches(apply(table, by_names(table, FINDINGS), FINDINGS)).values()
    assert {cell for each in found for cell in table.columns[1].spellings[each.withheld]} == withheld


@pytest.mark.parametrize(
    ("name", "meanings", "cells", "withheld"),
    [
        ("exercise_angina", {"1": "no", "2": "yes"}, ["0", "1"], {"0", "1"}),
        ("exercise_angina", {"1": "no", "2": "yes"}, ["no", "yes", "-9"], set()),
        ("exercise_angina", {"0": "no"}, ["0", "1"], set()),
        ("sex", {"m": "female", "h": "male"}, ["F", "M"], {"F", "M"}),
        ("chest_pain", {"asy": "typical_angina", "ta": "none"}, ["none", "TA"], {"none", "TA"}),
    ],
)
def test_where_a_value_was_confirmed_against_its_plain_sense_no_other_is_taken_plainly(
    name, meanings, cells, withheld
):
    table = table_of({"age": [60] * 5 * len(cells), name: cells * 5})
    read = apply(table, Codebook((Entry(name, name, meanings),)), FINDINGS)
    found = find_mismatches(read).values()
    assert {cell for each in found for cell in table.columns[1].spellings[each.withheld]} == withheld
    assert bool(read.columns[0].faults()) == bool(withheld)


def test_a_column_that_was_confirmed_as_mostly_not_recorded_fits_its_codebook():
    table = table_of({"ldl": ["pending"] * 30 + [90, 120], "age": [60] * 32})
    assert not find_mismatches(apply(table, CONFIRMED, FINDINGS))


def test_a_confirmed_option_that_a_model_lacks_is_not_recorded_as_in_a_test():
    model, later = (
        accepted({"Rhythm": rhythms * 20, **patients(20 * len(rhythms))})
        for rhythms in (["sinus", "paced"], ["sinus", "paced", "flutter"])
    )
    findings = model.cases().findings
    table = table_of({"Rhythm": ["sinus", "paced", "flutter"] * 20, **patients(60)})
    read = apply(table, later.codebook, findings)
    assert not any(each.faults() for each in read.columns)
    tested = later.cases().recode(findings, model.cases().classes)
    assert np.array_equal(read.values(), tested.values, equal_nan=True)


def redcap(second_test=""):
    rows = [
        [
            "record_id",
            "redcap_repeat_instrument",
            "redcap_repeat_instance",
            "age",
            "max_hr",
            "cad",
            "ett_complete",
        ]
    ]
    for record in range(6):
        rows += [[record, "", "", 50 + 3 * record, "", ("absent", "present")[record % 2], ""]]
        rows += [[record, "ett", 1, "", 140 + 5 * record, "", 2], [record, "ett", 2, "", second_test, "", 0]]
    return read_table(as_csv(rows))


def test_a_redcap_patients_rows_are_joined_and_its_bookkeeping_is_left_out():
    cases = review(redcap(), Answers()).cases()
    assert cases.names == ["age", "max_heart_rate"]
    assert decoded(cases, "max_heart_rate") == list(range(140, 170, 5))


def test_a_form_that_was_repeated_is_asked_about_and_a_batch_follows_the_answer():
    table = redcap(second_test=99)
    assert list(questions(review(table, Answers()))) == ["repeated_forms"]
    done = review(table, Answers(replies={"repeated_forms": "last"}))
    assert decoded(done.cases(), "max_heart_rate") == [99] * 6
    assert np.array_equal(apply(table, done.codebook, done.cases().findings).values(), done.cases().values)
    assert len(apply(table, by_names(table, FINDINGS), FINDINGS).table.damaged) == 6
