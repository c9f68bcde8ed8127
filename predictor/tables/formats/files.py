"""From a file's bytes to its table. The content tells the format; the file's name is not needed."""

import io
import re
from collections.abc import Callable, Iterator

from charset_normalizer import CharsetMatch, from_bytes

from predictor.tables.formats.delimited import read_delimited
from predictor.tables.formats.weka import is_arff, read_arff
from predictor.tables.formats.workbook import is_workbook, read_workbook
from predictor.tables.limits import MOST_BYTES, MOST_COLUMNS, MOST_ROWS, TOO_MANY_ROWS
from predictor.tables.problems import Problem, Refusal
from predictor.tables.table import Table

# The likeliest first. A table has too little prose for the detector to choose well among all that it knows.
_ENCODINGS = ["utf_8", "utf_32", "utf_16", "cp1252", "cp1250", "cp1251", "gb18030", "cp932", "utf_16_le"]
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
    encoding, start = _inspect(data)
    lines = _lines(data, encoding, report)
    if is_arff(start):
        return read_arff(lines)
    return read_delimited(lines, keep_damaged=keep_damaged)


def _inspect(data: bytes) -> tuple[str, str]:
    """The encoding and the start of a text file that is worth parsing."""
    match = min(from_bytes(data, cp_isolation=_ENCODINGS, threshold=100), key=_unlikeliness, default=None)
    if match is None or (_unlikeliness(match)[0] and match.chaos > 1):
        raise Refusal.because(_NOT_A_TABLE)
    text = str(match)
    start = text[:_BLOCK].lstrip("\ufeff")
    if _OTHER_FORMAT.match(start.lstrip()) or len(_CONTROL.findall(start)) > len(start) / 100:
        raise Refusal.because(_NOT_A_TABLE)
    if max(text.count("\n"), text.count("\r")) > _MOST_LINES:
        raise Refusal.because(TOO_MANY_ROWS)
    if "<<<<<<<" in text:
        message = "This marks a merge conflict: two versions of the file are mixed. Keep one of them."
        lines = enumerate(_lines(data, match.encoding, lambda share: None), 1)
        if marks := [Problem(number, None, message) for number, line in lines if _CONFLICT.match(line)]:
            raise Refusal(marks)
    return match.encoding, start


def _unlikeliness(match: CharsetMatch) -> tuple[bool, int]:
    rank = min(_ENCODINGS.index(name) for name in match.could_be_from_charset if name in _ENCODINGS)
    # Bytes are seldom valid UTF-8 by chance, so only another encoding's text has to look like words.
    sure = match.bom or (rank == 0 and b"\0" not in match.raw[:8])
    return not sure and match.chaos > 0.2, rank


def _lines(data: bytes, encoding: str, report: Callable[[float], None]) -> Iterator[str]:
    stream = io.BytesIO(data)
    text = io.TextIOWrapper(stream, encoding)
    while lines := text.readlines(_BLOCK):
        if max(map(len, lines)) > _LONGEST_LINE:
            raise Refusal.because(f"A line is too long for a table of at most {MOST_COLUMNS:,} columns.")
        lines[0] = lines[0].lstrip("\ufeff")
        yield from lines
        report(stream.tell() / len(data))
