"""When a model's figures are too good to be true."""

from collections.abc import Mapping
from typing import Any

from predictor.clinical.diagnosis import Outcome

# Honest models of narrowing on angiography reach an AUC of 0.90 to 0.93 on the public datasets.
BEST_HONEST_AUC = 0.93


def likely_leak(report: Mapping[str, Any], outcome: Outcome) -> bool:
    """The AUC's whole interval must be too good, or a few lucky patients would raise the alarm."""
    interval = report["intervals"]["auc"]
    too_good = outcome.coronary and bool(interval) and interval[0] > BEST_HONEST_AUC
    return too_good or perfect(report["metrics"]["accuracy"])


def perfect(accuracy: float) -> bool:
    """Whether it would be shown as 100%."""
    return round(accuracy, 2) == 1
