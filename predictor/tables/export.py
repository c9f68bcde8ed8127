"""The one CSV writer."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice

from predictor.clinical.known import UCI_LAYOUT

OUTCOME = "outcome"
_ROWS_PER_PIECE = 2_000
_EMPTY = '""'  # a row of one empty cell, which must not look like a blank line
# A spreadsheet runs a cell that starts like this, unless it is a plain number.
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
# Where a spreadsheet parts cells at semicolons or tabs, it may start one here, even within quotation marks.
_FORMULA_WITHIN = re.compile(r"""(?<=[;\t\r\n])(?=[ "]*[=+\-@\uff1d\uff0b\uff0d\uff20])""")
_NEEDS_QUOTES = re.compile(r'[,;\t\r\n"]')
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?", re.ASCII)


def csv_stream(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[bytes]:
    """UTF-8, in pieces. None is an empty cell, and text that would run as a formula gets an apostrophe."""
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


def template() -> bytes:
    """The header of a file in the product's own names. It has no example row that could be left in."""
    return csv_bytes([*UCI_LAYOUT, OUTCOME], [])


def _field(cell: str) -> str:
    if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        cell = f"'{cell}"
    if _NEEDS_QUOTES.search(cell):
        return '"' + _FORMULA_WITHIN.sub("'", cell).replace('"', '""') + '"'
    return cell
