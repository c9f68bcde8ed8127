"""Every version is scored against these two baseline models, on its own folds."""

import warnings

import numpy as np

from predictor.clinical.cases import Cases, Floats
from predictor.learning.knn.case_base import CaseBase, Shuffle
from predictor.learning.knn.paper_vote import PaperVote
from predictor.learning.options import TrainingOptions
from predictor.learning.preparation import fill, fill_values

PAPER_KNN = TrainingOptions(classifier="paper_knn", k=5)
# With more terms than this, the logistic regression holds them as a sparse matrix.
MOST_DENSE_TERMS = 200


def paper_knn(cases: Cases, patients: Floats) -> Floats:
    base = CaseBase(cases, Shuffle.of(cases))
    rule = PaperVote.fit(base, base.values_of(np.arange(base.size)), PAPER_KNN)
    solved, patterns = rule.solve(np.ones((1, len(base.levels)), bool)), np.zeros(len(patients), np.int64)
    return rule.estimates(rule.place(patients), patterns, solved, interval=False)[0]


def logistic(cases: Cases, patients: Floats) -> Floats:
    """Fits scikit-learn's default logistic regression to imputed, standardised and one-hot findings."""
    # Imported here because the web server plans a run but never needs scikit-learn, which is slow to load.
    from sklearn import config_context
    from sklearn.compose import make_column_transformer
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    probabilities = np.zeros((len(patients), len(cases.classes)))
    present = np.unique(cases.outcomes)
    if len(present) == 1:
        probabilities[:, present] = 1
        return probabilities

    levels = cases.levels
    values = np.asfortranarray(np.concatenate([cases.values, patients]))
    filled = fill(values, fill_values(values[: len(cases)], levels))
    # Standardising undoes this, but tiny numbers would vanish when it squares them.
    filled /= np.where(levels > 0, 1, np.abs(filled).max(axis=0).clip(np.finfo(float).tiny))
    one_hot = OneHotEncoder(
        categories=[np.arange(float(level)) for level in levels if level],
        sparse_output=bool(levels.sum() > MOST_DENSE_TERMS),
    )
    model = make_pipeline(
        make_column_transformer((one_hot, levels > 0), (StandardScaler(), levels == 0), sparse_threshold=1),
        LogisticRegression(max_iter=300),
    )
    with (
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        config_context(assume_finite=True, skip_parameter_validation=True),
    ):
        model.fit(filled[: len(cases)], cases.outcomes)
        probabilities[:, present] = model.predict_proba(filled[len(cases) :])
    return probabilities
