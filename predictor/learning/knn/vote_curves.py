"""Does the arithmetic of the monotone vote, in compiled code. monotone_vote.py explains the method.

A pattern's *curve* holds its vote at NODES evenly spaced scores, from the cases' lowest to their highest.
"""

import math
from typing import NamedTuple

import numpy as np

from predictor.clinical.cases import Bools, Floats, Ints
from predictor.learning.kernel.constants import FLOOR, Z_95
from predictor.learning.kernel.simd import Singles, entry, step

NODES = 64
# The Gaussian window's first width, in standard deviations of the score among cases with the same outcome.
INITIAL_BANDWIDTH = 0.7
# In nodes. A narrower window would fall between them, and its weights would underflow at the far end.
LEAST_BANDWIDTH = 3.0
WIDENING, MOST_WIDENINGS = 1.3, 20
# Coordinate descent stops once no coefficient moves by this much. An ordinary coefficient is about 0.05.
TOLERANCE, MOST_SWEEPS = 1e-5, 300

# The columns of `Curves.windows`.
LOWEST = 0  # the score at the first node
NODES_PER_SCORE = 1
BANDWIDTH = 2  # the Gaussian's standard deviation, in nodes; infinite where all cases vote alike
DEGREES_OF_FREEDOM = 3  # the regression's degrees of freedom
R_SQUARED = 4  # the share of the outcome's variance that the score explains
ALLOWANCE = 5  # see calibration.ALLOWANCE
COLUMNS = 6
# The rows of each of `Curves.tables`.
SHARE = 0  # of the vote that is for the event
TOTAL = 1  # the voters' weights, added up
LOG_ODDS = 2  # the estimate
VARIANCE = 3  # of the estimate, from the calibration's two coefficients
OTHERS, EVENTS = 4, 5  # the stored cases without the event, and with it
GAUSSIAN = 6  # the weight of a case that many nodes away
ROWS = 7


class Curves(NamedTuple):
    recorded: Bools  # pattern by column
    coefficients: Floats  # pattern by column; 0 where it is not recorded
    windows: Floats  # pattern by the columns above
    tables: Floats  # pattern by the rows above by node


@entry
def coordinate_descent(
    moments: Floats, signal: Floats, rising: Bools, used: Bools, coefficients: Floats, slack: Floats
) -> None:
    """Solves ridge regressions by coordinate descent, with no negative coefficient on a rising column.

    `used` and `coefficients` are regression by column, and the latter hold the first guess. `slack` is room
    for the signal that they leave unexplained.
    """
    columns = len(signal)
    for row in range(len(used)):
        own = coefficients[row]
        for column in range(columns):
            slack[column] = signal[column]
            for other in range(columns):
                slack[column] -= moments[column, other] * own[other]
        for _ in range(MOST_SWEEPS):
            largest = 0.0
            for column in range(columns):
                best = own[column] + slack[column] / moments[column, column]
                if not used[row, column] or (rising[column] and best < 0):
                    best = 0.0
                change = best - own[column]
                if change:
                    own[column], largest = best, max(largest, abs(change))
                    for other in range(columns):
                        slack[other] -= moments[column, other] * change
            if largest < TOLERANCE:
                break


@entry
def fit_curves(
    voters: Singles,
    residuals: Floats,
    cases: int,
    coefficients: Floats,
    windows: Floats,
    tables: Floats,
    scores: Floats,
) -> None:
    """Fits each pattern's curve into `windows` and `tables`.

    It needs DEGREES_OF_FREEDOM to be set already. `scores` is scratch space for the voters' scores.

    `voters` are column by case, with 0 for a gap. `residuals` are their outcomes less the prevalence.
    """
    for pattern in range(len(coefficients)):
        window, table = windows[pattern], tables[pattern]
        for case in range(len(scores)):
            scores[case] = 0
        for column in range(len(voters)):
            coefficient = coefficients[pattern, column]
            if coefficient:
                for case in range(len(scores)):
                    scores[case] += coefficient * voters[column, case]
        for case in range(len(scores)):
            scores[case] = _left_out(scores[case], residuals[case], window[DEGREES_OF_FREEDOM], cases)
        _count(scores, residuals, window, table)
        widenings = 0
        while not _vote(window[BANDWIDTH], table):
            widenings += 1
            window[BANDWIDTH] *= WIDENING if widenings < MOST_WIDENINGS else np.inf
        _calibrate(table)


@step
def _left_out(score: float, residual: float, freedom: float, cases: int) -> float:
    """Returns a stored case's leave-one-out score, approximated with the cases' mean leverage."""
    leverage = min(freedom / cases, 0.9)
    return (score - leverage * residual) * (1 / (1 - leverage))


@step
def _count(scores: Floats, residuals: Floats, window: Floats, table: Floats) -> None:
    """Shares each case between its two nearest nodes, in OTHERS and EVENTS. Sets the first window."""
    low, high = np.inf, -np.inf
    total = squares = covariance = variance = 0.0
    for case in range(len(scores)):
        score, residual = scores[case], residuals[case]
        low, high = min(low, score), max(high, score)
        total, squares = total + score, squares + score * score
        covariance, variance = covariance + score * residual, variance + residual * residual
    spread = squares - total * total / len(scores)
    varied = high - low > 1e-9 and variance > 0
    window[LOWEST], window[NODES_PER_SCORE] = low, (NODES - 1) / (high - low) if varied else 0
    window[R_SQUARED] = min(max(covariance, 0.0) ** 2 / (spread * variance), 1.0) if varied else 0
    within = math.sqrt(max(spread, 0.0) * (1 - window[R_SQUARED]) / len(scores))
    window[BANDWIDTH] = (
        max(INITIAL_BANDWIDTH * within * window[NODES_PER_SCORE], LEAST_BANDWIDTH) if varied else np.inf
    )

    for node in range(NODES):
        table[OTHERS, node] = table[EVENTS, node] = 0
    for case in range(len(scores)):
        node, beyond = _between(scores[case], window)
        outcome = EVENTS if residuals[case] > 0 else OTHERS
        table[outcome, node] += 1 - beyond
        table[outcome, node + 1] += beyond


@step
def _between(score: float, window: Floats) -> tuple[int, float]:
    """Returns the node below a score, and the fraction of the way to the next. Scores are clipped."""
    position = min(max((score - window[LOWEST]) * window[NODES_PER_SCORE], 0.0), NODES - 1.0)
    node = min(int(position), NODES - 2)
    return node, position - node


@step
def _vote(width: float, table: Floats) -> bool:
    """Fills SHARE and TOTAL for a window of this width, and tells whether the share never falls."""
    for apart in range(NODES):
        table[GAUSSIAN, apart] = math.exp(-0.5 * (apart / width) ** 2)
    for node in range(NODES):
        events = total = 0.0
        for source in range(NODES):
            weight = table[GAUSSIAN, np.uint64(abs(node - source))]
            events += weight * table[EVENTS, source]
            total += weight * (table[EVENTS, source] + table[OTHERS, source])
        table[SHARE, node], table[TOTAL, node] = min(max(events / total, FLOOR), 1 - FLOOR), total
    falls = 0
    for node in range(1, NODES):
        falls += table[SHARE, node] < table[SHARE, node - 1]
    return not falls or width == np.inf


@step
def _calibrate(table: Floats) -> None:
    """Fits Platt scaling to the vote's log-odds by Newton's method, and fills LOG_ODDS and VARIANCE."""
    votes, others, events = table[LOG_ODDS], 0.0, 0.0
    for node in range(NODES):
        votes[node] = math.log(table[SHARE, node] / (1 - table[SHARE, node]))
        others, events = others + table[OTHERS, node], events + table[EVENTS, node]
    first, span = votes[0], votes[NODES - 1] - votes[0]
    for node in range(NODES):
        votes[node] = (votes[node] - first) / span if span > 1e-9 else 0
    # Platt's targets, a little short of 0 and 1, keep the slope finite when the outcomes part cleanly.
    target_of_others, target_of_events = 1 / (others + 2), (events + 1) / (events + 2)

    intercept, slope = math.log((events + 1) / (others + 1)), 0.0
    for iteration in range(100):
        # The log-likelihood's gradient, and the three terms of its information matrix.
        by_intercept = by_slope = weight = moment = 0.0
        second_moment = 1e-9
        for node in range(NODES):
            cases, risk = table[OTHERS, node] + table[EVENTS, node], _risk(intercept + slope * votes[node])
            error = (
                table[OTHERS, node] * target_of_others + table[EVENTS, node] * target_of_events - cases * risk
            )
            own = cases * risk * (1 - risk)
            by_intercept, by_slope = by_intercept + error, by_slope + error * votes[node]
            weight, moment = weight + own, moment + own * votes[node]
            second_moment += own * votes[node] ** 2
        determinant = weight * second_moment - moment**2
        steeper = max((weight * by_slope - moment * by_intercept) / determinant, -slope)
        higher = (by_intercept - moment * steeper) / weight
        size = max(abs(higher), abs(higher + steeper))
        if size < 1e-6:
            break
        part = min(1.0, 20 / (4 + iteration) / size)  # a full step from far away can overshoot
        intercept, slope = intercept + part * higher, slope + part * steeper
    for node in range(NODES):
        table[VARIANCE, node] = 1 / weight + weight * (votes[node] - moment / weight) ** 2 / determinant
        table[LOG_ODDS, node] = intercept + slope * votes[node]


@step
def _risk(log_odds: float) -> float:
    return FLOOR + (1 - 2 * FLOOR) / (1 + math.exp(-log_odds))


@step
def _score(point: Singles, coefficients: Floats) -> float:
    score = 0.0
    for column in range(len(point)):
        score += coefficients[column] * point[column] if point[column] == point[column] else 0
    return score


@step
def _at(row: Floats, node: int, beyond: float) -> float:
    return row[node] + beyond * (row[node + 1] - row[node])


@step
def _read(point: Singles, coefficients: Floats, window: Floats, table: Floats) -> tuple[float, float, float]:
    """Interpolates a patient's log-odds from their curve, with the margin of their 95% interval.

    The last figure is that margin with no allowance for the findings that are missing.
    """
    node, beyond = _between(_score(point, coefficients), window)
    squared = Z_95**2 * _at(table[VARIANCE], node, beyond)
    return _at(table[LOG_ODDS], node, beyond), math.sqrt(squared + window[ALLOWANCE] ** 2), math.sqrt(squared)


@entry
def read_votes(
    points: Singles, patterns: Ints, coefficients: Floats, windows: Floats, tables: Floats, votes: Floats
) -> None:
    """Fills each patient's row of `votes` with the log-odds, the margin, and the sampling margin."""
    for row in range(len(points)):
        at = patterns[row]
        votes[row, 0], votes[row, 1], votes[row, 2] = _read(
            points[row], coefficients[at], windows[at], tables[at]
        )


@entry
def interpolate(
    points: Singles, patterns: Ints, coefficients: Floats, windows: Floats, tables: Floats, estimates: Floats
) -> None:
    """Interpolates each patient's estimate from their curve, in the layout of VoteRule.estimates."""
    for row in range(len(points)):
        at = patterns[row]
        log_odds, margin, _ = _read(points[row], coefficients[at], windows[at], tables[at])
        risk = _risk(log_odds)
        estimates[0, row, 0], estimates[0, row, 1] = 1 - risk, risk
        if len(estimates) > 1:
            low, high = _risk(log_odds - margin), _risk(log_odds + margin)
            estimates[1, row, 0], estimates[1, row, 1] = 1 - high, low
            estimates[2, row, 0], estimates[2, row, 1] = 1 - low, high


@entry
def case_weights(
    patient: Singles,
    points: Singles,
    residuals: Floats,
    cases: int,
    coefficients: Floats,
    windows: Floats,
    tables: Floats,
    weights: Floats,
) -> float:
    """Returns the share of the vote that is for the event, for a patient of the first pattern.

    Fills `weights` with the shares of that vote of the stored cases at `points`.
    """
    own, window, table = coefficients[0], windows[0], tables[0]
    node, beyond = _between(_score(patient, own), window)
    total = _at(table[TOTAL], node, beyond)
    for case in range(len(points)):
        score = _left_out(_score(points[case], own), residuals[case], window[DEGREES_OF_FREEDOM], cases)
        apart = (score - window[LOWEST]) * window[NODES_PER_SCORE] - node - beyond
        weights[case] = math.exp(-0.5 * (apart / window[BANDWIDTH]) ** 2) / total
    return _at(table[SHARE], node, beyond)
