"""The queries that explain one patient, as a single call of the kernel, and the reading of its answer."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from predictor.clinical.cases import Floats, Ints
from predictor.learning.answers import MOST_NEIGHBOURS_SHOWN
from predictor.learning.kernel import search
from predictor.learning.kernel.index import OUTCOME, Found, distances_of, first_of, queries, rows_of
from predictor.learning.knn.case_base import CaseBase
from predictor.learning.knn.cautions import likeness
from predictor.learning.knn.next_tests import MOST_SIMILAR_CASES, SIMILAR_CASES
from predictor.learning.knn.voting import Voting


class Neighbours(NamedTuple):
    vote: Ints
    weighted_vote: Floats
    ranks: NDArray[np.signedinteger]
    distances: Floats
    weights: Floats


class QueryPlan:
    """The queries for any patient with one pattern of recorded findings."""

    def __init__(self, book: CaseBase, voting: Voting, columns: Ints, key: bytes) -> None:
        recorded, members = np.frombuffer(key, bool), voting.members
        self._book, self._members = book, members
        # The patient, and then the patient without each recorded finding in turn.
        variants = np.vstack([recorded, recorded & ~np.eye(len(recorded), dtype=bool)[recorded]])
        self.blanks = np.where(variants, 0, np.nan)
        self.variant_without = np.where(recorded, recorded.cumsum(), 0)
        self.unrecorded = np.where(recorded, 0, np.nan)[:, None]
        self.likeness = likeness(recorded[None], columns)
        lacking = [test._replace(findings=test.findings[~recorded[test.findings]]) for test in book.tests]
        self.tests = [test for test in lacking if len(test.findings)]
        if self.tests:
            tested = recorded[None].repeat(len(self.tests), axis=0)
            for row, test in zip(tested, self.tests, strict=True):
                row[test.findings] = True
            self.solved_tested, self.likeness_tested = voting.solved(tested), likeness(tested, columns)

        self.solved, self.patterns = voting.solved(variants), np.arange(len(variants))
        votes, ballots = voting.ask(self.patterns)
        tags = np.array([test.tag for test in self.tests], np.int64)
        own, classes = np.arange(members)[:, None], np.arange(book.class_count)
        parts = [
            votes[ballots[0]],
            queries(0, 0, SIMILAR_CASES, euclidean=voting.euclidean, tag=tags, value=1),
            queries(0, own, 1, euclidean=voting.euclidean, tag=OUTCOME, value=classes),
            votes[ballots[1:].ravel()],
        ]
        self.listed = members + len(tags)
        self._by_class = slice(self.listed, self.listed + len(parts[2]))
        self.asked = np.concatenate(parts)
        self.ballots = np.r_[:members, self._by_class.stop : len(self.asked)].reshape(-1, members)

    def nearest_by_class(self, found: Found) -> Ints:
        """As voters."""
        nearest = found.nearest[self._by_class]
        return nearest if self._members == 1 else nearest.reshape(self._members, -1).min(axis=0)

    def similar_results(self, found: Found) -> list[Floats]:
        """For each test that is lacking, its results in the nearest cases that had it."""
        results = []
        for query, test in enumerate(self.tests, self._members):
            rows = self._book.shuffle.rows.take(rows_of(first_of(found.voters(query), MOST_SIMILAR_CASES)))
            results.append(self._book.cases.values[rows[:, None], test.findings])
        return results


def neighbours(book: CaseBase, found: Found, members: int) -> Neighbours:
    """The voters of the first `members` queries."""
    if members > 1:
        return _pooled(book, found, members)
    voters = found.voters(0)
    vote = np.bincount(book.outcomes.take(rows_of(voters)), minlength=book.class_count)
    shown = first_of(voters, MOST_NEIGHBOURS_SHOWN)
    distances, summary = distances_of(shown), found.summary[0].tolist()
    weights = (1 - distances * summary[search.FALL]) / summary[search.WEIGHT]
    return Neighbours(vote, found.votes[0] / summary[search.WEIGHT], rows_of(shown), distances, weights)


def _pooled(book: CaseBase, found: Found, members: int) -> Neighbours:
    """A case counts once, at the least of its distances and with the mean of its weights."""
    lists, summary = [found.voters(member) for member in range(members)], found.summary[:members]
    voters, member = np.concatenate(lists), np.repeat(np.arange(members), [len(each) for each in lists])
    weights = (
        (1 - distances_of(voters) * summary[member, search.FALL]) / summary[member, search.WEIGHT] / members
    )
    order = voters.argsort()
    ranks, first, each = np.unique(rows_of(voters)[order], return_index=True, return_inverse=True)
    pooled, shown = (
        np.bincount(each, weights[order]).astype(np.float64),
        first.argsort()[:MOST_NEIGHBOURS_SHOWN],
    )
    return Neighbours(
        np.bincount(book.outcomes[ranks], minlength=book.class_count),
        np.bincount(book.outcomes[ranks], pooled, book.class_count).astype(np.float64),
        ranks[shown],
        distances_of(voters[order[first[shown]]]),
        pooled[shown],
    )
