"""Asks about the ways in which a column differs from the exports that were confirmed before."""

import numpy as np

from predictor.clinical.cases import Floats
from predictor.clinical.finding import Finding, number_words
from predictor.tables.problems import quoted
from predictor.tables.review.precedent import FEWEST_FOR_A_RANGE
from predictor.tables.review.reading import Range
from predictor.tables.review.state import ColumnState, ReviewState

_TOLERATED_SHARE = 0.1  # of a column's cells
# The closest two units of one measurement that its median does not tell apart, mm and mV, differ tenfold.
_SHRINKAGE = 5


def ask_about_changes(state: ReviewState) -> None:
    earlier = {each.finding.name: each.finding for each in state.precedent.kept.values()}
    for column, finding in state.features:
        before = earlier.get(finding.name, finding)
        if (before.kind, before.unit.casefold()) != (finding.kind, finding.unit.casefold()):
            message = (
                f"{quoted(before.label)} had another kind or unit before, so the two cannot be combined."
            )
            state.note(column.source, message)
        elif not finding.options and (change := _change_of_numbers(state, column, finding)):
            message = f"{change} Has its unit or its meaning changed? If so, correct it under Columns."
            state.offer_to_leave_out("range", column, message, {"keep": "It is the same measurement"}, None)


def _change_of_numbers(state: ReviewState, column: ColumnState, finding: Finding) -> str:
    """Says how a column of numbers is unlike every earlier export's, or returns an empty string."""
    if not (confirmed := state.confirmed(column, finding)):
        return ""
    if finding.known and column.answers.unit != confirmed.answers.unit:
        return ""  # the admin has already said that its unit has changed
    lost = column.decoded.faulty_cells
    # An earlier reply that treated a few stray cells as missing must not empty the whole column.
    if column.entry.treated_as_missing and lost > max(
        2, (confirmed.most_missing + _TOLERATED_SHARE) * len(state.table)
    ):
        return f"{lost:,} of its {len(state.table):,} cells cannot be used, far more than before."
    values = column.by_row(state.sample)
    values = values[~np.isnan(values)]
    ranges = confirmed.ranges
    if len(values) < FEWEST_FOR_A_RANGE or not ranges or any(_is_like(values, each) for each in ranges):
        return ""
    now = Range(*np.quantile(values, (0, 0.5, 1)).tolist())
    return f"Its numbers ran {_in_words(ranges[0])}. Now they run {_in_words(now)}."


def _is_like(values: Floats, before: Range) -> bool:
    shrunk = _SHRINKAGE * np.abs(values).max() < before.maximum and len(np.unique(values)) > _SHRINKAGE
    moved = not before.minimum <= np.median(values) <= before.maximum
    return not (shrunk or moved or (~before.admits(values)).mean() > _TOLERATED_SHARE)


def _in_words(extent: Range) -> str:
    low, middle, high = map(number_words, (extent.minimum, extent.median, extent.maximum))
    return f"from {low} to {high}, with a median of {middle}"
