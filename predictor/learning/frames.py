"""Reads the estimators' input: arrays or DataFrames, with categories and missing values."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from predictor.clinical.cases import Cases, Floats, Ints
from predictor.clinical.finding import Finding, Option


@dataclass(frozen=True)
class TrainingTable:
    values: Floats  # row by column, with NaN for a gap and a category as its code
    levels: Ints  # by column: its number of categories, or 0 for a number
    classes: Any  # the distinct labels, in order
    outcomes: Ints  # by row: a position in `classes`

    def as_cases(self) -> Cases:
        """Returns the table as cases, whose findings, options and classes are named by their positions."""
        findings = tuple(
            Finding(
                f"x{at}",
                f"x{at}",
                "category" if level else "number",
                tuple(Option(str(code), str(code)) for code in range(level)),
            )
            for at, level in enumerate(self.levels)
        )
        return Cases(findings, self.values, tuple(map(str, range(len(self.classes)))), self.outcomes)


def read_training(estimator: Any, X: Any, y: Any) -> TrainingTable:
    """Reads the input of `fit`, and sets `categories_`, `n_features_in_` and `feature_names_in_`."""
    categories = {}
    if isinstance(X, pd.DataFrame):
        for at, (_, column) in enumerate(X.items()):
            if not pd.api.types.is_any_real_numeric_dtype(column):
                column = column.infer_objects()
            if not pd.api.types.is_any_real_numeric_dtype(column) and column.notna().any():
                categories[at] = column.astype("category").cat.categories
    values, y = validate_data(
        estimator, _coded(X, categories), y, dtype=np.float64, ensure_all_finite="allow-nan"
    )
    check_classification_targets(y)
    estimator.categories_ = categories
    levels = np.array([len(categories.get(at, ())) for at in range(values.shape[1])], dtype=np.int64)
    return TrainingTable(values, levels, *np.unique(y, return_inverse=True))


def read_patients(estimator: Any, X: Any) -> Floats:
    """Reads a fitted estimator's input. Categories match by name, and an unseen one counts as missing."""
    check_is_fitted(estimator)
    if estimator.categories_ and not isinstance(X, pd.DataFrame):
        X = pd.DataFrame(X, columns=getattr(estimator, "feature_names_in_", None))
    coded = _coded(X, estimator.categories_)
    return validate_data(estimator, coded, reset=False, dtype=np.float64, ensure_all_finite="allow-nan")


def _coded(X: Any, categories: dict[int, pd.Index]) -> Any:
    if not isinstance(X, pd.DataFrame):
        return X
    coded = X.copy(deep=False)
    for at, (_, column) in enumerate(X.items()):
        if at in categories:
            codes = categories[at].astype(object).get_indexer(pd.Index(column, dtype=object))
            coded.isetitem(at, np.where(codes < 0, np.nan, codes))
        elif column.dtype != np.float64:
            coded.isetitem(at, column.to_numpy(np.float64, na_value=np.nan))
    return coded
