import contextlib
import json

import arff
from hypothesis import given, settings
from hypothesis import strategies as st

from predictor.clinical.known import KNOWN
from predictor.tables.codebook.decoding import apply
from predictor.tables.codebook.mismatches import find_mismatches
from predictor.tables.codebook.naming import by_names
from predictor.tables.formats.files import read_table
from predictor.tables.problems import Refusal
from predictor.tables.review.answers import Answers, InvalidAnswers
from tests.unit.tables.samples import (
    accepted,
    as_csv,
    as_ods,
    as_xls,
    as_xlsx,
    decoded,
    patients,
    review,
    rows_of,
    table_of,
)

QUICK = settings(derandomize=True, deadline=None, database=None, max_examples=150)
WORDS = ["Süd", "east wing", "a, b", "a;b", 'the "old" one', "<script>", "x|y", "it's"]
COLUMNS = {
    "age": st.integers(18, 110),
    "st_depression": st.integers(0, 60).map(lambda tenths: tenths / 10),
    "chest_pain": st.sampled_from([option.name for option in KNOWN["chest_pain"].options]),
    "Größe, in cm": st.integers(15_000, 19_999).map(lambda hundredths: hundredths / 100),
    "Ward": st.sampled_from(WORDS),
}


@st.composite
def tables(draw):
    count = draw(st.integers(2, 12))
    names = draw(st.lists(st.sampled_from(list(COLUMNS)), min_size=2, unique=True))
    columns = {
        name: draw(st.lists(COLUMNS[name] | st.just(""), min_size=count, max_size=count)) for name in names
    }
    return {**columns, "outcome": [("absent", "present")[row % 2] for row in range(count)]}


@st.composite
def text_files(draw, rows):
    separator = draw(st.sampled_from(",;\t| "))
    marker = draw(st.sampled_from(["?", "NA", "n/a", "NULL", *([""] if separator != " " else [])]))
    mark = draw(st.sampled_from(".,"))
    case = draw(st.sampled_from([str, str.upper]))
    body = [
        [case(cell) or marker if isinstance(cell, str) else str(cell).replace(".", mark) for cell in row]
        for row in rows[1:]
    ]
    title = draw(st.sampled_from([[], [["Export"], []]]))
    trailing = draw(st.sampled_from([[], [""]]))
    return as_csv(
        [*title, *(row + trailing for row in [rows[0], *body])],
        draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"])),
        delimiter=separator,
        lineterminator=draw(st.sampled_from(["\n", "\r\n", "\r"])),
    )


def test_spaces_part_a_table_whose_every_row_holds_another_mark():
    columns = {"st_depression": [4.6, 0.5], "Ward": ["a;b", "x|y"], "outcome": ["absent", "present"]}
    assert_reads_as(b"Export\n\nst_depression Ward outcome\n4,6 a;b absent\n0,5 x|y present\n", columns)


def as_arff(rows):
    kinds = [(name, "STRING" if name in ("chest_pain", "Ward", "outcome") else "REAL") for name in rows[0]]
    return arff.dumps({"relation": "made_up", "attributes": kinds, "data": rows[1:]}).encode()


def assert_reads_as(data, columns):
    table = read_table(data)
    assert [column.source for column in table.columns] == list(columns)
    assert review(table, Answers()).fingerprint == review(table_of(columns), Answers()).fingerprint
    findings = [KNOWN[name] for name in columns if name in KNOWN]
    if findings:
        values = apply(table, by_names(table, findings), findings).values()
        for finding, codes in zip(findings, values.T, strict=True):
            assert [finding.decode(code) for code in codes] == [
                None if cell == "" else cell for cell in columns[finding.name]
            ]


@QUICK
@given(tables(), st.data())
def test_a_table_saved_as_text_in_any_way_reads_back_the_same(columns, data):
    assert_reads_as(data.draw(text_files(rows_of(columns))), columns)


@settings(QUICK, max_examples=24)
@given(tables(), st.sampled_from([as_xlsx, as_xls, as_ods, as_arff]))
def test_a_table_saved_as_a_workbook_or_arff_reads_back_the_same(columns, save):
    assert_reads_as(save(rows_of(columns)), columns)


def read_or_refuse(data):
    """Anything but a Refusal with a message fails the test."""
    try:
        table = read_table(data)
        reading = accepted(table)
        json.dumps(reading.to_json(), allow_nan=False)
        with contextlib.suppress(Refusal):
            batch, known = read_table(data, every_row=True), list(KNOWN.values())
            find_mismatches(apply(batch, by_names(batch, known), known))
        assert len(reading.cases()) == reading.rows
    except Refusal as refusal:
        problems = refusal.problems
    else:
        return
    assert problems
    assert all(problem.message for problem in problems)


PIECES = [
    *',;\t "\n\r\0',
    "\n",
    "age",
    "sex",
    "outcome",
    "1",
    "0",
    "-9",
    "1,5",
    "1e999",
    "²",
    "yes",
    "?",
    "<5",
]
PIECES += ["@relation r\n", "@attribute a real\n", "@attribute b {1}\n", "@data\n", "{0 1}", "sep=;", "Total"]


@QUICK
@given(st.binary(max_size=300) | st.lists(st.sampled_from(PIECES), max_size=40).map("".join).map(str.encode))
def test_arbitrary_bytes_are_read_or_refused(data):
    read_or_refuse(data)


HEADERS = st.sampled_from([*KNOWN, "outcome", "id", "", "x", "Chol (mmol/L)", "Sex (1=male)", "male"])
CELLS = [
    "",
    "0",
    "1",
    "2",
    "-9",
    "999",
    "55",
    "5.2",
    "1,250",
    "120/80",
    "<5",
    "3 kg",
    "yes",
    "none",
    "ASY",
    "M",
]


@QUICK
@given(st.lists(HEADERS, min_size=1, max_size=5), st.data())
def test_arbitrary_cells_are_read_or_refused(header, data):
    cell = st.sampled_from(CELLS) | st.text(max_size=4)
    rows = data.draw(st.lists(st.lists(cell, min_size=len(header), max_size=len(header)), max_size=12))
    read_or_refuse(as_csv([header, *rows]))


WORKBOOKS = [save(rows_of(patients(5))) for save in (as_xlsx, as_xls, as_ods)]


@settings(QUICK, max_examples=15)
@given(st.integers(0, 2), st.integers(8, 1500), st.binary(min_size=1, max_size=40))
def test_a_damaged_workbook_is_read_or_refused(which, at, damage):
    read_or_refuse(WORKBOOKS[which][:at] + damage + WORKBOOKS[which][at + len(damage) :])


NAMES = ["label", "coronary", "columns", "replies", "role", "finding", "kind", "unit", "values", "number"]
NAMES += ["category", "ordinary", "ignored", "feature", "missing", "age", "sex", "outcome", "male", "present"]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(NAMES) | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(NAMES), inner, max_size=3),
)
SOURCES = st.sampled_from(["age", "sex", "outcome", "cholesterol"])
SAID = st.fixed_dictionaries(
    {},
    optional={
        "role": st.sampled_from(["feature", "ignored"]),
        "finding": st.sampled_from(["ordinary", "sex", "vessels", "thallium"]),
        "kind": st.sampled_from(["number", "category"]),
        "values": st.dictionaries(st.sampled_from(["male", "present"]), st.sampled_from(NAMES), max_size=1),
    },
)
PLAUSIBLE = st.fixed_dictionaries(
    {"columns": st.dictionaries(SOURCES, SAID)}, optional={"label": SOURCES, "coronary": st.booleans()}
)
SMALL = table_of(patients(30))


@QUICK
@given(JSON | PLAUSIBLE)
def test_arbitrary_answers_are_applied_or_name_their_faulty_field(given_answers):
    try:
        reading = review(SMALL, Answers.from_json(given_answers))
    except InvalidAnswers as invalid:
        field = invalid.field
    else:
        field = "none"
        assert Answers.from_json(reading.answers.to_json()) == reading.answers
        if reading.ready:
            cases = reading.cases()
            assert all(len(decoded(cases, name)) == reading.rows for name in cases.names)
    assert field
