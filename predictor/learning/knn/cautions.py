"""Reasons to distrust an answer: no close case, a value out of range or outlying, a rare category."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from predictor.clinical.cases import Bools, Floats, Ints
from predictor.learning import preparation
from predictor.learning.kernel.index import Index, Singles, distances_of, plain_views, queries
from predictor.learning.knn.case_base import CaseBase

# An option with fewer stored cases than this is rare.
FEW_CASES = 10
# A patient is far whose nearest case is further than it is for this share of the stored cases, by a margin.
CLOSE_SHARE, CLOSE_MARGIN = 0.98, 1.1
# However dense the cases, one within half a standard deviation per finding is close.
ALWAYS_CLOSE = 0.5


@dataclass(frozen=True)
class Cautions:
    lows: Floats  # the training range and then the fences, by finding
    highs: Floats
    rare_findings: Ints
    rare_options: Ints
    close: float  # in `likeness`'s distance

    @classmethod
    def fit(
        cls, book: CaseBase, index: Index, points: Singles, columns: Ints, fences: tuple[Floats, Floats]
    ) -> Self:
        """`index` holds `points`, which are coordinates whose findings are `columns`."""
        values, number = book.cases.values, book.levels == 0
        low, high = preparation.ranges(values)
        # A number that no case has is not used at all, so it has no range to be outside.
        ranged = number & ~np.isnan(values).all(axis=0)
        rare = [
            (finding, option)
            for finding in np.flatnonzero(~number)
            for option in _rare_options(values[:, finding], book.levels[finding])
        ]
        view = likeness(np.ones((1, len(number)), bool), columns)
        nearest = distances_of(index.search(points, view, book.leaving_out(1, euclidean=True)).nearest)
        usual = np.sort(np.nan_to_num(nearest))[int(CLOSE_SHARE * len(nearest))]
        return cls(
            np.array([np.where(ranged, low, -np.inf), fences[0]])[:, None],
            np.array([np.where(ranged, high, np.inf), fences[1]])[:, None],
            np.array([finding for finding, _ in rare], np.int64),
            np.array([option for _, option in rare], np.int64),
            max(float(usual) * CLOSE_MARGIN, ALWAYS_CLOSE),
        )

    def flags(self, values: Floats) -> tuple[Bools, Bools, Bools]:
        """Patient by finding: out of range, outlying, and rare."""
        outside = (values < self.lows) | (values > self.highs)
        rare = np.zeros(values.shape, bool)
        patients, options = (values.take(self.rare_findings, axis=1) == self.rare_options).nonzero()
        if len(patients):
            rare[patients, self.rare_findings[options]] = True
        return outside[0], outside[1], rare


def likeness(recorded: Bools, columns: Ints) -> Singles:
    """For each pattern, the view of the root mean square difference over its findings.

    It gives no finding more weight than another. The model's own distance would overlook an oddity in a
    finding that it thinks unimportant.
    """
    return plain_views(recorded[:, columns] / np.sqrt(np.maximum(recorded.sum(axis=1, keepdims=True), 1)))


def nearest_case_queries(patterns: Ints) -> Ints:
    return queries(np.arange(len(patterns)), patterns, 1, euclidean=True)


def _rare_options(column: Floats, level: int) -> Ints:
    return np.flatnonzero(
        np.bincount(column[~np.isnan(column)].astype(np.int64), minlength=level) < FEW_CASES
    )
