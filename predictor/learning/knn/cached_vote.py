"""Caches the monotone vote, which the chain asks for many times with tests left out."""

import numpy as np

from predictor.clinical.cases import Floats
from predictor.clinical.log_odds import log_odds
from predictor.clinical.vote_limits import Vote
from predictor.learning.knn.monotone_vote import MonotoneVote
from predictor.learning.knn.vote_curves import ALLOWANCE, Curves

MOST_PATTERNS = 1024


class CachedVote:
    """Keeps the fitted curve of each pattern of recorded findings. Threads may share one."""

    def __init__(self, rule: MonotoneVote) -> None:
        self._rule, self._most = rule, min(rule.patterns_held, MOST_PATTERNS)
        # Each pattern's position among the curves. The pair is replaced whole, and never changed.
        self._solved: tuple[dict[bytes, int], Curves | None] = {}, None

    def __call__(self, values: Floats) -> Vote:
        """Returns each patient's vote as log-odds, with the margins of its 95% interval."""
        recorded = values == values
        packed = np.packbits(recorded, axis=1)
        keys = packed.view(f"V{packed.shape[1]}").ravel().tolist() if packed.size else [b""] * len(values)
        positions, curves = self._solved
        if curves is None or not positions.keys() >= set(keys):
            row_of = dict(zip(keys, range(len(keys)), strict=True))
            if len(row_of) > self._most:
                halves = [self(half) for half in np.array_split(values, 2)]
                return Vote(*map(np.concatenate, zip(*halves, strict=True)))
            if len(positions.keys() | row_of.keys()) > self._most:
                positions, curves = {}, None
            new = [key for key in row_of if key not in positions]
            added = self._rule.solve(recorded[[row_of[key] for key in new]])
            curves = Curves._make(map(np.concatenate, zip(curves, added, strict=True))) if curves else added
            positions = positions | {key: at for at, key in enumerate(new, len(positions))}
            self._solved = positions, curves

        patterns = np.fromiter(map(positions.__getitem__, keys), np.int64, len(keys))
        estimates = self._rule.estimates(self._rule.place(values), patterns, curves, interval=True)
        vote, low, high = log_odds(estimates[:, :, 1])
        margin = (high - low) / 2
        return Vote(
            vote, margin, np.sqrt(np.maximum(margin**2 - curves.windows[patterns, ALLOWANCE] ** 2, 0))
        )
