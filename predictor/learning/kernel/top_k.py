"""Picks the k smallest distances, with their ties. These are steps that numba compiles into the kernel.

They count and compare in lanes where a heap would branch, since a mispredicted branch costs as much as
measuring several hundred cases in one column.

`distances` are `rows` rows of WIDTH cases. The *candidates* are the first `found` of `near` and `places`: the
cases so far that may be among the nearest.
"""

from typing import Any

import numpy as np

from predictor.clinical.cases import Ints
from predictor.learning.kernel.simd import (
    WIDTH,
    Singles,
    bits_at_most,
    first_bit,
    greater,
    if_at_most,
    kth_of_pairs,
    least,
    lesser,
    load,
    most,
    spread,
    step,
    store,
    total,
)

# Distances this close are tied. It covers single precision's rounding, on scales of about 1.
TIE = 1e-6

INF: Any = np.float32(np.inf)
FINITE: Any = np.finfo(np.float32).max
LANE_NUMBERS = np.arange(WIDTH, dtype=np.float32)


@step
def _with_ties(distance: float, euclidean: bool) -> Any:
    limit = np.float32((np.sqrt(distance) + TIE) ** 2 if euclidean else distance + TIE)
    limit = limit if limit > distance else np.float32(distance)  # far out, rounding outweighs TIE
    return limit if limit < FINITE else FINITE


@step
def _kth_smallest(distances: Singles, rows: int, k: int) -> float:
    """Closes in on it from both sides, by counting. It is infinite when there are not k finite distances."""
    counts, largest, smallest = spread(0), spread(0), spread(INF)
    for row in range(rows):
        lanes = load(distances, row)
        counts = counts + if_at_most(lanes, FINITE, 1, 0)
        largest, smallest = greater(largest, if_at_most(lanes, FINITE, lanes, 0)), lesser(smallest, lanes)
    low, high, below, within = least(smallest), most(largest), np.float32(0), total(counts)
    if within < k:
        return INF
    while low < high:
        pivot = low + (high - low) * ((np.float32(k) - below) / (within - below + np.float32(1)))
        pivot = pivot if pivot < high else low
        counts = spread(0)
        for row in range(rows):
            counts = counts + if_at_most(load(distances, row), pivot, 1, 0)
        count = total(counts)
        if count > k and count < within:
            high, within = pivot, count
        elif count < k and count > below:
            low, below = pivot, count
        else:
            # It is found, or the step passed no distance. Then the middle is tried, with an end moved
            # onto a distance, so that neither ties nor a lopsided spread can stall the search.
            pivot = pivot if count == k else low + (high - low) * np.float32(0.5)
            pivot = pivot if pivot < high else low
            counts, largest, smallest = spread(0), spread(0), spread(INF)
            for row in range(rows):
                lanes = load(distances, row)
                counts = counts + if_at_most(lanes, pivot, 1, 0)
                largest = greater(largest, if_at_most(lanes, pivot, lanes, 0))
                smallest = lesser(smallest, if_at_most(lanes, pivot, INF, lanes))
            count = total(counts)
            if count == k:
                return most(largest)
            if count > k:
                high, within = most(largest), count
            else:
                low, below = least(smallest), count
    return high


@step
def first_limit(distances: Singles, rows: int, k: int, euclidean: bool) -> float:
    """Returns a distance that the k nearest and their ties are within, and few others."""
    if 3 * k > WIDTH:
        return _with_ties(_kth_smallest(distances, rows, k), euclidean)
    minima = spread(INF)
    for row in range(rows):
        minima = lesser(minima, load(distances, row))
    return _with_ties(kth_of_pairs(minima, k), euclidean)


@step
def gather(
    distances: Singles,
    rows: int,
    limit: float,
    first: int,
    marks: Ints,
    near: Singles,
    places: Ints,
    found: int,
) -> int:
    """Adds the cases within the limit to the candidates, and gives their new number.

    `first` is the place of the first distance. `marks` is room to note each row that has any such case: its
    number, and below that a bit for each case.
    """
    marked = 0
    for row in range(rows):
        bits = bits_at_most(load(distances, row), limit)
        marks[np.uint64(marked)] = row << WIDTH | bits
        marked += bits != 0
    for mark in range(marked):
        start, bits = (marks[mark] >> WIDTH) * WIDTH, marks[mark] & (1 << WIDTH) - 1
        while True:
            for _ in range(2):  # written whether or not there is one, so that most rows need no branch
                at = start + first_bit(bits | 1 << WIDTH)
                near[np.uint64(found)], places[np.uint64(found)] = distances[np.uint64(at)], first + at
                found += bits != 0
                bits &= bits - 1
            if not bits:
                break
    return found


@step
def narrow(near: Singles, places: Ints, found: int, k: int, euclidean: bool) -> tuple[int, float]:
    """Keeps the k nearest candidates and their ties. Gives their number, and the new limit."""
    last = found // WIDTH
    lanes = if_at_most(found % WIDTH, load(LANE_NUMBERS, 0), INF, load(near, last))
    if last:
        store(near, last, lanes)
        kth = _kth_smallest(near, last + 1, k)
    else:
        ranks = spread(0)
        for at in range(found):
            ranks = ranks + if_at_most(near[at], lanes, 1, 0)
        kth = least(if_at_most(k, ranks, lanes, INF))
    limit, kept = _with_ties(kth, euclidean), 0
    for at in range(found):
        distance = near[at]
        near[np.uint64(kept)], places[np.uint64(kept)] = distance, places[at]
        kept += distance <= limit
    return kept, limit
