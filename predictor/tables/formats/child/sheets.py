"""Reads a workbook's fullest sheet. Calamine gives the values, and one library per format the formatting."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from itertools import islice

from python_calamine import CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from predictor.tables.formats.child.cell_text import as_text
from predictor.tables.formats.child.formatting import Formatting
from predictor.tables.limits import MOST_BYTES, MOST_ROWS, TOO_LARGE_UNPACKED, TOO_MANY_ROWS
from predictor.tables.problems import Refusal

_CELLS_PER_BATCH = 5_000
_TOP_ROWS = 20
_MOST_LINES = MOST_ROWS + 100  # with room for titles and totals


def read(data: bytes) -> Iterator[object]:
    """Yields the visible sheets, then the fullest one's hidden and uncalculated lines, and then its rows."""
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    worksheets = [each for each in workbook.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    visible = (
        workbook.get_sheet_by_name(each.name, load_merged_cells=False)
        for each in worksheets
        if each.visible == SheetVisibleEnum.Visible
    )
    sheets = sorted((each for each in visible if each.height), key=lambda each: -each.height * each.width)
    if not sheets:
        raise Refusal.because("The workbook has no visible sheet with anything on it.")
    sheet = sheets[0]
    if sheet.total_height >= _MOST_LINES:
        raise Refusal.because(f"{TOO_MANY_ROWS} Or delete any stray cell far below the table.")
    yield [_summary(each) for each in sheets]

    formatting = _formatting(data, [each.name for each in worksheets].index(sheet.name), sheet)
    yield sorted(formatting.hidden_lines), sorted(formatting.uncalculated_lines)

    first_column = sheet.start[1] if sheet.start else 0
    rows = formatting.apply(map(_texts, sheet.iter_rows(preserve_errors=True)), first_column)
    characters = 0  # one long text, stored once, may fill any number of cells
    while batch := list(islice(rows, 1 + _CELLS_PER_BATCH // sheet.width)):
        characters += len("".join(map("".join, batch)))
        if characters > MOST_BYTES:
            raise Refusal.because(TOO_LARGE_UNPACKED)
        yield batch


def _texts(row: Iterable[object]) -> list[str]:
    return [value.value if isinstance(value, CellError) else as_text(value) for value in row]


def _summary(sheet: CalamineSheet) -> dict[str, object]:
    """Returns the fields of `workbook.SheetSummary`."""
    return {
        "name": sheet.name,
        "lines": sheet.total_height + 1,
        "cells": sheet.height * sheet.width,
        "top_rows": list(map(_texts, sheet.to_python(nrows=_TOP_ROWS))),
    }


def _formatting(data: bytes, position: int, sheet: CalamineSheet) -> Formatting:
    """Reads the formatting of the worksheet at `position`, importing only the library that it needs."""
    if not data.startswith(b"PK"):
        from predictor.tables.formats.child import xls

        return xls.read_formatting(data, position)
    archive = zipfile.ZipFile(io.BytesIO(data))
    if "content.xml" in archive.namelist():
        from predictor.tables.formats.child import ods

        return ods.read_formatting(data, position, sheet.total_height + 1, sheet.total_width + 1)
    from predictor.tables.formats.child import xlsx

    return xlsx.read_formatting(archive, position)
