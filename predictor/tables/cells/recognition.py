"""Whether a column's cells bear out what its header says."""

from collections.abc import Sequence

import numpy as np

from predictor.clinical.finding import Finding
from predictor.clinical.known import UCI_LAYOUT
from predictor.tables.cells import words
from predictor.tables.cells.numerals import Numbers, is_number
from predictor.tables.cells.vocabulary import is_asymptomatic, likely_meaning, plain_meaning
from predictor.tables.meaning.measurements import NOT_RECORDED, apparent_unit, measure, stated_unit

ENOUGH_TO_JUDGE = 10  # cells
_MOST_WORDS = 15  # different ones in a known category, with its misspellings


def has_own_name(finding: Finding, header: str) -> bool:
    return header.casefold() == finding.name


def fits(finding: Finding, numbers: Numbers) -> bool:
    """Whether most of a column's cells could be a known finding's values."""
    column = numbers.column
    recorded = numbers.rows(~numbers.missing)
    keys = [key for key in column.values.keys if key != str(NOT_RECORDED)] if column.values else None
    if not recorded:
        return True
    by_usual_name = column.named and not has_own_name(finding, column.source)
    only_yes_no = keys and all(map(words.yes_or_no, keys))
    if by_usual_name and only_yes_no and len(finding.options) != 2 and recorded >= ENOUGH_TO_JUDGE:
        return False  # a sign that is there or not, such as ST depression on a resting ECG
    if not finding.options:
        return any(_mostly_possible(finding, numbers, mark) for mark in (".," if numbers.with_comma else "."))
    if keys is None or len(keys) > _MOST_WORDS:
        return False
    unexplained = [key for key in keys if not plain_meaning(finding.name, column.source, key)]
    codes = [key for key in unexplained if is_number(key)]
    if len(codes) > len(finding.options) + 2 or any(len(code) > 2 and set(code) != {"9"} for code in codes):
        return False
    if has_own_name(finding, column.source) or len(keys) <= len(finding.options) == 2:
        return True
    # An "ECG" of rhythms, or of normal and abnormal, is not the known finding.
    foreign = [
        key
        for key in unexplained
        if key not in (*codes, "none") and not is_asymptomatic(key) and not likely_meaning(finding.name, key)
    ]
    return 5 * column.rows_with(foreign) <= recorded


def _mostly_possible(finding: Finding, numbers: Numbers, mark: str) -> bool:
    measured = measure(finding, numbers, mark, stated_unit(numbers) or apparent_unit(finding, numbers) or "")
    possible = numbers.rows(~np.isnan(measured.values) & ~measured.impossible)
    return 2 * possible >= numbers.rows(~numbers.missing & ~measured.markers)


def in_template_order(columns: Sequence[Numbers]) -> bool:
    """Whether columns without a header could be the known findings in their order, and perhaps an outcome."""
    return len(columns) - len(UCI_LAYOUT) in (0, 1) and all(map(fits, UCI_LAYOUT.values(), columns))
