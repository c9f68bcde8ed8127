"""The clinical model: a learned distance on the recorded findings alone, and a calibrated vote."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from predictor.clinical.cases import Bools, Floats, Ints
from predictor.learning.answers import MOST_NEIGHBOURS_SHOWN
from predictor.learning.kernel.index import Index, Singles, plain_views
from predictor.learning.knn.calibration import Z_95, base_rates, calibrate, fit_slope
from predictor.learning.knn.case_base import CaseBase
from predictor.learning.knn.coordinates import Coordinates
from predictor.learning.knn.learned_distance import Learned, LearnedDistance
from predictor.learning.knn.voting import Pattern, Voting

KS = (1, 3, 5, 10, 20, MOST_NEIGHBOURS_SHOWN, 100, 200, 400)
KS_TRIED = 4
# More neighbours vote than can be shown only while the vote's noise is above this share of its signal.
TOLERATED_NOISE = 0.03
# Weights that fall linearly make k voters worth about this share of k equal ones.
EFFECTIVE_SHARE = 0.7
# The first choice stands unless another's leave-one-out error is lower by this many standard errors.
CLEARLY_BETTER = 2.0
# Patients who lack a finding may differ in it from the stored cases. The interval allows for this many
# standard deviations of what the missing findings would have added.
UNSEEN_SHIFT = 0.5
STRENGTHS = (0.005, 0.9)


@dataclass(frozen=True)
class ClinicalKNN:
    k: int
    cases: int
    subsets: Bools  # member by finding; one member unless it is an ensemble
    plain: bool  # every finding counts alike, because the outcome is no sum of their effects
    rates: Floats
    strength: float  # the share of the outcome's variance that all the findings explain
    slope: float

    @classmethod
    def fit(
        cls,
        book: CaseBase,
        index: Index,
        points: Singles,
        learned: Learned,
        columns: Ints,
        subsets: Bools,
        k: int | None,
    ) -> Self:
        """Chooses k, the distance and the slope by leave-one-out. `columns` are Coordinates.findings."""
        rates = base_rates(np.bincount(book.outcomes, minlength=book.class_count).astype(np.float64))
        first = cls(1, index.size, subsets, False, rates, learned.strength, 1.0)
        ks = [k] if k else _ks(len(book.outcomes), learned.strength)
        trials = [replace(first, k=k) for k in ks]
        trials.append(replace(first, k=k or min(ks[0], 20), plain=True, strength=0.5))

        ballots = np.arange(len(subsets) * book.left_out).reshape(len(subsets), -1).T.copy()
        outcomes, patterns = book.outcomes[: book.left_out], np.zeros(book.left_out, np.int64)
        judged = []
        for trial in trials:
            views, settings = trial.pattern(learned.distance, columns, 0, np.ones(subsets.shape[1], bool))
            asked = book.leaving_out(trial.k, euclidean=False, views=len(subsets))
            found = index.search(points, views, asked, shifts=learned.shifts)
            shares = calibrate(found, ballots, patterns, settings[None], rates, index.size, interval=False)[0]
            slope, errors = fit_slope(shares, outcomes, rates)
            judged.append((replace(trial, slope=slope), errors))
        best, least = judged[0]
        for trial, errors in judged[1:]:
            gains = least - errors
            if gains.mean() > CLEARLY_BETTER * (1 + trial.plain) * gains.std() / math.sqrt(len(gains)) + 1e-6:
                best, least = trial, errors
        return best

    def voting(self, index: Index, coordinates: Coordinates, distance: LearnedDistance) -> Voting:
        findings = self.subsets.shape[1]
        _, full = self._views(distance, coordinates.findings, np.ones(findings, bool))
        solve = partial(self.pattern, distance, coordinates.findings, full)
        return Voting(index, coordinates.place, solve, self.rates, self.k, findings=findings, euclidean=False)

    def pattern(self, distance: LearnedDistance, columns: Ints, full: float, recorded: Bools) -> Pattern:
        """`full` is what every finding explains; with 0, the recorded ones are taken to explain it all."""
        views, explained = self._views(distance, columns, recorded)
        kept = min(explained / full, 1) if full else 1
        whole, part = (min(max(self.strength * share, STRENGTHS[0]), STRENGTHS[1]) for share in (1, kept))
        # Variances of the log-odds, by discriminant analysis: of what the missing findings would add, and of
        # the error in the learned distance's direction. An error in its scale is the vote's to correct.
        spread = max((1 - float(self.rates @ self.rates)) / 2, 0.01)
        unseen = (whole / (1 - whole) - part / (1 - part)) / spread
        learning = max(distance.freedom(recorded[columns]) - 1, 0) / (self.cases * spread * (1 - part))
        allowance = math.sqrt(UNSEEN_SHIFT**2 * unseen + Z_95**2 * learning)
        # Risks whose variance is that share of the outcome's follow a beta distribution of this weight.
        prior = (1 - part) / part
        return Pattern(views, np.array([prior, 1 + (self.slope - 1) * kept, allowance]))

    def _views(self, distance: LearnedDistance, columns: Ints, recorded: Bools) -> tuple[Singles, float]:
        # A member with none of its own findings recorded uses those that are.
        used = [(own if own.any() else recorded)[columns] for own in self.subsets & recorded]
        if self.plain:
            return plain_views(np.array(used) / max(len(columns), 1)), float(np.sum(used))
        views, explained = zip(*map(distance.view, used), strict=True)
        return np.array(views), sum(explained)


def _ks(cases: int, strength: float) -> list[int]:
    """The values of k to try, largest first."""
    needed = (1 - strength) / max(strength, STRENGTHS[0]) / TOLERATED_NOISE / EFFECTIVE_SHARE
    most = max(min(cases // 3, MOST_NEIGHBOURS_SHOWN), min(cases // 8, needed), 1)
    return [k for k in reversed(KS) if k <= most][:KS_TRIED]
