"""A new export is read as the earlier ones were confirmed, and only what is new is asked."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from predictor.clinical.cases import combine
from predictor.tables.review.answers import Answers
from tests.unit.tables.samples import (
    accepted,
    column_of,
    decoded,
    patients,
    questions,
    recoded,
    review,
    table_of,
)

ROWS = 120
NAMES = [f"Ada Quill{at} 0113 496 0{at:03}" for at in range(ROWS)]


def quarter(seed, **changes):
    random = np.random.default_rng(seed)
    own = {"Stents": [0, 0, 1, 2], "Statin": ["Y", "N"], "Source": ["GP", "ED", "Ward"]}
    columns = {name: random.choice(cells, ROWS).tolist() for name, cells in (own | changes).items()}
    columns.setdefault("LDL", random.normal(120, 25, ROWS).round().tolist())
    coded = recoded(
        patients(ROWS, seed), "thallium", {"normal": 3, "fixed_defect": 6, "reversible_defect": 7}
    )
    return {"MRN": [f"A{seed}{row}" for row in range(ROWS)], **coded, **columns}


FIRST = accepted(quarter(1), coronary=True)


def next_quarter(columns, /, earlier=(FIRST,), **answers):
    return review(table_of(columns), Answers.from_json(answers), earlier=earlier)


def kinds(cases):
    return [(each.name, each.kind, each.unit, each.label) for each in cases.findings]


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"Stents": [0, 1]},
        {"Stents": [0]},
        {"Statin": ["Y"]},
        {"Statin": ["Yes", "no", ""]},
        {"Source": ["GP"]},
    ],
    ids=str,
)
def test_fewer_values_raise_no_question_and_change_no_kind(changes):
    later = next_quarter(quarter(2, **changes))
    assert kinds(later.cases()) == kinds(FIRST.cases())
    assert later.codebook.identifiers == ("MRN",)


def test_a_category_that_has_only_yes_and_no_this_quarter_is_still_one():
    first = accepted(quarter(1, Statin=["Y", "N", "Stopped"]))
    assert kinds(next_quarter(quarter(2), [first]).cases()) == kinds(first.cases())


def test_a_new_word_in_a_yes_or_no_column_is_the_one_question_and_is_asked_once():
    columns = quarter(2, Statin=["Y", "N", "Stopped"])
    (question,) = next_quarter(columns).questions
    assert (question.id, question.proposed) == ("values:Statin", {"Stopped": "missing"})
    second = next_quarter(columns, replies={question.id: {"Stopped": "no"}})
    assert decoded(second.cases(), "statin") == [cell == "Y" for cell in columns["Statin"]]
    third = next_quarter(quarter(3), [second, FIRST])
    fourth = next_quarter(columns, [third, second, FIRST])
    assert fourth.fingerprint == second.fingerprint
    assert len(combine([each.cases() for each in (FIRST, second, third, fourth)])) == 4 * ROWS


def test_a_new_category_is_proposed_unless_only_one_patient_has_it():
    columns = quarter(2, Source=["GP", "Self"])
    columns["Source"][0] = "Ada Quill"
    assert next_quarter(columns).questions[0].proposed == {"Ada Quill": "missing", "Self": "self"}
    assert set(decoded(accepted(columns, earlier=[FIRST]).cases(), "source")) == {"gp", "self", None}


def test_nothing_is_proposed_for_a_coding_that_has_shifted():
    first = accepted(quarter(1, Statin=[0, 1]))
    assert questions(next_quarter(quarter(2, Statin=[1, 2]), [first]))["values:Statin"].proposed is None


def test_an_added_column_is_the_one_question_and_a_respelt_header_is_none():
    columns = {name.upper(): cells for name, cells in quarter(2, BMI=[21.5, 30.2, 26]).items()}
    (question,) = next_quarter(columns).questions
    assert (question.id, question.proposed) == ("keep", {"BMI": "feature"})


def test_a_code_that_skips_a_quarter_keeps_its_meaning():
    columns = quarter(2)
    second = next_quarter(recoded(columns, "thallium", {3: 3, 6: 7, 7: 7}))
    assert list(questions(next_quarter(columns, [second]))) == ["meaning.thallium:thallium"]
    assert next_quarter(columns, [second, FIRST]).ready


@pytest.mark.parametrize("header", ["Source", "Statin", "Stents", "thallium"])
@pytest.mark.parametrize(
    "names", [NAMES, NAMES[:2] + ["GP"] * (ROWS - 2)], ids=["throughout", "in a few cells"]
)
def test_names_in_a_column_that_was_kept_are_proposed_as_left_out_and_never_shown(header, names):
    columns = quarter(2) | {header: names}
    asked = next_quarter(columns, columns={header: {"role": "feature"}})
    assert [(each.id, each.proposed) for each in asked.questions] == [(f"identifier:{header}", "ignore")]
    done = accepted(columns, earlier=[FIRST])
    assert column_of(done, header).role == "ignored"
    assert "Quill" not in json.dumps([asked.to_json(), done.to_json(), done.answers.to_json()])


def test_one_phone_number_among_small_numbers_is_noticed():
    columns = quarter(2)
    columns["Stents"][5] = "01134960123"
    assert list(questions(next_quarter(columns))) == ["identifier:Stents"]


def test_a_column_that_the_admin_brought_back_is_not_asked_about_while_its_values_are_the_same():
    drugs = {"Drug name": ["aspirin", "statin"]}
    first = accepted(quarter(1, **drugs), columns={"Drug name": {"role": "feature"}})
    assert "drug_name" in next_quarter(quarter(2, **drugs), [first]).cases().names


@pytest.mark.parametrize(("header", "factor"), [("LDL", 1 / 38.67), ("LDL", 10), ("st_depression", 0.1)])
def test_numbers_in_another_unit_are_asked_about_with_no_proposal(header, factor):
    columns = quarter(2)
    columns[header] = [round(number * factor, 2) for number in columns[header]]
    asked = questions(accepted(columns, earlier=[FIRST]))
    assert [each.proposed for each in asked.values() if each.column == header] == [None]


def test_a_reply_about_one_stray_cell_does_not_empty_a_column():
    columns = quarter(1)
    columns["resting_bp"][0] = 1400
    first, later = accepted(columns), quarter(2)
    later["resting_bp"][0] = 1300
    assert next_quarter(later, [first]).ready
    later["resting_bp"][:60] = [1300] * 60
    assert list(questions(next_quarter(later, [first]))) == ["range:resting_bp"]


@pytest.mark.parametrize("seed", range(2, 12))
def test_another_sample_of_the_same_clinic_raises_no_question(seed):
    assert next_quarter(quarter(seed)).ready


def test_the_admins_own_answers_outrank_the_earlier_ones():
    later = next_quarter(
        quarter(2), columns={"Stents": {"kind": "category"}}, replies={"keep": {"LDL": "ignored"}}
    )
    assert (column_of(later, "Stents").kind, column_of(later, "LDL").role) == ("category", "ignored")
    assert "cannot be combined" in str(later.notes)


CELLS = st.lists(
    st.sampled_from(["", "0", "1", "2", "2.5", "999", "Y", "n", "x", "GP", "<5"]), min_size=1, max_size=4
)


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(CELLS, CELLS)
def test_whatever_a_column_holds_next_quarter_it_can_be_combined_or_is_still_in_question(before, after):
    def columns(seed, cells):
        table = quarter(seed, Extra=cells)
        return {name: table[name] for name in ("age", "cholesterol", "max_heart_rate", "Extra", "outcome")}

    first = accepted(columns(1, before))
    later = accepted(columns(2, after), earlier=[first])
    if later.ready:
        assert len(combine([first.cases(), later.cases()])) == 2 * ROWS
        assert next_quarter(columns(2, after), [later, first]).fingerprint == later.fingerprint
    else:
        assert {question.column for question in later.questions} == {"Extra"}
