"""Findings as coordinates on one scale: a number in standard deviations, a category as indicator columns."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numba import njit

from predictor.clinical.cases import Floats, Ints
from predictor.learning import preparation
from predictor.learning.kernel.index import Singles
from predictor.learning.knn.case_base import LEFT_OUT

# Two different options lie as far apart as two cases' numbers do, in the root mean square.
OPTIONS_APART = 2**0.5
# Beyond this many, a category's rarer options share one point, which keeps the table narrow.
MOST_OPTIONS = 64
# Means, spreads and moments come from at most this many cases, and fewer if they would fill more cells.
SAMPLE_CASES, SAMPLE_CELLS = 100_000, 10_000_000

_A_NUMBER = -1
_LOW, _HIGH, _LOW_FENCE, _HIGH_FENCE, _MEAN, _FACTOR = range(6)
# In standard deviations: any further is no more unlike, and would overflow when squared.
_FURTHEST = 1000.0


@njit(nogil=True, cache=True)
def _place(values: Any, findings: Any, options: Any, scales: Any, beyond_range: bool, points: Any) -> None:
    for row in range(len(values)):
        for column in range(len(findings)):
            value, excess = values[row, findings[column]], 0.0
            if value == value and options[column] == _A_NUMBER:
                in_range = min(max(value, scales[column, _LOW]), scales[column, _HIGH])
                if beyond_range:
                    excess = min(max((value - in_range) * scales[column, _FACTOR], -_FURTHEST), _FURTHEST)
                value = min(max(in_range, scales[column, _LOW_FENCE]), scales[column, _HIGH_FENCE])
            elif value == value:
                value = 1.0 if value == options[column] else 0.0
            points[row, column] = (value - scales[column, _MEAN]) * scales[column, _FACTOR] + excess


@dataclass(frozen=True)
class Coordinates:
    """Numbers are held within the IQR fences, so that one mistyped value cannot flatten the rest."""

    findings: Ints  # by column: the finding that it comes from
    options: Ints  # by column: the option that it indicates
    scales: Floats  # column by range, fences, mean and factor

    @classmethod
    def fit(cls, values: Floats, levels: Ints, fences: tuple[Floats, Floats]) -> Self:
        low, high = preparation.ranges(values)
        sample = values[: sample_size(int(levels.clip(1, MOST_OPTIONS).sum()))]
        shown = [_options(column, level) for column, level in zip(sample.T, levels.tolist(), strict=True)]
        widths = np.array([len(options) for options in shown], np.int64)
        findings = np.repeat(np.arange(len(levels)), widths)
        options = np.array([option for own in shown for option in own], np.int64)

        number = options == _A_NUMBER
        raw = np.where(number, sample.clip(*fences)[:, findings], sample[:, findings] == options)
        recorded = ~np.isnan(sample)[:, findings]
        counts = np.maximum(recorded.sum(axis=0), 1)
        means = raw.sum(axis=0, where=recorded) / counts
        spreads = np.sqrt(((raw - means) ** 2).sum(axis=0, where=recorded) / counts)
        # What rounding leaves of a constant's spread must not be blown up into a signal.
        spreads[spreads <= 1e-12 * np.abs(means)] = np.inf
        factors = np.where(number, 1 / spreads, OPTIONS_APART / np.sqrt(np.minimum(widths, 2))[findings])
        limits = np.column_stack([low, high, *fences])[findings]
        return cls(findings, options, np.column_stack([limits, means, factors]))

    def place(self, values: Floats, *, beyond_range: bool = False) -> Singles:
        """A gap stays NaN. A number outside the training range stands at its edge, unless `beyond_range`."""
        points = np.empty((len(values), len(self.findings)), np.float32)
        _place(values, self.findings, self.options, self.scales, beyond_range, points)
        return points


def sample_size(columns: int) -> int:
    return max(min(SAMPLE_CASES, SAMPLE_CELLS // max(columns, 1)), LEFT_OUT)


def _options(column: Floats, level: int) -> list[int]:
    if level <= 2:
        return [1 if level else _A_NUMBER]
    if level <= MOST_OPTIONS:
        return list(range(level))
    cases = np.bincount(column[~np.isnan(column)].astype(np.int64), minlength=level)
    return np.argsort(-cases, kind="stable")[:MOST_OPTIONS].tolist()
