"""Detects out-of-distribution patients: no close case, an extreme value or a rare category."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from predictor.clinical.archive import Arrays
from predictor.clinical.cases import Bools, Floats, Ints
from predictor.learning import preparation
from predictor.learning.kernel.index import distances_of, plain_views, queries
from predictor.learning.kernel.search import Found
from predictor.learning.kernel.simd import Singles, entry
from predictor.learning.knn.vote_rule import PlacedCases

# An option with fewer stored cases than this is rare.
FEW_CASES = 10
# A patient is far whose nearest case is further than it is for this share of the stored cases, by a margin.
CLOSE_SHARE, CLOSE_MARGIN = 0.98, 1.1
# However dense the cases, one within half a standard deviation per finding is close.
ALWAYS_CLOSE = 0.5

ONE_NEAREST_CASE = queries(0, 0, 1, euclidean=True)


@dataclass(frozen=True)
class Cautions:
    """Holds the limits, learned from the stored cases, beyond which a patient gets a warning."""

    lows: Floats  # (the training range, the fences) by 1 by finding
    highs: Floats
    rare_findings: Ints
    rare_options: Ints
    close: float  # in `unweighted_views`'s distance

    @classmethod
    def fit(cls, placed: PlacedCases, points: Singles, fences: tuple[Floats, Floats]) -> Self:
        """Learns the limits from the stored cases, whose coordinates are `points`."""
        base, index, columns = placed.base, placed.index, placed.coordinates.findings
        values, number = base.cases.values, base.levels == 0
        low, high = preparation.ranges(values)
        # A number that no case has is not used at all, so it has no range to be outside.
        ranged = number & ~np.isnan(values).all(axis=0)
        rare = [
            (finding, option)
            for finding in np.flatnonzero(~number)
            for option in _rare_options(values[:, finding], base.levels[finding])
        ]
        view = unweighted_views(np.ones((1, len(number)), bool), columns)
        nearest = distances_of(index.search(points, view, base.leaving_out(1, euclidean=True)).nearest)
        usual = np.sort(np.nan_to_num(nearest))[int(CLOSE_SHARE * len(nearest))]
        return cls(
            np.array([np.where(ranged, low, -np.inf), fences[0]])[:, None],
            np.array([np.where(ranged, high, np.inf), fences[1]])[:, None],
            np.array([finding for finding, _ in rare], np.int64),
            np.array([option for _, option in rare], np.int64),
            max(float(usual) * CLOSE_MARGIN, ALWAYS_CLOSE),
        )

    def flags(self, values: Floats) -> tuple[Bools, Bools, Bools]:
        """Returns three masks, each patient by finding: out of range, outlying, and rare."""
        flags = np.zeros((3, *values.shape), bool)
        _flag(values, self.lows, self.highs, self.rare_findings, self.rare_options, flags)
        return flags[0], flags[1], flags[2]

    def far(self, found: Found) -> Bools:
        """Says which patients have no close case, given the search results for ONE_NEAREST_CASE."""
        return distances_of(found.nearest) > self.close

    def to_fields(self) -> Arrays:
        return {
            "cautions.lows": self.lows,
            "cautions.highs": self.highs,
            "cautions.rare_findings": self.rare_findings,
            "cautions.rare_options": self.rare_options,
            "cautions.close": np.array(self.close),
        }

    @classmethod
    def from_fields(cls, fields: Arrays) -> Self:
        return cls(
            lows=fields["cautions.lows"],
            highs=fields["cautions.highs"],
            rare_findings=fields["cautions.rare_findings"],
            rare_options=fields["cautions.rare_options"],
            close=float(fields["cautions.close"]),
        )


def unweighted_views(recorded: Bools, columns: Ints) -> Singles:
    """Returns, for each pattern, the kernel's view of the root mean square difference over its findings.

    It gives no finding more weight than another. The model's own distance would overlook an oddity in a
    finding that it thinks unimportant.
    """
    return plain_views(recorded[:, columns] / np.sqrt(np.maximum(recorded.sum(axis=1, keepdims=True), 1)))


@entry
def _flag(values: Floats, lows: Floats, highs: Floats, findings: Ints, options: Ints, flags: Bools) -> None:
    for row in range(len(values)):
        for limits in range(2):
            for finding in range(values.shape[1]):
                value = values[row, finding]
                flags[limits, row, finding] = (
                    value < lows[limits, 0, finding] or value > highs[limits, 0, finding]
                )
        for rare in range(len(findings)):
            flags[2, row, findings[rare]] |= values[row, findings[rare]] == options[rare]


def _rare_options(column: Floats, level: int) -> Ints:
    return np.flatnonzero(
        np.bincount(column[~np.isnan(column)].astype(np.int64), minlength=level) < FEW_CASES
    )
