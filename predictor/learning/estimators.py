"""Offers the clinical model and the paper's KNN as scikit-learn classifiers."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_scalar

from predictor.clinical.cases import Floats
from predictor.clinical.finding import Finding
from predictor.learning import preparation
from predictor.learning.frames import read_patients, read_training
from predictor.learning.knn import storage
from predictor.learning.knn.classifier import Classifier, tails_of
from predictor.learning.knn.paper_vote import MOST_K
from predictor.learning.options import TrainingOptions

# 1 or -1; or a category's values from best to worst, with any that have no order between them in a set.
Direction = int | Sequence[Hashable | Collection[Hashable]]


class _NeighbourClassifier(ClassifierMixin, BaseEstimator):
    def _fit(
        self,
        X: Any,
        y: Any,
        options: TrainingOptions,
        directions: Mapping[Any, Direction] | None = None,
        most_k: int = MOST_K,
    ) -> Self:
        if self.n_neighbors is not None:
            check_scalar(self.n_neighbors, "n_neighbors", Integral, min_val=1)
        for name in ("distance", "scaling", "outliers"):
            choices = TrainingOptions.__dataclass_fields__[name].metadata["choices"]
            if getattr(options, name) not in choices:
                raise ValueError(f"{name} must be one of: {', '.join(choices)}.")
        training = read_training(self, X, y)
        if len(training.classes) < 2:
            raise ValueError("The cases have only one class, and a classifier needs at least two.")
        cases = training.as_cases()
        findings = list(cases.findings)
        for column, direction in (directions or {}).items():
            at = self._position(column)
            findings[at] = _directed(findings[at], column, direction, self.categories_.get(at))
        cases = replace(cases, findings=tuple(findings))
        self.classifier_ = Classifier.fit(cases, options, directed=directions is not None, most_k=most_k)
        self.classes_, self.n_neighbors_ = training.classes, self.classifier_.k
        self.kept_rows_ = np.arange(len(cases))
        if len(self.classifier_.cases) < len(cases):
            outlying = preparation.outlying_rows(cases.values, tails_of(cases, options).fences)
            self.kept_rows_ = np.flatnonzero(~outlying)
        return self

    def _position(self, column: Any) -> int:
        names = list(getattr(self, "feature_names_in_", ()))
        if column in names:
            return names.index(column)
        if isinstance(column, Integral) and 0 <= int(column) < self.n_features_in_:
            return int(column)
        raise ValueError(f"directions names {column!r}, which is not a column of X.")

    def predict_proba(self, X: Any) -> Floats:
        """Returns the probabilities, of shape (n_samples, n_classes), in the order of `classes_`."""
        patients = read_patients(self, X)
        return self.classifier_.probabilities(patients)

    def predict_interval(self, X: Any) -> tuple[Floats, Floats]:
        """Returns the low and high ends of each 95% interval, both shaped as `predict_proba` is."""
        patients = read_patients(self, X)
        scores = self.classifier_.score(patients)
        return scores.low, scores.high

    def predict(self, X: Any) -> Any:
        """Returns the likeliest class of each row."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def kneighbors(self, X: Any, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        """Returns the distances to the nearest training rows, nearest first, and those rows' positions."""
        patients, stored = read_patients(self, X), len(self.kept_rows_)
        count = min(self.n_neighbors_, stored) if n_neighbors is None else n_neighbors
        check_scalar(count, "n_neighbors", Integral, min_val=1, max_val=stored)
        distances, rows = self.classifier_.nearest(patients, count)
        return (distances, self.kept_rows_[rows]) if return_distance else self.kept_rows_[rows]

    def __getstate__(self) -> dict[str, Any]:
        """Pickles the classifier in its stored form, since it holds caches that cannot be pickled."""
        state = dict(super().__getstate__())
        if "classifier_" in state:
            state["classifier_"] = storage.to_bytes(state["classifier_"])
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "classifier_" in state:
            self.classifier_ = storage.from_bytes(state["classifier_"])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _directed(finding: Finding, column: Any, direction: Direction, categories: Any) -> Finding:
    if isinstance(direction, Integral) and direction in (1, -1):
        if categories is not None and len(categories) > 2:
            raise ValueError(f"directions[{column!r}] must list its categories, from best to worst.")
        return replace(finding, direction=1 if direction == 1 else -1)
    if categories is None or not isinstance(direction, list | tuple):
        raise ValueError(f"directions[{column!r}] must be 1 or -1, or a list of a category's values.")
    ranks = {
        value: rank
        for rank, step in enumerate(direction)
        for value in (step if isinstance(step, set | frozenset | list | tuple) else [step])
    }
    if unlisted := [value for value in categories if value not in ranks]:
        raise ValueError(f"directions[{column!r}] leaves out {unlisted[0]!r}.")
    return replace(finding, direction=1, ranks=tuple(ranks[value] for value in categories))


class CaseKNN(_NeighbourClassifier):
    """Classifies by a calibrated vote of the training rows, on each patient's recorded findings alone.

    X is an array or a DataFrame. It may have `category` columns and missing values, which stay unfilled.

    Parameters
    ----------
    n_neighbors : int, default=None
        How many rows vote; chosen by leave-one-out if None. With `directions` every row votes, and this is
        only how many `kneighbors` gives.
    directions : dict, default=None
        By column name or position, which way leads to the second of two classes. Give 1 if higher values
        do and -1 if lower ones do. For a category, list its values from best to worst, with a set for any
        that have no order between them. A worse value then never lowers the probability, whatever is
        missing. This is the vote of the product's coronary models.
    outliers : {"flag", "drop"}, default="flag"
        "drop" leaves out the training rows that the IQR filter flags.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    n_neighbors_ : int
    kept_rows_ : ndarray of shape (n_kept,)
        The positions of the training rows that vote.
    categories_ : dict
        By position, the values of each category column. A value that `fit` never met counts as missing.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"age": range(35, 75), "scan": ["normal", "fixed", "reversible", None] * 10})
    >>> directions = {"age": 1, "scan": ["normal", {"fixed", "reversible"}]}
    >>> model = CaseKNN(directions=directions).fit(X, X["age"] > 55)
    >>> model.predict(pd.DataFrame({"age": [35, 75], "scan": None})).tolist()
    [False, True]
    >>> low, high = model.predict_interval(X)
    """

    def __init__(
        self,
        n_neighbors: int | None = None,
        *,
        directions: Mapping[Any, Direction] | None = None,
        outliers: str = "flag",
    ) -> None:
        self.n_neighbors = n_neighbors
        self.directions = directions
        self.outliers = outliers

    def fit(self, X: Any, y: Any) -> Self:
        """Stores X, of shape (n_samples, n_features), and learns from y, of shape (n_samples,)."""
        return self._fit(X, y, TrainingOptions(k=self.n_neighbors, outliers=self.outliers), self.directions)


class PaperKNN(_NeighbourClassifier):
    """Implements the paper's KNN, WEKA's IBk. It imputes gaps, and rows tied with the k-th vote too.

    Parameters
    ----------
    n_neighbors : int, default=5
    choose_k : bool, default=False
        Whether to use the best k up to `n_neighbors`, by leave-one-out.
    distance : {"euclidean", "cosine"}, default="euclidean"
    scaling : {"normalise", "equal_width", "mdl"}, default="normalise"
        Numbers are scaled to 0 to 1, or cut into ten equal bins, or into Fayyad and Irani's bins.
    outliers : {"flag", "drop"}, default="flag"
        "drop" leaves out the training rows that the IQR filter flags.

    Attributes
    ----------
    As for `CaseKNN`.

    Examples
    --------
    >>> PaperKNN(1).fit([[0], [1], [5], [6]], ["a", "a", "b", "b"]).predict([[4]]).tolist()
    ['b']
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        choose_k: bool = False,
        distance: str = "euclidean",
        scaling: str = "normalise",
        outliers: str = "flag",
    ) -> None:
        self.n_neighbors = n_neighbors
        self.choose_k = choose_k
        self.distance = distance
        self.scaling = scaling
        self.outliers = outliers

    def fit(self, X: Any, y: Any) -> Self:
        options = TrainingOptions(
            classifier="paper_knn",
            k=None if self.choose_k else self.n_neighbors,
            distance=self.distance,
            scaling=self.scaling,
            outliers=self.outliers,
        )
        return self._fit(X, y, options, most_k=self.n_neighbors)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # Direction alone cannot part the checks' two-column clusters.
        tags.classifier_tags.poor_score = self.distance == "cosine"
        return tags
