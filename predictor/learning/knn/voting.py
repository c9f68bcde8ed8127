"""What the clinical model and the paper's KNN have in common, and how patients are put to either."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from predictor.clinical.cases import Bools, Floats, Ints
from predictor.learning.kernel import search
from predictor.learning.kernel.index import Found, Index, Singles, queries
from predictor.learning.knn.calibration import calibrate

# For the patterns that a model remembers, and for those that a batch holds at once.
PATTERN_BYTES = 16 * 2**20
MOST_PATTERNS = 4096


class Pattern(NamedTuple):
    """How patients with one set of recorded findings are judged."""

    views: Singles  # one for each member of an ensemble
    settings: Floats  # for calibration.py


class Patterns(NamedTuple):
    """Several patterns, end to end."""

    views: Singles
    settings: Floats


class Voting:
    def __init__(
        self,
        index: Index,
        place: Callable[[Floats], Singles],
        solve: Callable[[Bools], Pattern],
        rates: Floats,
        k: int,
        *,
        findings: int,
        euclidean: bool,
    ) -> None:
        self.index, self.place, self.rates, self.k, self.euclidean = index, place, rates, k, euclidean
        views = solve(np.ones(findings, bool)).views
        self.members = len(views)
        self.patterns_held = min(max(PATTERN_BYTES // max(views.nbytes, 1), 1), MOST_PATTERNS)
        self._pattern = lru_cache(self.patterns_held)(lambda key: solve(np.frombuffer(key, bool)))

    def solved(self, recorded: Bools) -> Patterns:
        solved = [self._pattern(row.tobytes()) for row in recorded]
        return Patterns(
            np.concatenate([each.views for each in solved]), np.array([each.settings for each in solved])
        )

    def ask(self, patterns: Ints) -> tuple[Ints, Ints]:
        """The queries for patients who have these patterns, and their positions, patient by member."""
        patients, members = np.arange(len(patterns)), np.arange(self.members)
        asked = queries(
            patients, patterns * self.members + members[:, None], self.k, euclidean=self.euclidean
        )
        return asked, patients[:, None] + members * len(patterns)

    def count(
        self, found: Found, ballots: Ints, patterns: Ints, solved: Patterns, *, interval: bool
    ) -> Floats:
        return calibrate(
            found, ballots, patterns, solved.settings, self.rates, self.index.size, interval=interval
        )

    def answers(self, values: Floats, patterns: Ints, solved: Patterns, *, interval: bool) -> Floats:
        asked, ballots = self.ask(patterns)
        found = self.index.search(self.place(values), solved.views, asked)
        return self.count(found, ballots, patterns, solved, interval=interval)

    def nearest(self, values: Floats, recorded: Bools, patterns: Ints, count: int) -> Ints:
        """Patient by neighbour: the nearest cases, as voters."""
        views, points = self.solved(recorded).views, self.place(values)
        asked = queries(np.arange(len(values)), patterns * self.members, count, euclidean=self.euclidean)
        voters = np.empty((len(values), count), np.int64)
        at_once = max(PATTERN_BYTES // 8 // self.index.size, 16)  # as every case may tie
        for start in range(0, len(values), at_once):
            part = asked[start : start + at_once]
            found = self.index.search(points, views, part, listed=len(part))
            sizes = found.summary[:, search.VOTERS, None]
            listing = found.listing[:, : int(sizes.max())]
            listing = np.where(np.arange(listing.shape[1]) < sizes, listing, np.iinfo(np.int64).max)
            voters[start : start + at_once] = np.sort(listing, axis=1)[:, :count]
        return voters

    def batches(self, values: Floats, size: int) -> Iterator[tuple[Ints, Bools, Ints]]:
        """Patients sorted by pattern: their rows, the distinct patterns, and each patient's."""
        recorded = ~np.isnan(values)
        if len(values) <= size and (recorded == recorded[:1]).all():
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
            end = min(start + size, int(patterns.searchsorted(first + self.patterns_held)))
            rows, own = order[start:end], patterns[start:end] - first
            yield rows, recorded[rows[own.searchsorted(np.arange(own[-1] + 1))]], own
            start = end
