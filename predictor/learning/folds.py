"""Makes stratified folds and samples. Duplicate rows always share a fold."""

import numpy as np

from predictor.clinical.cases import Floats, Ints
from predictor.clinical.row_hashes import row_hashes


def duplicate_groups(values: Floats) -> Ints:
    """Returns a group number from 0 for each row, which identical rows share. Missing values are equal."""
    # A 64-bit digest sorts many times faster than whole rows. Two of a million rows share one by chance
    # once in 30 million tables, and are then merely kept in the same fold.
    return np.unique(row_hashes(values.T, len(values)), return_inverse=True)[1]


def stable_order(keys: Ints) -> Ints:
    """Returns the stable argsort of small whole numbers, several times as fast as NumPy's own does."""
    return np.sort(keys * len(keys) + np.arange(len(keys))) % max(len(keys), 1)


def stratified_folds(outcomes: Ints, groups: Ints, count: int, seed: int) -> Ints:
    """Returns each row's fold, from 0. With at least `count` groups no fold is empty, however rare a class.

    `groups` are numbered from 0 with none left out, as `duplicate_groups` gives them.
    """
    sizes = np.bincount(groups)
    first = stable_order(groups)[sizes.cumsum() - sizes]
    shuffled = np.random.default_rng(seed).permutation(len(first))
    # Dealt out like cards: class by class, and within a class the largest groups first.
    order = shuffled[stable_order((outcomes[first] * (sizes.max(initial=0) + 1) - sizes)[shuffled])]
    folds = np.empty(len(first), np.int64)
    folds[order] = np.arange(len(first)) % count
    return folds[groups]


def stratified_sample(outcomes: Ints, size: int, seed: int, *, least: int = 1) -> Ints:
    """Returns about `size` rows, in order. Each class keeps its share, and at least `least` of its cases."""
    if len(outcomes) <= size:
        return np.arange(len(outcomes))
    random = np.random.default_rng(seed)
    parts = []
    for outcome, count in enumerate(np.bincount(outcomes).tolist()):
        wanted = min(max(round(count * size / len(outcomes)), least), count)
        parts.append(random.choice(np.flatnonzero(outcomes == outcome), wanted, replace=False))
    return np.sort(np.concatenate(parts))
