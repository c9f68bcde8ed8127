"""Caches the monotone vote, which the chain asks for many times with tests left out."""

from typing import NamedTuple

import numpy as np

from predictor.clinical.cases import Floats, Ints
from predictor.learning.kernel.simd import entry
from predictor.learning.knn.monotone_vote import MonotoneVote
from predictor.learning.knn.vote_curves import Curves, read_votes

MOST_PATTERNS = 1024


class _Solved(NamedTuple):
    """Holds the curves of some patterns of recorded findings. It is replaced whole, and never changed."""

    # A trie, node by 2. From node 0, each finding in turn takes the first branch if it is missing and the
    # second if it is recorded. The last node holds the pattern's number, counted from 1. 0 leads nowhere.
    trie: Ints
    curves: Curves


class CachedVote:
    """Keeps the fitted curve of each pattern of recorded findings. Threads may share one."""

    def __init__(self, rule: MonotoneVote) -> None:
        self._rule, self._most = rule, min(rule.patterns_held, MOST_PATTERNS)
        no_patterns = np.empty((0, len(rule.weighed)), bool)
        self._solved = self._none_solved = _Solved(np.zeros((1, 2), np.int64), rule.solve(no_patterns))

    def __call__(self, values: Floats) -> Floats:
        """Returns a row for each patient, with the vote as log-odds and the two margins of `read_votes`."""
        patterns, solved = np.empty(len(values), np.int64), self._solved
        held = len(solved.curves.windows)
        if _number_patterns(values, solved.trie, held, held, patterns) < 0:
            more = self._extended(solved, values, patterns) or self._extended(
                self._none_solved, values, patterns
            )
            if not more:
                return np.concatenate([self(half) for half in np.array_split(values, 2)])
            solved = self._solved = more
        votes = np.empty((len(values), 3))
        read_votes(self._rule.place(values), patterns, *solved.curves[1:], votes)
        return votes

    def _extended(self, solved: _Solved, values: Floats, patterns: Ints) -> _Solved | None:
        """Fills `patterns`, and solves those that are new. Returns None if there would be too many."""
        held, findings = len(solved.curves.windows), values.shape[1]
        room = min(held + len(values), self._most)
        trie = np.concatenate([solved.trie, np.zeros(((room - held) * findings, 2), np.int64)])
        if (count := _number_patterns(values, trie, held, room, patterns)) < 0:
            return None
        row_of_pattern = np.empty(count, np.int64)
        row_of_pattern[patterns] = np.arange(len(values))
        added = self._rule.solve(~np.isnan(values[row_of_pattern[held:]]))
        curves = Curves._make(map(np.concatenate, zip(solved.curves, added, strict=True)))
        return _Solved(trie[: 1 + count * findings], curves)


@entry
def _number_patterns(values: Floats, trie: Ints, held: int, room: int, patterns: Ints) -> int:
    """Fills `patterns` with each patient's position among the trie's patterns, and adds any that are new.

    The trie holds `held` patterns. Returns how many it then holds, or -1 if that would be more than `room`.
    When `room` equals `held`, nothing is written to the trie, so threads may share it.
    """
    findings = values.shape[1]
    for row in range(len(values)):
        node = 0
        for finding in range(findings):
            branch = int(values[row, finding] == values[row, finding])
            if not trie[node, branch]:
                if held == room:
                    return -1
                trie[node, branch] = 1 + held * findings + finding
            node = trie[node, branch]
        if not trie[node, 0]:
            if held == room:
                return -1
            held = trie[node, 0] = held + 1
        patterns[row] = trie[node, 0] - 1
    return held
