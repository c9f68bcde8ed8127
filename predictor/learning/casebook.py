"""The stored cases in an order of their own, so that nothing depends on the order in which they came."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from predictor.clinical.cases import Bools, Cases, Ints
from predictor.learning.folds import duplicate_groups
from predictor.learning.search import OWN_TAGS, Index, Singles, queries

# Leave-one-out choices are made on this many cases, each compared with all the others.
LEFT_OUT = 1000
_GROUP = OWN_TAGS


@dataclass(frozen=True)
class Shuffle:
    """It is as good as random, so the first cases are a fair sample, and so are the first of any that tie."""

    rows: Ints  # by rank: the row among the cases
    groups: Ints  # by rank: a number that identical cases share

    @classmethod
    def of(cls, cases: Cases) -> Self:
        groups = duplicate_groups(cases.values)
        rows = np.argsort(groups * len(cases.classes) + cases.outcomes, kind="stable")
        rows = rows[np.random.default_rng(0).permutation(len(rows))]
        return cls(rows, groups[rows])


class Casebook:
    """Indexes know a case by its rank."""

    def __init__(self, cases: Cases, shuffle: Shuffle) -> None:
        self.cases, self.shuffle = cases, shuffle
        self.levels = cases.levels
        self.class_count = len(cases.classes)
        self.outcomes = cases.outcomes[shuffle.rows]
        self.left_out = min(len(cases), LEFT_OUT)
        tests: dict[str, list[int]] = {}
        for position, finding in enumerate(cases.findings):
            tests.setdefault(finding.test or finding.name, []).append(position)
        self.tests = {name: np.array(findings) for name, findings in tests.items()}
        # For each test that some case had: the tag that is 1 for the cases with its fullest results.
        self.test_tags: dict[str, int] = {}
        self._tags: list[Ints | Bools] = [shuffle.groups, np.ones(len(cases), bool)]
        for name, had in self._had_tests():
            self.test_tags[name] = _GROUP + (1 if had.all() else len(self._tags))
            self._tags += [] if had.all() else [had[shuffle.rows]]

    def _had_tests(self) -> Iterator[tuple[str, Bools]]:
        recorded = np.ascontiguousarray(~np.isnan(self.cases.values).T)
        for name, findings in self.tests.items():
            counts = recorded[findings].sum(axis=0, dtype=np.int16)
            if most := counts.max():
                yield name, counts == most

    def index(self, points: Singles, order: Ints, **options: Any) -> Index:
        return Index(points, self.outcomes, self.class_count, order, tags=self._tags, **options)

    def leaving_out(self, k: int, *, euclidean: bool, views: int = 1) -> Ints:
        """Queries, view by view, for the first `left_out` cases among those that are not identical to them."""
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
