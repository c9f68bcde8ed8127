"""Fits a KNN classifier to cases, and scores and explains patients with it."""

from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Self

import numpy as np

from predictor.clinical.cases import Bools, Cases, Floats, Ints
from predictor.learning import preparation
from predictor.learning.folds import duplicate_groups
from predictor.learning.kernel.index import SCANNED_WHOLE, arrange, distances_of, for_each_point, rows_of
from predictor.learning.kernel.simd import Singles
from predictor.learning.knn import next_tests
from predictor.learning.knn.case_base import CaseBase, Shuffle, contiguous
from predictor.learning.knn.cautions import ONE_NEAREST_CASE, Cautions, unweighted_views
from predictor.learning.knn.coordinates import Coordinates, Tails
from predictor.learning.knn.learned_vote import LearnedVote
from predictor.learning.knn.monotone_vote import MonotoneVote
from predictor.learning.knn.paper_vote import MOST_K, PaperVote
from predictor.learning.knn.query_plan import QueryPlan
from predictor.learning.knn.regression import fit_regression
from predictor.learning.knn.vote_rule import PlacedCases, VoteRule
from predictor.learning.options import TrainingError, TrainingOptions
from predictor.learning.outputs import MOST_NEIGHBOURS_SHOWN, Evidence, NextTest, Scores
from predictor.learning.recalibration import Calibration

PATIENTS_AT_ONCE = 32_768


class Classifier:
    """A classifier holds the stored cases, a vote rule and any recalibration. Threads may share one."""

    def __init__(
        self,
        placed: PlacedCases,
        rule: VoteRule,
        cautions: Cautions,
        outliers: int,
        calibration: Calibration | None = None,
    ) -> None:
        """`outliers` is the number of training cases that the IQR filter flagged."""
        self.placed, self.rule, self.cautions = placed, rule, cautions
        self.outliers, self.calibration = outliers, calibration
        self.cases, self.k, self.monotone = placed.base.cases, rule.k, rule.monotone
        self._rows = np.append(placed.base.shuffle.rows, -1)  # by rank; after the last comes -1, for no case
        held = max(rule.patterns_held // (len(self.cases.findings) + 1), 2)
        self._plan = lru_cache(held)(partial(QueryPlan, placed, rule))
        self._unweighted_view = lru_cache(held)(partial(_unweighted_view, placed.coordinates.findings))

    @classmethod
    def fit(
        cls,
        cases: Cases,
        options: TrainingOptions,
        subsets: Bools | None = None,
        *,
        directed: bool = False,
        most_k: int = MOST_K,
    ) -> Self:
        """Fits a classifier to the cases, with the vote rule that the options and the outcome call for.

        `subsets` are the ensemble's. The paper's KNN chooses k up to `most_k` unless it is given.

        `directed` says that the findings' directions apply to this outcome, which has two classes. The vote
        is then monotone, unless it is the paper's.
        """
        if not len(cases):
            raise TrainingError("There are no cases to learn from.")
        paper = options.classifier == "paper_knn"
        directed = directed and not paper
        if directed and len(cases.classes) != 2:
            raise TrainingError("Directions need an outcome with two classes.")
        tails = tails_of(cases, options)
        outlying = preparation.outlying_rows(cases.values, tails.fences)
        if options.outliers == "drop" and not outlying.all():
            cases = cases.rows(~outlying)
        base = CaseBase(cases, Shuffle.of(cases))
        values = base.values_of(np.arange(base.size))
        coordinates = Coordinates.fit(values, base.levels, tails, cases.findings if directed else ())
        points = coordinates.place(values)

        rule: VoteRule
        if paper:
            placed = PlacedCases.of(base, coordinates, points, arrange(points, np.ones(points.shape[1])))
            rule = PaperVote.fit(base, values, options, most_k)
        else:
            if options.classifier != "ensemble" or subsets is None or not len(subsets):
                subsets = np.ones((1, len(base.levels)), bool)
            fitted = fit_regression(base, points)
            order = arrange(points, fitted.regression.importance(), fitted.regression.solution[0])
            placed = PlacedCases.of(base, coordinates, points, order)
            if directed:
                k = options.k or min(MOST_NEIGHBOURS_SHOWN, base.size)
                rule = MonotoneVote(placed, fitted.regression, subsets, k)
            else:
                rule = LearnedVote.fit(placed, points, fitted, subsets, options.k)
        return cls(placed, rule, Cautions.fit(placed, points, tails.fences), int(outlying.sum()))

    @property
    def prevalence(self) -> float:
        """Returns the share of its cases that have the last class, which of two classes is the event."""
        return float(np.mean(self.cases.outcomes == len(self.cases.classes) - 1))

    def recalibrated(self, calibration: Calibration | None) -> Self:
        """Returns a copy with this calibration in place of any earlier one."""
        if calibration and len(self.cases.classes) != 2:
            raise TrainingError("Only a model of two outcomes can be recalibrated.")
        return type(self)(self.placed, self.rule, self.cautions, self.outliers, calibration)

    def warm_up(self) -> None:
        """Compiles, or loads from Numba's cache, all the code that `assess` runs."""
        patient = self.cases.values[0].copy()
        self.assess(patient)
        patient[[test.findings[0] for test in self.placed.base.tests[-1:]]] = np.nan
        self.assess(patient)

    def probabilities(self, values: Floats) -> Floats:
        """Returns the probabilities, patient by class."""
        return self._estimates(contiguous(values), interval=False)[0]

    def score(self, values: Floats) -> Scores:
        """Returns probabilities, intervals and cautions. `values` are patient by finding, NaN if missing."""
        values = contiguous(values)
        estimate, low, high = self._estimates(values, interval=True)
        return Scores(estimate, low, high, self.far(values), *self.cautions.flags(values))

    def far(self, values: Floats) -> Bools:
        """Says which patients have no close stored case, judged on the findings that they have."""
        if len(values) == 1:  # a clinician is waiting, and there is nothing to sort
            return self._far(values, self._unweighted_view((values == values).tobytes()), ONE_NEAREST_CASE)
        (compared,) = np.logical_or.reduce(values == values, axis=1).nonzero()
        distinct, copies, far = values[compared], np.arange(len(compared)), np.zeros(len(values), bool)
        if self.placed.index.size > SCANNED_WHOLE and len(compared) > 100:
            distinct, copies = _distinct(distinct)
        found = np.empty(len(distinct), bool)
        for rows, recorded, patterns in _by_pattern(distinct, PATIENTS_AT_ONCE, self.rule.patterns_held):
            views = unweighted_views(recorded, self.placed.coordinates.findings)
            found[rows] = self._far(distinct[rows], views, for_each_point(ONE_NEAREST_CASE, patterns))
        far[compared] = found[copies]
        return far

    def assess(self, values: Floats) -> Evidence:
        """Scores one patient, and explains the score by neighbours, contributions and next tests."""
        values, rule = contiguous(values), self.rule
        plan, patient = self._plan((values == values).tobytes()), values[None]
        point = rule.place(patient)
        found = rule.index.search(point, plan.views, plan.asked, listed=plan.listed)
        scored, patterns, asked, own = plan.variants(values), plan.patterns, ONE_NEAREST_CASE, plan.patient
        if plan.tests:
            results = next_tests.possible_results(values, plan.added, self.placed.base, found, rule.members)
            scored = np.concatenate([scored, results.values])
            patterns = np.concatenate([patterns, results.patterns])
            asked = for_each_point(ONE_NEAREST_CASE, patterns[own:])
        estimates = self._calibrated(rule.estimates(rule.place(scored), patterns, plan.solved, interval=True))
        far = self._far(scored[own:], plan.unweighted_views, asked)

        tests: tuple[NextTest, ...] = ()
        if plan.tests:
            tests = next_tests.ranked(plan.tests, results, estimates[0, own + 1 :], far[1:])
        near, nearest = rule.neighbours(found, point[0], plan.solved), plan.nearest_by_class(found)
        estimate, changed = estimates[:, own : own + 1], plan.without_and_at_normal(estimates[0])
        return Evidence(
            scores=Scores(estimate[0], estimate[1], estimate[2], far[:1], *self.cautions.flags(patient)),
            vote=near.vote,
            weighted_vote=near.weighted_vote,
            cases=self._rows.take(near.ranks),
            distances=rule.shown(near.distances),
            weights=near.weights,
            nearest_by_class=self._rows.take(rows_of(nearest), mode="clip"),
            distance_by_class=rule.shown(distances_of(nearest)),
            without=changed[0],
            at_normal=changed[1],
            next_tests=tests,
        )

    def nearest(self, values: Floats, count: int) -> tuple[Floats, Ints]:
        """Returns the nearest cases' distances and their rows in `cases`, both patient by neighbour.

        An ensemble gives those of its first member.
        """
        values, rule = contiguous(values), self.rule
        voters = np.empty((len(values), count), np.int64)
        for rows, recorded, patterns in _by_pattern(values, PATIENTS_AT_ONCE, rule.patterns_held):
            points, views = rule.place(values[rows]), rule.views(rule.solve(recorded))
            voters[rows] = rule.index.nearest(
                points, views, patterns * rule.members, count, euclidean=rule.euclidean
            )
        return rule.shown(distances_of(voters)), self._rows.take(rows_of(voters))

    def _calibrated(self, estimates: Floats) -> Floats:
        return self.calibration.apply(estimates) if self.calibration else estimates

    def _far(self, values: Floats, views: Singles, asked: Ints) -> Bools:
        points = self.placed.coordinates.place(values, beyond_range=True)
        return self.cautions.far(self.placed.index.search(points, views, asked))

    def _estimates(self, values: Floats, *, interval: bool) -> Floats:
        """Returns the probabilities, patient by class, and then the interval's ends if they are wanted."""
        rule, copies = self.rule, None
        if self.placed.index.size > SCANNED_WHOLE and len(values) > 100:
            values, copies = _distinct(values)
        estimates = np.empty((3 if interval else 1, len(values), len(self.cases.classes)))
        at_once = PATIENTS_AT_ONCE // rule.members
        for rows, recorded, patterns in _by_pattern(values, at_once, rule.patterns_held):
            points = rule.place(values.take(rows, axis=0))
            estimates[:, rows] = rule.estimates(points, patterns, rule.solve(recorded), interval=interval)
        return self._calibrated(estimates if copies is None else estimates[:, copies])


def _unweighted_view(columns: Ints, pattern: bytes) -> Singles:
    return unweighted_views(np.frombuffer(pattern, bool)[None], columns)


def _distinct(values: Floats) -> tuple[Floats, Ints]:
    """Returns the distinct patients, and each patient's position among them.

    Patients with few findings tie with a great many cases, but then they also repeat one another.
    """
    _, firsts, copies = np.unique(duplicate_groups(values), return_index=True, return_inverse=True)
    return values[firsts], copies


def tails_of(cases: Cases, options: TrainingOptions) -> Tails:
    """Finds the outlier fences and skewed findings. The paper's IQR filter treats none as skewed."""
    if options.classifier == "paper_knn":
        return Tails(preparation.iqr_fences(cases.values, cases.levels), np.zeros(len(cases.findings), bool))
    return Tails.of(
        cases.values, cases.levels, np.array([finding.skewed for finding in cases.findings], bool)
    )


def _by_pattern(values: Floats, most_patients: int, most_patterns: int) -> Iterator[tuple[Ints, Bools, Ints]]:
    """Yields the patients in batches, sorted by their pattern of recorded findings.

    Each batch gives its rows, its distinct patterns, and each patient's position among those.
    """
    recorded = ~np.isnan(values)
    if len(values) <= most_patients and (recorded == recorded[:1]).all():
        if len(values):
            yield np.arange(len(values)), recorded[:1], np.zeros(len(values), np.int64)
        return
    # A leading column of ones gives lexsort a key even when there are no findings.
    packed = np.packbits(np.column_stack([np.ones(len(values), bool), recorded]), axis=1)
    order = np.lexsort(packed.T)
    packed = packed[order]
    patterns = np.concatenate([[0], (packed[1:] != packed[:-1]).any(axis=1).cumsum()])
    start = 0
    while start < len(order):
        first = patterns[start]
        end = min(start + most_patients, int(patterns.searchsorted(first + most_patterns)))
        rows, own = order[start:end], patterns[start:end] - first
        yield rows, recorded[rows[own.searchsorted(np.arange(own[-1] + 1))]], own
        start = end
