"""Gives a proportion its 95% confidence interval."""

import math

from predictor.learning.validation.report import Interval

Z = 1.959964  # standard errors in half of a 95% interval

Estimate = tuple[float | None, Interval | None]
UNDEFINED: Estimate = (None, None)


def wilson(successes: float, total: float) -> tuple[float, float]:
    """Returns Wilson's interval for a share. With no cases, it runs from 0 to 1."""
    if not total:
        return 0.0, 1.0
    centre = successes + Z**2 / 2
    margin = Z * math.sqrt(successes * (total - successes) / total + Z**2 / 4)
    low, high = (centre - margin) / (total + Z**2), (centre + margin) / (total + Z**2)
    return float(low) if successes else 0.0, float(high) if successes < total else 1.0


def share(successes: int, total: int) -> Estimate:
    return (successes / total, list(wilson(successes, total))) if total else UNDEFINED
