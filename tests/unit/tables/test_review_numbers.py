import pytest

from predictor.tables.formats.files import read_table
from predictor.tables.review.reading import Range
from tests.unit.tables.samples import (
    accepted,
    as_xlsx,
    column_of,
    decoded,
    patients,
    questions,
    renamed,
    reviewed,
    with_cells,
)

CLEAN = patients(60)


def with_column(cells, header="Lab"):
    return {header: (cells * 60)[:60], **CLEAN}


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,5", "1,250", "\u22122"], [1.5, 1.25, -2]),
        (["1.5", "1,250", "1,234,567.5"], [1.5, 1250, 1_234_567.5]),
        (["1.234,5", "1.250", "7"], [1234.5, 1250, 7]),
        (["1 250", "1\u00a0300", "1'400"], [1250, 1300, 1400]),
        (["1.250", "1.375", "2"], [1.25, 1.375, 2]),
        (["1e3", "+2", ".5"], [1000, 2, 0.5]),
        (["70 kg", "80kg", "\uff17\uff15"], [70, 80, 75]),
        (["3", "None", "4"], [3, None, 4]),
    ],
)
def test_numbers_are_read_as_people_write_them(cells, numbers):
    assert decoded(reviewed(with_column(cells)).cases(), "lab")[:3] == numbers


@pytest.mark.parametrize(
    ("cell", "thousands", "decimals"), [("1,250", "point", "comma"), ("1.250", "comma", "point")]
)
def test_a_number_with_two_readings_is_never_guessed(cell, thousands, decimals):
    columns = {"lab": [cell, 950, 870, 910], "outcome": ["absent", "present"] * 2}
    assert questions(reviewed(columns))["decimal_mark:lab"].proposed is None
    for reply, number in ((thousands, 1250), (decimals, 1.25)):
        assert reviewed(columns, replies={"decimal_mark:lab": reply}).cases().values[0, 0] == number


@pytest.mark.parametrize(
    "marker", ["", "?", "NA", "n/a", "#N/A", "NULL", "-", ".", "not done", "-9", "-9.0", 0]
)
def test_missing_markers_need_no_question(marker):
    assert decoded(reviewed(with_cells(CLEAN, "cholesterol", {2: marker})).cases(), "cholesterol")[0] is None


@pytest.mark.parametrize(
    ("header", "suffix"), [("Chol (mmol/L)", ""), ("chol_mmol_l", ""), ("cholesterol", ""), ("TC", " mmol/l")]
)
def test_cholesterol_is_converted_from_mmol(header, suffix):
    columns = {**CLEAN, "cholesterol": [f"{5 + row / 10:.1f}{suffix}" for row in range(60)]}
    reading = reviewed(renamed(columns, cholesterol=header))
    assert decoded(reading.cases(), "cholesterol")[0] == 193.35
    assert [note.message for note in reading.notes] == ["Converted from mmol/L to mg/dL."]


def test_age_in_days_is_converted_once_confirmed():
    columns = {**CLEAN, "age": [years * 365.25 for years in CLEAN["age"]]}
    assert questions(reviewed(columns))["unit:age"].proposed == "days"
    assert decoded(accepted(columns).cases(), "age") == CLEAN["age"]


def test_systolic_is_read_from_a_pair_of_pressures():
    columns = {**CLEAN, "resting_bp": [f"{systolic}/80" for systolic in CLEAN["resting_bp"]]}
    assert decoded(reviewed(columns).cases(), "resting_bp") == CLEAN["resting_bp"]


@pytest.mark.parametrize(
    ("cell", "topic"), [(1400, "impossible"), ("refused", "unreadable"), ("9 kg", "unreadable")]
)
def test_a_cell_that_cannot_be_right_is_shown_with_its_line(cell, topic):
    columns = with_cells(CLEAN, "resting_bp", {7: cell})
    id = f"{topic}:resting_bp"
    (example,) = questions(reviewed(columns))[id].examples
    assert (example.line, example.column, example.message) == (7, "resting_bp", f"“{cell}”")
    assert decoded(reviewed(columns, replies={id: "missing"}).cases(), "resting_bp")[5] is None
    without = reviewed(columns, replies={id: "leave_out"})
    assert (without.rows, without.rows_in_file) == (59, 60)
    assert "line 7" in without.notes[0].message


def test_stray_text_is_not_kept_once_it_is_dealt_with():
    assert "Okafor" not in str(accepted(with_cells(CLEAN, "age", {7: "ask Dr Okafor"})).to_json())


def test_a_limit_may_stand_for_its_number():
    columns = with_cells(with_column([6, 14, 9]), "Lab", {2: "<5"})
    assert list(questions(reviewed(columns))) == ["bounds:Lab"]
    assert decoded(accepted(columns).cases(), "lab")[0] == 5


def test_a_lone_minus_nine_is_questioned_but_a_real_one_is_not():
    assert questions(reviewed(with_column([3, 8, -9])))["outliers:Lab"].proposed == "missing"
    assert reviewed(with_column([3, -20, -9])).ready


def test_depression_written_as_negative_is_questioned():
    columns = {**CLEAN, "st_depression": [-depth for depth in CLEAN["st_depression"]]}
    assert decoded(accepted(columns).cases(), "st_depression") == CLEAN["st_depression"]


def test_an_ordinary_number_takes_its_unit_from_the_header_or_the_admin():
    columns = with_column([2.1, 3.4, 5], "LDL (mmol/L)")
    column = column_of(reviewed(columns), "LDL (mmol/L)")
    assert (column.name, column.label, column.unit) == ("ldl", "LDL", "mmol/L")
    assert column.range == Range(2.1, 3.4, 5)
    finding = reviewed(columns, columns={"LDL (mmol/L)": {"label": "Low", "unit": "mM"}}).cases().findings[0]
    assert (finding.name, finding.label, finding.unit) == ("ldl", "Low", "mM")


def test_a_workbooks_stored_numbers_are_told_from_text_with_a_thousands_separator():
    rows = [["stored", "text", "outcome"], [1.025, "1.025", "present"], [1.125, "2,5", "absent"]]
    assert accepted(read_table(as_xlsx(rows))).cases().values[0].tolist() == [1.025, 1025]


@pytest.mark.parametrize(
    ("header", "cells", "code"),
    [
        ("cholesterol", [210, 305, 260], 999),
        ("LVEF", [45, 60, 55], -88),
        ("NYHA", [1, 2, 4], 9),
        ("BMI", [22.5, 31.2, 70.1], 99.9),
        ("st_depression", [0, 1.5, 4], 9.9),
    ],
)
def test_a_code_for_missing_is_questioned_and_goes_into_the_codebook(header, cells, code):
    columns = {header: [code, *cells] * 15, "age": CLEAN["age"], "outcome": CLEAN["outcome"]}
    assert list(questions(reviewed(columns))) == [f"outliers:{header}"]
    assert accepted(columns).codebook.entries[0].meanings == {str(code): "missing"}


def test_grades_of_calcium_are_not_read_as_scores_unless_the_admin_says_so():
    columns = with_column([0, 1, 2, 0, 3], "Calcium score")
    assert list(questions(reviewed(columns))) == ["grades:Calcium score"]
    assert accepted(columns).cases().names[0] == "calcium_score_other"
    (entry, *_) = reviewed(columns, replies={"grades:Calcium score": "keep"}).codebook.entries
    assert (entry.name, entry.unit) == ("calcium_score", "Agatston units")
    assert reviewed(with_column([0, 1, 2, 0, 130], "Calcium score")).ready


def test_a_letter_that_tells_two_pressures_apart_is_no_unit():
    columns = renamed(with_column([70, 85, 90], "rest_bp_d"), resting_bp="rest_bp_s")
    reading = reviewed(columns)
    assert decoded(reading.cases(), "resting_bp") == CLEAN["resting_bp"]
    assert (column_of(reading, "rest_bp_d").finding, column_of(reading, "rest_bp_d").unit) == ("ordinary", "")


def test_a_subtotal_within_the_table_is_asked_about():
    columns = {name: CLEAN[name] for name in ("age", "cholesterol", "outcome")}
    columns = with_cells({"MRN": [f"A{row}" for row in range(60)], **columns}, "MRN", {9: "Ward 2 mean"})
    reading = accepted(with_cells(columns, "outcome", {9: ""}), coronary=True)
    assert ([each.id for each in reading.answered], reading.rows, reading.untested) == (["subtotals"], 59, 0)
