"""Finds the totals and remarks below a table, and the subtotals within it."""

import re
import string
from collections.abc import Container, Sequence

import numpy as np

from predictor.tables import words
from predictor.tables.cells.numerals import is_number
from predictor.tables.formats.layout import RULE, Record, filled
from predictor.tables.table import Table

_TOTAL = re.compile(r"((grand|sub)[ -]?)?totals?|totale|sum|summe|gesamt|n ?= ?\d+")
# Each of these could also be a name, or a category's value.
_STATISTIC = re.compile(
    r"mean|average|avg|mittelwert|moyenne|median|count|min(imum)?|max(imum)?|st?\.? ?d(ev)?"
)
# As in "Mean of ward 2", or Excel's "East Total".
_SUBTOTAL = re.compile(
    rf"(?!(max|min)\b)({_TOTAL.pattern}|{_STATISTIC.pattern})\b|.* ((sub-?)?total|average|mean)$"
)
_REMARK = re.compile(
    r"[*#†©]+ ?[^\W\d]+\W* \S|\(?\d+ (rows?|records?|patients?)\b|(totals?|source|notes?|key|legend|generated"
    r"|exported|printed|created|report|end of|page|data)[ :]|confidential"
)


def footer_start(last: Sequence[Record], width: int, values: Container[str], *, every_row: bool) -> int:
    """Returns the position among the `last` records at which totals and remarks begin.

    A row that starts with one of `values`, the first column's recurring values, is a patient's.
    """
    last_gap = max((at for at in range(1, len(last)) if last[at][0] > last[at - 1][0] + 1), default=len(last))
    end = len(last)
    while end > 1 and (cells := last[end - 1][1])[0] not in values:
        if not _is_footer(cells, width, after_blank_line=last_gap < end, every_row=every_row):
            break
        end -= 1
    return end


def subtotal_rows(table: Table) -> list[int]:
    """Finds the rows within a table that are labelled like a total or an average, and hold only figures."""
    first, *others = table.columns
    labels = first.spellings
    # There may be a million record numbers, so one word that starts or ends with a digit is not even matched.
    is_label = np.strings.strip(labels, string.digits) == labels
    is_label |= (np.strings.find(labels, " ") > 0) | (np.strings.find(labels, "=") > 0)
    is_label[is_label] = [bool(_SUBTOTAL.match(label.lower())) for label in labels[is_label].tolist()]
    rows = np.flatnonzero(is_label[first.codes])
    # In over a quarter of the rows, it is a category's value, such as "Average".
    if not others or len(rows) > max(1, len(table) / 4):
        return []
    return [row for row in rows.tolist() if all(_is_figure(each.cell(row)) for each in others)]


def _is_figure(text: str) -> bool:
    """Tells whether a cell could be part of a total: a number, a missing value or a formula."""
    return is_number(text) or words.is_missing(text) or text.startswith("=")


def _is_footer(cells: Sequence[str], width: int, *, after_blank_line: bool, every_row: bool) -> bool:
    """Tells whether a last row is a total, a statistic or a remark, and not a patient."""
    first, *others = texts = [text.casefold() for text in filled(cells)]
    if all(map(_is_figure, others)):
        word = first.rstrip(":")
        if _TOTAL.fullmatch(word):
            return True
        if _STATISTIC.fullmatch(word):
            return not every_row and (len(word) > 3 or len(texts) < width)  # Max is also a name
    if len(texts) > 2 or 2 * len(texts) > width or is_number(first) or words.is_missing(first):
        return False
    alone = len(cells) == 1 or (after_blank_line and not others)
    is_not_a_reference = first.count(" ") > 1 or not any(map(str.isalnum, first))
    return bool(_REMARK.match(first) or RULE.fullmatch(first) or (alone and is_not_a_reference))
