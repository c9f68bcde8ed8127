"""Estimates the area under the ROC curve (AUC), and the paired difference of two.

Variances are DeLong's (Biometrics, 1988). For many classes the AUC is each one's against the rest, weighted
by its cases. `probabilities` are always case by class.
"""

import math

import numpy as np

from predictor.clinical.cases import Floats, Ints
from predictor.learning.validation.intervals import UNDEFINED, Estimate, wilson
from predictor.learning.validation.report import Difference

FEWEST_OF_A_CLASS = 5


def estimate(outcomes: Ints, probabilities: Floats) -> Estimate:
    """Returns the AUC with Wilson's interval, for the number of cases that would give its variance."""
    sizes = np.bincount(outcomes, minlength=probabilities.shape[1])
    if np.count_nonzero(sizes) < 2:
        return UNDEFINED
    auc, influences = _influences(outcomes, probabilities)
    # The variance comes from the few patients who are ranked wrongly, and a small sample often has none of
    # them. So each side is given one more, which fades as the real ones add up. Without it, 5 events among
    # 205 patients are covered 80 times in 100.
    commonest = outcomes == sizes.argmax()
    sides = [influences[commonest], influences[~commonest]]
    relative_variance = sum(
        ((side**2).sum() * len(side) ** 2 + 1) / (auc * (1 - auc) * len(side) + 1) / len(side)
        for side in sides
    )
    cases = 1 / relative_variance
    return auc, list(wilson(auc * cases, cases))


def difference(outcomes: Ints, first: Floats, second: Floats) -> Difference | None:
    """Returns the paired difference of two AUCs, or None where the patients are too few to tell."""
    from scipy.special import stdtrit  # slow to load, and serving a prediction never gets here

    smaller = minority_size(np.bincount(outcomes))
    if smaller < FEWEST_OF_A_CLASS:
        return None
    (one, of_one), (other, of_other) = _influences(outcomes, first), _influences(outcomes, second)
    variance = float(((of_one - of_other) ** 2).sum())
    # A few events often lack the one that the two rank very differently, so one is imagined, a quarter apart.
    imagined = (0.25 / smaller) ** 2 if variance else 0
    error = math.sqrt(variance * smaller / (smaller - 1) + imagined)
    gap, margin = one - other, float(stdtrit(smaller - 1, 0.975)) * error
    interval = [max(gap - margin, -1.0), min(gap + margin, 1.0)]
    return {"cases": len(outcomes), "first": one, "second": other, "difference": gap, "interval": interval}


def minority_size(sizes: Ints) -> int:
    """Counts the cases of the commonest class or of all the others, whichever are fewer."""
    commonest = int(sizes.max(initial=0))
    return min(commonest, int(sizes.sum()) - commonest)


def _influences(outcomes: Ints, probabilities: Floats) -> tuple[float, Floats]:
    """Returns the AUC, and how far each case moves it. Their squares add up to its variance."""
    sizes = np.bincount(outcomes)
    present = np.flatnonzero(sizes)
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
    return min(max(round(float(auc), 12), 0.0), 1.0), influences
