"""Writes the CSV files and workbooks that users download, so that their text never runs as a formula."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice

from predictor.clinical.known import KNOWN, UCI_LAYOUT

OUTCOME = "outcome"
_ROWS_PER_PIECE = 2_000
_WIDEST_COLUMN = 60  # characters
_EMPTY = '""'  # a row of one empty cell, which must not look like a blank line
# A spreadsheet runs a cell that starts like this, unless it is a plain number.
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
# Where a spreadsheet parts cells at semicolons or tabs, it may start one here, even within quotation marks.
_FORMULA_WITHIN = re.compile(r"""(?<=[;\t\r\n])(?=[ "]*[=+\-@\uff1d\uff0b\uff0d\uff20])""")
_NEEDS_QUOTES = re.compile(r'[,;\t\r\n"]')
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?", re.ASCII)


def csv_stream(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[bytes]:
    """Yields a UTF-8 CSV in pieces. None is an empty cell, and text like a formula gets an apostrophe."""
    field = lru_cache(maxsize=4096)(_field)  # most text comes again and again
    remaining = chain([header], rows)
    while piece := list(islice(remaining, _ROWS_PER_PIECE)):
        # The csv module cannot be told to quote a semicolon, short of quoting everything.
        lines = (
            ",".join(
                [field(cell) if isinstance(cell, str) else "" if cell is None else str(cell) for cell in row]
            )
            for row in piece
        )
        yield "".join(f"{line or _EMPTY}\r\n" for line in lines).encode(errors="replace")


def csv_bytes(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    return b"".join(csv_stream(header, rows))


def as_workbook(written: bytes, holds_numbers: Callable[[str], bool]) -> bytes:
    """Converts one of our CSVs to xlsx, because Excel drops a CSV's leading zeros and may not split it."""
    import xlsxwriter

    header, *rows = csv.reader(io.StringIO(written.decode(), newline=""))
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        sheet, bold, fraction = (
            book.add_worksheet(),
            *map(book.add_format, ({"bold": True}, {"num_format": "0.000"})),
        )
        sheet.freeze_panes(1, 0)
        for column, (name, *cells) in enumerate(zip(header, *rows, strict=True)):
            sheet.write_string(0, column, name, bold)
            numbers = holds_numbers(name)
            for row, cell in enumerate(cells, 1):
                if cell and numbers:
                    sheet.write_number(row, column, float(cell), None if cell.isdecimal() else fraction)
                elif cell:
                    sheet.write_string(row, column, cell)
            longest = len(name) if numbers else max(map(len, (name, *cells)))
            sheet.set_column(column, column, min(max(longest, 6), _WIDEST_COLUMN) + 2)
    return file.getvalue()


def template() -> bytes:
    """Returns the upload template: a header in the product's own names, with no example row to leave in."""
    return csv_bytes([*(UCI_LAYOUT | KNOWN), OUTCOME], [])


def _field(cell: str) -> str:
    if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        cell = f"'{cell}"
    if _NEEDS_QUOTES.search(cell):
        return '"' + _FORMULA_WITHIN.sub("'", cell).replace('"', '""') + '"'
    return cell
