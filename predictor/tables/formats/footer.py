"""The totals and remarks below a table."""

import re
from collections.abc import Container, Sequence

from predictor.tables import words
from predictor.tables.cells.numerals import is_number
from predictor.tables.formats.layout import RULE, Record, filled

_TOTAL = re.compile(r"((grand|sub) ?)?totals?|totale|sum|summe|gesamt|n ?= ?\d+")
# Each of these could also be a name, or a category's value.
_STATISTIC = re.compile(
    r"mean|average|avg|mittelwert|moyenne|median|count|min(imum)?|max(imum)?|st?\.? ?d(ev)?"
)
_REMARK = re.compile(
    r"[*#†©]+ ?[^\W\d]+\W* \S|\(?\d+ (rows?|records?|patients?)\b|(totals?|source|notes?|key|legend|generated"
    r"|exported|printed|created|report|end of|page|data)[ :]|confidential"
)


def footer_start(last: Sequence[Record], width: int, values: Container[str], *, every_row: bool) -> int:
    """Where totals and remarks begin among the last records. The first column's `values` begin none."""
    gap = max((at for at in range(1, len(last)) if last[at][0] > last[at - 1][0] + 1), default=len(last))
    end = len(last)
    while end > 1 and (cells := last[end - 1][1])[0] not in values:
        if not _is_footer(cells, width, set_apart=gap < end, every_row=every_row):
            break
        end -= 1
    return end


def _is_footer(cells: Sequence[str], width: int, *, set_apart: bool, every_row: bool) -> bool:
    """`set_apart`: a blank line is above it."""
    first, *others = texts = [text.casefold() for text in filled(cells)]
    if all(is_number(text) or words.is_missing(text) or text[0] == "=" for text in others):
        word = first.rstrip(":")
        if _TOTAL.fullmatch(word):
            return True
        if _STATISTIC.fullmatch(word):
            return not every_row and (len(word) > 3 or len(texts) < width)  # Max is also a name
    if len(texts) > 2 or 2 * len(texts) > width or is_number(first) or words.is_missing(first):
        return False
    alone = len(cells) == 1 or (set_apart and not others)
    no_reference = first.count(" ") > 1 or not any(map(str.isalnum, first))
    return bool(_REMARK.match(first) or RULE.fullmatch(first) or (alone and no_reference))
