"""Tables in text whose cells are parted by a separator."""

import csv
import re
from collections.abc import Iterator
from itertools import chain

from clevercsv.consistency import ConsistencyDetector
from clevercsv.dialect import SimpleDialect

from predictor.tables.formats.assembly import assemble
from predictor.tables.formats.layout import Record
from predictor.tables.problems import Refusal
from predictor.tables.table import Table

_SEPARATORS = ("\t", ";", ",", "|", " ")  # the first wins a tie
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)
_QUOTED = re.compile(r'"[^"]*"')
_SAMPLE_LINES = 60
_SAMPLE_CHARACTERS = 6_000


def read_delimited(lines: Iterator[str], *, keep_damaged: bool) -> Table:
    sample: list[str] = []
    written = []
    for line in lines:
        sample.append(line)
        if line.strip(' \t\r\n,;|"'):
            written.append(line)
        if len(written) == _SAMPLE_LINES:
            break
    if sample and (hint := _EXCEL_HINT.fullmatch(sample[0])) and hint[1] in _SEPARATORS:
        separator, sample[0] = hint[1], ""
    else:
        separator = _separator(written)
    records = _records(chain(sample, lines), separator)
    return assemble(records, keep_damaged=keep_damaged, by_commas=separator == ",")


def _records(text: Iterator[str], separator: str) -> Iterator[Record]:
    if separator == " ":
        text = (line.strip().replace("\t", " ") + "\n" for line in text)
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
    start = 1
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + 1
    except csv.Error:
        raise Refusal.because(
            "A cell starts with a quotation mark but does not end with one, or is far too long.", start
        ) from None


def _separator(lines: list[str]) -> str:
    """The one that gives the most regular table. It is judged on the last lines, which are past any title."""
    # What is in quotation marks says nothing of the separator, and may span lines.
    lines = _QUOTED.sub("x", "".join(lines)).replace('"', "").splitlines()
    if _has_spaced_header(lines):
        return " "
    lines = [line.strip(" ") for line in lines[len(lines) // 3 :]]
    common = [mark for mark in _SEPARATORS if 2 * sum(mark in line for line in lines) >= len(lines)]
    if " " in common and not _may_be_spaces(common, lines):
        common.remove(" ")
    if len(common) > 1:
        sample = re.sub(" +", " ", "\n".join(lines)[:_SAMPLE_CHARACTERS])
        dialects = {mark: SimpleDialect(mark, "", "") for mark in common}
        scores = ConsistencyDetector().compute_consistency_scores(sample, list(dialects.values()))
        return max(common, key=lambda mark: scores[dialects[mark]].Q or 0)
    return common[0] if common else ","


def _has_spaced_header(lines: list[str]) -> bool:
    """Whether spaces alone part a line as they do all below it. Other marks there are then within cells."""
    widths = [len(line.split()) for line in lines]
    top = next((at for at in range(len(lines), 0, -1) if widths[at - 1] != widths[-1]), 0)
    return 2 * top < len(lines) and widths[-1] > 2 and not set(lines[top]) & set(_SEPARATORS[:-1])


def _may_be_spaces(marks: list[str], lines: list[str]) -> bool:
    """Spaces are usually within cells, so they are the separator only if nothing else can be."""
    if marks == [" "]:
        return 4 * sum(" " in line for line in lines) >= 3 * len(lines)
    not_a_decimal_comma = re.compile(r"(?<!\d),|,(?!\d)|,\d+,")
    return marks == [",", " "] and not any(map(not_a_decimal_comma.search, lines))
