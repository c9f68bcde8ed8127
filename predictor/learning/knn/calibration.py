"""Turns the neighbours' vote into a calibrated probability and its 95% interval."""

import math

import numpy as np

from predictor.clinical.cases import Floats, Ints
from predictor.learning.kernel.constants import FLOOR, Z_95
from predictor.learning.kernel.search import SQUARED_WEIGHT, WEIGHT, Found
from predictor.learning.kernel.simd import entry

# The columns of a pattern's settings.
PRIOR = 0  # how many imaginary voters share their votes as the classes' base rates do
SLOPE = 1  # the power to which the vote's odds against the base rates are raised
ALLOWANCE = 2  # in log-odds: each side of the interval, for the errors that are not the vote's own

# Patients who lack a finding may differ in it from the stored cases. The interval allows for this many
# standard deviations of what the missing findings would have added.
UNSEEN_SHIFT = 0.5
# The least and most of the outcome's variance that findings are taken to explain.
R_SQUARED_RANGE = (0.005, 0.9)
SLOPES = (0.05, 3.0)
# Holds the slope near 1 until the cases say otherwise: a normal prior with a deviation of about 0.35.
SLOPE_PRECISION = 8.0


def base_rates(weights: Floats) -> Floats:
    """Returns the classes' shares, none of which is 0.

    They lean just enough to give a tied vote to the last class, and so never to "absent".
    """
    rates = (weights / weights.sum() + FLOOR) * (1 + 1e-6 * np.arange(len(weights)))
    return rates / rates.sum()


def allowance(whole: float, part: Floats, freedom: Floats, cases: int, rates: Floats) -> Floats:
    """Returns the interval's extra margin, in log-odds, for missing findings and the regression's error.

    `whole` and `part` are the shares of the outcome's variance that all findings, and the recorded ones,
    explain. `freedom` is the regression's. The two variances follow from linear discriminant analysis.
    """
    spread = max((1 - float(rates @ rates)) / 2, 0.01)
    missing_findings = (whole / (1 - whole) - part / (1 - part)) / spread
    # One degree of freedom is the score's scale, an error in which the vote corrects.
    regression = np.maximum(freedom - 1, 0) / (cases * spread * (1 - part))
    return np.sqrt(UNSEEN_SHIFT**2 * missing_findings + Z_95**2 * regression)


@entry
def _calibrate(
    votes: Floats,
    summary: Floats,
    patterns: Ints,
    settings: Floats,
    rates: Floats,
    cases: int,
    answers: Floats,
) -> None:
    members, classes = len(votes) // max(len(patterns), 1), len(rates)
    for row in range(len(patterns)):
        prior, slope = settings[patterns[row], PRIOR], settings[patterns[row], SLOPE]
        voters = whole = 0.0  # Kish's effective number, as the weights are unequal
        for member in range(members):
            query = member * len(patterns) + row
            if summary[query, WEIGHT] > 0:
                voters += summary[query, WEIGHT] ** 2 / summary[query, SQUARED_WEIGHT] / members
                for outcome in range(classes):
                    answers[0, row, outcome] += votes[query, outcome] / summary[query, WEIGHT] / members
        for outcome in range(classes):
            share = (voters * answers[0, row, outcome] + prior * rates[outcome]) / (voters + prior)
            answers[0, row, outcome] = (
                share if slope == 1 else rates[outcome] * (share / rates[outcome]) ** slope
            )
            whole += answers[0, row, outcome]
        for outcome in range(classes):
            p = FLOOR + (1 - classes * FLOOR) * answers[0, row, outcome] / whole
            answers[0, row, outcome] = p
            if len(answers) == 1:
                continue
            # Wilson's interval is symmetrical in log-odds, where the allowance joins it as a second error.
            size = min((voters + prior) / max(slope, 1.0) ** 2, cases)
            sampling = 2 * math.asinh(Z_95 / (2 * math.sqrt(size * p * (1 - p))))
            odds = math.exp(math.hypot(sampling, settings[patterns[row], ALLOWANCE]))
            answers[1, row, outcome] = max(p / (p + (1 - p) * odds), FLOOR)
            answers[2, row, outcome] = min(p * odds / (p * odds + 1 - p), max(1 - FLOOR, p))


def calibrate(
    found: Found, patterns: Ints, settings: Floats, rates: Floats, cases: int, *, interval: bool
) -> Floats:
    """Returns the probabilities, patient by class, and then the interval's two ends if they are wanted.

    `found` holds every patient's vote for one member after another. `patterns` are rows of `settings`.
    """
    answers = np.zeros((3 if interval else 1, len(patterns), len(rates)))
    _calibrate(found.votes, found.summary, patterns, settings, rates, cases, answers)
    return answers


def fit_slope(shares: Floats, outcomes: Ints, rates: Floats) -> tuple[float, Floats]:
    """Fits the calibration slope to leave-one-out probabilities. Returns it, and their squared errors."""
    evidence = np.log(shares / rates).T.copy()
    cases = np.arange(len(outcomes))
    observed, slope = evidence[outcomes, cases].sum(), 1.0
    for _ in range(20):
        chances = rates[:, None] * np.exp(slope * evidence)
        chances /= chances.sum(axis=0)
        weighted = chances * evidence
        expected = weighted.sum(axis=0)
        curvature = np.vdot(weighted, evidence) - expected @ expected + SLOPE_PRECISION
        step = (observed - expected.sum() - SLOPE_PRECISION * (slope - 1)) / curvature
        moved = min(max(slope + step, slope / 2, SLOPES[0]), SLOPES[1])
        if abs(moved - slope) < 0.005:
            break
        slope = moved
    chances[outcomes, cases] -= 1
    return float(slope), (chances**2).sum(axis=0)
