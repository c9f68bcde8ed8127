"""In this vote rule, for outcomes other than coronary disease, the k nearest by a learned distance vote.

Two cases are as far apart as the sum of the differences in what each finding adds to a regression's score,
plus a multiple of the difference in the whole score. Weights fall linearly with distance.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from predictor.clinical.archive import Arrays
from predictor.clinical.cases import Bools, Floats
from predictor.learning.kernel import search
from predictor.learning.kernel.index import plain_views
from predictor.learning.kernel.simd import Singles
from predictor.learning.knn.calibration import R_SQUARED_RANGE, allowance, base_rates, calibrate, fit_slope
from predictor.learning.knn.nearest_vote import NearestVote, Patterns
from predictor.learning.knn.regression import Regression, RegressionFit
from predictor.learning.knn.vote_rule import PlacedCases
from predictor.learning.outputs import MOST_NEIGHBOURS_SHOWN

WHOLE_SCORE_WEIGHT = 8.0
KS = (1, 3, 5, 10, 20, MOST_NEIGHBOURS_SHOWN, 100, 200, 400)
KS_TRIED = 4
# More neighbours vote than can be shown only while the vote's noise is above this share of its signal.
TOLERATED_NOISE = 0.03
# Weights that fall linearly make k voters worth about this share of k equal ones.
EFFECTIVE_SHARE = 0.7
# The first choice stands unless another's leave-one-out error is lower by this many standard errors.
CLEARLY_BETTER = 2.0


@dataclass(frozen=True)
class LearnedSettings:
    """Holds the settings that training chooses for this rule, besides the regression."""

    k: int
    subsets: Bools  # member by finding; one member unless it is an ensemble
    plain: bool  # every finding counts alike, because the outcome is no sum of their effects
    rates: Floats  # by class
    strength: float  # the share of the outcome's variance that all the findings explain
    slope: float  # see calibration.SLOPE


class LearnedVote(NearestVote):
    name, version = "learned_distance", 1

    def __init__(self, placed: PlacedCases, regression: Regression, settings: LearnedSettings) -> None:
        self._coordinates, self._regression, self._settings = placed.coordinates, regression, settings
        self._cases = placed.base.size
        complete = np.ones((1, len(placed.base.levels)), bool)
        self._explained_by_all = float(self._distances(complete, nearby=False)[1][0])
        super().__init__(placed.base, placed.index, settings.rates, settings.k)

    @classmethod
    def fit(
        cls, placed: PlacedCases, points: Singles, fitted: RegressionFit, subsets: Bools, k: int | None
    ) -> Self:
        """Chooses k, the distance and the slope by leave-one-out."""
        base = placed.base
        rates = base_rates(np.bincount(base.outcomes, minlength=base.class_count).astype(np.float64))
        ks = [k] if k else _candidate_ks(len(base.outcomes), fitted.strength)
        trials = [LearnedSettings(k, subsets, False, rates, fitted.strength, 1.0) for k in ks]
        trials.append(LearnedSettings(k or min(ks[0], 20), subsets, True, rates, 0.5, 1.0))
        shifts = (WHOLE_SCORE_WEIGHT * fitted.shifts).astype(np.float32)
        (best, least), *others = (
            cls(placed, fitted.regression, trial)._left_out(points, shifts) for trial in trials
        )
        for trial, errors in others:
            gains = least - errors
            if gains.mean() > CLEARLY_BETTER * (1 + trial.plain) * gains.std() / math.sqrt(len(gains)) + 1e-6:
                best, least = trial, errors
        return cls(placed, fitted.regression, best)

    def _left_out(self, points: Singles, shifts: Singles) -> tuple[LearnedSettings, Floats]:
        """Fits the slope by leave-one-out. Returns the settings with it, and the cases' squared errors."""
        base, (views, settings) = self._base, self._complete
        asked = base.leaving_out(self.k, euclidean=False, views=self.members)
        found = self.index.search(points, views, asked, shifts=shifts)
        patterns = np.zeros(base.left_out, np.int64)
        shares = calibrate(found, patterns, settings, self._rates, self.index.size, interval=False)[0]
        slope, errors = fit_slope(shares, base.outcomes[: base.left_out], self._rates)
        return replace(self._settings, slope=slope), errors

    def place(self, values: Floats) -> Singles:
        return self._coordinates.place(values)

    def _solve_one(self, recorded: Bools) -> Patterns:
        return self._patterns(recorded[None], nearby=False)

    def solve_nearby(self, recorded: Bools) -> Patterns:
        # The first is solved as in a batch, so that the patient's own figure is the same to the last digit.
        first, solved = self.solve(recorded[:1]), self._patterns(recorded, nearby=True)
        solved.views[: self.members], solved.settings[:1] = first
        return solved

    def _patterns(self, recorded: Bools, *, nearby: bool) -> Patterns:
        settings, (views, explained) = self._settings, self._distances(recorded, nearby=nearby)
        everything = self._explained_by_all
        kept = np.minimum(explained / everything, 1) if everything else np.ones(len(recorded))
        whole = min(max(settings.strength, R_SQUARED_RANGE[0]), R_SQUARED_RANGE[1])
        part = np.minimum(np.maximum(settings.strength * kept, R_SQUARED_RANGE[0]), whole)
        freedom = recorded.take(self._coordinates.findings, axis=1) @ self._regression.freedom
        margin = allowance(whole, part, freedom, self._cases, settings.rates)
        # Risks whose variance is that share of the outcome's follow a beta distribution of this weight.
        prior = (1 - part) / part
        return Patterns(views, np.column_stack([prior, 1 + (settings.slope - 1) * kept, margin]))

    def _distances(self, recorded: Bools, *, nearby: bool) -> tuple[Singles, Floats]:
        """Returns the kernel's views, and a measure of how much each pattern's members explain together.

        Unless they are `nearby`, there is one pattern.
        """
        columns, regression = self._coordinates.findings, self._regression
        own = self._settings.subsets & recorded[:, None]  # pattern by member by finding
        # A member with none of its own findings recorded uses those that are.
        used = np.where(own.any(axis=2, keepdims=True), own, recorded[:, None]).take(columns, axis=2)
        patterns, members, _ = used.shape
        if self._settings.plain:
            weights = used.reshape(patterns * members, len(columns)) / max(len(columns), 1)
            return plain_views(weights), used.sum(axis=(1, 2), dtype=np.float64)
        rows = search.SCORES + len(regression.signal)
        views, explained = np.zeros((patterns, members, rows, len(columns)), np.float32), np.zeros(patterns)
        for member in range(members):
            if nearby:
                solved = regression.coefficients_nearby(used[:, member])
            else:
                solved = iter([(np.zeros(1, np.int64), regression.coefficients(used[0, member])[None])])
            for some, coefficients in solved:
                views[some, member, search.WEIGHTS] = np.abs(coefficients).sum(axis=1)
                views[some, member, search.SCORES :] = WHOLE_SCORE_WEIGHT * coefficients
                explained[some] += regression.explained(coefficients)
        return views.reshape(patterns * members, rows, len(columns)), explained

    def to_fields(self) -> Arrays:
        settings = self._settings
        return self._regression.to_fields() | {
            "vote.k": np.array(settings.k),
            "vote.subsets": settings.subsets,
            "vote.plain": np.array(settings.plain),
            "vote.rates": settings.rates,
            "vote.strength": np.array(settings.strength),
            "vote.slope": np.array(settings.slope),
        }

    @classmethod
    def from_fields(cls, fields: Arrays, placed: PlacedCases) -> Self:
        settings = LearnedSettings(
            k=int(fields["vote.k"]),
            subsets=fields["vote.subsets"],
            plain=bool(fields["vote.plain"]),
            rates=fields["vote.rates"],
            strength=float(fields["vote.strength"]),
            slope=float(fields["vote.slope"]),
        )
        return cls(placed, Regression.from_fields(fields), settings)


def _candidate_ks(cases: int, strength: float) -> list[int]:
    """Returns the values of k to try, largest first."""
    needed = (1 - strength) / max(strength, R_SQUARED_RANGE[0]) / TOLERATED_NOISE / EFFECTIVE_SHARE
    most = max(min(cases // 3, MOST_NEIGHBOURS_SHOWN), min(cases // 8, needed), 1)
    return [k for k in reversed(KS) if k <= most][:KS_TRIED]
