"""Reads a table from delimited text, such as CSV."""

import csv
import re
from collections.abc import Iterator
from itertools import chain

from predictor.tables.formats.assembly import assemble
from predictor.tables.formats.layout import Record
from predictor.tables.formats.separators import SEPARATORS, find_separator
from predictor.tables.problems import Refusal
from predictor.tables.table import Table

_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)
_SAMPLE_LINES = 60


def read_delimited(lines: Iterator[str], *, every_row: bool, large: bool) -> Table:
    """Finds the separator, and reads the table. A `large` file with only one column is refused."""
    sample: list[str] = []
    not_blank = []
    for line in lines:
        sample.append(line)
        if line.strip(' \t\r\n,;|"'):
            not_blank.append(line)
        if len(not_blank) == _SAMPLE_LINES:
            break
    if sample and (hint := _EXCEL_HINT.fullmatch(sample[0])) and hint[1] in SEPARATORS:
        separator, sample[0] = hint[1], ""
    else:
        separator = find_separator(not_blank)
    if large and not separator:
        raise Refusal.because(
            "This large file has only one column, so it is not a table of patients. Separate the columns "
            "with commas, semicolons or tabs."
        )
    separator = separator or ","
    records = _records(chain(sample, lines), separator)
    return assemble(records, every_row=every_row, comma_separated=separator == ",")


def _records(text: Iterator[str], separator: str) -> Iterator[Record]:
    """Yields each row with the line on which it starts."""
    if separator == " ":
        text = (line.strip().replace("\t", " ") + "\n" for line in text)
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
    # Two ditto marks (cells that hold only a quotation mark) would make one cell of the rows between them.
    edge = f"[{separator}\n]"
    between_ditto_marks = re.compile(f"(?=.*[{separator}])(?=.*\n){edge}.*{edge}", re.DOTALL)
    start = 1
    try:
        for cells in reader:
            end = reader.line_num
            if end > start and any(map(between_ditto_marks.fullmatch, cells)):
                raise csv.Error
            yield start, cells
            start = end + 1
    except csv.Error:
        raise Refusal.because(
            "A cell starts with a quotation mark but does not end with one, or is far too long.", start
        ) from None
