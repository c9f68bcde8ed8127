"""From a file's bytes to its table. The content tells the format; the file's name is not needed."""

import io
import re
from collections.abc import Callable, Iterator

import chardet

from predictor.tables.formats.delimited import read_delimited
from predictor.tables.formats.weka import is_arff, read_arff
from predictor.tables.formats.workbook import is_workbook, read_workbook
from predictor.tables.limits import MOST_BYTES, MOST_COLUMNS, MOST_ROWS, TOO_MANY_ROWS
from predictor.tables.problems import Problem, Refusal
from predictor.tables.table import Table

# A table has too little prose for the detector to choose well among all the encodings that it knows.
# Offered the East Asian ones or Mac Roman, it misreads a German "Größe".
_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_ENCODINGS = [*_UNICODE, "cp1252", "cp1251"]
_LONGEST_LINE = 300_000
_MOST_LINES = 3 * MOST_ROWS  # leaves room for blank lines, and for cells of several lines
_BLOCK = 1 << 18  # characters
_NOT_A_TABLE = "This is not a table that can be read. Save it as CSV or as an Excel workbook (.xlsx)."
_OTHER_FORMAT = re.compile(
    r'(%PDF|\{\\rtf|<(\?xml|!doctype|html|table|head|meta)|\[?\s*\{\s*"|\[\s*\[)', re.IGNORECASE
)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")
_CONFLICT = re.compile(r"(<{7}|={7}|>{7})(\s|$)")


def read_table(
    data: bytes, on_progress: Callable[[float], None] | None = None, *, keep_damaged: bool = False
) -> Table:
    """Raises Refusal. `on_progress` is given the share that has been read, from 0 to 1.

    With `keep_damaged`, a row with too few or too many cells keeps its place, and `read_patients` reports it
    as that row's error.
    """
    report = on_progress or (lambda share: None)
    if len(data) > MOST_BYTES:
        raise Refusal.because(f"The file is larger than {MOST_BYTES >> 20} MB. Split it, or use a sample.")
    if is_workbook(data):
        return read_workbook(data, report)
    data = data.removesuffix(b"\x1a")  # the end-of-file mark of DOS programs
    encoding, start = _inspect(data)
    lines = _lines(data, encoding, report)
    if is_arff(start):
        return read_arff(lines)
    return read_delimited(lines, keep_damaged=keep_damaged)


def _inspect(data: bytes) -> tuple[str, str]:
    """The encoding and the start of a text file that is worth parsing."""
    encoding = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=MOST_BYTES)["encoding"]
    if encoding is None:
        raise Refusal.because(_NOT_A_TABLE)
    text = data.decode(encoding, "replace")
    start = text[:_BLOCK].lstrip("\ufeff")
    if _OTHER_FORMAT.match(start.lstrip()) or len(_CONTROL.findall(start)) > len(start) / 100:
        raise Refusal.because(_NOT_A_TABLE)
    if max(text.count("\n"), text.count("\r")) > _MOST_LINES:
        raise Refusal.because(TOO_MANY_ROWS)
    if "<<<<<<<" in text:
        message = "This marks a merge conflict: two versions of the file are mixed. Keep one of them."
        lines = enumerate(_lines(data, encoding, lambda share: None), 1)
        if marks := [Problem(number, None, message) for number, line in lines if _CONFLICT.match(line)]:
            raise Refusal(marks)
    return encoding, start


def _lines(data: bytes, encoding: str, report: Callable[[float], None]) -> Iterator[str]:
    stream = io.BytesIO(data)
    text = io.TextIOWrapper(stream, encoding, "replace")
    while lines := text.readlines(_BLOCK):
        if max(map(len, lines)) > _LONGEST_LINE:
            raise Refusal.because(f"A line is too long for a table of at most {MOST_COLUMNS:,} columns.")
        lines[0] = lines[0].lstrip("\ufeff")
        yield from lines
        report(stream.tell() / len(data))
