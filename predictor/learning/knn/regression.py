"""Fits the ridge regression of the outcome on the coordinates, which defines who is near.

It is least squares, so the one for any pattern of recorded findings follows from stored moments, without
another look at the cases.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from predictor.clinical.archive import Arrays
from predictor.clinical.cases import Bools, Floats, Ints
from predictor.learning.kernel.simd import Singles
from predictor.learning.knn.case_base import CaseBase
from predictor.learning.knn.coordinates import sample_size

# The ridge, as a number of imaginary cases in which no finding matters. Leave-one-out error alone chooses it
# erratically, so each step from the usual one, a factor of e, must earn its cost as under a normal prior.
USUAL_RIDGE = 50.0
RIDGE_STEPS = np.linspace(-3, 3, 13)
# Coefficients worked on at once, so that they stay in the processor's cache.
CACHED_CELLS = 30_000


@dataclass(frozen=True)
class Regression:
    """Holds a ridge regression that can be solved again for any subset of its columns."""

    ridge: float
    moments: Floats  # column by column, with the ridge
    inverse: Floats
    signal: Floats  # score by column: moments with each class, or with the second of two
    solution: Floats  # score by column

    def coefficients(self, recorded: Bools) -> Floats:
        """Returns the coefficients, score by column, of the regression on the recorded columns alone."""
        (kept,), (lost,) = recorded.nonzero(), (~recorded).nonzero()
        if len(kept) <= len(lost):
            coefficients = np.zeros_like(self.solution)
            moments = self.moments.take(kept, axis=0).take(kept, axis=1)
            coefficients[:, kept] = np.linalg.solve(moments, self.signal.take(kept, axis=1).T).T
            return coefficients
        # With few columns lost, it is far less work to take them out of the full solution.
        rows = self.inverse.take(lost, axis=0)
        amounts = np.linalg.solve(rows.take(lost, axis=1), self.solution.take(lost, axis=1).T)
        return (self.solution - amounts.T @ rows) * recorded

    def coefficients_nearby(self, recorded: Bools) -> Iterator[tuple[Ints, Floats]]:
        """Yields groups of patterns with their coefficients. It is quick if all are like the first.

        This is the sweep operator (Goodnight, 1979), which adds and removes columns by one formula.
        """
        (kept,), (lost,) = recorded[0].nonzero(), (~recorded[0]).nonzero()
        if len(kept) <= len(lost):
            swept, signal = _sweep(self.moments, self.signal, kept, 1)
        else:
            swept, signal = _sweep(-self.inverse, self.solution, lost, -1)

        # Only the first pattern's columns, and those that a pattern adds, have coefficients.
        unchanged, effects = signal * recorded[0], swept * recorded[0]
        changes = recorded != recorded[0]
        sizes, at_once = changes.sum(axis=1), 1 + CACHED_CELLS // max(signal.size, 1)
        for size in set(sizes.tolist()):
            (alike,) = (sizes == size).nonzero()
            changed = changes[alike].nonzero()[1].reshape(len(alike), size)  # pattern by change
            amounts = np.linalg.solve(swept[changed[:, :, None], changed[:, None]], signal.T[changed])
            of_changed = amounts * ~recorded[0, changed, None]  # 0 for a column that is removed
            for start in range(0, len(alike), at_once):
                part = slice(start, start + at_once)
                coefficients = np.einsum("pcs,pcd->psd", amounts[part], effects.take(changed[part], axis=0))
                np.subtract(unchanged, coefficients, out=coefficients)
                coefficients[np.arange(len(coefficients))[:, None], :, changed[part]] = of_changed[part]
                yield alike[part], coefficients

    def explained(self, coefficients: Floats) -> Floats:
        """Returns each pattern's explained variance: the squared covariance over the score's variance."""
        flat = coefficients.reshape(len(coefficients), self.signal.size)
        shared = flat @ self.signal.ravel()
        variance = shared - self.ridge * np.vecdot(flat, flat)
        return shared**2 / np.where(variance > 0, variance, np.inf)

    def importance(self) -> Floats:
        """Returns each column's weight in the k-d tree.

        A weak column gets a little, since it counts when others are missing.
        """
        weights = np.abs(self.solution).sum(axis=0)
        return weights + weights.sum() / max(len(weights), 1) / 5

    @cached_property
    def freedom(self) -> Floats:
        """Returns each column's effective degrees of freedom, which the ridge holds below 1."""
        return 1 - self.ridge * self.inverse.diagonal()

    def to_fields(self) -> Arrays:
        return {
            "regression.ridge": np.array(self.ridge),
            "regression.moments": self.moments,
            "regression.inverse": self.inverse,
            "regression.signal": self.signal,
            "regression.solution": self.solution,
        }

    @classmethod
    def from_fields(cls, fields: Arrays) -> Self:
        return cls(
            ridge=float(fields["regression.ridge"]),
            moments=fields["regression.moments"],
            inverse=fields["regression.inverse"],
            signal=fields["regression.signal"],
            solution=fields["regression.solution"],
        )


def _sweep(moments: Floats, signal: Floats, columns: Ints, sign: int) -> tuple[Floats, Floats]:
    """Brings those columns into the regression or, if `sign` is -1, takes them out of it again."""
    rows, inverse = moments[columns], np.linalg.inv(moments[np.ix_(columns, columns)])
    through, own = inverse @ rows, signal[:, columns] @ inverse
    moments, signal = moments - rows.T @ through, signal - own @ rows
    moments[columns], moments[:, columns], signal[:, columns] = sign * through, sign * through.T, sign * own
    moments[np.ix_(columns, columns)] = -inverse
    return moments, signal


class RegressionFit(NamedTuple):
    """Holds a regression and its leave-one-out results. Only the regression is stored."""

    regression: Regression
    shifts: Floats  # left-out case by score: how its score would differ had the regression not seen it
    strength: float  # the share of the outcome's variance that is explained in cases left out


def fit_regression(base: CaseBase, points: Singles) -> RegressionFit:
    """Fits the regression, and chooses its ridge penalty by leave-one-out.

    A missing value counts as the mean, so that a case with gaps still informs its other findings.
    """
    known = np.nan_to_num(points[: sample_size(points.shape[1])]).astype(np.float64)
    count, left_out = len(known), base.left_out
    targets = np.eye(base.class_count)[base.outcomes[:count], int(base.class_count == 2) :]
    targets -= targets.mean(axis=0)
    moments, signal = known.T @ known / count, known.T @ targets / count
    spectrum, axes = np.linalg.eigh(moments)

    # Leaving a case and its copies out has a closed form, given their leverage. These are ridge by case.
    ridges = USUAL_RIDGE * np.exp(RIDGE_STEPS) / count
    damping = 1 / (spectrum + ridges[:, None])
    turned = known[:left_out] @ axes
    fitted = turned @ (damping[:, :, None] * (axes.T @ signal))
    copies, copies_targets = _duplicates(base.shuffle.groups[:count], targets, left_out)
    # The intercept's leverage moves every case's score alike, so it is no part of a case's own shift.
    own, intercept = (damping @ (turned**2).T * copies / count)[:, :, None], (copies / count)[:, None]
    shifts = (fitted - copies_targets) * own / np.maximum(1 - own - intercept, 0.01)

    # Distances ignore the scale of the score, so each ridge is judged at its best scale.
    unseen, truth = fitted + shifts, targets[:left_out]
    agreement = np.maximum((unseen * truth).sum(axis=(1, 2)), 0)
    strengths = agreement**2 / np.maximum((unseen**2).sum(axis=(1, 2)) * (truth**2).sum(), 1e-300)
    deviance = left_out * np.log(np.maximum(1 - strengths, 1e-9))
    best = (deviance + RIDGE_STEPS**2).argmin()
    ridge, inverse = float(ridges[best]), axes * damping[best] @ axes.T
    moments += ridge * np.eye(len(moments))
    regression = Regression(ridge, moments, inverse, signal.T.copy(), signal.T @ inverse)
    return RegressionFit(regression, shifts[best], float(strengths[best]))


def _duplicates(groups: Ints, targets: Floats, first: int) -> tuple[Ints, Floats]:
    """Returns, for each of the first cases, the number of identical cases and their mean target."""
    sizes = np.bincount(groups)[groups[:first]]
    sums = np.column_stack([np.bincount(groups, target)[groups[:first]] for target in targets.T])
    return sizes, sums / sizes[:, None]
