"""Which patients two tables share.

Rows match when they are equal in every fine-grained number that both tables have. The matches count only if
there are far more than chance would give, as judged from how often each column's values coincide.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from predictor.clinical.cases import Bools, Cases, Floats, Ints

_FINE = 0.2  # a number is fine-grained if at most this share of pairs of strangers agree on it
_FEWEST_FINE = 3
_DEPENDENCE = 3  # findings go together, so strangers agree more often than independence predicts
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class _Shared:
    ours: Floats
    theirs: Floats
    chance: float  # that two strangers agree
    fine: bool


def shared_patients(cases: Cases, others: Cases) -> Bools:
    """Which of `cases` are also in `others`."""
    return matching_rows(cases, others) >= 0


def matching_rows(cases: Cases, others: Cases) -> Ints:
    """For each of `cases`, its row in `others`, or -1."""
    nobody = np.full(len(cases), -1)
    shared = _shared_columns(cases, others) if len(cases) and len(others) else []
    fine = [column for column in shared if column.fine]
    if len(fine) < _FEWEST_FINE:
        return nobody
    recorded = sum((~np.isnan(column.ours)).astype(np.int16) for column in fine) >= _FEWEST_FINE
    convincing = nobody
    # The coarse findings are a second resort, since a difference in their coding would hide a true match.
    for columns in (fine, shared):
        ours = row_keys([column.ours for column in columns])
        keys, first = np.unique(row_keys([column.theirs for column in columns]), return_index=True)
        at = np.searchsorted(keys, ours).clip(max=len(keys) - 1)
        matched = (keys[at] == ours) & recorded
        expected = _DEPENDENCE * len(cases) * len(keys) * math.prod(column.chance for column in columns)
        if beyond_chance(int(matched.sum()), expected):
            convincing = np.where(matched, first[at], -1)
        if not matched.any() or (convincing is not nobody and expected < 1):
            break
    return convincing


def row_keys(columns: Iterable[Floats]) -> NDArray[np.uint64]:
    """A 64-bit hash of each row."""
    keys = np.zeros(1, dtype=np.uint64)
    for column in columns:
        keys = keys ^ comparable(column).view(np.uint64)
        keys ^= keys >> np.uint64(32)
        keys *= _MIXER
        keys ^= keys >> np.uint64(29)
    return keys


def comparable(column: Floats) -> Floats:
    """With the same bits for the same value: one zero, and one stand-in for every NaN."""
    return np.where(np.isnan(column), np.inf, column + 0.0)


def beyond_chance(found: int, expected: float) -> bool:
    """Whether at least nine in ten of the matches are real, and chance gives so many under 1 time in 100."""
    if not found or found < 10 * expected:
        return False
    return not expected or found * math.log(expected) - math.lgamma(found + 1) < math.log(0.01)


def agreement(column: Floats) -> float:
    """The chance that two rows have the same value."""
    shares = _shares(column)[1]
    return float(shares @ shares)


def _shares(column: Floats) -> tuple[Floats, Floats]:
    values, counts = np.unique(comparable(column), return_counts=True)
    return values, counts / len(column)


def _shared_columns(cases: Cases, others: Cases) -> list[_Shared]:
    theirs_by_name = {finding.name: at for at, finding in enumerate(others.findings)}
    shared = []
    for at, finding in enumerate(cases.findings):
        other = theirs_by_name.get(finding.name)
        if other is None or others.findings[other].options != finding.options:
            continue
        ours, theirs = cases.values[:, at].round(6), others.values[:, other].round(6)
        (our_values, our_shares), (their_values, their_shares) = _shares(ours), _shares(theirs)
        _, here, there = np.intersect1d(our_values, their_values, assume_unique=True, return_indices=True)
        chance = float(our_shares[here] @ their_shares[there])
        # The larger table shows better how varied the finding is.
        shares = our_shares if len(ours) > len(theirs) else their_shares
        own = float(shares @ shares)
        fine = finding.kind == "number" and own <= _FINE
        # A column that was rounded or converted differently, or that one table mostly lacks, is no witness.
        if fine and chance >= own / 4 and max(np.isnan(ours).mean(), np.isnan(theirs).mean()) < 0.5:
            shared.append(_Shared(ours, theirs, chance, True))
        elif not fine and chance and not (np.isnan(ours).any() or np.isnan(theirs).any()):
            shared.append(_Shared(ours, theirs, chance, False))
    return shared
