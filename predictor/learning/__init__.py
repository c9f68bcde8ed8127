"""Selects findings, fits and validates KNN models, and stores them. It does not need Django."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from predictor.learning.estimators import CaseKNN, PaperKNN
    from predictor.learning.selectors import GASelector, PSOSelector

__all__ = ["CaseKNN", "GASelector", "PSOSelector", "PaperKNN"]


def __getattr__(name: str) -> Any:
    """Imports a public estimator when it is first asked for.

    The estimators load scikit-learn and pandas, which serving a prediction never needs. Importing them here
    would add about 110 MB and 0.9 s to each process, and take an idle site far above 400 MB.
    """
    # The estimators load scikit-learn, which takes a second that serving a prediction has no need to spend.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{'estimators' if name.endswith('KNN') else 'selectors'}"), name)
