"""Converts probabilities to log-odds and back. On that scale, likelihood ratios add up."""

import numpy as np

from predictor.clinical.cases import Floats

LEAST_PROBABILITY = 1e-6  # no probability comes nearer than this to 0 or 1


def log_odds(probabilities: Floats) -> Floats:
    return np.log(probabilities / (1 - probabilities))


def probability(log_odds: Floats) -> Floats:
    return 0.5 + (0.5 - LEAST_PROBABILITY) * np.tanh(log_odds / 2)
