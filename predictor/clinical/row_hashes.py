"""Hashes rows of findings, so that equal rows can be found without comparing every pair."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from predictor.clinical.cases import Floats

Hashes = NDArray[np.uint64]

# SplitMix64's constants. Folds are dealt by these hashes, so changing them changes every seed's result.
INCREMENT = np.uint64(0x9E3779B97F4A7C15)
_FIRST, _SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_ROWS_AT_ONCE = 16_384  # few enough to stay in the processor's cache


def row_hashes(columns: Iterable[Floats], rows: int) -> Hashes:
    hashes = np.zeros(rows, np.uint64)
    for column in columns:
        for start in range(0, rows, _ROWS_AT_ONCE):
            part = hashes[start : start + _ROWS_AT_ONCE]
            part += comparable(column[start : start + _ROWS_AT_ONCE]).view(np.uint64)
            part += INCREMENT
            part ^= part >> np.uint64(30)
            part *= _FIRST
            part ^= part >> np.uint64(27)
            part *= _SECOND
            part ^= part >> np.uint64(31)
    return hashes


def comparable(column: Floats) -> Floats:
    """Gives equal values the same bits: -0.0 becomes 0.0, and every NaN becomes infinity."""
    return np.fmin(np.add(column, 0.0, dtype=np.float64), np.inf)
