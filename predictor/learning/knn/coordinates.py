"""Encodes findings as coordinates: it standardises numbers, and one-hot encodes categories."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from predictor.clinical.archive import Arrays
from predictor.clinical.cases import Bools, Floats, Ints
from predictor.clinical.finding import Finding
from predictor.learning import preparation
from predictor.learning.kernel.simd import Singles, entry
from predictor.learning.knn.case_base import LEFT_OUT

# Two different options lie as far apart as two cases' numbers do, in the root mean square.
OPTIONS_APART = 2**0.5
# A category has at most this many indicator columns, and its rarer options share one point.
MOST_OPTIONS = 64
# Time grows with the cube of the columns. So all categories together get at most this many, and fewer if
# they would fill more cells than this.
MOST_INDICATORS, MOST_INDICATOR_CELLS = 512, 100_000_000
# Means, spreads and moments come from at most this many cases, and fewer if they would fill more cells.
SAMPLE_CASES, SAMPLE_CELLS = 100_000, 10_000_000
# A number is skewed when more than this share of it lies over the IQR filter's upper fence. Fewer values
# than that are taken for slips of the keyboard.
SKEWED_SHARE = 0.02

# The columns of `Coordinates.scales`. A skewed number is first replaced by log(number + LOG_OFFSET), and
# its range is on that scale. LOG_OFFSET is 0 for any other.
_LOW, _HIGH, _LOW_FENCE, _HIGH_FENCE, _MEAN, _FACTOR, _LEAST, _LOG_OFFSET = range(8)
# In standard deviations: any further is no more unlike, and would overflow when squared.
_FURTHEST = 1000.0


class Tails(NamedTuple):
    """Holds each finding's outlier fences, and whether it is skewed.

    A skewed one has no fences.
    """

    fences: tuple[Floats, Floats]
    skewed: Bools

    @classmethod
    def of(cls, values: Floats, levels: Ints, declared_skewed: Bools | bool = False) -> Self:
        values = np.asfortranarray(values)
        low, high = preparation.iqr_fences(values, levels)
        long = (values > high).sum(axis=0) > np.maximum(SKEWED_SHARE * (values == values).sum(axis=0), 2)
        skewed = (long | declared_skewed) & (levels == 0) & ~(values < 0).any(axis=0)
        return cls((np.where(skewed, -np.inf, low), np.where(skewed, np.inf, high)), skewed)


@entry
def _place(
    values: Floats,
    findings: Ints,
    numbers: Bools,
    indicates: Bools,
    scales: Floats,
    beyond_range: bool,
    points: Singles,
) -> None:
    for row in range(len(values)):
        for column in range(len(findings)):
            value, excess = values[row, findings[column]], 0.0
            if value == value and numbers[column]:
                value = max(value, scales[column, _LEAST])
                if scales[column, _LOG_OFFSET]:
                    value = np.log(value + scales[column, _LOG_OFFSET])
                in_range = min(max(value, scales[column, _LOW]), scales[column, _HIGH])
                if beyond_range:
                    excess = min(max((value - in_range) * scales[column, _FACTOR], -_FURTHEST), _FURTHEST)
                value = min(max(in_range, scales[column, _LOW_FENCE]), scales[column, _HIGH_FENCE])
            elif value == value:
                if beyond_range and scales[column, _LOW] == scales[column, _HIGH] != value:
                    excess = _FURTHEST
                value = 1.0 if 0 <= value < indicates.shape[1] and indicates[column, int(value)] else 0.0
            points[row, column] = (value - scales[column, _MEAN]) * scales[column, _FACTOR] + excess


@dataclass(frozen=True)
class Coordinates:
    """Encodes findings as columns. Each of its fitted arrays has an entry for each column.

    A column that is `rising` never falls as its finding gets worse.
    """

    findings: Ints  # the finding that it comes from
    numbers: Bools
    indicates: Bools  # column by option: the options at which an indicator is 1
    scales: Floats
    rising: Bools

    @classmethod
    def fit(cls, values: Floats, levels: Ints, tails: Tails, directed: Sequence[Finding] = ()) -> Self:
        """Learns the encoding. `directed` holds the findings' definitions, if their directions apply."""
        values, most = np.asfortranarray(values), _most_options(levels, len(values))
        sample = values[: sample_size(int(levels.clip(1, most).sum()))]
        directions = np.array([finding.direction for finding in directed] or [0] * len(levels), np.int64)
        blocks = [
            _thermometer_code(directed[at].severity)
            if level and directions[at]
            else _one_hot_code(column, level, most)
            for at, (column, level) in enumerate(zip(sample.T, levels.tolist(), strict=True))
        ]
        widths = np.array([len(block) for block in blocks], np.int64)
        findings = np.repeat(np.arange(len(levels)), widths)
        indicates = np.zeros((len(findings), levels.max(initial=1)), bool)
        for end, block in zip(widths.cumsum(), blocks, strict=True):
            indicates[end - len(block) : end, : block.shape[1]] = block
        numbers, rising = (levels == 0)[findings], (directions != 0)[findings]

        scales = _unscaled(values, tails, directed)
        # A category that no case has recorded has no one option that they share.
        scales[(levels > 0) & np.isnan(sample).all(axis=0), _HIGH] = np.inf
        scales = scales[findings]
        means, spreads = _mean_and_spread(sample, findings, numbers, indicates, scales)
        # A change of option moves two plain indicators, but only one step.
        apart = OPTIONS_APART / np.where(rising, 1, np.sqrt(np.minimum(widths, 2))[findings])
        scales[:, _MEAN] = means
        scales[:, _FACTOR] = np.where(numbers, np.where(directions < 0, -1, 1)[findings] / spreads, apart)
        return cls(findings, numbers, indicates, scales, rising)

    def place(self, values: Floats, *, beyond_range: bool = False) -> Singles:
        """Encodes patients as points. A missing value stays NaN.

        A number outside the training range is clipped to it, unless `beyond_range` is set. That setting also
        puts an option far from every case, if all the stored cases share another option.
        """
        points = np.empty((len(values), len(self.findings)), np.float32)
        _place(values, self.findings, self.numbers, self.indicates, self.scales, beyond_range, points)
        return points

    def to_fields(self) -> Arrays:
        return {
            "coordinates.findings": self.findings,
            "coordinates.numbers": self.numbers,
            "coordinates.indicates": self.indicates,
            "coordinates.scales": self.scales,
            "coordinates.rising": self.rising,
        }

    @classmethod
    def from_fields(cls, fields: Arrays) -> Self:
        return cls(
            findings=fields["coordinates.findings"],
            numbers=fields["coordinates.numbers"],
            indicates=fields["coordinates.indicates"],
            scales=np.ascontiguousarray(fields["coordinates.scales"]),
            rising=fields["coordinates.rising"],
        )


def sample_size(columns: int) -> int:
    """Returns how many cases to estimate means and moments from, for a table of this width."""
    return max(min(SAMPLE_CASES, SAMPLE_CELLS // max(columns, 1)), LEFT_OUT)


def _most_options(levels: Ints, cases: int) -> int:
    """Returns how many indicator columns each category may have."""
    room, wide = min(MOST_INDICATORS, MOST_INDICATOR_CELLS // max(cases, 1)), levels[levels > 2]
    return next((most for most in range(MOST_OPTIONS, 1, -1) if np.minimum(wide, most).sum() <= room), 1)


def _one_hot_code(column: Floats, level: int, most: int) -> Bools:
    """Returns the one-hot encoding, column by option, of a finding that has no direction.

    A number, or a yes or no, has one column.
    """
    if level <= 2:
        return np.arange(level)[None] == 1
    options = np.arange(level)
    if level > most:
        cases = np.bincount(column[~np.isnan(column)].astype(np.int64), minlength=level)
        options = np.argsort(-cases, kind="stable")[:most]
    return options[:, None] == np.arange(level)


def _thermometer_code(severity: Sequence[int]) -> Bools:
    """Returns the thermometer encoding, column by option: a worse option sets all that a milder one sets.

    There is a step up to each severity. Options of equal severity share that step, so that a rare one
    borrows from the others, and each has a further step of its own.
    """
    ranks = np.array(severity)
    shared = ranks >= np.unique(ranks)[1:, None]
    tied = np.flatnonzero((ranks[:, None] == ranks).sum(axis=1) > 1)
    own = (ranks > ranks[tied, None]) | (np.arange(len(ranks)) == tied[:, None])
    return np.concatenate([shared, own]) if len(ranks) > 1 else np.zeros((1, 1), bool)


def _unscaled(values: Floats, tails: Tails, directed: Sequence[Finding]) -> Floats:
    """Returns each finding's row of `scales`, with the mean and the factor not yet set."""
    scales = np.zeros((values.shape[1], 8))
    scales[:, _LOW_FENCE], scales[:, _HIGH_FENCE] = tails.fences
    scales[:, _LEAST] = np.where(tails.skewed, 0, -np.inf)
    for own, finding in zip(scales, directed, strict=False):
        own[_LEAST] = max(own[_LEAST], finding.lowest_scored)
        if finding.known:  # its limits have already refused the impossible
            own[_LOW_FENCE], own[_HIGH_FENCE] = -np.inf, np.inf
    scales[:, _LOW], scales[:, _HIGH] = np.maximum(preparation.ranges(values), scales[:, _LEAST])
    for at in np.flatnonzero(tails.skewed):
        # A small value of the finding's own, so that its unit does not matter.
        positive = values[values[:, at] > 0, at]
        scales[at, _LOG_OFFSET] = np.quantile(positive, 0.05) if len(positive) else 1
        scales[at, [_LOW, _HIGH]] = np.log(scales[at, [_LOW, _HIGH]] + scales[at, _LOG_OFFSET])
    return scales


def _mean_and_spread(
    sample: Floats, findings: Ints, numbers: Bools, indicates: Bools, scales: Floats
) -> tuple[Floats, Floats]:
    """Returns each column's mean and standard deviation. A constant's is infinite, so it has no weight."""
    means, spreads = np.zeros(len(findings)), np.full(len(findings), np.inf)
    by_finding = [column[column == column] for column in sample.T]
    for column, (finding, scale) in enumerate(zip(findings.tolist(), scales.tolist(), strict=True)):
        recorded = by_finding[finding]
        if not len(recorded):
            continue
        if not numbers[column]:
            means[column] = np.count_nonzero(indicates[column].take(recorded.astype(np.int64))) / len(
                recorded
            )
            continue
        recorded = np.maximum(recorded, scale[_LEAST])
        if scale[_LOG_OFFSET]:
            recorded = np.log(recorded + scale[_LOG_OFFSET])
        recorded = recorded.clip(scale[_LOW_FENCE], scale[_HIGH_FENCE])
        means[column] = recorded.mean()
        deviations = recorded - means[column]
        # Rounding leaves a constant some spread, and the inverse of a spread under 1e-306 may overflow.
        if (widest := float(np.abs(deviations).max())) > max(1e-12 * abs(means[column]), 1e-303):
            deviations /= widest  # or tiny numbers would vanish when squared
            spreads[column] = widest * np.sqrt(np.vdot(deviations, deviations) / len(deviations))
    return means, spreads
