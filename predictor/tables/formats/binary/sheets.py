"""A workbook's fullest sheet, as it is shown. Calamine gives the values, and `appearance` the rest."""

import io
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, repeat
from typing import TypedDict

from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from predictor.tables.formats.binary.appearance import PLAIN, Merge, is_ods, row_looks
from predictor.tables.formats.binary.number_formats import as_shown, as_text
from predictor.tables.limits import MOST_BYTES, TOO_LARGE_UNPACKED
from predictor.tables.marks import MERGED_ACROSS, MERGED_DOWN

_CELLS_AT_ONCE = 10_000
_TOP_ROWS = 20


class Sheet(TypedDict):
    name: str
    lines: int  # the number of its last row
    cells: int
    top_rows: list[list[str]]


class Rows(TypedDict):
    cells: list[list[str]]
    hidden: list[int]  # lines
    uncalculated: list[int]  # lines with a formula that has no result


def messages(data: bytes) -> Iterator[list[Sheet] | Rows | str]:
    """The visible sheets, fullest first, and then that one's rows. A string refuses the file."""
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets = [
        workbook.get_sheet_by_name(each.name, load_merged_cells=not is_ods(data))
        for each in workbook.sheets_metadata
        if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible
    ]
    sheets = sorted((each for each in sheets if each.height), key=lambda each: -each.height * each.width)
    yield [_described(sheet) for sheet in sheets]
    characters = 0
    for rows in _batches(data, sheets[0]) if sheets else ():
        characters += len("".join(chain.from_iterable(rows["cells"])))
        if characters > MOST_BYTES:
            yield TOO_LARGE_UNPACKED
            return
        yield rows


def _described(sheet: CalamineSheet) -> Sheet:
    top_rows = [list(map(as_text, row)) for row in sheet.to_python(nrows=_TOP_ROWS)]
    return Sheet(
        name=sheet.name, lines=sheet.total_height + 1, cells=sheet.height * sheet.width, top_rows=top_rows
    )


def _batches(data: bytes, sheet: CalamineSheet) -> Iterator[Rows]:
    left = sheet.start[1] if sheet.start else 0  # calamine's rows start at the first column that is used
    merges = {} if is_ods(data) else _merges(sheet)  # an ods's come with its rows' looks
    merged_until: dict[int, int] = {}  # by position in the row, the last line of a merged cell
    looks = chain(row_looks(data, sheet.name), repeat(PLAIN))
    rows = Rows(cells=[], hidden=[], uncalculated=[])
    for line, (values, look) in enumerate(zip(sheet.iter_rows(), looks, strict=False), 1):
        cells = list(map(as_text, values))
        within = range(left, left + len(cells))
        for column, code in look.formats.items():
            if column in within:
                cells[column - left] = as_shown(values[column - left], code)
        for column, formula in look.uncalculated.items():
            if column in within:
                cells[column - left] = as_text(formula)
        for position, last in merged_until.items():
            if line <= last:
                cells[position] = MERGED_DOWN
        for column, height, width in chain(merges.get(line, ()), look.merges):
            if column in within and cells[position := column - left]:
                merged_until[position] = line + height - 1
                covered = slice(position + 1, position + width)
                cells[covered] = [MERGED_ACROSS] * len(cells[covered])
        rows["cells"].append(cells)
        if look.hidden and any(cells):
            rows["hidden"].append(line)
        if look.uncalculated:
            rows["uncalculated"].append(line)
        if len(rows["cells"]) * len(cells) >= _CELLS_AT_ONCE:
            yield rows
            rows = Rows(cells=[], hidden=[], uncalculated=[])
    yield rows


def _merges(sheet: CalamineSheet) -> dict[int, list[Merge]]:
    """By the line on which they start."""
    merges = defaultdict(list)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges:
        merges[top + 1].append(Merge(left, bottom - top + 1, right - left + 1))
    return merges
