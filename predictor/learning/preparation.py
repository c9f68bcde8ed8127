"""Does the paper's preprocessing: imputing, normalising, discretising and the IQR filter.

`values` are case by column, with NaN for a gap. `levels` are the numbers of categories, 0 for a number.
Work by column is several times quicker on column-major arrays, so callers convert a large table once.
Each function that learns returns what it learned, so that a fold can apply it to cases it has not seen.
"""

import math
from collections.abc import Sequence

import numpy as np

from predictor.clinical.cases import Bools, Floats, Ints

# WEKA's factors: how many interquartile ranges beyond a quartile a value must lie.
OUTLIER_FACTOR = 3.0
EXTREME_FACTOR = 6.0
EQUAL_WIDTH_BINS = 10

Cuts = list[Floats]


def fill_values(values: Floats, levels: Ints) -> Floats:
    """Returns each number's mean and each category's mode, or 0 for a column with nothing recorded."""
    recorded = ~np.isnan(values)
    fills = np.where(recorded, values, 0).sum(axis=0) / np.maximum(recorded.sum(axis=0), 1)
    for column in np.flatnonzero(levels):
        codes = values[recorded[:, column], column].astype(np.int64)
        fills[column] = np.bincount(codes, minlength=1).argmax()
    return fills


def fill(values: Floats, fills: Floats) -> Floats:
    return np.where(np.isnan(values), fills, values)


def ranges(values: Floats) -> tuple[Floats, Floats]:
    """Returns each column's least and greatest value, or 0 for a column with nothing recorded."""
    values = np.asfortranarray(values)
    low = np.fmin.reduce(values, axis=0, initial=np.nan)
    high = np.fmax.reduce(values, axis=0, initial=np.nan)
    return np.nan_to_num(low), np.nan_to_num(high)


def normalise(values: Floats, levels: Ints, low: Floats, high: Floats) -> Floats:
    """Maps each number's range onto 0 to 1, and a constant number onto 0. Categories keep their codes."""
    return np.where(levels > 0, values, (values - low) / np.where(high > low, high - low, np.inf))


def equal_width_cuts(values: Floats, levels: Ints, bins: int = EQUAL_WIDTH_BINS) -> Cuts:
    return [
        low + (high - low) / bins * np.arange(1, bins) if high > low and not level else np.empty(0)
        for low, high, level in zip(*ranges(values), levels, strict=True)
    ]


def mdl_cuts(values: Floats, levels: Ints, outcomes: Ints) -> Cuts:
    """Returns each number's cut points, by Fayyad and Irani's (1993) minimum description length method."""
    classes = int(outcomes.max(initial=0)) + 1
    counts = np.arange(len(outcomes) + 1.0)
    n_log_n = counts * np.log2(np.maximum(counts, 1))
    return [
        np.empty(0) if level else _column_cuts(column, outcomes, classes, n_log_n)
        for column, level in zip(values.T, levels, strict=True)
    ]


def _column_cuts(column: Floats, outcomes: Ints, classes: int, n_log_n: Floats) -> Floats:
    recorded = ~np.isnan(column)
    distinct, places = np.unique(column[recorded], return_inverse=True)
    tally = np.bincount((places + 1) * classes + outcomes[recorded], minlength=(len(distinct) + 1) * classes)
    before = tally.reshape(-1, classes).cumsum(axis=0)

    def bits(counts: Ints) -> Floats:
        return n_log_n[counts.sum(axis=-1)] - n_log_n[counts].sum(axis=-1)

    def description(counts: Ints) -> float:
        return np.count_nonzero(counts) * bits(counts) / counts.sum()

    cuts = []
    spans = [(0, len(distinct))]
    while spans:
        start, end = spans.pop()
        if end - start < 2:
            continue
        whole = before[end] - before[start]
        left = before[start + 1 : end] - before[start]
        remaining = bits(left) + bits(whole - left)
        best = int(remaining.argmin())
        # As in WEKA's CFS, a cut is coded among the distinct values, not among the cases.
        cost = math.log2(len(left)) + math.log2(3 ** int(np.count_nonzero(whole)) - 2)
        cost -= description(whole) - description(left[best]) - description(whole - left[best])
        if bits(whole) - remaining[best] > max(cost, 1e-9):
            middle = start + 1 + best
            cuts.append((distinct[middle - 1] + distinct[middle]) / 2)
            spans += [(start, middle), (middle, end)]
    return np.sort(np.array(cuts, dtype=np.float64))


def discretise(values: Floats, levels: Ints, cuts: Sequence[Floats]) -> tuple[Floats, Ints]:
    """Returns every column as a category, and the new levels.

    A value on a cut falls below it, and a missing value stays missing.
    """
    binned, counts = values.copy(), levels.copy()
    for column in np.flatnonzero(levels == 0).tolist():
        binned[:, column] = np.searchsorted(cuts[column], values[:, column])
        counts[column] = len(cuts[column]) + 1
    binned[np.isnan(values)] = np.nan
    return binned, counts


def iqr_fences(values: Floats, levels: Ints, factor: float = OUTLIER_FACTOR) -> tuple[Floats, Floats]:
    """Returns each column's lower and upper fence. Those of a category or a constant are infinite."""
    low, high = np.full(len(levels), -np.inf), np.full(len(levels), np.inf)
    for at in np.flatnonzero(levels == 0):
        column = np.sort(values[:, at])
        column = column[: column.searchsorted(np.nan)]  # gaps sort last
        if not len(column):
            continue
        # The paper's quartiles: the middle of each half of the ordered values.
        half = max(len(column) // 2, 1)
        first = (column[(half - 1) // 2] + column[half // 2]) / 2
        third = (column[-1 - (half - 1) // 2] + column[-1 - half // 2]) / 2
        if third > first:
            low[at], high[at] = first - factor * (third - first), third + factor * (third - first)
    return low, high


def outlying_rows(values: Floats, fences: tuple[Floats, Floats]) -> Bools:
    """Says which cases have a value beyond a fence. A missing value is never beyond one."""
    return np.logical_or.reduce((values < fences[0]) | (values > fences[1]), axis=1)
