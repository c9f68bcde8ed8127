"""Draws the same folds as WEKA, so that the paper's figures are measured on its own split."""

from collections.abc import Iterator

import numpy as np

from predictor.clinical.cases import Ints


def weka_folds(outcomes: Ints, count: int = 10, seed: int = 1) -> Ints:
    """Returns each row's fold. WEKA shuffles, gathers each class by swapping rows, and deals them out."""
    order, draws = list(range(len(outcomes))), _java_random(seed)
    for last in range(len(order) - 1, 0, -1):
        other = _below(last + 1, draws)
        order[last], order[other] = order[other], order[last]

    gathered = 0
    while gathered < len(order):
        outcome = outcomes[order[gathered]]
        for at in range(gathered, len(order)):
            if outcomes[order[at]] == outcome:
                order[gathered], order[at] = order[at], order[gathered]
                gathered += 1
    return np.argsort(order) % count


def _java_random(seed: int) -> Iterator[int]:
    """Yields 31 bits at a time, from the linear congruential generator that java.util.Random specifies."""
    multiplier = 0x5DEECE66D
    state = seed ^ multiplier
    while True:
        state = (state * multiplier + 11) % 2**48
        yield state >> 17


def _below(bound: int, draws: Iterator[int]) -> int:
    if bound.bit_count() == 1:
        return bound * next(draws) >> 31
    return next(draw % bound for draw in draws if draw - draw % bound + bound <= 2**31)
