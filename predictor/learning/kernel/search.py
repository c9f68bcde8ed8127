"""The neighbour kernel: for each query, the k nearest stored cases, with all that tie, and their vote.

Cases lie in leaves, column by column, and are measured WIDTH at a time. A small table is one leaf. Above a
large one's leaves stands a tree of bounding boxes, so that most are never read. index.py builds the arrays.

Indexes are made unsigned where it counts, which spares Numba's test for a negative one. Numba renews its
cache only when this file changes, so touch it after editing simd.py or top_k.py.
"""

from typing import Any

import numpy as np
from numba import njit

from predictor.learning.kernel.simd import (
    WIDTH,
    bits_at_most,
    first_bit,
    greater,
    if_at_most,
    if_equal,
    if_unequal,
    least,
    lesser,
    load,
    magnitude,
    multiply_add,
    spread,
    step,
    store,
)
from predictor.learning.kernel.top_k import FINITE, INF, LANE_NUMBERS, TIE, first_limit, gather, narrow

# The columns of a query. Only cases whose TAG equals VALUE take part or, with EQUAL off, only the others.
POINT, VIEW, K, EUCLIDEAN, TAG, VALUE, EQUAL = range(7)
# The rows of a view. Each row from SCORES on holds the coefficients of one linear score.
WEIGHTS, FILLS, SCORES = range(3)
# Bits that describe a column.
CATEGORY, GAPS = 1, 2
# The columns of a query's summary. A voter's weight is 1 less FALL times its distance.
VOTERS, FALL, WEIGHT, SQUARED_WEIGHT = range(4)


@step
def _add_column(
    sums: Any,
    leaves: Any,
    start: int,
    kind: int,
    own: float,
    weight: float,
    fill: float,
    gap_penalty: float,
    euclidean: bool,
) -> None:
    """Adds one column's part of the distance, or of its square if Euclidean, for each case of a leaf."""
    rows = leaves.shape[2]
    if kind & CATEGORY:
        weight = weight * weight if euclidean else weight
        gap = np.float32(0) if fill == own else weight
        for row in range(rows):
            stored = load(leaves, start + row)
            apart = if_equal(stored, own, 0, weight)
            store(
                sums, row, load(sums, row) + (if_equal(stored, stored, apart, gap) if kind & GAPS else apart)
            )
    elif kind & GAPS:
        for row in range(rows):
            stored = load(leaves, start + row)
            apart = if_equal(stored, stored, magnitude(stored - own), abs(fill - own) + gap_penalty) * weight
            store(sums, row, multiply_add(apart, apart if euclidean else spread(1), load(sums, row)))
    elif euclidean:
        for row in range(rows):
            apart = (load(leaves, start + row) - own) * weight
            store(sums, row, multiply_add(apart, apart, load(sums, row)))
    else:
        for row in range(rows):
            store(
                sums, row, multiply_add(magnitude(load(leaves, start + row) - own), weight, load(sums, row))
            )


@step
def _score_leaf(
    scored: Any, leaves: Any, leaf: int, kinds: Any, used: Any, count: int, views: Any, view: int
) -> None:
    """Each case's linear scores, two at a time, which the processor manages as quickly as one."""
    columns, rows, scores = leaves.shape[1], leaves.shape[2], views.shape[1] - SCORES
    for row in range(rows):
        for score in range(0, scores, 2):
            other = min(score + 1, scores - 1)
            first = second = spread(0)
            for at in range(count):
                column = np.uint64(used[at])
                stored = load(leaves, (leaf * columns + used[at]) * rows + row)
                if kinds[column] & GAPS:
                    stored = if_equal(stored, stored, stored, views[view, FILLS, column])
                first = multiply_add(stored, views[view, SCORES + score, column], first)
                second = multiply_add(stored, views[view, SCORES + other, column], second)
            store(scored, (leaf * scores + score) * rows + row, first)
            store(scored, (leaf * scores + other) * rows + row, second)


@step
def _box_distances(
    boxes: Any, node: int, kinds: Any, used: Any, count: int, views: Any, view: int, own: Any, euclidean: bool
) -> Any:
    """For each of a node's boxes, a distance that no case in it is nearer than."""
    columns, sums = boxes.shape[1], spread(0)
    for at in range(count):
        column = used[at]
        row = 2 * (node * columns + column)
        apart = greater(greater(load(boxes, row) - own[at], spread(own[at]) - load(boxes, row + 1)), 0)
        apart = (lesser(apart, 1) if kinds[column] & CATEGORY else apart) * views[view, WEIGHTS, column]
        sums = multiply_add(apart, apart if euclidean else spread(1), sums)
    for score in range(0 if euclidean else views.shape[1] - SCORES):
        low = high = spread(-own[columns + score])
        for at in range(count):
            row, coefficient = 2 * (node * columns + used[at]), views[view, SCORES + score, used[at]]
            low = multiply_add(load(boxes, row + (coefficient < 0)), coefficient, low)
            high = multiply_add(load(boxes, row + (coefficient >= 0)), coefficient, high)
        sums = sums + greater(greater(low, high * -1) - 10 * TIE, 0)
    return sums * 0.9999  # for rounding


@njit(nogil=True, cache=True, error_model="numpy")
def find(
    leaves: Any,
    kinds: Any,
    boxes: Any,
    tiers: Any,
    tags: Any,
    labels: Any,
    gap_penalty: Any,
    points: Any,
    shifts: Any,
    views: Any,
    queries: Any,
    votes: Any,
    summary: Any,
    nearest: Any,
    listing: Any,
) -> None:
    """Fills `votes`, `summary` and `nearest` for every query, and `listing` as far as it has room."""
    leaf_count, columns, rows, _ = leaves.shape
    scores, depth = views.shape[1] - SCORES, len(tiers)
    sums = np.empty((rows + 1) * WIDTH, np.float32)  # one leaf's distances
    near = np.empty((leaf_count * rows + 2) * WIDTH, np.float32)  # the candidates' distances
    places = np.empty(len(near), np.int64)  # and their places in the leaves
    marks = np.empty(rows + 1, np.int64)
    used = np.empty(columns, np.int64)  # the columns that the view weighs
    own = np.empty(columns + scores, np.float32)  # the query's values in those, and its scores
    scored = np.empty(leaf_count * scores * rows * WIDTH, np.float32)
    scored_for = np.empty(leaf_count, np.int64)  # the view whose scores a leaf has
    bounds = np.empty(depth * WIDTH, np.float32)  # by tier: the boxes still to visit
    path = np.empty(depth + 1, np.int64)
    for leaf in range(leaf_count):
        scored_for[leaf] = -1
    view, count = -1, 0

    for query in range(len(queries)):
        point, k, euclidean = queries[query, POINT], queries[query, K], queries[query, EUCLIDEAN] != 0
        tag, value, equal = queries[query, TAG], np.float32(queries[query, VALUE]), queries[query, EQUAL]
        if queries[query, VIEW] != view:
            view, count = queries[query, VIEW], 0
            for column in range(columns):
                used[count] = column
                count += views[view, WEIGHTS, column] != 0
        for at in range(count):
            given = points[point, np.uint64(used[at])]
            own[at] = given if given == given else views[view, FILLS, used[at]]
        for score in range(0 if euclidean else scores):
            whole = spread(0)  # in lanes, so that it rounds exactly as an identical stored case's does
            for at in range(count):
                whole = multiply_add(own[at], views[view, SCORES + score, np.uint64(used[at])], whole)
            own[columns + score] = least(whole) + (shifts[point, score] if len(shifts) else np.float32(0))

        # Depth first, and the nearest box first. Without a tree, the root is the one leaf.
        found, limit, room, tier, entering = 0, FINITE, k + k // 2, 0, True
        path[0] = 0
        while tier >= 0:
            if tier < depth:
                if entering:
                    node = tiers[tier, 0] + path[tier]
                    apart = _box_distances(boxes, node, kinds, used, count, views, view, own, euclidean)
                    children = tiers[tier, 1] - path[tier] * WIDTH
                    store(bounds, tier, if_at_most(children, load(LANE_NUMBERS, 0), INF, apart))
                closest = least(load(bounds, tier))
                entering = closest <= limit
                if entering:
                    lane = first_bit(bits_at_most(load(bounds, tier), closest))
                    store(bounds, tier, if_equal(lane, load(LANE_NUMBERS, 0), INF, load(bounds, tier)))
                    path[tier + 1] = path[tier] * WIDTH + lane
                tier += 1 if entering else -1
                continue

            leaf, tier, entering = path[tier], tier - 1, False
            for row in range(rows):
                mark = load(tags, (tag * leaf_count + leaf) * rows + row)
                store(sums, row, if_equal(mark, value, 0, INF) if equal else if_unequal(mark, value, 0, INF))
            for at in range(count):
                taken = np.uint64(used[at])
                start, weight = (leaf * columns + used[at]) * rows, views[view, WEIGHTS, taken]
                fill = views[view, FILLS, taken]
                _add_column(sums, leaves, start, kinds[taken], own[at], weight, fill, gap_penalty, euclidean)
            if scores and not euclidean:
                if scored_for[leaf] != view:
                    _score_leaf(scored, leaves, leaf, kinds, used, count, views, view)
                    scored_for[leaf] = view
                for score in range(scores):
                    for row in range(rows):
                        apart = load(scored, (leaf * scores + score) * rows + row) - own[columns + score]
                        store(sums, row, load(sums, row) + magnitude(apart))
            if limit == FINITE:
                limit = first_limit(sums, rows, k, euclidean)
            found = gather(sums, rows, limit, leaf * rows * WIDTH, marks, near, places, found)
            if found > room and depth:
                found, limit = narrow(near, places, found, k, euclidean)
                room = found + found // 2
        if found > k:
            found, limit = narrow(near, places, found, k, euclidean)

        # Euclidean votes are equal. Others fall linearly with distance, to nothing just beyond the k-th.
        fall = 0.0
        if not euclidean:
            reach = np.float32(0)
            for at in range(found):
                reach = near[at] if near[at] > reach else reach
            fall = 1 / (reach * (1 + 1 / k) + TIE)
        weights = squares = 0.0
        first = np.uint64(-1)
        for at in range(found):
            place, distance = np.uint64(places[at]), np.sqrt(near[at]) if euclidean else near[at]
            say = 1 - distance * fall
            votes[query, np.uint64(labels[place, 0])] += say
            weights += say
            squares += say * say
            voter = np.int64(np.float32(distance).view(np.int32)) << 32 | labels[place, 1]
            first = min(first, np.uint64(voter))
            if query < len(listing) and at < listing.shape[1]:
                listing[query, at] = voter
        summary[query, VOTERS], summary[query, FALL], nearest[query] = found, fall, first
        summary[query, WEIGHT], summary[query, SQUARED_WEIGHT] = weights, squares
