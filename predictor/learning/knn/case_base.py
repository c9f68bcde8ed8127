"""The case base holds the stored cases in a fixed shuffle, so that their input order changes nothing."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from predictor.clinical.cases import Bools, Cases, Floats, Ints
from predictor.learning.folds import duplicate_groups, stable_order
from predictor.learning.kernel.index import OWN_TAGS, Index, queries
from predictor.learning.kernel.simd import Singles

# Leave-one-out choices are made on this many cases, each compared with all the others.
LEFT_OUT = 1000
_GROUP = OWN_TAGS


def contiguous(values: Floats) -> Floats:
    """Returns a writable, C-ordered float64 array, since Numba would recompile for any other kind."""
    values = np.ascontiguousarray(values, np.float64)
    return values if values.flags.writeable else values.copy()


@dataclass(frozen=True)
class Shuffle:
    """A shuffle is a fixed random order, so that the first cases, or a tie's first, are a fair sample."""

    rows: Ints  # by rank: the row among the cases
    groups: Ints  # by rank: a number that identical cases share

    @classmethod
    def of(cls, cases: Cases) -> Self:
        groups = duplicate_groups(cases.values)
        rows = stable_order(groups * len(cases.classes) + cases.outcomes)
        rows = rows[np.random.default_rng(0).permutation(len(rows))]
        return cls(rows, groups[rows])


class StoredTest(NamedTuple):
    """A stored test is a clinical test for which some of the stored cases have a result."""

    name: str  # Finding.test, or the name of a finding that belongs to none
    findings: Ints
    tag: int  # it is 1 for the cases that had the test


class CaseBase:
    """Holds the cases and builds their indexes, which know a case by its *rank* in the shuffle."""

    def __init__(self, cases: Cases, shuffle: Shuffle) -> None:
        # A model keeps nothing of the untested patients, who can be nobody's neighbours.
        self.cases = replace(cases, values=contiguous(cases.values), untested=np.empty(0))
        self.shuffle = shuffle
        self.size = len(cases)
        self.normals = np.array([finding.encode(finding.normal) for finding in cases.findings], np.float64)
        self.levels = cases.levels
        self.class_count = len(cases.classes)
        self.outcomes = cases.outcomes[shuffle.rows]
        self.left_out = min(len(cases), LEFT_OUT)
        self.tests: list[StoredTest] = []  # those that some case had
        self._tags: list[Ints | Bools] = [shuffle.groups, np.ones(len(cases), bool)]
        for name, findings, had in self._tests_had():
            self.tests.append(StoredTest(name, findings, _GROUP + (1 if had.all() else len(self._tags))))
            self._tags += [] if had.all() else [had]
        self.in_test = np.zeros((len(self.tests), len(self.levels)), bool)  # test by finding
        for row, test in zip(self.in_test, self.tests, strict=True):
            row[test.findings] = True

    def _tests_had(self) -> Iterator[tuple[str, Ints, Bools]]:
        """Yields each test, the findings in its fullest stored result, and the cases that have them all."""
        positions: dict[str, list[int]] = {}
        for position, finding in enumerate(self.cases.findings):
            positions.setdefault(finding.test or finding.name, []).append(position)
        recorded = np.ascontiguousarray((~np.isnan(self.cases.values)).take(self.shuffle.rows, axis=0).T)
        for name, findings in positions.items():
            fullest = recorded[findings].sum(axis=0, dtype=np.int16).argmax()
            if given := [finding for finding in findings if recorded[finding, fullest]]:
                yield name, np.array(given), np.logical_and.reduce(recorded[given])

    def values_of(self, ranks: Ints) -> Floats:
        return self.cases.values.take(self.shuffle.rows.take(ranks), axis=0)

    def index(
        self, points: Singles, order: Ints, *, categories: Bools | bool = False, gap_penalty: float = 0
    ) -> Index:
        return Index(
            points,
            self.outcomes,
            self.class_count,
            order,
            categories=categories,
            tags=self._tags,
            gap_penalty=gap_penalty,
        )

    def leaving_out(self, k: int, *, euclidean: bool, views: int = 1) -> Ints:
        """Returns leave-one-out queries for the first `left_out` cases, for one view after another.

        Identical cases are left out together.
        """
        ranks = np.arange(self.left_out)
        return queries(
            ranks,
            np.arange(views)[:, None],
            k,
            euclidean=euclidean,
            tag=_GROUP,
            value=self.shuffle.groups[ranks],
            equal=False,
        )
