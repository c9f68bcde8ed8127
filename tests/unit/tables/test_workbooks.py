"""Workbooks are read as they are shown."""

import datetime
import io
import struct

import openpyxl
import pandas as pd
import pytest
import xlsxwriter
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st

from predictor.tables.cells.numerals import read_numbers
from predictor.tables.formats.files import read_table
from predictor.tables.problems import Refusal
from tests.packed_files import ods, rewritten
from tests.unit.tables.samples import as_ods, as_xls, as_xlsx, cells_of, saved


def shown_xlsx():
    book = openpyxl.Workbook()
    sheet = book.active
    for row in [[], [None, "MRN", "Echo", None, "Time"], [None, None, "EF", "Ward"]]:
        sheet.append(row)
    sheet.append([None, 1234, 0.55, "East", datetime.time(8, 7)])
    sheet.append([None, 1234567890123450, 0.355, None, datetime.time(10, 30)])
    for merged in ("B2:B3", "C2:D2", "E2:E3", "D4:D5"):
        sheet.merge_cells(merged)
    for line in (4, 5):
        for column, code in zip("BCE", ("0000000", "0%", "h:mm"), strict=True):
            sheet[f"{column}{line}"].number_format = code
    sheet.row_dimensions[5].hidden = True
    return saved(book.save)


def shown_xls():
    book = xlwt.Workbook()
    sheet = book.add_sheet("Patients")
    for *area, text in [
        (1, 2, 1, 1, "MRN"),
        (1, 1, 2, 3, "Echo"),
        (1, 2, 4, 4, "Time"),
        (3, 4, 3, 3, "East"),
    ]:
        sheet.write_merge(*area, text)
    sheet.write(2, 2, "EF")
    sheet.write(2, 3, "Ward")
    for row, values in [(3, (1234, 0.55, 487 / 1440)), (4, (1234567890123450, 0.355, 630 / 1440))]:
        for column, value, code in zip((1, 2, 4), values, ("0000000", "0%", "h:mm"), strict=True):
            sheet.write(row, column, value, xlwt.easyxf(num_format_str=code))
    sheet.row(4).hidden = True
    return saved(book.save)


def shown_ods():
    def cell(shown, kind="string", value="", rows=1, columns=1):
        stored = f'office:{"time-" * (kind == "time")}value="{value}"' if value else ""
        spans = f'table:number-rows-spanned="{rows}" table:number-columns-spanned="{columns}"'
        text = f"<office:annotation><text:p>07</text:p></office:annotation><text:p>{shown}</text:p>"
        return f'<table:table-cell office:value-type="{kind}" {stored} {spans}>{text}</table:table-cell>'

    covered = "<table:covered-table-cell/>"
    rows = [
        [],
        [cell("MRN", rows=2), cell("Echo", columns=2), covered, cell("Time", rows=2)],
        [covered, cell("EF"), cell("Ward"), covered],
        [
            cell("0001234", "float", 1234),
            cell("55%", "percentage", 0.55),
            cell("East", rows=2),
            cell("08:07", "time", "PT08H07M00S"),
        ],
        [
            cell("1.23E+15", "float", 1234567890123450),
            cell("36%", "percentage", 0.355),
            covered,
            cell("10:30", "time", "PT10H30M00S"),
        ],
    ]
    visibility = ["visible"] * 4 + ["filter"]
    return ods(
        "".join(
            f'<table:table-row table:visibility="{seen}"><table:table-cell/>{"".join(row)}</table:table-row>'
            for row, seen in zip(rows, visibility, strict=True)
        )
    )


def shown_xlsx_of_other_habits():
    """Its tags have a prefix, and only a cell after a gap has an address."""
    changes = {
        r'<c r="[C-E]4"': "<c",
        r'<row r="5"': "<row",
        r"<(/?)(worksheet|sheetData|row|c|v|is|t|mergeCells?)\b(?!:)": r"<\1x:\2",
        r'<(x:worksheet|sst) xmlns=("[^"]*")': r"<\1 xmlns=\2 xmlns:x=\2",
    }
    return rewritten(shown_xlsx(), changes)


def shown_strict_xlsx():
    usual, strict = "schemas.openxmlformats.org", "purl.oclc.org/ooxml"
    return rewritten(shown_xlsx(), {rf"{usual}/(spreadsheetml|officeDocument)/2006": rf"{strict}/\1"})


def shown_xlsx_that_openpyxl_cannot_load():
    changes = {"<fills.*</fills>": "<fills><fill/></fills>", "<sheetPr": '<sheetPr synchVertical="1"'}
    return rewritten(shown_xlsx(), changes)


@pytest.mark.parametrize(
    "workbook",
    [
        shown_xlsx,
        shown_xlsx_of_other_habits,
        shown_strict_xlsx,
        shown_xlsx_that_openpyxl_cannot_load,
        shown_xls,
        shown_ods,
    ],
)
def test_a_workbook_reads_as_it_is_shown(workbook):
    table = read_table(workbook())
    assert cells_of(table) == {
        "MRN": ["0001234", "1234567890123450"],
        "Echo / EF": ["55%", "35.5%"],
        "Echo / Ward": ["East", "East"],
        "Time": ["8:07", "10:30"],
    }
    assert [note.message for note in table.notes] == [
        "Hidden in the workbook, and read like any other row: line 5."
    ]


def test_a_web_page_has_merged_cells_too():
    page = b"""<table><tr><th rowspan=2>Ward<th colspan="2">Peak<tr><th>HR<th>SBP
        <tr><td rowspan=2>East<td>150<td>190<tr><td>170<td>180</table>"""
    assert cells_of(read_table(page)) == {
        "Ward": ["East"] * 2,
        "Peak / HR": ["150", "170"],
        "Peak / SBP": ["190", "180"],
    }


@pytest.mark.parametrize(
    ("value", "code", "text"),
    [
        (123456789.0, "000\\-00\\-0000", "123-45-6789"),
        (42.0, '"MRN"00000', "MRN00042"),
        (1.25, "0", "1.25"),
        (1.25, "00", "1.25"),
        (55.0, '0"%"', "55"),
        (0.07, "[Blue]0.0%;[Red]-0.0%", "7%"),
        (1.0625, "[h]:mm", "25:30"),
        (-1e16, "General", "-10000000000000000"),
    ],
)
def test_a_number_format_counts_only_where_it_changes_the_meaning(value, code, text):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["A2"] = "age", value
    book.active["A2"].number_format = code
    assert cells_of(read_table(saved(book.save))) == {"age": [text]}


@settings(max_examples=8, derandomize=True, deadline=None, database=None)
@given(st.randoms(use_true_random=True), st.sampled_from([".xlsx", ".xls"]))
def test_a_format_reaches_its_own_cell_wherever_that_is(random, kind):
    """Each number is stored in one of an xls's several ways, and runs of them share a record."""
    numbers = {7: "700%", -3: "-300%", 0.25: "25%", 0.07: "7%", 0.1234567: "12.34567%"}
    drawn = [[(random.choice(list(numbers)), random.random() < 0.3) for _ in range(30)] for _ in range(40)]
    top, left = random.randrange(300), random.randrange(40)
    file = io.BytesIO()
    if kind == ".xls":
        book = xlwt.Workbook()
        sheet, styles = book.add_sheet("P"), [xlwt.easyxf(), xlwt.easyxf(num_format_str="0.0%")]
    else:
        book = xlsxwriter.Workbook(file)
        sheet, styles = book.add_worksheet(), [None, book.add_format({"num_format": "0.0%"})]
    for row, values in enumerate([[(f"c{at}", False) for at in range(30)], *drawn], top):
        for column, (value, percent) in enumerate(values, left):
            sheet.write(row, column, value, styles[percent])
    book.save(file) if kind == ".xls" else book.close()
    read = zip(*cells_of(read_table(file.getvalue())).values(), strict=True)
    expected = [[numbers[value] if percent else str(value) for value, percent in row] for row in drawn]
    assert list(map(list, read)) == expected


def test_a_stored_number_has_no_thousands_separator():
    (column,) = read_table(as_xlsx([["ldl"], [1.234], ["1.250"]])).columns
    assert column.cells() == ["1.234", "1.250"]
    assert read_numbers(column).with_comma == {1: 1250}


@pytest.mark.parametrize(
    ("result", "recalculate", "read"),
    [("<v/>", "0", "=7/2"), ("<v>0</v>", "1", "=7/2"), ("<v>0</v>", "0", "0"), ("<v>3.5</v>", "1", "3.5")],
)
def test_a_formula_that_was_never_calculated_has_no_value(result, recalculate, read):
    data = rewritten(
        as_xlsx([["age", "st"], [61, "=7/2"]]),
        {r"</f><v ?(/>|></v>)": f"</f>{result}", 'fullCalcOnLoad="1"': f'fullCalcOnLoad="{recalculate}"'},
    )
    table = read_table(data)
    assert (cells_of(table)["st"], len(table.notes)) == ([read], read.startswith("="))


def test_a_formula_without_a_result_is_no_empty_text():
    data = as_xlsx([["age", "st"], [61, "=7/2"], [47, 2], ["Total", "=SUM(B2:B3)"]])
    changes = {r'(<c r="B2")(><f>7/2</f>)<v ?(/>|></v>)': r'\1 t="str"\2', 'fullCalcOnLoad="1"': ""}
    assert cells_of(read_table(rewritten(data, changes))) == {"age": ["61", "47"], "st": ["=7/2", "2"]}


def test_rows_of_nothing_but_uncalculated_formulas_are_named():
    with pytest.raises(Refusal, match="never calculated on lines 2 and 3"):
        read_table(as_xlsx([["age", "st"], ["=60+1", "=7/2"], ["=40+7", "=1/2"]]))


EMPTY_TEXT = struct.pack("<Q", 0xFFFF000000000003)  # what xlwt stores as every formula's result
REFRESH_ALL = b"\xb7\x01\x02\x00\x00\x00\xda\x00\x02\x00\x00\x00"  # and the next record: 12 spare bytes
CALCULATED_BY_EXCEL = struct.pack("<HHHHI", 0x01C1, 8, 0x01C1, 0, 191_029)


ZERO = struct.pack("<d", 0)
CALCULATION_MODE = struct.pack("<HHh", 0x000D, 2, 1)  # a record that opens each of xlwt's sheets


@pytest.mark.parametrize(
    ("result", "flags", "habit", "read"),
    [
        (EMPTY_TEXT, 0, "", "=…"),
        (ZERO, 0, "", "=…"),
        (struct.pack("<d", 3.5), 0, "", "3.5"),
        (EMPTY_TEXT, 0, "names its version", ""),
        (ZERO, 0, "names its version", "0"),
        (EMPTY_TEXT, 0, "indexes its rows", ""),  # as Excel 95 and 97 do
        (ZERO, 1, "indexes its rows", "0"),
        (ZERO, 2, "indexes its rows", "=…"),
    ],
)
def test_an_xls_that_no_spreadsheet_calculated_has_no_results(result, flags, habit, read):
    data = as_xls([["age", "st"], [61, xlwt.Formula("7/2")]])
    data = data.replace(EMPTY_TEXT + b"\0", result + bytes([flags]))
    if habit == "names its version":
        data = data.replace(REFRESH_ALL, CALCULATED_BY_EXCEL)
    elif habit == "indexes its rows":
        data = data.replace(CALCULATION_MODE, b"\x0b\x02" + CALCULATION_MODE[2:])
    table = read_table(data)
    assert (cells_of(table)["st"], len(table.notes)) == ([read], read.startswith("="))


@pytest.mark.parametrize(
    ("stored", "shown", "read"), [("PT00H45M00S", "00:45", "0:45"), ("PT00H08M30S", "08:30", "00:08:30")]
)
def test_an_ods_tells_hours_and_minutes_from_minutes_and_seconds(stored, shown, read):
    cell = "<table:table-cell office:value-type={}><text:p>{}</text:p></table:table-cell>"
    row = f"<table:table-row>{cell}</table:table-row>"
    data = ods(row.format('"string"', "time") + row.format(f'"time" office:time-value="{stored}"', shown))
    assert cells_of(read_table(data)) == {"time": [read]}


def test_an_ods_counts_its_repeated_rows_and_cells():
    def cell(attributes, text="", repeats=1):
        repeated = f'table:number-columns-repeated="{repeats}"'
        return f"<table:table-cell {repeated} {attributes}>{text}</table:table-cell>"

    header = "".join(cell('office:value-type="string"', f"<text:p>{name}</text:p>") for name in "abcdef")
    row = cell('office:value-type="float" office:value="7"', "<text:p>7</text:p>", 2)
    row += cell('office:value-type="percentage" office:value="0.5"', "<text:p>50%</text:p>", 2)
    row += cell('table:formula="of:=7/2"') + cell('table:formula="of:=T(1)"', "<text:p/>")
    rows = f'<table:table-row>{header}</table:table-row><table:table-row table:number-rows-repeated="2">{row}'
    read = cells_of(read_table(ods(f"{rows}</table:table-row>")))
    assert list(read.values()) == [[text] * 2 for text in ("7", "7", "50%", "50%", "=7/2", "")]


def test_a_span_over_cells_that_are_not_covered_hides_no_patients_value():
    """For an index of several levels, pandas gives the span's last row in place of its height."""
    frame = pd.DataFrame({"site": "A", "ward": list("EFGGHIJ"), "bed": range(7), "age": range(60, 67)})
    data = saved(lambda file: frame.set_index(["site", "ward", "bed"]).to_excel(file, engine="odf"))
    assert cells_of(read_table(data))["ward"] == ["E", "F", "G", "", "H", "I", "J"]


@pytest.mark.parametrize("save", [as_xlsx, as_xls])
def test_true_is_not_one(save):
    assert cells_of(read_table(save([["a", "b"], [1, True], [False, 0]]))) == {
        "a": ["1", "False"],
        "b": ["True", "0"],
    }


def test_each_sheet_has_its_own_formats():
    book = xlwt.Workbook()
    for name, code, count in [("Targets", "0%", 1), ("Patients", "000", 3)]:
        sheet, style = book.add_sheet(name), xlwt.easyxf(num_format_str=code)
        sheet.write(0, 0, name)
        sheet.write(count, 0, 5, style)
    assert cells_of(read_table(saved(book.save))) == {"Patients": ["005"]}


def test_an_error_cell_is_read_as_its_text():
    table = read_table(as_xlsx([["age", "st"], [61, "#N/A"], [47, "#DIV/0!"]]))
    assert cells_of(table)["st"] == ["#N/A", "#DIV/0!"]


def test_text_that_is_stored_without_its_type_is_still_read():
    data = rewritten(as_xlsx([["age", "ward"], [61, 777]]), {' t="n"><v>777': "><v>East"})
    assert cells_of(read_table(data)) == {"age": ["61"], "ward": ["East"]}


def test_an_ods_of_very_similar_rows_is_read():
    """It is compressed several hundredfold, which odfdo by default takes for an attack."""
    assert len(read_table(as_ods([[61] * 5] * 1_000))) == 1_000
