"""Columns that say whose a row is: left out of a model, given back by a batch, and used to join rows."""

import numpy as np
import pytest

from predictor.tables.formats.files import read_table
from predictor.tables.review.answers import Answers
from predictor.tables.row_reports import reference_among
from tests.unit.tables.samples import (
    accepted,
    as_csv,
    column_of,
    decoded,
    patients,
    review,
    reviewed,
    table_of,
)


@pytest.mark.parametrize(
    ("header", "values", "role"),
    [
        ("Name", ["Okafor", "Lindqvist"], "ignored"),
        ("Consultant", ["1", "2"], "ignored"),
        ("Sent", ["'Dr Okafor'", "'Dr Lindqvist'"], "ignored"),
        ("Who", [f"Okafor{letter}" for letter in "abcdefghijklmnopqrst"], "ignored"),
        ("Rhythm", ["sinus", "paced"], "feature"),
        (
            "NYHA",
            [
                "'No limitation of ordinary physical activity'",
                "'Slight limitation of such activity, at most'",
            ],
            "feature",
        ),
        ("ICD", [f"I{code}" for code in range(20, 35)], "feature"),
        ("Protocol", ["1001", "1002", "1003", "1004", "1005"], "feature"),
    ],
)
def test_a_declared_category_may_still_name_people(header, values, role):
    lines = ["@relation ward", f"@attribute {header} {{{','.join(values)}}}", "@attribute age numeric"]
    lines += ["@attribute outcome {absent,present}", "@data"]
    lines += [f"{values[row % len(values)]},{40 + row},{('absent', 'present')[row > 9]}" for row in range(20)]
    assert column_of(accepted(read_table("\n".join(lines).encode())), header).role == role


@pytest.mark.parametrize(("count", "step", "visits"), [(40, 1, 2), (120, 7, 2), (120, 7, 3)])
def test_short_record_numbers_are_left_out_when_every_patient_returns(count, step, visits):
    columns = {"Card": [101 + step * each for each in range(count)] * visits, **patients(count * visits)}
    assert column_of(reviewed(columns), "Card").role == "ignored"


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("numbers", "count", "most_visits"),
    [(range(100, 1000), 25, 1), (range(100, 1000), 80, 4), (range(201, 330), 100, 3), (range(1, 61), 60, 4)],
)
def test_few_short_record_numbers_are_left_out_however_patients_return(numbers, count, most_visits, seed):
    random = np.random.default_rng(seed)
    cards = random.choice(numbers, count, replace=False).repeat(random.integers(1, most_visits + 1, count))
    done = reviewed({"Card": cards, **patients(len(cards))})
    assert (column_of(done, "Card").role, done.codebook.identifiers) == ("ignored", ("Card",))


@pytest.mark.parametrize(("header", "first"), [("HR No", 101), ("PR", 4_000_101)])
def test_a_record_number_is_left_out_though_its_header_could_be_a_measurements(header, first):
    columns = {header: [first + 7 * row for row in range(60)], **patients(60)}
    assert column_of(reviewed(columns), header).role == "ignored"


@pytest.mark.parametrize(
    "cards",
    [
        range(101, 521, 7),
        [f"Okafor{' van der' * (at > 56)} {chr(65 + at % 26)}{'abc'[at % 3]}" for at in range(60)],
    ],
    ids=["numbers", "names"],
)
def test_returning_patients_are_asked_about_under_any_header(cards):
    visits = {"Card": [cards[row % 60] for row in range(90)], **patients(90)}
    assert reviewed(visits).ready  # the ages differ, so these are not the same people
    visits["age"][60:] = [age + 1 for age in visits["age"][:30]]
    assert [question.id for question in reviewed(visits).questions] == ["same_patient:Card"]
    assert accepted(visits).rows == 60


@pytest.mark.parametrize("rows", [60, 200, 2_000])
def test_whole_measurements_that_repeat_by_chance_are_kept(rows):
    random = np.random.default_rng(0)
    columns = {"QTc": random.normal(420, 30, rows).round(), "Waist": random.integers(70, 120, rows)}
    columns["Lab 7"] = random.lognormal(5, 0.3, rows).round()
    assert reviewed({**columns, **patients(rows)}).cases().names[:3] == ["qtc", "waist", "lab_7"]


@pytest.mark.parametrize(
    "headers",
    [
        ("Machine ID", "Patient ID"),
        ("Return visit ID", "Patient ID"),
        ("Recording ID", "Patient ID"),
        ("Patient ID", "HOSPITALNUMBER"),
        ("Patient ID", "Patient's NHS number"),
        ("Ref vessel diameter", "No"),
        ("No", "Hospital ref #"),
        ("No", "Dossier"),
        ("No", "N° de dossier"),
        ("No", "病历号"),
    ],
)
def test_the_reference_is_the_patients_own_number(headers):
    assert reference_among(list(table_of({each: [1, 2] for each in headers}).columns)).source == headers[1]


def redcap_export(order, record_id):
    rows = []
    for record in range(6):
        outcome = ("absent", "present")[record % 2]
        rows += [[record, "baseline", 50 + record // 2, "", outcome, 7]]
        rows += [[record, "test", "", 140 + 5 * record, "", 7]]
    rows.insert(0, [record_id, "redcap_event_name", "age", "max_hr", "outcome", "site_id"])
    return review(read_table(as_csv([[row[at] for at in order] for row in rows])), Answers())


@pytest.mark.parametrize("record_id", ["record_id", "study_id"])
@pytest.mark.parametrize("order", [(0, 2, 3, 4, 1), (1, 0, 2, 3, 4), (2, 1, 3, 0, 4), (5, 1, 2, 3, 0, 4)])
def test_a_reordered_redcap_export_is_joined(order, record_id):
    cases = redcap_export(order, record_id).cases()
    assert decoded(cases, "max_heart_rate") == list(range(140, 170, 5))


def test_a_redcap_export_without_its_record_id_says_that_it_is_not_joined():
    assert "not joined" in str(redcap_export((5, 2, 3, 4, 1), "record_id").notes)
