"""From a file's bytes to its table. The content tells the format; the file's name is not needed."""

import codecs
import contextlib
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import IO

import chardet

from predictor.tables.formats import child_process
from predictor.tables.formats.delimited import read_delimited
from predictor.tables.formats.statistical import is_statistical, read_statistical
from predictor.tables.formats.web_page import is_web_page, read_web_page
from predictor.tables.formats.weka import is_arff, read_arff
from predictor.tables.formats.workbook import is_workbook, read_workbook, unpacked_size
from predictor.tables.limits import ENCODINGS, MOST_BYTES, MOST_COLUMNS, MOST_ROWS, TOO_LARGE, TOO_MANY_ROWS
from predictor.tables.problems import Problem, Refusal, quoted
from predictor.tables.table import Table

# A table has too little prose for the detector to choose well among all the encodings that it knows.
# Offered the East Asian ones or Mac Roman, it misreads a German "Größe". A user can name those.
_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_GUESSED = ["cp1252", "cp1251"]
_LONGEST_LINE = 300_000  # characters
_MOST_LINES = 3 * MOST_ROWS  # leaves room for blank lines, and for cells of several lines
_BLOCK = 1 << 18  # characters
_SCREENED_BYTES = 1 << 21  # enough for a line that is too long, in any encoding
_SMALL_UNPACKED_BYTES = 1 << 22  # so much is read in well under a second
_OTHER_FORMATS = {
    "a PDF document": rb"%PDF",
    "an RTF document": rb"\{\\rtf",
    "JSON": rb'(\xef\xbb\xbf)?\s*(\[?\s*\{\s*"|\[\s*\[)',
    "an XML document": rb"(\xef\xbb\xbf)?\s*<\?xml(?![^>]*>\s*<(!doctype )?html)",
    "a web archive (MHTML)": rb"(\xef\xbb\xbf)?MIME-Version:",
    "compressed with gzip": rb"\x1f\x8b",
}
_SAVE_AGAIN = "Save it as CSV or as an Excel workbook (.xlsx)."
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")
_CONFLICT = re.compile(r"(<{7}|={7}|>{7})(\s|$)")


def read_table(
    data: bytes,
    on_progress: Callable[[float], None] | None = None,
    *,
    encoding: str = "",
    every_row: bool = False,
) -> Table:
    """Raises Refusal. `on_progress` is given the share that has been read, from 0 to 1.

    `encoding`, one of `ENCODINGS`, is for text that is not Unicode; without it, that is guessed.

    `every_row` is for patients to score, who must all come back. A row with too few or too many cells then
    keeps its place, in `Table.damaged`, and so does a last row that may be a patient or an average.
    """
    report = on_progress or _unwatched
    if len(data) > MOST_BYTES:
        raise Refusal.because(TOO_LARGE)
    if is_workbook(data):
        return read_workbook(data, report, child_process.WORKER_LIMITS, every_row=every_row)
    if is_statistical(data):
        return read_statistical(data, report, child_process.WORKER_LIMITS)
    return _read_text(data.removesuffix(b"\x1a"), encoding, report, every_row)  # DOS's end-of-file mark


def screen(file: IO[bytes]) -> None:
    """Raises Refusal if the file's size or start shows that it cannot be read. It is quick at any size."""
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    start = file.read(_SCREENED_BYTES)
    if size > MOST_BYTES:
        raise Refusal.because(TOO_LARGE)
    if is_workbook(start):
        unpacked_size(file)
    elif size > len(start) and not is_statistical(start):
        with contextlib.suppress(_Screened):
            _read_text(start, "", _stop_at_end, every_row=True)
    file.seek(0)


def read_if_small(data: bytes, *, every_row: bool = False) -> tuple[bool, Table | None]:
    """Whether a small file stays small once it is opened: a few packed bytes can hold a million rows.

    With that comes its table, if it had to be read to tell. Such a table is the same in any encoding.
    """
    try:
        if is_workbook(data):
            if unpacked_size(io.BytesIO(data)) > _SMALL_UNPACKED_BYTES:
                return False, None
            return True, read_workbook(data, _unwatched, child_process.REQUEST_LIMITS, every_row=every_row)
        return True, read_statistical(data, _unwatched, child_process.REQUEST_LIMITS) if is_statistical(
            data
        ) else None
    except (child_process.LimitExceeded, ChildProcessError):
        return False, None
    except Refusal:
        return True, None  # it is as quickly refused again


def _unwatched(share: float) -> None:
    """Takes the progress that nobody is shown."""


class _Screened(Exception):
    """The start of the file showed nothing wrong."""


def _stop_at_end(share: float) -> None:
    """Stops before the last block, whose last line is cut short."""
    if share == 1:
        raise _Screened


def _read_text(data: bytes, named: str, report: Callable[[float], None], every_row: bool) -> Table:
    if named and named not in ENCODINGS:
        raise Refusal.because(f"{quoted(named)} is not one of these encodings: {', '.join(ENCODINGS)}.")
    for name, start_of_it in _OTHER_FORMATS.items():
        if re.match(start_of_it, data[:1000], re.IGNORECASE):
            raise Refusal.because(f"This file is {name}, not a table that can be read. {_SAVE_AGAIN}")
    detected = chardet.detect(data, include_encodings=_UNICODE + _GUESSED, max_bytes=MOST_BYTES)["encoding"]
    unicode = (detected or "").casefold() in _UNICODE or (bool(detected) and data.isascii())
    encoding = detected if unicode else named or detected
    if encoding is None:
        raise Refusal.because(f"This is not a table that can be read. {_SAVE_AGAIN}")
    start = _checked_start(data, encoding, strictly=encoding == named)
    if is_web_page(start):
        table = read_web_page(_pieces(data, encoding, report), every_row=every_row)
    elif is_arff(start):
        table = read_arff(_lines(data, encoding, report))
    else:
        large = len(data) >= _SCREENED_BYTES
        table = read_delimited(_lines(data, encoding, report), every_row=every_row, large=large)
    if unicode:
        return table
    return replace(table, encoding=codecs.lookup(encoding).name, encoding_guessed=not named)


def _checked_start(data: bytes, encoding: str, *, strictly: bool) -> str:
    """The first block of a text that is worth parsing."""
    try:
        text = data.decode(encoding, "strict" if strictly else "replace")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Refusal.because(
            f"This is not {ENCODINGS[encoding]} text. Name another encoding.", line
        ) from None
    start = text[:_BLOCK].lstrip("\ufeff")
    if len(_CONTROL.findall(start)) > len(start) / 100:
        raise Refusal.because(f"This is not a table that can be read. {_SAVE_AGAIN}")
    # Finding that one line end is absent is far quicker than counting it.
    if any(end in text and text.count(end) > _MOST_LINES for end in "\n\r") and not is_web_page(start):
        raise Refusal.because(TOO_MANY_ROWS)
    if "<<<<<<<" in text:
        message = "This marks a merge conflict: two versions of the file are mixed. Keep one of them."
        lines = enumerate(_lines(data, encoding, _unwatched), 1)
        if marks := [Problem(number, None, message) for number, line in lines if _CONFLICT.match(line)]:
            raise Refusal(marks)
    return start


def _pieces(data: bytes, encoding: str, report: Callable[[float], None]) -> Iterator[str]:
    stream = io.BytesIO(data)
    text = io.TextIOWrapper(stream, encoding, "replace")
    for piece in iter(partial(text.read, _BLOCK), ""):
        report(stream.tell() / len(data))
        yield piece


def _lines(data: bytes, encoding: str, report: Callable[[float], None]) -> Iterator[str]:
    stream = io.BytesIO(data)
    text = io.TextIOWrapper(stream, encoding, "replace")
    while lines := text.readlines(_BLOCK):
        if max(map(len, lines)) > _LONGEST_LINE:
            raise Refusal.because(f"A line is too long for a table of at most {MOST_COLUMNS:,} columns.")
        report(stream.tell() / len(data))
        lines[0] = lines[0].lstrip("\ufeff")
        yield from lines
