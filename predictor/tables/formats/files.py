"""Reads a file as a table. The content tells the format, so the file's name is not needed."""

import io
from collections.abc import Callable
from typing import IO

from predictor.tables.formats.child_process import REQUEST_LIMITS, WORKER_LIMITS, LimitExceeded, Limits
from predictor.tables.formats.statistical import read_statistical, statistical_type
from predictor.tables.formats.text import SCREENED_BYTES, read_text, screen_text
from predictor.tables.formats.workbook import is_workbook, read_workbook, unpacked_size
from predictor.tables.limits import MOST_BYTES, TOO_LARGE
from predictor.tables.problems import Refusal
from predictor.tables.table import Table

_SMALL_UNPACKED_BYTES = 1 << 22  # a workbook of this size is read in under a second


def read_table(
    data: bytes,
    on_progress: Callable[[float], None] = lambda share: None,
    *,
    encoding: str = "",
    every_row: bool = False,
    limits: Limits = WORKER_LIMITS,
) -> Table:
    """Returns the file's table, or raises Refusal. `on_progress` is given the share read, from 0 to 1.

    `encoding`, one of `ENCODINGS`, is used for text that is not Unicode. Without it, the encoding is guessed.

    `every_row` is for patients to score, who must all come back. A row with too few or too many cells then
    keeps its place, in `Table.damaged`, and so does a last row that may be a patient or an average.

    A workbook or a statistical file is opened in a child process, within `limits`. Raises ChildProcessError
    if that process is killed.
    """
    if len(data) > MOST_BYTES:
        raise Refusal.because(TOO_LARGE)
    if is_workbook(data):
        return read_workbook(data, on_progress, limits, every_row=every_row)
    if statistical_type(data):
        return read_statistical(data, on_progress, limits)
    return read_text(data, on_progress, encoding, every_row=every_row)


def screen(file: IO[bytes]) -> None:
    """Raises Refusal if the file's size or start shows that it cannot be read. It is quick at any size."""
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    start = file.read(SCREENED_BYTES)
    if size > MOST_BYTES:
        raise Refusal.because(TOO_LARGE)
    if is_workbook(start):
        unpacked_size(file)
    elif size > len(start) and not statistical_type(start):
        screen_text(start)
    file.seek(0)


def read_if_small(data: bytes, *, every_row: bool = False) -> tuple[bool, Table | None]:
    """Tells whether a file of few bytes can be read while the user waits, and returns its table if it was.

    A few compressed bytes can hold a million rows, so a workbook or a statistical file must be opened to
    tell. Text is not read here, because its encoding may yet be named.
    """
    try:
        if unpacked_size(io.BytesIO(data)) > _SMALL_UNPACKED_BYTES:
            return False, None
        if is_workbook(data) or statistical_type(data):
            return True, read_table(data, every_row=every_row, limits=REQUEST_LIMITS)
    except (LimitExceeded, ChildProcessError):
        return False, None
    except Refusal:
        pass  # the caller will read it again, and report the refusal
    return True, None
