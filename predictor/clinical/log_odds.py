"""Converts probabilities to log-odds and back. On that scale, likelihood ratios add up."""

from typing import TypeVar

import numpy as np

from predictor.clinical.cases import Floats
from predictor.clinical.compilable import compilable

Figures = TypeVar("Figures", float, Floats)

LEAST_PROBABILITY = 1e-6  # no probability comes nearer than this to 0 or 1


@compilable
def log_odds(probabilities: Figures) -> Figures:
    return np.log(probabilities / (1 - probabilities))


@compilable
def probability(log_odds: Figures) -> Figures:
    return 0.5 + (0.5 - LEAST_PROBABILITY) * np.tanh(log_odds / 2)
