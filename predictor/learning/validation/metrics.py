"""Measures how well probabilities matched outcomes, each with its 95% interval.

`probabilities` are case by class. Of two classes the second is the event.
"""

import math

import numpy as np

from predictor.clinical.cases import Bools, Floats, Ints
from predictor.learning.validation import auc
from predictor.learning.validation.intervals import UNDEFINED, Estimate, Z, share
from predictor.learning.validation.report import Rates, Summary, Threshold

# Probabilities are kept this far from 0 and 1, whose log-odds are infinite.
SMALLEST_PROBABILITY = 1e-4


def summarise(outcomes: Ints, probabilities: Floats) -> Summary:
    estimates = headline(outcomes, probabilities)
    if probabilities.shape[1] == 2:
        events, risks = outcomes == 1, probabilities[:, 1]
        estimates |= _of_calls(events, probabilities.argmax(axis=1) == 1) | _calibration_line(events, risks)
    return {
        "cases": len(outcomes),
        "metrics": {name: value for name, (value, _) in estimates.items()},
        "intervals": {name: interval for name, (_, interval) in estimates.items()},
    }


def headline(outcomes: Ints, probabilities: Floats) -> dict[str, Estimate]:
    return {
        "accuracy": share(int((probabilities.argmax(axis=1) == outcomes).sum()), len(outcomes)),
        "auc": auc.estimate(outcomes, probabilities),
        "brier": _brier(outcomes, probabilities),
    }


def at_threshold(events: Bools, risks: Floats, threshold: float) -> Threshold:
    estimates = _of_calls(events, risks > threshold)
    return {
        "threshold": threshold,
        "sensitivity": estimates["sensitivity"][0],
        "specificity": estimates["specificity"][0],
        "ppv": estimates["ppv"][0],
        "npv": estimates["npv"][0],
        "intervals": {name: interval for name, (_, interval) in estimates.items()},
    }


def rates(outcomes: Ints, probabilities: Floats) -> Rates:
    if probabilities.shape[1] != 2 or not len(outcomes):
        return {"observed": None, "observed_interval": None, "predicted": None}
    observed, interval = share(int(outcomes.sum()), len(outcomes))
    predicted = float(probabilities[:, 1].mean())
    return {"observed": observed, "observed_interval": interval, "predicted": predicted}


def confusion(outcomes: Ints, probabilities: Floats) -> Ints:
    classes = probabilities.shape[1]
    cells = outcomes * classes + probabilities.argmax(axis=1)
    return np.bincount(cells.astype(np.int64), minlength=classes**2).reshape(classes, classes)


def _of_calls(events: Bools, called: Bools) -> dict[str, Estimate]:
    cleared, false_alarms, missed, found = np.bincount(2 * events + called, minlength=4).tolist()
    return {
        "sensitivity": share(found, found + missed),
        "specificity": share(cleared, cleared + false_alarms),
        "ppv": share(found, found + false_alarms),
        "npv": share(cleared, cleared + missed),
    }


def _brier(outcomes: Ints, probabilities: Floats) -> Estimate:
    """Returns the Brier score: half the squared error over all classes, which for two is the usual one."""
    if not len(outcomes):
        return UNDEFINED
    errors = ((probabilities - (outcomes[:, None] == np.arange(probabilities.shape[1]))) ** 2).sum(axis=1) / 2
    score = float(errors.mean())
    margin = Z * float(errors.std(ddof=1)) / math.sqrt(len(errors)) if len(errors) > 1 else 1
    return score, [max(score - margin, 0.0), min(score + margin, 1.0)]


def _calibration_line(events: Bools, risks: Floats) -> dict[str, Estimate]:
    """Returns Cox's calibration slope, ideally 1, and the calibration intercept, ideally 0."""
    risks = risks.clip(SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)
    log_odds, ones = np.log(risks / (1 - risks)), np.ones(len(risks))
    slope = intercept = UNDEFINED
    if events.any() and not events.all():
        intercept = _last_coefficient(events, ones[None], log_odds)
        own, others = log_odds[events], log_odds[~events]
        if own.min() < others.max() and others.min() < own.max():  # or the best slope is infinite
            slope = _last_coefficient(events, np.stack([ones, log_odds]), 0 * ones)
    return {"calibration_slope": slope, "calibration_intercept": intercept}


def _last_coefficient(events: Bools, terms: Floats, offset: Floats) -> Estimate:
    """Fits a logistic regression, and returns its last coefficient with Wald's interval."""
    coefficients = np.zeros(len(terms))
    for iteration in range(100):
        fitted = (1 + np.tanh((coefficients @ terms + offset) / 2)) / 2
        covariance = np.linalg.pinv(terms * (fitted * (1 - fitted)) @ terms.T)
        step = covariance @ (terms @ (events - fitted))
        size = float(np.abs(step).max())
        if size < 1e-7:
            value, margin = float(coefficients[-1]), Z * math.sqrt(abs(covariance[-1, -1]))
            return value, [value - margin, value + margin]
        coefficients += step * min(1, (1 + iteration / 10) / size)  # a full step from far away can overshoot
    return UNDEFINED
