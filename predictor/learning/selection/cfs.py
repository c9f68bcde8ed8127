"""Scores subsets by correlation-based feature selection (Hall, 1999), as the paper does.

A good subset's findings each say much about the outcome and little about one another.
"""

import numpy as np

from predictor.clinical.cases import Bools, Floats, Ints
from predictor.learning.preparation import discretise, mdl_cuts


class CFS:
    def __init__(self, values: Floats, levels: Ints, outcomes: Ints) -> None:
        binned, counts = discretise(values, levels, mdl_cuts(values, levels, outcomes))
        # A number that has no cut correlates with nothing.
        varied = np.flatnonzero(counts > 1)
        correlations = _symmetrical_uncertainty(
            np.column_stack([binned[:, varied], outcomes]), np.append(counts[varied], outcomes.max() + 1)
        )
        self.relevance = np.zeros(len(levels))
        self.relevance[varied] = correlations[-1, :-1]
        self.candidates = self.relevance > 0  # any other can only lower a subset's merit
        self.redundancy = np.eye(len(levels))
        self.redundancy[np.ix_(varied, varied)] = correlations[:-1, :-1]

    def __call__(self, subsets: Bools) -> Floats:
        chosen = subsets.astype(np.float64)
        overlap = (chosen @ self.redundancy * chosen).sum(axis=1)
        return chosen @ self.relevance / np.sqrt(np.maximum(overlap, 1))

    def with_locally_predictive(self, subset: Bools) -> Bools:
        """Adds each finding that is at least as close to the outcome as it is to any already chosen."""
        subset = subset.copy()
        for column in np.argsort(-self.relevance, kind="stable"):
            closest = self.redundancy[column, subset].max(initial=0)
            if self.candidates[column] and self.relevance[column] >= closest:
                subset[column] = True
        return subset


def _symmetrical_uncertainty(binned: Floats, counts: Ints) -> Floats:
    """Returns the symmetrical uncertainty of every two columns, on the cases that have both values."""
    starts = np.cumsum([0, *(counts + 1)])
    gaps = starts[1:] - 1
    cells = np.where(np.isnan(binned), counts, binned).astype(np.int64).T + starts[:-1, None]
    owners = np.repeat(np.arange(len(counts)), counts + 1)

    shared = np.zeros((len(counts), len(counts)))
    for column, count in enumerate(counts):
        # One cross-table: this column's values, by the values of itself and of every earlier column.
        width, firsts = starts[column + 1], starts[: column + 1]
        pairs = (cells[column] - starts[column]) * width + cells[: column + 1]
        joint = np.bincount(pairs.ravel(), minlength=(count + 1) * width).reshape(-1, width)[:-1]
        joint[:, gaps[: column + 1]] = 0
        rows = np.add.reduceat(joint, firsts, axis=1)
        by_chance = rows[:, owners[:width]] * joint.sum(axis=0)
        ratio = np.divide(
            joint * rows.sum(axis=0)[owners[:width]], by_chance, out=np.ones(joint.shape), where=joint > 0
        )
        shared[column, : column + 1] = np.add.reduceat((joint * np.log2(ratio)).sum(axis=0), firsts)

    # What a column shares with itself is its entropy.
    entropies = np.add.outer(shared.diagonal(), shared.diagonal())
    uncertainty = np.divide(
        2 * (shared + shared.T), entropies, out=np.zeros_like(shared), where=entropies > 0
    )
    np.fill_diagonal(uncertainty, 1)
    return uncertainty.clip(0)
