"""The clinical model and the paper's KNN as scikit-learn classifiers."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_scalar

from predictor.clinical.cases import Floats
from predictor.learning import preparation
from predictor.learning.frames import read_patients, read_training
from predictor.learning.knn.classifier import Classifier
from predictor.learning.options import TrainingOptions


class _NeighbourClassifier(ClassifierMixin, BaseEstimator):
    def _fit(self, X: Any, y: Any, options: TrainingOptions, **more: Any) -> Self:
        if self.n_neighbors is not None:
            check_scalar(self.n_neighbors, "n_neighbors", Integral, min_val=1)
        for name in ("distance", "scaling", "outliers"):
            choices = TrainingOptions.__dataclass_fields__[name].metadata["choices"]
            if getattr(options, name) not in choices:
                raise ValueError(f"{name} must be one of: {', '.join(choices)}.")
        training = read_training(self, X, y)
        if len(training.classes) < 2:
            raise ValueError("The cases have only one class, and a classifier needs at least two.")
        self.classifier_ = Classifier.fit(training.as_cases(), options, **more)
        self.classes_, self.n_neighbors_ = training.classes, self.classifier_.k
        self.kept_rows_ = np.arange(len(training.values))
        if len(self.classifier_.cases) < len(training.values):
            fences = preparation.iqr_fences(training.values, training.levels)
            self.kept_rows_ = np.flatnonzero(~preparation.beyond(training.values, fences).any(axis=1))
        return self

    def predict_proba(self, X: Any) -> Floats:
        patients = read_patients(self, X)
        return self.classifier_.probabilities(patients)

    def predict(self, X: Any) -> Any:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def kneighbors(self, X: Any, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        """Each patient's distances to the nearest training rows, nearest first, and those rows' positions."""
        patients, stored = read_patients(self, X), len(self.kept_rows_)
        count = min(self.n_neighbors_, stored) if n_neighbors is None else n_neighbors
        check_scalar(count, "n_neighbors", Integral, min_val=1, max_val=stored)
        distances, rows = self.classifier_.nearest(patients, count)
        return (distances, self.kept_rows_[rows]) if return_distance else self.kept_rows_[rows]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class CaseKNN(_NeighbourClassifier):
    """The clinical model: a learned distance on the recorded findings alone, and a calibrated vote.

    `n_neighbors` is chosen by leave-one-out unless it is given. `outliers="drop"` leaves out the training
    rows that the IQR filter flags.
    """

    def __init__(self, n_neighbors: int | None = None, *, outliers: str = "flag") -> None:
        self.n_neighbors = n_neighbors
        self.outliers = outliers

    def fit(self, X: Any, y: Any) -> Self:
        return self._fit(X, y, TrainingOptions(k=self.n_neighbors, outliers=self.outliers))


class PaperKNN(_NeighbourClassifier):
    """The paper's KNN, which is WEKA's IBk.

    With `choose_k`, k is the best by leave-one-out, up to `n_neighbors`.
    `distance` is "euclidean" or "cosine". `scaling` is "normalise", "equal_width" or "mdl".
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
