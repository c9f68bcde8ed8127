"""Works out the points of an evaluation's charts. `events` and `risks` are by case."""

import numpy as np

from predictor.clinical.cases import Bools, Floats, Ints
from predictor.learning.validation.intervals import wilson
from predictor.learning.validation.report import CalibrationGroup, NetBenefit

ROC_POINTS = 100
CALIBRATION_GROUPS, LEAST_IN_GROUP = 10, 20
THRESHOLDS = np.arange(1, 100) / 100


def roc(events: Bools, risks: Floats) -> list[list[float]]:
    if events.all() or not events.any():
        return []
    thresholds = np.append(np.inf, np.unique(risks)[::-1])
    curve = np.column_stack([_at_least(risks[side], thresholds) / side.sum() for side in (~events, events)])
    if len(curve) > ROC_POINTS:  # evenly along its length
        curve = curve[np.unique(np.searchsorted(curve.sum(axis=1), np.linspace(0, 2, ROC_POINTS)))]
    return curve.round(5).tolist()


def _at_least(risks: Floats, thresholds: Floats) -> Ints:
    return len(risks) - np.searchsorted(np.sort(risks), thresholds)


def calibration(events: Bools, risks: Floats) -> list[CalibrationGroup]:
    """Returns the calibration curve, in groups of about equal size. Equal risks share a group."""
    if not len(risks):
        return []
    count = min(max(len(risks) // LEAST_IN_GROUP, 1), CALIBRATION_GROUPS)
    groups = np.searchsorted(np.quantile(risks, np.arange(1, count) / count), risks)
    totals = (np.bincount(groups, weights).tolist() for weights in (None, risks, events))
    points: list[CalibrationGroup] = []
    for cases, predicted, observed in zip(*totals, strict=True):
        if cases:
            low, high = wilson(observed, cases)
            points.append(
                CalibrationGroup(
                    predicted=predicted / cases, observed=observed / cases, low=low, high=high, cases=cases
                )
            )
    return points


def decision_curve(events: Bools, risks: Floats) -> list[NetBenefit]:
    """Returns the net benefit at each threshold (Vickers and Elkin, 2006)."""
    if not len(risks):
        return []
    odds = THRESHOLDS / (1 - THRESHOLDS)
    found, false_alarms = (_at_least(risks[side], THRESHOLDS) for side in (events, ~events))
    points = np.column_stack(
        [
            THRESHOLDS,
            (found - odds * false_alarms) / len(risks),
            events.mean() - odds * (1 - events.mean()),
            found / max(events.sum(), 1),
            1 - false_alarms / max((~events).sum(), 1),
        ]
    )
    return [
        NetBenefit(
            threshold=at, model=model, treat_all=treat_all, sensitivity=sensitivity, specificity=specificity
        )
        for at, model, treat_all, sensitivity, specificity in points.round(5).tolist()
    ]
