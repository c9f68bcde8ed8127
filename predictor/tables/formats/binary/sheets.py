"""The values of a workbook's fullest sheet, as text."""

import io
from collections.abc import Iterator
from itertools import islice

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from predictor.tables.formats.binary.cell_text import Texts, as_text
from predictor.tables.limits import MOST_BYTES, TOO_LARGE_UNPACKED

_CELLS_AT_ONCE = 5_000
_TOP_ROWS = 20


def messages(data: bytes) -> Iterator[list[dict[str, object]] | list[list[str]] | str]:
    """The visible sheets, fullest first, and then that one's rows from line 1. A string refuses the file."""
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    # For its merged cells, calamine would parse an xlsx twice, and it does not know an ods's.
    is_xls = not data.startswith(b"PK")
    visible = [
        (position, workbook.get_sheet_by_index(position, load_merged_cells=is_xls))
        for position, each in enumerate(workbook.sheets_metadata)
        if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible
    ]
    sheets = sorted((each for each in visible if each[1].height), key=lambda s: -s[1].height * s[1].width)
    yield [_described(*each, is_xls) for each in sheets]
    if sheets:
        yield from _batches(sheets[0][1])


def _described(position: int, sheet: CalamineSheet, with_merges: bool) -> dict[str, object]:
    """The fields of `workbook.Sheet`."""
    return {
        "position": position,
        "name": sheet.name,
        "lines": sheet.total_height + 1,
        "cells": sheet.height * sheet.width,
        "left": sheet.start[1] if sheet.start else 0,
        "top_rows": [list(map(as_text, row)) for row in sheet.to_python(nrows=_TOP_ROWS)],
        "merges": sheet.merged_cell_ranges if with_merges else [],
    }


def _batches(sheet: CalamineSheet) -> Iterator[list[list[str]] | str]:
    rows, text_of = sheet.iter_rows(), Texts().__getitem__
    characters = 0
    while batch := [list(map(text_of, row)) for row in islice(rows, 1 + _CELLS_AT_ONCE // sheet.width)]:
        characters += len("".join(map("".join, batch)))
        if characters > MOST_BYTES:
            yield TOO_LARGE_UNPACKED
            return
        yield batch
