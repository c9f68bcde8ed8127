import contextlib
import csv
import datetime
import gzip

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from predictor.tables.codebook.decoding import apply
from predictor.tables.formats.files import read_table
from predictor.tables.formats.footer import subtotal_rows
from predictor.tables.limits import MOST_BYTES, MOST_COLUMNS, MOST_ROWS
from predictor.tables.problems import Refusal
from predictor.tables.review.answers import Answers
from tests.packed_files import zipped
from tests.unit.tables.samples import (
    accepted,
    as_csv,
    as_ods,
    as_xls,
    as_xlsx,
    patients,
    review,
    rows_of,
    saved,
)


def as_html(rows):
    body = "".join("<tr>" + "".join(f"<td><b>{cell}</b>&nbsp;" for cell in row) for row in rows)
    return f"<html><head><style>td {{}}</style></head><table>{body}</table>".encode()


ROWS = [["age", "ward", "ldl"], [61, "East wing", 3.5], [47, "Süd", 2.25], [55, "East wing", 4]]
CELLS = {"age": ["61", "47", "55"], "ward": ["East wing", "Süd", "East wing"], "ldl": ["3.5", "2.25", "4"]}
PLAIN = as_csv(ROWS, lineterminator="\n")


def cells(data, **options):
    return {column.source: column.cells() for column in read_table(data, **options).columns}


def refusal(data):
    with pytest.raises(Refusal) as refused:
        read_table(data)
    return refused.value


WAYS = {
    **{f"separator {mark!r}": as_csv(ROWS, delimiter=mark) for mark in ",;\t| "},
    **{name: as_csv(ROWS, name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252")},
    "bare carriage returns": as_csv(ROWS, lineterminator="\r"),
    "all quoted": as_csv(ROWS, quoting=csv.QUOTE_ALL),
    "padded": PLAIN.replace(b",", b" , "),
    "single quotation marks": as_csv(ROWS, quotechar="'", quoting=csv.QUOTE_ALL),
    "text kept from Excel": PLAIN.replace(b"61", b'="61"'),
    "Excel's hint": b"sep=;\r\n" + as_csv(ROWS, delimiter=";"),
    "trailing separators": PLAIN.replace(b"\n", b",,\n"),
    "trailing separators on rows only": PLAIN.replace(b"\n", b",\n").replace(b"ldl,", b"ldl"),
    "blank rows": b"\n\n" + PLAIN.replace(b"\n", b"\n,,\n\n"),
    "titles": b"Cath lab audit, 2024\nPrinted:,3 May\n\n" + PLAIN,
    "totals": PLAIN + b"Mean,,3.25\n\n(3 rows affected)\n",
    "a rule under the header": PLAIN.replace(b"ldl\n", b"ldl\n---,----,---\n"),
    "a header on every page": PLAIN.replace(b"55,", b"age,ward,ldl\n55,"),
    "two files joined": b"\xef\xbb\xbf" + PLAIN.replace(b"55,", b"\xef\xbb\xbfAGE,WARD,LDL,\n55,"),
    "a fenced block": b"```csv\n" + PLAIN + b"```\n",
    "an end-of-file mark": PLAIN + b"\x1a",
    "xlsx": as_xlsx(ROWS),
    "xlsx, away from the corner": as_xlsx([[], [None, "Audit"], [], *([None, *row] for row in ROWS)]),
    "xlsx, behind a cover sheet": as_xlsx([["Read me"]], ROWS),
    "a rule under a title": b"Cath lab audit\n---,---,---\n" + PLAIN,
    "a title just above": b"Cath lab audit, Leeds\n" + PLAIN,
    "a units row of dashes": PLAIN.replace(b"ldl\n", b"ldl\n-,-,[-]\n"),
    "a web page": as_html(ROWS),
    "a piece of a web page": b"<h2>Audit</h2>" + as_html(ROWS).partition(b"</head>")[2],
    "Orange": as_csv([ROWS[0], ["c", "d", "continuous"], ["", "class", ""], *ROWS[1:]], delimiter="\t"),
    "Orange without roles": as_csv([ROWS[0], ["c", "d", "c"], ["", "", ""], *ROWS[1:]], delimiter="\t"),
    "xls": as_xls(ROWS),
    "ods": as_ods(ROWS),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_table_reads_the_same_however_it_is_saved(way):
    assert cells(WAYS[way]) == CELLS


@pytest.mark.parametrize(
    ("encoding", "header", "word"),
    [
        ("cp1251", "возраст", "мужской"),
        ("utf-8", "年龄", "男性"),
        ("cp1252", "Cholestérol", "sévère"),
        ("cp1252", "Größe", "groß"),
        ("cp1252", "Año", "señal"),
        ("utf-8", "±", "≥"),
    ],
)
def test_other_alphabets_survive(encoding, header, word):
    assert cells(as_csv([[header, "x"], *([n, word] for n in range(30))], encoding))["x"] == [word] * 30


def test_what_is_passed_over_is_noted_by_its_line():
    table = read_table(b"Audit of 2024\n\n" + PLAIN + b"Total,,9.75\n")
    assert table.lines.tolist() == [4, 5, 6]
    assert [note.message.rpartition(": ")[2] for note in table.notes] == ["line 1.", "line 7."]


def test_lines_are_counted_as_a_spreadsheet_or_an_editor_shows_them():
    assert read_table(WAYS["xlsx, away from the corner"]).lines.tolist() == [5, 6, 7]
    assert read_table(b'age,notes\n61,"two\nlines"\n47,one\n').lines.tolist() == [2, 4]


def test_a_web_page_reads_as_it_is_shown():
    page = b"""<table><tr><th>bp<th>smoker<tr><td>120<sup>1</sup><td><input type=checkbox checked>
        <tr><td rowspan=2><comment>7 May</comment>130<td rowspan=2><input type=checkbox></tr><tr></tr>
        <tr><td>140<td>no</table>"""
    assert cells(page) == {"bp": ["120^1", "130", "140"], "smoker": ["checked", "unchecked", "no"]}


def test_a_patient_whose_cells_are_words_is_no_second_header():
    ticked = b"id,Diabetes,Smoker,age\nA,Diabetes,,61\nB,Diabetes,Smoker,\nC,,Smoker,47\n"
    assert cells(ticked)["id"] == ["A", "B", "C"]
    assert len(read_table(PLAIN + b"\nn/a,East,pending\npending,East,pending\n61,East,4\n")) == 6


def test_a_last_patient_called_max_is_no_total():
    assert cells(b"name,age,sex\nAnn,61,F\nMax,47,\n" + b"Max,50,M\n")["age"] == ["61", "47", "50"]


@pytest.mark.parametrize(
    "data", [b"61;1,5;2\n47;0,2;1\n", b"61 1,5 2\n47   0,2  1\n", b"61\t1,5\t2\n47\t0,2\t1"]
)
def test_decimal_commas_are_not_separators_even_without_a_header(data):
    assert cells(data) == {"column_1": ["61", "47"], "column_2": ["1,5", "0,2"], "column_3": ["2", "1"]}


def test_a_table_of_words_without_a_header_keeps_its_first_row():
    assert len(read_table(b"red,yes,a\nblue,no,b\nred,no,b\nblue,yes,a\n")) == 4


def test_a_header_may_have_numbers_in_it():
    assert list(cells(b"age,2019,2020,2021\n61,1,2,3\n50,2,3,4\n")) == ["age", "2019", "2020", "2021"]


def test_a_single_column_of_phrases_is_not_split():
    assert len(cells(b"chest_pain\ntypical angina\nnone\natypical angina\n")) == 1


def test_empty_and_repeated_headers_are_told_apart():
    assert list(cells(b",bp,bp,Na\n1,120,80,140\n2,130,85,138\n")) == ["column_1", "bp", "bp (2)", "Na"]


def test_row_numbers_without_a_header_do_not_shift_the_columns():
    assert cells(b'"age" "bp"\n"1" 61 120\n"2" 47 130\n"3" 55 140\n')["age"] == ["61", "47", "55"]


def test_two_header_rows_are_joined():
    table = read_table(b"Age,Rest,,Peak,\n,HR,SBP,HR,SBP\n61,70,130,150,190\n47,64,120,170,180\n")
    assert [column.source for column in table.columns] == [
        "Age",
        "Rest / HR",
        "Rest / SBP",
        "Peak / HR",
        "Peak / SBP",
    ]
    assert (table.columns[4].group, table.columns[4].heading, table.notes) == ("Peak", "SBP", ())


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.data())
def test_two_header_rows_are_found_over_any_columns_with_or_without_units_and_a_title(data):
    everything = patients(12)
    names = data.draw(st.lists(st.sampled_from(list(everything)), min_size=4, max_size=9, unique=True))
    start = data.draw(st.integers(1, len(names) - 2))
    grouped = range(start, data.draw(st.integers(start + 2, len(names))))
    upper = [("Labs" if at == start else "") if at in grouped else name for at, name in enumerate(names)]
    lower = [name if at in grouped else "" for at, name in enumerate(names)]
    units = data.draw(st.sampled_from([[], [["mmHg" if name == "resting_bp" else "-" for name in names]]]))
    title = data.draw(st.sampled_from([[], [["Audit 2024"]], [["Printed:", "3 May"]]]))
    rows = rows_of({name: everything[name] for name in names})[1:]
    found = cells(as_csv([*title, upper, lower, *units, *rows]))
    headers = [f"Labs / {name}" if at in grouped else name for at, name in enumerate(names)]
    assert [header.removesuffix(" (mmHg)") for header in found] == headers
    assert list(found.values()) == [list(map(str, everything[name])) for name in names]


@pytest.mark.parametrize(
    "data",
    [
        b",sex,pain\nP1,male,typical\nP2,female,none\n",
        b",sex,age\nP1,,\nP2,male,50\n",
        b"ref,,age,sex\nP1,urgent,,female\nP2,,50,male\n",
        b"ref,sex,chest_pain,smoking,\nP1,male,typical,yes,urgent\nP2,female,none,no,\n",
    ],
)
def test_a_first_patient_under_an_empty_header_is_no_second_row_of_it(data):
    assert read_table(data).columns[0].cells() == ["P1", "P2"]


@pytest.mark.parametrize(
    ("header", "names"),
    [
        (b"Age,Cholesterol,\nyears,LDL,HDL\n", ["Age / years", "Cholesterol / LDL", "Cholesterol / HDL"]),
        (b",SBP,HR\nAge,,\n", ["Age", "SBP", "HR"]),
        (b"Age:,SBP:,\n", ["Age:", "SBP:", "column_3"]),
    ],
)
def test_no_name_in_the_header_is_lost(header, names):
    assert list(cells(header + b"61,130,70\n47,120,64\n55,140,80\n")) == names


def test_orange_says_which_column_is_the_class():
    table = read_table(b"id\tgrade\tcad\nstring\t1 2\td\nmeta\t\tclass\nA\t1\tyes\nB\t2\tno\n")
    assert [(each.declared_role, each.declared_category) for each in table.columns] == [
        ("ignored", False),
        ("", True),
        ("class", True),
    ]


@pytest.mark.parametrize(
    "last", ["Average,61,150", "Max,61,", "#109,61,150", "#109,,", "MRN-109", "\nPage,,"]
)
def test_a_last_row_that_may_be_a_patient_comes_back(last):
    found = cells(f"reference,age,hr\nA,50,140\nB,55,160\n{last}\n".encode(), every_row=True)
    assert found["reference"] == ["A", "B", last.strip().split(",")[0]]


def test_average_is_no_total_where_it_is_a_value():
    assert len(read_table(b"fitness,age,hr\nAverage,50,140\nGood,55,160\nAverage,61,150\n")) == 3
    assert len(read_table(b"fitness,age,sex\nPoor,50,F\nGood,55,M\nAverage,61,M\n")) == 3


@pytest.mark.parametrize(
    "label",
    [
        "Mean",
        "Subtotal 2",
        "East Total",
        "AVERAGE:",
        "n = 2",
        "N=2",
        "Avg.",
        "St.Dev",
        "Sub-total",
        "Total/ward",
    ],
)
def test_a_subtotal_within_the_table_is_found(label):
    data = f"id,age,sex\nMax,50,\nMeana,54,\n{label},52,\nP3,61,F\nMean,47,M\n" + "P4,58,F\n" * 4
    assert subtotal_rows(read_table(data.encode(), every_row=True)) == [2]


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize("kept", [slice(None), slice(-3, None, 2)], ids=["all", "only categories"])
def test_rows_of_labels_under_the_header_are_neither_scored_nor_learned_from_unasked(kept, count):
    header, *rows = (row[kept] for row in rows_of(patients(60)))
    labels = [[f"What is the {name}?" for name in header], [f'{{"Id":"{name}"}}' for name in header]][:count]
    table, clean = read_table(as_csv([header, *labels, *rows])), accepted(read_table(as_csv([header, *rows])))
    assert any("What is the" in each.message for each in review(table, Answers()).questions)
    decoded = apply(table, clean.codebook, clean.cases().findings)
    assert {row for column in decoded.columns for row in column.faults()} == set(range(count))


def test_text_that_is_not_unicode_says_so_and_takes_a_named_encoding():
    rows = [["年龄", "性别"], *([age, "男"] for age in range(40, 70))]
    assert read_table(as_csv(rows, "gbk")).encoding in ("cp1252", "cp1251")
    named = read_table(as_csv(rows, "gbk"), encoding="gb18030")
    assert (named.columns[0].source, named.encoding) == ("年龄", "gb18030")
    for data in (as_csv(rows), as_csv(rows, "utf-16"), b"age,sex\n61,F\n"):
        table = read_table(data, encoding="cp1250")
        assert (table.columns[0].source in ("年龄", "age"), table.encoding) == (True, "")
    with pytest.raises(Refusal, match="Line 1: This is not Japanese"):
        read_table("Größe\x81,b\n1,2\n".encode("latin-1"), encoding="cp932")


@pytest.mark.parametrize(
    "row",
    [
        "61,'a, b%',no,",
        "61\t'a, b%'\tno",
        "61 , 'a, b%' no % a comment",
        "61,'a, b%',no, {2}",
        "{0 61, 1 'a, b%'}, {0.5}",
    ],
)
def test_arff_rows_are_read_as_weka_reads_them(row):
    header = "@relation r % made up\n@attribute age numeric % years\n"
    header += "@attribute s string\n@attribute cad {no,yes}\n"
    table = read_table(f"{header}@data\n{row}\n".encode())
    assert [column.cell(0) for column in table.columns] == ["61", "a, b%", "no"]
    assert bool(table.notes) == row.endswith("}")


def test_a_row_of_units_joins_the_header():
    assert list(cells(b"age,sex,chol\nyears,,mmol/L\n61,F,5.2\n")) == ["age (years)", "sex", "chol (mmol/L)"]


def test_spreadsheet_dates_booleans_and_sums_read_as_they_are_shown():
    data = as_xlsx([["seen", "smoker", "ldl"], [datetime.date(2024, 5, 3), True, 0.1 + 0.2]])
    assert cells(data) == {"seen": ["2024-05-03"], "smoker": ["True"], "ldl": ["0.3"]}


def test_arff_keeps_dates_decimals_and_line_numbers():
    table = read_table(
        b"% made up\n@RELATION r\n@attribute\t'a b' real [0,9]\n@attribute n integer\n"
        b"@attribute seen date 'yyyy-MM-dd'\n"
        b"@attribute grade {1, 2}\n@data\n1.5,2.5,2024-05-03,2\n\n?,3,2024-05-04, 1\n"
    )
    assert [column.cells() for column in table.columns] == [
        ["1.5", "?"],
        ["2.5", "3"],
        ["2024-05-03", "2024-05-04"],
        ["2", "1"],
    ]
    assert [column.declared_category for column in table.columns] == [False, False, False, True]
    assert table.lines.tolist() == [8, 10]


@pytest.mark.parametrize(
    ("data", "lines", "cause"),
    [
        (PLAIN + b"60,Ward,3,5\n61,Ward\n62,Ward,4\n", [5, 6], "4 cells"),
        (PLAIN + b'60,Ward,"3\n61,Ward,4\n', [5], "quotation mark"),
        (b'age\tward\tbp\n61\tEast\t140\n50\t"\t120\n55\t"\t130\n', [3], "quotation mark"),
        (PLAIN + b"ldl,ward,age\n3,East,61\n", [5], "second header"),
        (PLAIN + b"age,ward,hdl\n61,East,1\n", [5], "second header"),
        (PLAIN + b"\nhr,test,st\n150,Bruce,1\n", [6], "second header"),
        (as_html(ROWS) + b"<table><tr><td>hr<td>test<td>st<tr><td>150<td>Bruce<td>1", [6], "second header"),
        (b"<<<<<<< HEAD\n" + PLAIN + b"=======\n" + PLAIN + b">>>>>>> b\n", [1, 6, 11], "merge conflict"),
        (b"@relation r\n@attribute a {x}\n@data\nx\ny\n", [5], "not one of those"),
    ],
)
def test_damage_is_refused_with_its_lines(data, lines, cause):
    refused = refusal(data)
    assert [problem.line for problem in refused.problems] == lines
    assert cause in str(refused)


def far_corner():
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = workbook.active["XFD1048576"] = 1
    return saved(workbook.save)


REFUSED = {
    "The file holds no rows": lambda: b"\n" * 300_000,
    "no rows below": lambda: b"age,sex\n",
    "gzip": lambda: gzip.compress(PLAIN),
    "not a table": lambda: bytes(range(256)) * 10,
    "web page (HTML) with no table": lambda: b"<html><p>Sign in</p></html>",
    "a PDF document": lambda: b"%PDF-1.7\n",
    "an XML document": lambda: b'<?xml version="1.0"?>\n<Workbook/>',
    "SPSS, Stata or SAS file cannot": lambda: b"$FL2" + bytes(500),
    "zip archive": lambda: zipped({"patients.csv": PLAIN}),
    "binary workbook": lambda: zipped({"xl/workbook.bin": b""}),
    "may be damaged": lambda: as_xlsx(ROWS)[:-100],
    "stray cell": far_corner,
    "Text to Columns": lambda: as_xlsx([["age,sex,ldl"], ["61,F,3.5"]]),
    "same columns": lambda: as_xlsx(ROWS, ROWS[:3]),
    "larger than 200 MB": lambda: bytes(MOST_BYTES + 1),
    "Unpacked": lambda: zipped({"xl/worksheets/sheet1.xml": bytes(MOST_BYTES + 1)}),
    "too many rows": lambda: b"a,b\n" + b"1,2\n" * (3 * MOST_ROWS + 1),
    "1,000 columns": lambda: as_csv([range(MOST_COLUMNS + 1)] * 2),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_its_cause(cause):
    assert cause in str(refusal(REFUSED[cause]()))


def test_one_row_too_many_is_refused():
    assert len(read_table(b"a,b\n" + b"1,2\n" * MOST_ROWS)) == MOST_ROWS
    assert "too many rows" in str(refusal(b"a,b\n" + b"1,2\n" * (MOST_ROWS + 1)))


ODD_CELLS = [
    "",
    " ",
    "''",
    "age",
    "Rest",
    "c",
    "class",
    "-",
    "Total",
    "#1",
    "2.5",
    "8:07",
    "years",
    "\ufdd0",
    "\ufdd1",
]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from(ODD_CELLS), min_size=1, max_size=4), max_size=5), st.booleans())
def test_any_rows_are_a_table_or_a_refusal(rows, every_row):
    with contextlib.suppress(Refusal):
        table = read_table(as_csv(rows), every_row=every_row)
        assert {len(column.cells()) for column in table.columns} == {len(table)}


def test_progress_rises_to_the_end():
    shares = []
    read_table(b"age,bp\n" + b"61,120\n" * 100_000, shares.append)
    assert len(shares) > 1
    assert shares == sorted(shares)
    assert shares[-1] == 1
