"""The vote rule for outcomes other than coronary disease: the k nearest by a learned distance.

Two cases are as far apart as the sum of the differences in what each finding adds to a regression's score,
plus a multiple of the difference in the whole score. Weights fall linearly with distance.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from predictor.clinical.archive import Arrays
from predictor.clinical.cases import Bools, Floats, Ints
from predictor.learning.answers import MOST_NEIGHBOURS_SHOWN
from predictor.learning.kernel import search
from predictor.learning.kernel.index import plain_views
from predictor.learning.kernel.search import Singles
from predictor.learning.knn.calibration import STRENGTHS, allowance, base_rates, calibrate, fit_slope
from predictor.learning.knn.nearest_vote import NearestVote, Patterns
from predictor.learning.knn.regression import Fitted, Regression
from predictor.learning.knn.vote_rule import PlacedCases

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
class Settings:
    k: int
    subsets: Bools  # member by finding; one member unless it is an ensemble
    plain: bool  # every finding counts alike, because the outcome is no sum of their effects
    rates: Floats  # by class
    strength: float  # the share of the outcome's variance that all the findings explain
    slope: float


class LearnedVote(NearestVote):
    name, version = "learned_distance", 1

    def __init__(self, placed: PlacedCases, regression: Regression, settings: Settings) -> None:
        self._coordinates, self._regression, self._settings = placed.coordinates, regression, settings
        self._cases = placed.base.size
        _, self._explained_by_all = self._distances(np.ones(len(placed.base.levels), bool))
        super().__init__(placed.base, placed.index, settings.rates, settings.k)

    @classmethod
    def fit(cls, placed: PlacedCases, points: Singles, fitted: Fitted, subsets: Bools, k: int | None) -> Self:
        """Chooses k, the distance and the slope by leave-one-out."""
        base = placed.base
        rates = base_rates(np.bincount(base.outcomes, minlength=base.class_count).astype(np.float64))
        ks = [k] if k else _ks(len(base.outcomes), fitted.strength)
        trials = [Settings(k, subsets, False, rates, fitted.strength, 1.0) for k in ks]
        trials.append(Settings(k or min(ks[0], 20), subsets, True, rates, 0.5, 1.0))
        shifts = (WHOLE_SCORE_WEIGHT * fitted.shifts).astype(np.float32)
        (best, least), *others = (
            cls(placed, fitted.regression, trial)._left_out(points, shifts) for trial in trials
        )
        for trial, errors in others:
            gains = least - errors
            if gains.mean() > CLEARLY_BETTER * (1 + trial.plain) * gains.std() / math.sqrt(len(gains)) + 1e-6:
                best, least = trial, errors
        return cls(placed, fitted.regression, best)

    def _left_out(self, points: Singles, shifts: Singles) -> tuple[Settings, Floats]:
        """These settings with the slope that suits the left-out cases, and those cases' squared errors."""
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
        settings, (views, explained) = self._settings, self._distances(recorded)
        kept = min(explained / self._explained_by_all, 1) if self._explained_by_all else 1
        whole, part = (min(max(settings.strength * share, STRENGTHS[0]), STRENGTHS[1]) for share in (1, kept))
        freedom = float(self._regression.freedom @ recorded[self._coordinates.findings])
        margin = allowance(whole, part, freedom, self._cases, settings.rates)
        # Risks whose variance is that share of the outcome's follow a beta distribution of this weight.
        prior = (1 - part) / part
        return Patterns(views, np.array([[prior, 1 + (settings.slope - 1) * kept, margin]]))

    def _distances(self, recorded: Bools) -> tuple[Singles, float]:
        """Each member's view, and a measure of how much they explain together."""
        columns: Ints = self._coordinates.findings
        # A member with none of its own findings recorded uses those that are.
        used = [(own if own.any() else recorded)[columns] for own in self._settings.subsets & recorded]
        if self._settings.plain:
            return plain_views(np.array(used) / max(len(columns), 1)), float(np.sum(used))
        coefficients = [self._regression.coefficients(own) for own in used]
        views = np.zeros((len(used), search.SCORES + len(coefficients[0]), len(columns)), np.float32)
        for view, own in zip(views, coefficients, strict=True):
            view[search.WEIGHTS], view[search.SCORES :] = np.abs(own).sum(axis=0), WHOLE_SCORE_WEIGHT * own
        return views, sum(map(self._regression.explained, coefficients))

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
        settings = Settings(
            k=int(fields["vote.k"]),
            subsets=fields["vote.subsets"],
            plain=bool(fields["vote.plain"]),
            rates=fields["vote.rates"],
            strength=float(fields["vote.strength"]),
            slope=float(fields["vote.slope"]),
        )
        return cls(placed, Regression.from_fields(fields), settings)


def _ks(cases: int, strength: float) -> list[int]:
    """The values of k to try, largest first."""
    needed = (1 - strength) / max(strength, STRENGTHS[0]) / TOLERATED_NOISE / EFFECTIVE_SHARE
    most = max(min(cases // 3, MOST_NEIGHBOURS_SHOWN), min(cases // 8, needed), 1)
    return [k for k in reversed(KS) if k <= most][:KS_TRIED]
