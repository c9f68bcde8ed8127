"""Search, fitness, neighbours, calibration, validation and the stored form of a model."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from predictor.learning.estimators import CaseKNN, PaperKNN
    from predictor.learning.selectors import GASelector, PSOSelector

__all__ = ["CaseKNN", "GASelector", "PSOSelector", "PaperKNN"]


def __getattr__(name: str) -> Any:
    # The estimators load scikit-learn, which takes a second that serving a prediction has no need to spend.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{'estimators' if name.endswith('KNN') else 'selectors'}"), name)
