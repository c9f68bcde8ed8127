"""Recalibrates a model to another population, by an intercept and a slope on the log-odds."""

import math
from dataclasses import dataclass

import numpy as np

from predictor.clinical.cases import Floats, Ints
from predictor.learning.kernel.constants import FLOOR
from predictor.learning.options import TrainingError

# With fewer patients of either outcome, a fitted slope is mostly noise, so only the intercept is fitted.
LEAST_FOR_SLOPE = 100
# A slope of 0 or less would flatten or reverse the model.
LEAST_SLOPE = 0.05
FOLDS = 10


@dataclass(frozen=True)
class Calibration:
    """The event's new log-odds are `intercept + slope * old`."""

    intercept: float
    slope: float = 1.0

    def __post_init__(self) -> None:
        if not (math.isfinite(self.intercept) and 0 < self.slope < math.inf):
            raise TrainingError("A calibration needs a finite intercept and a slope above 0.")

    def apply(self, probabilities: Floats) -> Floats:
        """Returns the recalibrated probabilities. Their last axis holds the two classes."""
        moved = self.slope * _log_odds(probabilities) + (-self.intercept, self.intercept)
        return np.minimum(np.maximum(_probability(moved), FLOOR), 1 - FLOOR)


def for_prevalence(own: float, stated: float) -> Calibration:
    """Returns the shift from one prevalence to another, by Bayes' rule.

    It assumes that the findings of patients with and without the event stay as they are.
    """
    if not (0 < own < 1 and 0 < stated < 1):
        raise TrainingError("A prevalence must be above 0 and below 1.")
    return Calibration(math.log(stated / (1 - stated)) - math.log(own / (1 - own)))


def allows_slope(outcomes: Ints) -> bool:
    return bool(np.bincount(outcomes, minlength=2).min() >= LEAST_FOR_SLOPE)


def fit(outcomes: Ints, probabilities: Floats, with_slope: bool) -> Calibration:
    """Fits a calibration by maximum likelihood. `probabilities` are patient by class."""
    from scipy.optimize import minimize  # serving applies calibrations, but never fits one

    log_odds = _log_odds(probabilities[:, 1])
    # Half an imaginary patient of each outcome keeps the fit finite in a fold that has only one of them.
    targets = (outcomes * len(outcomes) + 0.5) / (len(outcomes) + 1)

    def loss(line: Floats) -> tuple[float, Floats]:
        moved = line[0] + line[1] * log_odds
        errors = _probability(moved) - targets
        gradient = np.array([errors.mean(), (errors * log_odds).mean()])
        return float(np.mean(np.logaddexp(0, moved) - targets * moved)), gradient

    bounds = [(None, None), (LEAST_SLOPE, None) if with_slope else (1, 1)]
    best = minimize(loss, np.array([0.0, 1.0]), jac=True, bounds=bounds, tol=1e-12).x
    return Calibration(float(best[0]), float(best[1]))


def _log_odds(probabilities: Floats) -> Floats:
    return np.log(np.maximum(probabilities, FLOOR) / np.maximum(1 - probabilities, FLOOR))


def _probability(log_odds: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)
