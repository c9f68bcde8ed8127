"""Scores a subset of the columns by the cross-validated accuracy of the paper's KNN on it."""

import numpy as np

from predictor.clinical.cases import Bools, Floats, Ints
from predictor.learning import preparation
from predictor.learning.kernel.index import OWN_TAGS, Index, arrange, plain_views, queries

# Queries in one call of the kernel: enough to hide the waking of threads, and few enough to stay cached.
QUERIES_AT_ONCE = 16_384
# As a share of the column's largest value. The inverse of much less would overflow.
NO_RANGE = 1e-30


class KNNFitness:
    """Scores subsets of the columns, on fixed folds.

    It fits imputation and scaling inside each fold, over one shared index.
    """

    def __init__(self, values: Floats, levels: Ints, outcomes: Ints, folds: Ints, k: int) -> None:
        order = np.argsort(folds, kind="stable")
        values, self._outcomes = values[order], outcomes[order]
        names, folds = np.unique(folds[order], return_inverse=True)
        if len(names) < 2:
            raise ValueError("Cross-validation needs at least two folds.")
        values = np.column_stack([_centred(*each) for each in zip(values.T, levels, strict=True)] or [values])

        points = np.empty(values.shape, np.float32)
        fills, weights = np.empty((2, len(names), len(levels)), np.float32)
        for fold in range(len(names)):
            training, tested = values[folds != fold], values[folds == fold]
            low, high = preparation.ranges(training)
            fills[fold] = preparation.fill_values(training, levels)
            weights[fold] = np.where(levels > 0, 1, 1 / np.where(high - low > NO_RANGE, high - low, np.inf))
            points[folds == fold] = np.where(levels > 0, tested, tested.clip(low, high))
        self._points, self._fills, self._weights = points, fills, weights

        stored = values.astype(np.float32)
        self._index = Index(
            stored,
            self._outcomes,
            int(outcomes.max()) + 1,
            arrange(stored, weights.mean(axis=0)),
            categories=levels > 0,
            tags=[folds],
            fills=fills,
        )
        self._at_once = max(QUERIES_AT_ONCE // len(folds), 1)
        views = np.arange(self._at_once)[:, None] * len(names) + folds
        self._asked = queries(
            np.arange(len(folds)), views, k, euclidean=True, tag=OWN_TAGS, value=folds, equal=False
        )

    def __call__(self, subsets: Bools) -> Floats:
        accuracies = np.empty(len(subsets))
        for start in range(0, len(subsets), self._at_once):
            accuracies[start : start + self._at_once] = self._score(subsets[start : start + self._at_once])
        return accuracies

    def _score(self, subsets: Bools) -> Floats:
        weights = subsets[:, None] * self._weights
        views = plain_views(weights, self._fills).reshape(
            len(subsets) * len(self._fills), 2, subsets.shape[1]
        )
        found = self._index.search(self._points, views, self._asked[: len(subsets) * len(self._points)])
        return (found.winners().reshape(len(subsets), -1) == self._outcomes).mean(axis=1)


def _centred(column: Floats, level: int) -> Floats:
    """Centres a number on its median and scales it to -1 to 1, where single precision keeps most digits."""
    recorded = column[~np.isnan(column)]
    if level or not len(recorded):
        return column
    middle = np.median(recorded)
    return (column - middle) / (np.abs(recorded - middle).max() or 1)
