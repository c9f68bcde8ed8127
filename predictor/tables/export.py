"""The one CSV writer."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from predictor.clinical.known import UCI_LAYOUT

OUTCOME = "outcome"
_ROWS_PER_PIECE = 2_000
# A spreadsheet runs a cell that starts like this, unless it is a plain number.
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?", re.ASCII)


def csv_stream(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[bytes]:
    """UTF-8, in pieces. None is an empty cell, and text that would run as a formula gets an apostrophe."""
    remaining = chain([header], rows)
    while piece := list(islice(remaining, _ROWS_PER_PIECE)):
        text = io.StringIO()
        csv.writer(text).writerows(
            [_inert(cell) if isinstance(cell, str) else cell for cell in row] for row in piece
        )
        yield text.getvalue().encode(errors="replace")


def csv_bytes(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    return b"".join(csv_stream(header, rows))


def template() -> bytes:
    """The header of a file in the product's own names. It has no example row that could be left in."""
    return csv_bytes([*UCI_LAYOUT, OUTCOME], [])


def _inert(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell
