"""Defines the base of the rules in which the k nearest cases vote, with all that tie with the k-th."""

import weakref
from abc import abstractmethod
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from predictor.clinical.cases import Bools, Floats, Ints
from predictor.learning.kernel import search
from predictor.learning.kernel.index import Index, distances_of, first_of, for_each_point, queries, rows_of
from predictor.learning.kernel.search import Found
from predictor.learning.kernel.simd import Singles
from predictor.learning.knn.calibration import calibrate
from predictor.learning.knn.case_base import CaseBase
from predictor.learning.knn.vote_rule import Neighbours, VoteRule, patterns_held
from predictor.learning.outputs import MOST_NEIGHBOURS_SHOWN


class Patterns(NamedTuple):
    """Holds the distance and the calibration settings for each pattern of recorded findings."""

    views: Singles  # one for each pattern and member
    settings: Floats  # pattern by calibration.PRIOR, SLOPE and ALLOWANCE


class NearestVote(VoteRule[Patterns]):
    def __init__(self, base: CaseBase, index: Index, rates: Floats, k: int) -> None:
        self.index, self.k, self._base, self._rates = index, k, base, rates
        self._complete = self._solve_one(np.ones(len(base.levels), bool))
        views = self._complete.views
        self.members, self.patterns_held = len(views), patterns_held(views.nbytes)
        self._asked = queries(0, np.arange(self.members), k, euclidean=self.euclidean)
        # A cycle would keep a discarded model's cases in memory until the garbage collector next ran.
        rule = weakref.proxy(self)
        self._pattern = lru_cache(self.patterns_held)(lambda key: rule._solve_one(np.frombuffer(key, bool)))

    @abstractmethod
    def _solve_one(self, recorded: Bools) -> Patterns: ...

    def solve(self, recorded: Bools) -> Patterns:
        views, settings = zip(*(self._pattern(row.tobytes()) for row in recorded), strict=True)
        return Patterns(np.concatenate(views), np.concatenate(settings))

    def views(self, solved: Patterns) -> Singles:
        return solved.views

    def estimates(self, points: Singles, patterns: Ints, solved: Patterns, *, interval: bool) -> Floats:
        found = self.index.search(points, solved.views, for_each_point(self._asked, patterns))
        return calibrate(found, patterns, solved.settings, self._rates, self.index.size, interval=interval)

    def neighbours(self, found: Found, point: Singles, solved: Patterns) -> Neighbours:
        if self.members > 1:
            return self._pooled(found)
        voters = found.voters(0)
        vote = np.bincount(self._base.outcomes.take(rows_of(voters)), minlength=self._base.class_count)
        shown = first_of(voters, MOST_NEIGHBOURS_SHOWN)
        distances, summary = distances_of(shown), found.summary[0].tolist()
        weights = (1 - distances * summary[search.FALL]) / summary[search.WEIGHT]
        return Neighbours(vote, found.votes[0] / summary[search.WEIGHT], rows_of(shown), distances, weights)

    def _pooled(self, found: Found) -> Neighbours:
        """Pools an ensemble's neighbours. A case counts once, at its least distance and its mean weight."""
        lists = [found.voters(member) for member in range(self.members)]
        voters = np.concatenate(lists)
        summary = found.summary[: self.members].repeat([len(each) for each in lists], axis=0)
        weights = (1 - distances_of(voters) * summary[:, search.FALL]) / summary[:, search.WEIGHT]
        order = voters.argsort()
        ranks, first, each = np.unique(rows_of(voters)[order], return_index=True, return_inverse=True)
        pooled = np.bincount(each, weights[order]) / self.members
        shown, outcomes = first.argsort()[:MOST_NEIGHBOURS_SHOWN], self._base.outcomes[ranks]
        return Neighbours(
            np.bincount(outcomes, minlength=self._base.class_count),
            np.bincount(outcomes, pooled, self._base.class_count).astype(np.float64),
            ranks[shown],
            distances_of(voters[order[first[shown]]]),
            pooled[shown],
        )
