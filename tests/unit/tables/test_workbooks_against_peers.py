"""Each cell of a workbook is read where, and as, an independent library finds it."""

import io
import random

import openpyxl
import pytest
import xlrd
import xlsxwriter
import xlwt

from predictor.tables.formats.files import read_table
from tests.packed_files import rewritten
from tests.unit.tables.samples import saved

SHOWN = {
    "General": lambda number: f"{number:.15g}",
    "0.0%": lambda number: f"{number * 100:.15g}%",
    "0%": lambda number: f"{number * 100:.15g}%",
    "000000": lambda number: f"{number:06.0f}" if number > 0 and number % 1 == 0 else f"{number:.15g}",
}
HEIGHT, WIDTH = 25, 28
# Valid ways in which other programs write the same xlsx.
HABITS = {
    "prefixes": {
        r"<(/?)(?![?/]|Relationship|Types|Default|Override)(\w+)(?=[\s/>])": r"<\1x:\2",
        r'xmlns(="[^"]*spreadsheetml/2006/main")': r"xmlns:x\1",
    },
    "address last": {r'<(c|row) (r="\w+")([^>]*?)(/?)>': r"<\1\3 \2\4>"},
    "no addresses": {r'(<c) r="\w+"': r"\1", r'(<row) r="\d+"': r"\1"},
    "single quotes": {r'="([^"]*)"': r"='\1'"},
    "blanks": {r'(\w)="': r'\1 = "'},
    "indented": {"><": ">\r\n  <", r'" (?=\w+=)': '"\n    '},
    "words": {'hidden="1"': 'hidden="true"', r'(<c r="\w+")( s="\d+")?>': r'\1 t="n"\2>'},
    "shared formulas": {r"<f>[^<]*</f>": '<f t="shared" si="0"/>'},
    "alternatives": {
        r"(<cellXfs[^>]*>)(<xf [^>]*/>)": r"\1<AlternateContent><Choice>\2</Choice></AlternateContent>"
    },
    "other names": {r"\b(styles|workbook)\.xml": r"\g<1>2.xml"},
    "absolute paths": {'Target="(worksheets|styles)': r'Target="/xl/\1'},
}


def drawn(chance):
    """Each cell's row, column, value and format; the tops of cells that are merged down; and hidden rows."""
    top, left = chance.randrange(30), chance.randrange(30)
    rows, columns = range(top + 1, top + HEIGHT), range(left, left + WIDTH)
    cells = [(top, column, f"c{column}", "General") for column in columns]
    for row in rows:
        for column in columns:
            number = chance.randrange(-99, 9_999) / chance.choice([1, 1, 100, 7])
            value = chance.choices([number, "text", None], [8, 1, 1])[0]
            cells.append((row, column, value, chance.choice(list(SHOWN))))
    merges = [(row, column) for row, column, value, _ in cells[WIDTH :: 3 * WIDTH + 1] if value]
    return cells, merges, chance.sample(rows, 3)


def written_xlsx(chance, dense):
    """`dense`: with every cell from A1, as in a file without addresses."""
    cells, merges, hidden = drawn(chance)
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        styles = {code: book.add_format({"num_format": code}) for code in SHOWN}
        chart = book.add_chart({"type": "bar"})
        chart.add_series({"values": "=Patients!A1:A2"})
        book.add_chartsheet().set_chart(chart)
        other, sheet = book.add_worksheet(), book.add_worksheet("Patients")
        for row in range(60):
            other.write_row(row, 0, [1] * 30, styles["0%"])
            if dense:
                sheet.write_row(row, 0, [None] * 60, styles["0%"])
        sheet.activate()
        other.hide()
        sheet.set_column(0, 40, None, styles["0%"])
        for row, column in merges:
            sheet.merge_range(row, column, row + 1, column, None, styles["General"])
        for row in hidden:
            sheet.set_row(row, None, styles["000000"], {"hidden": True})
        for row, column, value, code in cells:
            if value and chance.random() < 0.1:
                sheet.write_formula(row, column, "=1<2", styles[code], value)
            else:
                sheet.write(row, column, value, styles[code])
    return file.getvalue()


def written_xls(chance):
    cells, merges, hidden = drawn(chance)
    book, styles = xlwt.Workbook(), {code: xlwt.easyxf(num_format_str=code) for code in SHOWN}
    other, sheet = book.add_sheet("Other"), book.add_sheet("Patients", cell_overwrite_ok=True)
    other.visibility = 1
    for row in range(60):
        other.write(row, row, 1, styles["0%"])
    for row, column in merges:
        sheet.merge(row, row + 1, column, column)
    for row in hidden:
        sheet.row(row).hidden = True
    for row, column, value, code in cells:
        sheet.write(row, column, value, styles[code])
    return saved(book.save)


def by_openpyxl(data):
    sheet = openpyxl.load_workbook(io.BytesIO(data), data_only=True)["Patients"]
    cells = {(c.row, c.column): (c.value, c.number_format) for row in sheet.iter_rows() for c in row}
    merges = [(merge.min_row, merge.min_col) for merge in sheet.merged_cells.ranges]
    return expected(cells, merges, [line for line, row in sheet.row_dimensions.items() if row.hidden])


def by_xlrd(data):
    book = xlrd.open_workbook(file_contents=data, formatting_info=True)
    sheet, codes = book.sheet_by_name("Patients"), [book.format_map[xf.format_key] for xf in book.xf_list]
    cells = {
        (line, column): (cell.value, codes[cell.xf_index].format_str)
        for line, row in enumerate(sheet, 1)
        for column, cell in enumerate(row)
    }
    merges = [(row + 1, column) for row, _, column, _ in sheet.merged_cells]
    return expected(cells, merges, [row + 1 for row, about in sheet.rowinfo_map.items() if about.hidden])


def expected(cells, merges, hidden):
    texts = {
        place: value if isinstance(value, str) else SHOWN[code](value)
        for place, (value, code) in cells.items()
        if value not in (None, "")
    }
    texts |= {(line + 1, column): texts[line, column] for line, column in merges}
    top, left = min(texts)
    rows = {
        line: [texts.get((line, column), "") for column in range(left, left + WIDTH)]
        for line in range(top + 1, top + HEIGHT)
    }
    return rows, [
        "Hidden in the workbook, and read like any other row: lines {}, {} and {}.".format(*sorted(hidden))
    ]


def ours(data):
    table = read_table(data)
    rows = map(list, zip(*(column.cells() for column in table.columns), strict=True))
    return dict(zip(table.lines.tolist(), rows, strict=True)), [note.message for note in table.notes]


@pytest.mark.parametrize("habit", HABITS)
def test_an_xlsx_is_read_as_openpyxl_reads_it(habit):
    data = written_xlsx(random.Random(habit), dense=habit == "no addresses")
    assert ours(rewritten(data, HABITS[habit])) == by_openpyxl(data)


@pytest.mark.parametrize("seed", range(3))
def test_an_xls_is_read_as_xlrd_reads_it(seed):
    data = written_xls(random.Random(seed))
    assert ours(data) == by_xlrd(data)
