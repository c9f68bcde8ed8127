"""Run as a script: takes a workbook on standard input, and writes its fullest sheet as text.

A damaged or very sparse workbook can make the spreadsheet library ask for more memory than there is, which
aborts the process. So that process is this one and not the server. It imports nothing of the product.
"""

import contextlib
import io
import marshal
import sys
from itertools import islice

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

MOST_MEMORY = 3 * 1024**3
MOST_SECONDS = 300
_CELLS_AT_ONCE = 20_000
_TOP_ROWS = 20


def text(cell: object) -> str:
    if isinstance(cell, float):
        shown = f"{cell:.15g}"  # the digits that a spreadsheet shows
        # A stored 1.234 must not look like text that has a thousands separator.
        return f"{shown}0" if shown[-4:-3] == "." and "e" not in shown else shown
    return str(cell)


def send(message: list) -> None:
    packed = marshal.dumps(message)
    sys.stdout.buffer.write(len(packed).to_bytes(8) + packed)


def top_rows(sheet: CalamineSheet) -> list[list[str]]:
    return [[text(cell) for cell in row] for row in sheet.to_python(nrows=_TOP_ROWS)]


def main() -> None:
    with contextlib.suppress(ImportError, ValueError):  # not every system has these limits
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_CPU, (MOST_SECONDS, MOST_SECONDS))
        resource.setrlimit(resource.RLIMIT_AS, (MOST_MEMORY, MOST_MEMORY))
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
    sheets = [
        workbook.get_sheet_by_name(each.name)
        for each in workbook.sheets_metadata
        if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible
    ]
    sheets = sorted((each for each in sheets if each.height), key=lambda each: -each.height * each.width)
    send([(sheet.name, sheet.height, top_rows(sheet)) for sheet in sheets])
    if sheets:
        rows = sheets[0].iter_rows()
        while batch := list(islice(rows, 1 + _CELLS_AT_ONCE // sheets[0].width)):
            send([list(map(text, row)) for row in batch])


if __name__ == "__main__":
    main()
