"""The clinical model's distance, learned from a ridge regression of the outcome on the coordinates.

Two cases are as far apart as the sum of the differences in what each finding adds to the regression's score,
plus a multiple of the difference in the whole score. The regression is least squares, so the one for any
pattern of recorded findings follows exactly from stored moments, without another look at the cases.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from predictor.clinical.cases import Bools, Floats, Ints
from predictor.learning.kernel import search
from predictor.learning.kernel.index import Singles
from predictor.learning.knn.case_base import CaseBase
from predictor.learning.knn.coordinates import sample_size

WHOLE_SCORE_WEIGHT = 8.0
# The ridge, as a number of imaginary cases in which no finding matters. Leave-one-out error alone chooses it
# erratically, so each step from the usual one, a factor of e, must earn its cost as under a normal prior.
USUAL_RIDGE = 50.0
RIDGE_STEPS = np.linspace(-3, 3, 13)


@dataclass(frozen=True)
class LearnedDistance:
    ridge: float
    moments: Floats  # column by column, with the ridge
    inverse: Floats
    signal: Floats  # score by column: moments with each class, or with the second of two
    solution: Floats  # score by column

    def coefficients(self, recorded: Bools) -> Floats:
        """Score by column, for the regression on the recorded columns alone."""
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

    def importance(self) -> Floats:
        """By column, for arranging the cases. None is nothing, as it may matter once others are missing."""
        weights = np.abs(self.solution).sum(axis=0)
        return weights + weights.sum() / max(len(weights), 1) / 5

    def freedom(self, recorded: Bools) -> float:
        """About how many coefficients are really estimated for these columns, given the ridge."""
        return float((1 - self.ridge * self.inverse.diagonal()) @ recorded)

    def view(self, recorded: Bools) -> tuple[Singles, float]:
        """The kernel's view for these columns, and how much of the outcome's variance they explain."""
        coefficients = self.coefficients(recorded)
        view = np.zeros((search.SCORES + len(coefficients), len(recorded)), np.float32)
        view[search.WEIGHTS] = np.abs(coefficients).sum(axis=0)
        view[search.SCORES :] = WHOLE_SCORE_WEIGHT * coefficients
        # The score's covariance with the outcome, squared, over its own variance.
        shared = float(np.vdot(coefficients, self.signal))
        variance = shared - self.ridge * float(np.vdot(coefficients, coefficients))
        return view, shared**2 / variance if variance > 0 else 0.0


class Learned(NamedTuple):
    distance: LearnedDistance
    shifts: Singles  # left-out case by score: how its score would differ had the regression not seen it
    strength: float  # the share of the outcome's variance that is explained in cases left out


def learn(book: CaseBase, points: Singles) -> Learned:
    """A gap counts as the mean here, so that a case with gaps still informs its other findings."""
    known = np.nan_to_num(points[: sample_size(points.shape[1])]).astype(np.float64)
    count, left_out = len(known), book.left_out
    targets = np.eye(book.class_count)[book.outcomes[:count], int(book.class_count == 2) :]
    targets -= targets.mean(axis=0)
    moments, signal = known.T @ known / count, known.T @ targets / count
    spectrum, axes = np.linalg.eigh(moments)

    # Leaving a case and its copies out has a closed form, given their leverage. These are ridge by case.
    ridges = USUAL_RIDGE * np.exp(RIDGE_STEPS) / count
    damping = 1 / (spectrum + ridges[:, None])
    turned = known[:left_out] @ axes
    fitted = turned @ (damping[:, :, None] * (axes.T @ signal))
    copies, copies_targets = _copies(book.shuffle.groups[:count], targets, left_out)
    # The intercept's leverage moves every case's score alike, so it is no part of a case's own shift.
    own, intercept = (damping @ (turned**2).T * copies / count)[:, :, None], (copies / count)[:, None]
    shifts = (fitted - copies_targets) * own / np.maximum(1 - own - intercept, 0.01)

    # Distances ignore the scale of the score, so each ridge is judged at its best scale.
    unseen, truth = fitted + shifts, targets[:left_out]
    agreement = np.maximum((unseen * truth).sum(axis=(1, 2)), 0)
    strengths = agreement**2 / np.maximum((unseen**2).sum(axis=(1, 2)) * (truth**2).sum(), 1e-300)
    misfit = left_out * np.log(np.maximum(1 - strengths, 1e-9))
    best = (misfit + RIDGE_STEPS**2).argmin()
    ridge, inverse = float(ridges[best]), axes * damping[best] @ axes.T
    moments += ridge * np.eye(len(moments))
    distance = LearnedDistance(ridge, moments, inverse, signal.T.copy(), signal.T @ inverse)
    return Learned(distance, (WHOLE_SCORE_WEIGHT * shifts[best]).astype(np.float32), float(strengths[best]))


def _copies(groups: Ints, targets: Floats, first: int) -> tuple[Ints, Floats]:
    """For each of the first cases, the size of its group of identical cases and their mean target."""
    sizes = np.bincount(groups)[groups[:first]]
    sums = np.column_stack([np.bincount(groups, target)[groups[:first]] for target in targets.T])
    return sizes, sums / sizes[:, None]
