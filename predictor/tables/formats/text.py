"""Decodes a text file, and hands it to the reader for HTML, ARFF or delimited text."""

import contextlib
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import replace

import chardet

from predictor.tables.formats.assembly import assemble
from predictor.tables.formats.delimited import read_delimited
from predictor.tables.formats.web_page import is_web_page, web_page_records
from predictor.tables.formats.weka import is_arff, read_arff
from predictor.tables.limits import ENCODINGS, MOST_BYTES, MOST_COLUMNS, MOST_ROWS, TOO_MANY_ROWS
from predictor.tables.problems import Problem, Refusal, quoted
from predictor.tables.table import Table

SCREENED_BYTES = 1 << 21  # enough for a line that is too long, in any encoding

# A table has too little prose for the detector to choose well among all the encodings that it knows.
# Offered the East Asian ones or Mac Roman, it misreads a German "Größe". A user can name those.
_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_GUESSED = ["cp1252", "cp1251"]
_LONGEST_LINE = 300_000  # characters
_MOST_LINES = 3 * MOST_ROWS  # leaves room for blank lines, and for cells of several lines
_BLOCK = 1 << 18  # characters
_UNSUPPORTED_FORMATS = {
    "a PDF document": rb"%PDF",
    "an RTF document": rb"\{\\rtf",
    "JSON": rb'(\xef\xbb\xbf)?\s*(\[?\s*\{\s*"|\[\s*\[)',
    "an XML document": rb"(\xef\xbb\xbf)?\s*<\?xml(?![^>]*>\s*<(!doctype )?html)",
    "a web archive (MHTML)": rb"(\xef\xbb\xbf)?MIME-Version:",
    "compressed with gzip": rb"\x1f\x8b",
}
_SAVE_AGAIN = "Save it as CSV or as an Excel workbook (.xlsx)."
_NOT_TEXT = f"This is not a table that can be read. {_SAVE_AGAIN}"
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x19]")
_CONFLICT_MARKER = re.compile(r"(<{7}|={7}|>{7})(\s|$)")


def read_text(data: bytes, on_progress: Callable[[float], None], named: str, *, every_row: bool) -> Table:
    """Reads text in the encoding that the user `named`, unless it is Unicode or none was named."""
    data = data.removesuffix(b"\x1a")  # DOS's end-of-file mark
    if named and named not in ENCODINGS:
        raise Refusal.because(f"{quoted(named)} is not one of these encodings: {', '.join(ENCODINGS)}.")
    for name, signature in _UNSUPPORTED_FORMATS.items():
        if re.match(signature, data[:1000], re.IGNORECASE):
            raise Refusal.because(f"This file is {name}, not a table that can be read. {_SAVE_AGAIN}")
    detected = chardet.detect(
        data, include_encodings=_UNICODE + _GUESSED, max_bytes=MOST_BYTES, compat_names=False
    )["encoding"]
    unicode = detected in _UNICODE or (bool(detected) and data.isascii())
    encoding = detected if unicode else named or detected
    if encoding is None:
        raise Refusal.because(_NOT_TEXT)
    start = _check_text(data, encoding, strict=encoding == named)
    blocks = _blocks(data, encoding, on_progress)
    if is_web_page(start):
        table = assemble(web_page_records(blocks), every_row=every_row)
    elif is_arff(start):
        table = read_arff(_lines(blocks))
    else:
        table = read_delimited(_lines(blocks), every_row=every_row, large=len(data) >= SCREENED_BYTES)
    return table if unicode else replace(table, encoding=encoding)


def screen_text(start: bytes) -> None:
    """Raises Refusal if the first bytes of a large file show that it cannot be read."""

    def stop_before_last_block(share: float) -> None:
        if share == 1:  # the last line has been cut short, which is no fault of the file
            raise EOFError

    with contextlib.suppress(EOFError):
        read_text(start, stop_before_last_block, "", every_row=True)


def _check_text(data: bytes, encoding: str, *, strict: bool) -> str:
    """Refuses binary data, too many lines and merge conflicts before any parsing. Returns the first block."""
    try:
        text = data.decode(encoding, "strict" if strict else "replace")
    except UnicodeDecodeError as error:
        message = f"This is not {ENCODINGS[encoding]} text. Name another encoding."
        raise Refusal.because(message, data.count(b"\n", 0, error.start) + 1) from None
    start = text[:_BLOCK].lstrip("\ufeff")
    if len(_CONTROL_CHARACTER.findall(start)) > len(start) / 100:
        raise Refusal.because(_NOT_TEXT)
    # Finding that one line end is absent is far quicker than counting it.
    if any(end in text and text.count(end) > _MOST_LINES for end in "\n\r") and not is_web_page(start):
        raise Refusal.because(TOO_MANY_ROWS)
    if "<<<<<<<" in text:
        message = "This marks a merge conflict: two versions of the file are mixed. Keep one of them."
        lines = enumerate(_lines(_blocks(data, encoding, lambda share: None)), 1)
        if found := [Problem(at, None, message) for at, line in lines if _CONFLICT_MARKER.match(line)]:
            raise Refusal(found)
    return start


def _blocks(data: bytes, encoding: str, on_progress: Callable[[float], None]) -> Iterator[str]:
    """Decodes the text a block at a time. A block ends with a line, unless that line is too long."""
    stream = io.BytesIO(data)
    text = io.TextIOWrapper(stream, encoding, "replace")
    while block := text.read(_BLOCK) + text.readline(_LONGEST_LINE + 1):
        on_progress(stream.tell() / len(data))
        yield block.lstrip("\ufeff")


def _lines(blocks: Iterator[str]) -> Iterator[str]:
    for block in blocks:
        lines = io.StringIO(block).readlines()
        if max(map(len, lines), default=0) > _LONGEST_LINE:
            raise Refusal.because(f"A line is too long for a table of at most {MOST_COLUMNS:,} columns.")
        yield from lines
