"""Reads the formatting of an xls sheet with xlrd."""

import struct
from collections.abc import Iterator

import xlrd
from xlrd.biffh import XL_EOF, XL_FORMULA, XL_INDEX

from predictor.tables.formats.child.formatting import Formatting
from predictor.tables.formats.child.number_formats import as_shown, format_kind

# From the format's specification, MS-XLS.
_RECALC_ID = 0x01C1  # the record that names the version of the spreadsheet that last calculated the file
_CALCULATE_ON_LOAD = 0x02  # among a formula's flags


def read_formatting(data: bytes, position: int) -> Formatting:
    book = xlrd.open_workbook(
        file_contents=data,
        formatting_info=True,
        on_demand=True,
        ragged_rows=True,
        encoding_override="latin-1",  # calamine reads the text, so an unknown code page does not matter
        ignore_workbook_corruption=True,  # many exports have harmless faults, and calamine has read this one
    )
    sheet, formatting = book.sheet_by_index(position), Formatting()
    codes = [book.format_map[style.format_key].format_str or "" for style in book.xf_list]
    formats = {number: code for number, code in enumerate(codes) if format_kind(code)}
    for line, row in enumerate(sheet.get_rows() if formats else [], 1):
        for column, cell in enumerate(row):
            if cell.xf_index in formats and cell.ctype in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
                formatting.show(line, column, as_shown(cell.value, formats[cell.xf_index]))
    for row, column in _suspect_formulas(book, position):
        if sheet.cell_value(row, column) in (0, ""):  # what a library stores in place of a result
            formatting.show_uncalculated(row + 1, column, "")
    for top, bottom, left, right in sheet.merged_cells:
        formatting.merges[top + 1][left] = bottom - top, right - left
    formatting.hidden_lines = {row + 1 for row, about in sheet.rowinfo_map.items() if about.hidden}
    return formatting


def _suspect_formulas(book: xlrd.Book, position: int) -> Iterator[tuple[int, int]]:
    """Yields the row and column of each formula that no spreadsheet is known to have calculated.

    Spreadsheets name their version in the file, except for Excel 95 and 97. A library differs from those two
    by asking for the formula to be calculated, or by leaving out the sheet's index of rows.
    """
    if any(kind == _RECALC_ID and any(body[4:]) for kind, body in _records(book, book.base)):
        return
    indexed = False
    for kind, body in _records(book, book._sh_abs_posn[position]):
        indexed |= kind == XL_INDEX
        if kind == XL_FORMULA:
            row, column, flags = struct.unpack_from("<HH10xH", body)
            if flags & _CALCULATE_ON_LOAD or not indexed:
                yield row, column


def _records(book: xlrd.Book, start: int) -> Iterator[tuple[int, bytes]]:
    """Yields xlrd's raw records, because its cells do not say which of them hold formulas."""
    book._position = start
    while (record := book.get_record_parts())[0] != XL_EOF:
        yield record[0], record[2]
