"""The neighbour kernel: for each query, the k nearest stored cases, with all that tie, and their vote.

Cases lie in blocks of WIDTH, which are measured at once. Above the blocks stands a tree of bounding boxes, so
that most of a large table is never read. search.py builds these arrays and says what they hold.

It is all in one file because Numba renews its cache only when the file of the cached function changes.
"""

from typing import Any

import numpy as np
from numba import njit

from predictor.learning.lanes import (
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
    most,
    multiply_add,
    spread,
    store,
    total,
)

# The columns of a query. Only cases whose TAG equals VALUE take part or, with EQUAL off, only the others.
POINT, VIEW, K, EUCLIDEAN, TAG, VALUE, EQUAL = range(7)
# The rows of a view. Each row from SCORES on holds the coefficients of one linear score.
WEIGHTS, FILLS, SCORES = range(3)
# Bits that describe a column.
CATEGORY, GAPS = 1, 2
# The columns of a query's summary. A voter's weight is 1 less FALL times its distance.
VOTERS, FALL, WEIGHT, SQUARED_WEIGHT = range(4)

# Distances this close are tied. It covers single precision's rounding, on scales of about 1.
TIE = 1e-6

INF = np.float32(np.inf)
FINITE = np.finfo(np.float32).max
_LANE_NUMBERS = np.arange(WIDTH, dtype=np.float32)

# These allocate nothing, so they go without reference counts, which would cost more than their work.
_step = njit(
    _nrt=False, error_model="numpy", forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True
)


@_step
def _block_distances(
    blocks: Any, block: int, kinds: Any, used: Any, count: int, terms: Any, euclidean: bool, doubt: float
) -> Any:
    """The findings' part of the distance to each case of a block; its square if Euclidean."""
    sums = spread(0)
    for at in range(count):
        column = np.uint64(used[at])
        own, weight = terms[column, 0], terms[column, 1]
        stored = load(blocks, block * blocks.shape[1] + used[at])
        if kinds[column] & CATEGORY:
            if kinds[column] & GAPS:
                stored = if_equal(stored, stored, stored, terms[column, 2])
            sums = sums + if_equal(stored, own, 0, weight * weight if euclidean else weight)
            continue
        apart = stored - own
        if kinds[column] & GAPS:
            apart = if_equal(stored, stored, apart, abs(terms[column, 2] - own) + doubt)
        if euclidean:
            apart = apart * weight
            sums = multiply_add(apart, apart, sums)
        else:
            sums = multiply_add(magnitude(apart), weight, sums)
    return sums


@_step
def _block_score(blocks: Any, block: int, used: Any, count: int, views: Any, view: int, score: int) -> Any:
    sums = spread(0)
    for at in range(count):
        column = np.uint64(used[at])
        stored = load(blocks, block * blocks.shape[1] + used[at])
        stored = if_equal(stored, stored, stored, views[view, FILLS, column])
        sums = multiply_add(stored, views[view, SCORES + score, column], sums)
    return sums


@_step
def _box_distances(
    boxes: Any, node: int, kinds: Any, used: Any, count: int, terms: Any, euclidean: bool
) -> Any:
    """The least that `_block_distances` can be in each of a node's boxes."""
    sums = spread(0)
    for at in range(count):
        column = used[at]
        row, own = 2 * (node * boxes.shape[1] + column), terms[column, 0]
        apart = greater(greater(load(boxes, row) - own, spread(own) - load(boxes, row + 1)), 0)
        apart = (lesser(apart, 1) if kinds[column] & CATEGORY else apart) * terms[column, 1]
        sums = multiply_add(apart, apart if euclidean else spread(1), sums)
    return sums


@_step
def _box_score_gap(
    boxes: Any, node: int, used: Any, count: int, views: Any, view: int, score: int, own: float
) -> Any:
    """The least difference in one score between the query and any case in each of a node's boxes."""
    low = high = spread(-own)
    for at in range(count):
        row, coefficient = 2 * (node * boxes.shape[1] + used[at]), views[view, SCORES + score, used[at]]
        low = multiply_add(load(boxes, row + (coefficient < 0)), coefficient, low)
        high = multiply_add(load(boxes, row + (coefficient >= 0)), coefficient, high)
    return greater(greater(low, high * -1) - 10 * TIE, 0)


@_step
def _kth_of_few(near: Any, row: int, found: int, k: int) -> float:
    """The k-th smallest of at most WIDTH distances, by counting those at or below each."""
    lanes, ranks = load(near, row), spread(0)
    for at in range(found):
        ranks = ranks + if_at_most(near[np.uint64(row * WIDTH + at)], lanes, 1, 0)
    return least(if_at_most(k, ranks, lanes, INF))


@_step
def _kth_of_many(near: Any, found: int, k: int) -> float:
    """The k-th smallest distance, by closing in on it from both sides. With fewer than k, the largest."""
    low, high, below, within, pivot = INF, INF, np.float32(0), np.float32(0), FINITE
    while True:
        counts, under, over, smallest = spread(0), spread(0), spread(INF), spread(INF)
        for row in range((found + WIDTH - 1) // WIDTH):
            lanes = load(near, row)
            counts = counts + if_at_most(lanes, pivot, 1, 0)
            under = greater(under, if_at_most(lanes, pivot, lanes, 0))
            over = lesser(over, if_at_most(lanes, pivot, INF, lanes))
            if pivot == FINITE:
                smallest = lesser(smallest, lanes)
        count = total(counts)
        if count == k or (count < k and pivot == FINITE):
            return most(under)
        if pivot == FINITE:
            low = least(smallest)
        if count > k:
            high, within = most(under), count
        else:
            low, below = least(over), count
        if low >= high:
            return high
        share = min(max((np.float32(k) - below) / (within - below), np.float32(0.15)), np.float32(0.85))
        pivot = low + (high - low) * share
        if pivot >= high:
            pivot = low


@_step
def _keep(near: Any, places: Any, found: int, limit: float) -> int:
    """Drops the candidates beyond a limit, and says how many are left."""
    kept = 0
    for row in range((found + WIDTH - 1) // WIDTH):
        bits = bits_at_most(load(near, row), limit)
        while bits:
            at = np.uint64(row * WIDTH + first_bit(bits))
            near[np.uint64(kept)], places[np.uint64(kept)] = near[at], places[at]
            kept += 1
            bits &= bits - 1
    _pad(near, kept)
    return kept


@_step
def _pad(near: Any, found: int) -> None:
    row = found // WIDTH
    store(near, row, if_at_most(found % WIDTH, load(_LANE_NUMBERS, 0), INF, load(near, row)))


@_step
def _with_ties(distance: float, euclidean: bool) -> float:
    return min(np.float32((np.sqrt(distance) + TIE) ** 2 if euclidean else distance + TIE), FINITE)


@_step
def _narrow(near: Any, places: Any, found: int, k: int, euclidean: bool) -> tuple[int, float]:
    """Keeps the k nearest candidates and their ties. Gives their number, and the distance that they are in."""
    _pad(near, found)
    if 2 * k <= WIDTH < found:
        # The k-th smallest of the lanes' minima is seldom much beyond the k-th smallest of all.
        minima, spare = spread(INF), found // WIDTH + 1
        for row in range(spare):
            minima = lesser(minima, load(near, row))
        store(near, spare, minima)
        found = _keep(near, places, found, _with_ties(_kth_of_few(near, spare, WIDTH, k), euclidean))
    kth = _kth_of_few(near, 0, found, k) if found <= WIDTH else _kth_of_many(near, found, k)
    limit = _with_ties(kth, euclidean)
    found = _keep(near, places, found, limit)
    return found, limit if found >= k else FINITE


@njit(nogil=True, cache=True, error_model="numpy", no_cfunc_wrapper=True)
def find(
    blocks: Any,
    kinds: Any,
    boxes: Any,
    tiers: Any,
    tags: Any,
    labels: Any,
    doubt: float,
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
    block_count, columns, scores, depth = len(blocks), blocks.shape[1], views.shape[1] - SCORES, len(tiers)
    near = np.empty((block_count + 2) * WIDTH, np.float32)  # candidates' distances
    places = np.empty((block_count + 2) * WIDTH, np.float32)  # and their places in the blocks
    used = np.empty(columns, np.int64)
    terms = np.empty((columns + scores, 3), np.float32)  # the query's value, the weight and the fill
    block_scores = np.empty(block_count * scores * WIDTH, np.float32)
    scored_for = np.empty(block_count, np.int64)  # the view whose scores a block has
    bounds = np.empty((depth + 1) * WIDTH, np.float32)  # by tier: the boxes still to visit
    path = np.empty(depth + 1, np.int64)
    for block in range(block_count):
        scored_for[block] = -1
    view, count = -1, 0

    for query in range(len(queries)):
        point, k, euclidean = queries[query, POINT], queries[query, K], queries[query, EUCLIDEAN] != 0
        tag, value, equal = queries[query, TAG], np.float32(queries[query, VALUE]), queries[query, EQUAL]
        if queries[query, VIEW] != view:
            view, count = queries[query, VIEW], 0
            for column in range(columns):
                terms[column, 1], terms[column, 2] = views[view, WEIGHTS, column], views[view, FILLS, column]
                used[count] = column
                count += terms[column, 1] != 0
        for at in range(count):
            own = points[point, used[at]]
            terms[used[at], 0] = own if own == own else terms[used[at], 2]
        counted_scores = 0 if euclidean else scores
        for score in range(counted_scores):
            sums = spread(0)  # in lanes, so that it rounds exactly as an identical stored case's does
            for at in range(count):
                sums = multiply_add(terms[used[at], 0], views[view, SCORES + score, used[at]], sums)
            terms[columns + score, 0] = least(sums) + (shifts[point, score] if len(shifts) else np.float32(0))

        found, limit, room = 0, FINITE, max(2 * k, 2 * WIDTH if depth else 10 * WIDTH)
        tier, block, entering = 0, -1, True
        path[0] = 0
        while True:
            # The next block: each in turn without a tree, or else depth first, nearest box first.
            if not depth:
                block += 1
            else:
                block = block_count
                while tier >= 0:
                    if entering:
                        node = tiers[tier, 0] + path[tier]
                        sums = _box_distances(boxes, node, kinds, used, count, terms, euclidean)
                        for score in range(counted_scores):
                            own = terms[columns + score, 0]
                            sums = sums + _box_score_gap(boxes, node, used, count, views, view, score, own)
                        children = tiers[tier, 1] - path[tier] * WIDTH
                        store(bounds, tier, if_at_most(children, load(_LANE_NUMBERS, 0), INF, sums * 0.9999))
                    closest = least(load(bounds, tier))
                    entering = closest <= limit
                    if not entering:
                        tier -= 1
                        continue
                    lane = first_bit(bits_at_most(load(bounds, tier), closest))
                    store(bounds, tier, if_equal(lane, load(_LANE_NUMBERS, 0), INF, load(bounds, tier)))
                    path[tier + 1] = path[tier] * WIDTH + lane
                    if tier + 1 == depth:
                        block, entering = path[depth], False
                        break
                    tier += 1

            if block < block_count:
                sums = _block_distances(blocks, block, kinds, used, count, terms, euclidean, doubt)
                for score in range(counted_scores):
                    row = block * scores + score
                    if scored_for[block] != view:
                        store(block_scores, row, _block_score(blocks, block, used, count, views, view, score))
                    sums = sums + magnitude(load(block_scores, row) - terms[columns + score, 0])
                if counted_scores:
                    scored_for[block] = view
                marks = load(tags, tag * block_count + block)
                sums = if_equal(marks, value, sums, INF) if equal else if_unequal(marks, value, sums, INF)
                if limit == FINITE and found % WIDTH == 0:
                    store(near, found // WIDTH, sums)
                    store(places, found // WIDTH, load(_LANE_NUMBERS, 0) + block * WIDTH)
                    found += WIDTH
                else:
                    bits = bits_at_most(sums, limit)
                    store(bounds, depth, sums)
                    while bits:
                        lane = first_bit(bits)
                        near[np.uint64(found)] = bounds[np.uint64(depth * WIDTH + lane)]
                        places[np.uint64(found)] = block * WIDTH + lane
                        found += 1
                        bits &= bits - 1
                if found < room:
                    continue
            found, limit = _narrow(near, places, found, k, euclidean)
            if block == block_count:
                break
            room = max(2 * found, WIDTH - 8)

        reach = np.float32(0)
        for at in range(found):
            near[at] = np.sqrt(near[at]) if euclidean else near[at]
            reach = max(reach, near[at])
        # Euclidean votes are equal. Others fall linearly with distance, to nothing just beyond the k-th.
        fall = 0.0 if euclidean else 1 / (reach * (1 + 1 / k) + TIE)
        weights = squares = 0.0
        first = np.uint64(-1)
        for at in range(found):
            place, weight = np.uint64(places[at]), 1 - near[at] * fall
            votes[query, np.uint64(labels[place, 0])] += weight
            weights += weight
            squares += weight * weight
            voter = np.int64(np.float32(near[at]).view(np.int32)) << 32 | labels[place, 1]
            first = min(first, np.uint64(voter))
            if query < len(listing) and at < listing.shape[1]:
                listing[query, at] = voter
        summary[query, VOTERS], summary[query, FALL], nearest[query] = found, fall, first
        summary[query, WEIGHT], summary[query, SQUARED_WEIGHT] = weights, squares
