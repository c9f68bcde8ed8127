"""In this vote rule, which is for coronary disease, a worse finding never lowers the estimate.

For each pattern of recorded findings:

1. A ridge regression gives the patient and every stored case a score. A rising column may not have a negative
   coefficient, so the score never falls as a finding gets worse.
2. Every case votes, with a Gaussian weight of the difference in score. That window is widened until the vote
   never falls as the score rises, which is checked along the whole range of scores.
3. The vote's log-odds are calibrated by an intercept and a slope that is never negative.

Each step keeps the order of the one before, whatever the cases. docs/model.md works through a patient.
"""

from typing import Self

import numpy as np

from predictor.clinical.archive import Arrays
from predictor.clinical.cases import Bools, Floats, Ints
from predictor.learning.kernel import search
from predictor.learning.kernel.index import distances_of, first_of, rows_of
from predictor.learning.kernel.search import Found
from predictor.learning.kernel.simd import Singles
from predictor.learning.knn import vote_curves
from predictor.learning.knn.calibration import R_SQUARED_RANGE, allowance
from predictor.learning.knn.regression import Regression
from predictor.learning.knn.vote_curves import (
    ALLOWANCE,
    COLUMNS,
    DEGREES_OF_FREEDOM,
    NODES,
    R_SQUARED,
    ROWS,
    Curves,
)
from predictor.learning.knn.vote_rule import Neighbours, PlacedCases, VoteRule, patterns_held
from predictor.learning.outputs import MOST_NEIGHBOURS_SHOWN

# The ridge draws a directed finding's effect towards this, not towards 0, as its direction is known to be
# real: 3 points of risk for each standard deviation.
EXPECTED_EFFECT = 0.03
# A new pattern is solved while a clinician waits. So the vote is counted on a fair sample of at most this
# many cases, and of fewer if they would fill more cells.
MOST_VOTERS, MOST_VOTER_CELLS = 20_000, 2_000_000


class MonotoneVote(VoteRule[Curves]):
    """Votes by a kernel regression of the outcome on a sign-constrained ridge regression's score."""

    name, version, monotone = "monotone", 1, True

    def __init__(self, placed: PlacedCases, regression: Regression, subsets: Bools, k: int) -> None:
        """`subsets` are member by finding. An ensemble's score is the mean of its members' scores."""
        self.index, self.k = placed.index, k
        self._base, self._coordinates = placed.base, placed.coordinates
        self._regression, self._subsets = regression, subsets
        columns = self._coordinates.findings
        self.patterns_held = patterns_held(8 * (ROWS * NODES + (1 + len(subsets)) * len(columns)))

        sample = np.arange(min(self.index.size, MOST_VOTERS, MOST_VOTER_CELLS // max(len(columns), 1)))
        self._voters = np.nan_to_num(self.place(self._base.values_of(sample)).T.copy())
        self._prevalence = float(self._base.outcomes[sample].mean())
        self._residuals_by_outcome: Floats = np.array([0.0, 1.0]) - self._prevalence
        self._residuals = self._residuals_by_outcome[self._base.outcomes[sample]]
        self._share_of_finding = 1 / np.bincount(columns)[columns]
        # A finding that is the same in every case gets no weight, whatever is expected of it.
        varies = np.bincount(columns, self._voters.any(axis=1))[columns] > 0
        expected = EXPECTED_EFFECT * (self._coordinates.rising & varies) * self._share_of_finding
        self._signal = regression.signal[0] + regression.ridge * expected

        # Every pattern's regression starts from that on all the findings.
        self._first_guess = np.zeros(len(columns))
        complete = self._curves(np.ones((1, subsets.shape[1]), bool))
        self._first_guess, self._strength = complete.coefficients[0], complete.windows[0, R_SQUARED]
        # By finding: whether the cases give it any weight when everything is recorded.
        self.weighed: Bools = np.bincount(columns, self._first_guess != 0, subsets.shape[1]) > 0

    def place(self, values: Floats) -> Singles:
        return self._coordinates.place(values)

    def solve(self, recorded: Bools) -> Curves:
        curves = self._curves(recorded)
        whole, rates = (
            np.clip(self._strength, *R_SQUARED_RANGE),
            np.array([1 - self._prevalence, self._prevalence]),
        )
        part = curves.windows[:, R_SQUARED].clip(R_SQUARED_RANGE[0], whole)
        part[recorded.all(axis=1)] = whole
        curves.windows[:, ALLOWANCE] = allowance(
            whole, part, curves.windows[:, DEGREES_OF_FREEDOM], self.index.size, rates
        )
        return curves

    def _curves(self, recorded: Bools) -> Curves:
        columns, members = self._coordinates.findings, len(self._subsets)
        used = (recorded[:, None] & self._subsets).take(columns, axis=2)  # pattern by member by column
        each = self._first_guess * used
        by_row = len(recorded) * members, len(columns)
        moments, rising = self._regression.moments, self._coordinates.rising
        vote_curves.coordinate_descent(
            moments, self._signal, rising, used.reshape(by_row), each.reshape(by_row), np.empty(len(columns))
        )
        coefficients = each.mean(axis=1)
        windows, tables = np.zeros((len(recorded), COLUMNS)), np.empty((len(recorded), ROWS, NODES))
        windows[:, DEGREES_OF_FREEDOM] = ((each != 0) * self._regression.freedom).sum(axis=2).mean(axis=1)
        vote_curves.fit_curves(
            self._voters,
            self._residuals,
            self.index.size,
            coefficients,
            windows,
            tables,
            np.empty(len(self._residuals)),
        )
        return Curves(recorded.take(columns, axis=1), coefficients, windows, tables)

    def views(self, solved: Curves) -> Singles:
        """Returns the distance by which the nearest cases are listed, which compares finding by finding.

        The score alone will not do, since cases with the same score can be quite unlike.

        Each finding weighs its own coefficient plus the mean finding's, so that none is overlooked. The
        difference in score is added.
        """
        sizes, shares = np.abs(solved.coefficients), solved.recorded * self._share_of_finding
        usual = (sizes * shares).sum(axis=1, keepdims=True) / np.maximum(shares.sum(axis=1, keepdims=True), 1)
        views = np.zeros((len(sizes), search.SCORES + 1, sizes.shape[1]), np.float32)
        views[:, search.WEIGHTS] = sizes + np.maximum(usual, EXPECTED_EFFECT) * shares
        views[:, search.SCORES] = solved.coefficients
        return views

    def estimates(self, points: Singles, patterns: Ints, solved: Curves, *, interval: bool) -> Floats:
        estimates = np.empty((3 if interval else 1, len(points), 2))
        vote_curves.interpolate(
            points, patterns, solved.coefficients, solved.windows, solved.tables, estimates
        )
        return estimates

    def neighbours(self, found: Found, point: Singles, solved: Curves) -> Neighbours:
        nearest, cases = found.voters(0), self.index.size
        shown = first_of(nearest, MOST_NEIGHBOURS_SHOWN)
        voters = rows_of(nearest)
        ranks, outcomes = voters[: len(shown)], self._base.outcomes.take(voters)
        points, residuals = self.place(self._base.values_of(ranks)), self._residuals_by_outcome.take(outcomes)
        weights, curves = np.empty(len(shown)), (solved.coefficients, solved.windows, solved.tables)
        share = vote_curves.case_weights(point, points, residuals, cases, *curves, weights)
        vote = np.bincount(outcomes, minlength=2)
        if len(self._residuals) < cases:
            weights *= len(self._residuals) / cases
        return Neighbours(vote, np.array([1 - share, share]), ranks, distances_of(shown), weights)

    def to_fields(self) -> Arrays:
        return self._regression.to_fields() | {"vote.k": np.array(self.k), "vote.subsets": self._subsets}

    @classmethod
    def from_fields(cls, fields: Arrays, placed: PlacedCases) -> Self:
        return cls(placed, Regression.from_fields(fields), fields["vote.subsets"], int(fields["vote.k"]))
