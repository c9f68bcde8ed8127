"""The two models that every version is scored against, on its own folds."""

import warnings

import numpy as np

from predictor.clinical.cases import Cases, Floats
from predictor.learning.knn.classifier import Classifier
from predictor.learning.options import TrainingOptions
from predictor.learning.preparation import fill, fill_values

PAPER_KNN = TrainingOptions(classifier="paper_knn", k=5)


def paper_knn(cases: Cases, patients: Floats) -> Floats:
    return Classifier.fit(cases, PAPER_KNN).probabilities(patients)


def logistic(cases: Cases, patients: Floats) -> Floats:
    """scikit-learn's, with its default penalty: gaps filled, numbers standardised, categories one-hot."""
    # Imported here because the web server plans a run but never needs scikit-learn, which is slow to load.
    from scipy import sparse
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    probabilities = np.zeros((len(patients), len(cases.classes)))
    present = np.unique(cases.outcomes)
    if len(present) == 1:
        probabilities[:, present] = 1
        return probabilities

    levels = cases.levels
    filled = fill(np.concatenate([cases.values, patients]), fill_values(cases.values, levels))
    known = filled[: len(cases)]
    spread = np.where(np.ptp(known, axis=0) > 0, known.std(axis=0), np.inf)
    widths = np.maximum(levels, 1)
    terms = sparse.csr_array(
        (
            np.where(levels > 0, 1, (filled - known.mean(axis=0)) / spread).ravel(),
            (widths.cumsum() - widths + np.where(levels > 0, filled, 0)).astype(np.int32).ravel(),
            np.arange(0, filled.size + 1, len(levels), dtype=np.int32),
        ),
        shape=(len(filled), widths.sum()),
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = LogisticRegression(max_iter=300).fit(terms[: len(cases)], cases.outcomes)
    probabilities[:, present] = model.predict_proba(terms[len(cases) :])
    return probabilities
