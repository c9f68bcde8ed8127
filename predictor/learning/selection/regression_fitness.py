"""Scores a subset by how well a ridge regression on it fits the outcome.

CFS judges findings in pairs, so it drops one that is weak alone but adds to the rest, as sex does to age.
Here the merit is the gain per case, over no findings, in Akaike's criterion corrected for small samples.
"""

import numpy as np
from numba import njit

from predictor.clinical.cases import Bools, Floats, Ints
from predictor.learning.knn.case_base import contiguous
from predictor.learning.knn.coordinates import MOST_OPTIONS, Coordinates, Tails

# The ridge: as many imagined cases in which no finding has any effect.
RIDGE_PENALTY = 75
# A subset costs the cube of its terms, so of a wider table only the findings that do best alone are searched.
MOST_FINDINGS, MOST_TERMS = 120, 400


class RegressionFitness:
    def __init__(self, values: Floats, levels: Ints, outcomes: Ints, required: Bools) -> None:
        self._cases = len(outcomes)
        self._terms = np.clip(levels - 1, 1, MOST_OPTIONS)
        shares = np.bincount(outcomes) / len(outcomes)
        targets = (np.eye(len(shares)) - shares).take(outcomes, axis=0)
        targets /= np.linalg.norm(targets) or 1

        self.candidates = np.ones(len(levels), bool)
        if len(levels) > MOST_FINDINGS or self._terms.sum() > MOST_TERMS:
            alone = np.empty(len(levels))
            for at in range(len(levels)):
                moments, signal, _ = _moments(values[:, [at]], levels[[at]], targets)
                (alone[at],) = _explained(moments, signal, np.ones((1, len(signal)), bool))
            self.candidates = required.copy()
            for at in np.argsort(-self._merits(alone, self._terms), kind="stable"):
                room = MOST_TERMS - self.candidates @ self._terms
                self.candidates[at] |= self.candidates.sum() < MOST_FINDINGS and self._terms[at] <= room
        kept = np.flatnonzero(self.candidates)
        self._moments, self._signal, findings = _moments(values[:, kept], levels[kept], targets)
        self._findings = kept[findings]

    def __call__(self, subsets: Bools) -> Floats:
        explained = _explained(self._moments, self._signal, subsets.take(self._findings, axis=1))
        return self._merits(explained, subsets @ self._terms)

    def _merits(self, explained: Floats, terms: Ints) -> Floats:
        freedom = terms * self._cases / (self._cases + RIDGE_PENALTY)  # the ridge holds each term back
        return -np.log1p(-explained) - 2 * freedom / np.maximum(self._cases - freedom - 1, 1)


def _moments(values: Floats, levels: Ints, targets: Floats) -> tuple[Floats, Floats, Ints]:
    """Returns the coordinates' moments with one another and with the targets, and each one's finding.

    A missing value counts as the mean.
    """
    coordinates = Coordinates.fit(values, levels, Tails.of(values, levels))
    points = np.nan_to_num(coordinates.place(contiguous(values)), copy=False).astype(np.float64)
    return (
        points.T @ points + RIDGE_PENALTY * np.eye(points.shape[1]),
        points.T @ targets,
        coordinates.findings,
    )


@njit(nogil=True, cache=True, fastmath={"reassoc"})
def _explained(moments: Floats, signal: Floats, subsets: Bools) -> Floats:
    """Returns the share of the outcome's variance that each subset of the columns explains.

    With Cholesky's factor L of the subset's moments, it is the sum of squares of inverse(L) @ signal.
    Further rows of the factor, one for each target, give exactly that product.
    """
    columns, targets = signal.shape
    explained, used = np.empty(len(subsets)), np.empty(columns, np.int64)
    factor = np.empty((columns + targets, columns))
    for subset in range(len(subsets)):
        size, explained[subset] = 0, 0
        for column in range(columns):
            used[size] = column
            size += subsets[subset, column]
        for row in range(size + targets):
            for at in range(min(row + 1, size)):
                rest = moments[used[row], used[at]] if row < size else signal[used[at], row - size]
                for earlier in range(at):
                    rest -= factor[row, earlier] * factor[at, earlier]
                factor[row, at] = np.sqrt(rest) if row == at else rest / factor[at, at]
                explained[subset] += factor[row, at] ** 2 if row >= size else 0
    return explained
