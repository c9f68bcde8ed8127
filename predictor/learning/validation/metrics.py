"""How well probabilities matched outcomes, with 95% intervals. A figure that the cases cannot give is None.

Of two classes the second is the event, and it is predicted above 50%.
"""

import math
from typing import Any

import numpy as np

from predictor.clinical.cases import Bools, Floats, Ints

Z = 1.959964  # standard errors in half of a 95% interval
ROC_POINTS = 100
CALIBRATION_GROUPS, LEAST_IN_GROUP = 10, 20
THRESHOLDS = np.arange(2, 100, 2) / 100
# Probabilities are kept this far from 0 and 1, whose log-odds are infinite.
SMALLEST_PROBABILITY = 1e-4

Estimate = tuple[float | None, list[float] | None]
UNDEFINED: Estimate = (None, None)


def evaluate(outcomes: Ints, probabilities: Floats) -> dict[str, Any]:
    """`probabilities` are case by class."""
    report = summarise(outcomes, probabilities)
    confusion = _confusion(outcomes, probabilities)
    report |= {"confusion": confusion.tolist(), "roc": [], "calibration": [], "decision_curve": []}
    if len(confusion) > 2:
        # For many classes: how often the likeliest was right, against the probability given to it.
        report["calibration"] = _calibration(
            probabilities.argmax(axis=1) == outcomes, probabilities.max(axis=1)
        )
    elif len(outcomes):
        events, risks = outcomes == 1, probabilities[:, 1]
        report["roc"] = _roc(events, risks)
        report["calibration"] = _calibration(events, risks)
        report["decision_curve"] = _decision_curve(events, risks)
    return report


def summarise(outcomes: Ints, probabilities: Floats) -> dict[str, Any]:
    """The cases, metrics and intervals of `evaluate`, without its curves."""
    estimates = headline(outcomes, probabilities)
    if probabilities.shape[1] == 2:
        (cleared, false_alarms), (missed, found) = _confusion(outcomes, probabilities).tolist()
        estimates |= {
            "sensitivity": _share(found, found + missed),
            "specificity": _share(cleared, cleared + false_alarms),
            "ppv": _share(found, found + false_alarms),
            "npv": _share(cleared, cleared + missed),
            **_calibration_line(outcomes == 1, probabilities[:, 1]),
        }
    return {
        "cases": len(outcomes),
        "metrics": {name: value for name, (value, _) in estimates.items()},
        "intervals": {name: interval for name, (_, interval) in estimates.items()},
    }


def headline(outcomes: Ints, probabilities: Floats) -> dict[str, Estimate]:
    return {
        "accuracy": _share(int((probabilities.argmax(axis=1) == outcomes).sum()), len(outcomes)),
        "auc": _auc(outcomes, probabilities),
        "brier": _brier(outcomes, probabilities),
    }


def wilson(successes: float, total: float) -> tuple[float, float]:
    """Wilson's interval for a share. It stays within 0 to 1, and is all of that when there are no cases."""
    if not total:
        return 0.0, 1.0
    centre = successes + Z**2 / 2
    margin = Z * math.sqrt(successes * (total - successes) / total + Z**2 / 4)
    low, high = (centre - margin) / (total + Z**2), (centre + margin) / (total + Z**2)
    return float(low) if successes else 0.0, float(high) if successes < total else 1.0


def _confusion(outcomes: Ints, probabilities: Floats) -> Ints:
    classes = probabilities.shape[1]
    cells = outcomes * classes + probabilities.argmax(axis=1)
    return np.bincount(cells.astype(np.int64), minlength=classes**2).reshape(classes, classes)


def _share(successes: int, total: int) -> Estimate:
    return (successes / total, list(wilson(successes, total))) if total else UNDEFINED


def _brier(outcomes: Ints, probabilities: Floats) -> Estimate:
    """Half the squared error over all classes, which for two is the usual score."""
    if not len(outcomes):
        return UNDEFINED
    errors = ((probabilities - (outcomes[:, None] == np.arange(probabilities.shape[1]))) ** 2).sum(axis=1) / 2
    score = float(errors.mean())
    margin = Z * float(errors.std(ddof=1)) / math.sqrt(len(errors)) if len(errors) > 1 else 1
    return score, [max(score - margin, 0.0), min(score + margin, 1.0)]


def _auc(outcomes: Ints, probabilities: Floats) -> Estimate:
    """With DeLong's variance. For many classes, each one's AUC against the rest, weighted by its cases."""
    sizes = np.bincount(outcomes) if len(outcomes) else np.zeros(0, np.int64)
    present = np.flatnonzero(sizes)
    if len(present) < 2:
        return UNDEFINED
    scored = present[1:] if probabilities.shape[1] == 2 else present
    auc, influences = 0.0, np.zeros(len(outcomes))
    for outcome in scored:
        events = outcomes == outcome
        risks, places = np.unique(probabilities[:, outcome], return_inverse=True)
        own, others = (
            np.bincount(places[side], minlength=len(risks)) / side.sum() for side in (events, ~events)
        )
        # Each case's share of the other side that it is rightly ranked against. A tie counts as half.
        rightly = np.where(
            events, (others.cumsum() - others / 2)[places], 1 - (own.cumsum() - own / 2)[places]
        )
        area = float(rightly[events].mean())
        weight = sizes[outcome] / sizes[scored].sum()
        auc += weight * area
        influences += weight * (rightly - area) / np.where(events, events.sum(), (~events).sum())
    auc, variance = min(round(float(auc), 12), 1.0), float((influences**2).sum())
    # As a share of so many cases. With no spread to go by, only the smaller side's count is trusted.
    return auc, _as_share(auc, auc * (1 - auc) / variance if variance > 1e-20 else sizes[present].min())


def _as_share(value: float, cases: float) -> list[float]:
    return list(wilson(value * cases, cases))


def _calibration_line(events: Bools, risks: Floats) -> dict[str, Estimate]:
    """Cox's slope, ideally 1; and the intercept with the slope held at 1, ideally 0."""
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
    """Of a logistic regression, by Newton's method, with Wald's interval."""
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


def _roc(events: Bools, risks: Floats) -> list[list[float]]:
    if events.all() or not events.any():
        return []
    thresholds = np.append(np.inf, np.unique(risks)[::-1])
    curve = np.column_stack([_at_least(risks[side], thresholds) / side.sum() for side in (~events, events)])
    if len(curve) > ROC_POINTS:  # evenly along its length
        curve = curve[np.unique(np.searchsorted(curve.sum(axis=1), np.linspace(0, 2, ROC_POINTS)))]
    return curve.round(5).tolist()


def _at_least(risks: Floats, thresholds: Floats) -> Ints:
    return len(risks) - np.searchsorted(np.sort(risks), thresholds)


def _calibration(events: Bools, risks: Floats) -> list[dict[str, float]]:
    """Groups of about equal size, by risk. Equal risks share a group."""
    if not len(risks):
        return []
    count = min(max(len(risks) // LEAST_IN_GROUP, 1), CALIBRATION_GROUPS)
    groups = np.searchsorted(np.quantile(risks, np.arange(1, count) / count), risks)
    totals = (np.bincount(groups, weights).tolist() for weights in (None, risks, events))
    points = []
    for cases, predicted, observed in zip(*totals, strict=True):
        if cases:
            low, high = wilson(observed, cases)
            shares = {"predicted": predicted / cases, "observed": observed / cases}
            points.append({**shares, "low": low, "high": high, "cases": cases})
    return points


def _decision_curve(events: Bools, risks: Floats) -> list[dict[str, float]]:
    """Net benefit (Vickers and Elkin, 2006): true alarms, less false ones at the threshold's odds."""
    odds = THRESHOLDS / (1 - THRESHOLDS)
    model = (_at_least(risks[events], THRESHOLDS) - odds * _at_least(risks[~events], THRESHOLDS)) / len(risks)
    treat_all = events.mean() - odds * (1 - events.mean())
    return [
        {"threshold": threshold, "model": benefit, "treat_all": of_all}
        for threshold, benefit, of_all in np.column_stack([THRESHOLDS, model, treat_all]).round(5).tolist()
    ]
