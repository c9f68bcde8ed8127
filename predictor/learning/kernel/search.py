"""Finds each query's k nearest stored cases, with all that tie, and counts their vote.

Cases lie in leaves, column by column, and are measured WIDTH at a time. A small table is one leaf. Above a
large one's leaves stands a tree of bounding boxes, so that most are never read. index.py builds the arrays.
`plain_distances` and its test, in tests/unit/learning/test_kernel.py, are the specification.

Indexes are made unsigned where it counts, which spares Numba's test for a negative one. Outside a site,
Numba renews its cache only when this file changes, so delete the cache after editing simd.py or top_k.py.
The cache names this file's classes: to rename one, rename `_find_each` too, or old caches fail.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from predictor.clinical.cases import Floats, Ints
from predictor.learning.kernel.simd import (
    WIDTH,
    Singles,
    bits_at_most,
    entry,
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
# A wide table is scored this many columns at a time, which stay in the processor's nearest cache.
CACHED_COLUMNS = 64
# A bound is shrunk by this factor, so that rounding never rules out a case that is just within reach.
ROUNDING = 0.9999

# For a step that calls other steps. Compiling it apart would optimise them all once more.
_inlined = njit(inline="always")
# For a count that is passed to a step. Numba would compile the step once more for a plain 0.
_ZERO: Any = np.int64(0)


class Tree(NamedTuple):
    """The stored cases. A *row* is WIDTH of them, and a case's *place* is its position among all the rows."""

    leaves: Singles  # leaf by column by row by WIDTH; NaN for a gap
    kinds: Ints  # by column: its CATEGORY and GAPS bits
    boxes: Singles  # node by column by (low, high) by WIDTH children; the root is first
    tiers: Ints  # tier by (its first node, its number of boxes); empty where there is one leaf
    tags: Singles  # tag by place; NaN in the padding
    labels: NDArray[np.int32]  # place by (outcome, the case's own number)
    gap_penalty: np.float32  # a gap counts as its view's fill, and this much further away


class QueryBatch(NamedTuple):
    points: Singles  # point by column
    shifts: Singles  # point by score, added to the point's own scores; or empty
    views: Singles  # view by (WEIGHTS, FILLS, SCORES...) by column
    queries: Ints  # query by (POINT ... EQUAL)


class Found(NamedTuple):
    """A *voter* is a case's distance and number in one integer, which sorts nearest first."""

    votes: Floats  # query by class: the voting weight
    summary: Floats  # query by (VOTERS, FALL, WEIGHT, SQUARED_WEIGHT)
    nearest: Ints  # by query: the first voter, or -1
    listing: Ints  # the first few queries by voter, in no order and as far as there is room

    def winners(self) -> Ints:
        """Returns each query's class with most votes. A tie goes to the last, so never to "absent"."""
        if self.votes.shape[1] == 2:  # several times quicker than argmax along so short an axis
            return (self.votes[:, 1] >= self.votes[:, 0]).astype(np.int64)
        return self.votes.shape[1] - 1 - self.votes[:, ::-1].argmax(axis=1)

    def voters(self, query: int) -> Ints:
        """Returns all of a listed query's voters, in no order."""
        return self.listing[query, : int(self.summary[query, VOTERS])]


class _Scratch(NamedTuple):
    """Working memory, which one query after another reuses."""

    used: Ints  # the columns that the view weighs
    own: Singles  # the query's values in those columns; then, after room for every column, its scores
    sums: Singles  # one leaf's distances, or their squares if Euclidean
    marks: Ints  # for `gather`
    near: Singles  # the candidates' distances
    places: Ints  # and their places
    scored: Singles  # leaf by score by row by WIDTH: the cases' scores
    scored_for: Ints  # by leaf: the view whose scores it has
    bounds: Singles  # tier by WIDTH: the distance to each box that is still to visit
    column_bounds: Singles  # WIDTH: the columns' part of the bounds of the boxes measured last
    path: Ints  # by tier: the node being visited


def find(tree: Tree, batch: QueryBatch, found: Found) -> None:
    """Fills `found`, whose `votes` start at 0, for every query."""
    leaf_count, columns, rows, _ = tree.leaves.shape
    scores = batch.views.shape[1] - SCORES
    # Each has a row to spare, for `_aligned`.
    side = max((leaf_count * rows + 3) * WIDTH, columns + scores)  # enough for any but the cases' scores
    scored = np.empty((leaf_count * scores * rows + 1) * WIDTH, np.float32)
    _find_each(tree, batch, found, np.empty((5, side), np.float32), np.empty((5, side), np.int64), scored)


@entry
def _find_each(
    tree: Tree, batch: QueryBatch, found: Found, singles: Singles, ints: Ints, scored: Singles
) -> None:
    scratch = _Scratch(
        used=ints[0, : tree.leaves.shape[1]],
        marks=ints[1],
        places=ints[2],
        scored_for=ints[3, : len(tree.leaves)],
        path=ints[4],
        own=singles[0],
        sums=_aligned(singles[1]),
        near=_aligned(singles[2]),
        bounds=singles[3],
        column_bounds=singles[4],
        scored=_aligned(scored),
    )
    for leaf in range(len(scratch.scored_for)):
        scratch.scored_for[leaf] = -1
    view, used = -1, _ZERO
    for query in range(len(batch.queries)):
        if batch.queries[query, VIEW] != view:
            view, used = batch.queries[query, VIEW], _ZERO
            for column in range(len(scratch.used)):
                scratch.used[used] = column
                used += batch.views[view, WEIGHTS, column] != 0
        _load_point(batch, query, scratch, used)
        voters = _collect_nearest(tree, batch, query, scratch, used)
        _count_votes(tree, batch, query, scratch, voters, found)


@_inlined
def _aligned(room: Singles) -> Singles:
    """Aligns the array to a cache line. A load or store that straddles two takes twice as long."""
    return room[-np.int64(room.ctypes.data) % 64 // 4 :]


@step
def _load_point(batch: QueryBatch, query: int, scratch: _Scratch, used: int) -> None:
    """Fills `scratch.own`. `used`, here and below, is the number of columns in `scratch.used`."""
    points, shifts, views, queries = batch
    point, view, own = queries[query, POINT], queries[query, VIEW], scratch.own
    for at in range(used):
        given = points[point, np.uint64(scratch.used[at])]
        own[at] = given if given == given else views[view, FILLS, scratch.used[at]]
    for score in range(0 if queries[query, EUCLIDEAN] else views.shape[1] - SCORES):
        whole = spread(0)  # in lanes, so that it rounds exactly as an identical stored case's does
        for at in range(used):
            whole = multiply_add(own[at], views[view, SCORES + score, np.uint64(scratch.used[at])], whole)
        own[len(scratch.used) + score] = least(whole) + (
            shifts[point, score] if len(shifts) else np.float32(0)
        )


@_inlined
def _collect_nearest(tree: Tree, batch: QueryBatch, query: int, scratch: _Scratch, used: int) -> int:
    """Leaves the k nearest and their ties in `scratch.near` and `scratch.places`, and gives their number.

    It goes depth first, and into the nearest box first. Without a tree, the root is the one leaf.
    """
    k, euclidean = batch.queries[query, K], batch.queries[query, EUCLIDEAN] != 0
    view, scores = batch.queries[query, VIEW], 0 if euclidean else batch.views.shape[1] - SCORES
    near, places, bounds, path = scratch.near, scratch.places, scratch.bounds, scratch.path
    rows, depth = tree.leaves.shape[2], len(tree.tiers)
    count, limit, room, tier, entering = _ZERO, FINITE, k + k // 2, 0, True
    path[0] = 0
    while tier >= 0:
        if tier < depth:
            if entering:
                apart = _box_distances(tree, tree.tiers[tier, 0] + path[tier], batch, query, scratch, used)
                children = tree.tiers[tier, 1] - path[tier] * WIDTH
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
        first, measured = _ZERO, rows
        if scores and scratch.scored_for[leaf] != view:
            _score_leaf(tree, leaf, batch.views, view, scratch, used)
        if scores and limit < FINITE:
            spare = np.float32(limit / ROUNDING - scratch.column_bounds[leaf % WIDTH])
            first, measured = _rows_in_reach(tree, leaf, scratch, spare, scores)
            if measured <= 0:
                continue
        _measure_rows(tree, leaf, first, measured, batch, query, scratch, used)
        if limit == FINITE:
            limit = first_limit(scratch.sums, measured, k, euclidean)
        start = (leaf * rows + first) * WIDTH
        count = gather(scratch.sums, measured, limit, start, scratch.marks, near, places, count)
        if count > room and depth:
            count, limit = narrow(near, places, count, k, euclidean)
            room = count + count // 2
    return narrow(near, places, count, k, euclidean)[0] if count > k else count


@step
def _rows_in_reach(tree: Tree, leaf: int, scratch: _Scratch, spare: float, scores: int) -> tuple[int, int]:
    """Returns the start and count of a leaf's rows that have a case within `spare` of the query's score."""
    _, columns, rows, _ = tree.leaves.shape
    first, end = rows, 0
    for row in range(rows):
        apart = load(scratch.scored, leaf * scores * rows + row) - scratch.own[columns]
        within = bits_at_most(magnitude(apart), spare) != 0
        first, end = min(first, row if within else rows), row + 1 if within else end
    return first, end - first


@_inlined
def _measure_rows(
    tree: Tree, leaf: int, first: int, count: int, batch: QueryBatch, query: int, scratch: _Scratch, used: int
) -> None:
    """Fills `scratch.sums` for `count` of a leaf's rows. A case that takes no part is infinitely far."""
    leaf_count, columns, rows, _ = tree.leaves.shape
    views, queries, sums = batch.views, batch.queries, scratch.sums
    view, euclidean = queries[query, VIEW], queries[query, EUCLIDEAN] != 0
    tag, value, equal = queries[query, TAG], np.float32(queries[query, VALUE]), queries[query, EQUAL]
    for row in range(count):
        mark = load(tree.tags, (tag * leaf_count + leaf) * rows + first + row)
        store(sums, row, if_equal(mark, value, 0, INF) if equal else if_unequal(mark, value, 0, INF))
    for at in range(used):
        column, start = np.uint64(scratch.used[at]), (leaf * columns + scratch.used[at]) * rows + first
        weight, fill = views[view, WEIGHTS, column], views[view, FILLS, column]
        _add_column(sums, count, tree, start, tree.kinds[column], scratch.own[at], weight, fill, euclidean)
    scores = 0 if euclidean else views.shape[1] - SCORES
    for score in range(scores):
        start = (leaf * scores + score) * rows + first
        for row in range(count):
            apart = load(scratch.scored, start + row) - scratch.own[columns + score]
            store(sums, row, load(sums, row) + magnitude(apart))


@step
def _count_votes(
    tree: Tree, batch: QueryBatch, query: int, scratch: _Scratch, voters: int, found: Found
) -> None:
    """Counts the votes.

    Euclidean ones are equal. Others fall linearly with distance, to nothing just beyond the k-th.
    """
    k, euclidean, near = batch.queries[query, K], batch.queries[query, EUCLIDEAN] != 0, scratch.near
    votes, summary, nearest, listing = found
    fall = 0.0
    if not euclidean:
        reach = np.float32(0)
        for at in range(voters):
            reach = near[at] if near[at] > reach else reach
        fall = 1 / (reach * (1 + 1 / k) + TIE)
    weights = squares = 0.0
    first = np.uint64(-1)
    for at in range(voters):
        place, distance = np.uint64(scratch.places[at]), np.sqrt(near[at]) if euclidean else near[at]
        weight = 1 - distance * fall
        votes[query, np.uint64(tree.labels[place, 0])] += weight
        weights += weight
        squares += weight * weight
        voter = np.int64(np.float32(distance).view(np.int32)) << 32 | tree.labels[place, 1]
        first = min(first, np.uint64(voter))
        if query < len(listing) and at < listing.shape[1]:
            listing[query, at] = voter
    summary[query, VOTERS], summary[query, FALL], nearest[query] = voters, fall, first
    summary[query, WEIGHT], summary[query, SQUARED_WEIGHT] = weights, squares


@step
def _add_column(
    sums: Singles,
    rows: int,
    tree: Tree,
    start: int,
    kind: int,
    own: float,
    weight: float,
    fill: float,
    euclidean: bool,
) -> None:
    """Adds one column's part of the distance, or of its square if Euclidean, for `rows` rows from `start`."""
    leaves, gap_penalty = tree.leaves, tree.gap_penalty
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
def _score_leaf(tree: Tree, leaf: int, views: Singles, view: int, scratch: _Scratch, used: int) -> None:
    """Works out each case's linear scores two at a time, which is as quick as one at a time."""
    leaves, kinds, scored = tree.leaves, tree.kinds, scratch.scored
    columns, rows, scores = leaves.shape[1], leaves.shape[2], views.shape[1] - SCORES
    scratch.scored_for[leaf] = view
    for row in range(rows):
        for start in range(0, max(used, 1), CACHED_COLUMNS):
            for score in range(0, scores, 2):
                other = min(score + 1, scores - 1)
                places = (leaf * scores + score) * rows + row, (leaf * scores + other) * rows + row
                first = load(scored, places[0]) if start else spread(0)
                second = load(scored, places[1]) if start else spread(0)
                for at in range(start, min(start + CACHED_COLUMNS, used)):
                    column = np.uint64(scratch.used[np.uint64(at)])
                    stored = load(leaves, (leaf * columns + np.int64(column)) * rows + row)
                    if kinds[column] & GAPS:
                        stored = if_equal(stored, stored, stored, views[view, FILLS, column])
                    first = multiply_add(stored, views[view, SCORES + score, column], first)
                    second = multiply_add(stored, views[view, SCORES + other, column], second)
                store(scored, places[0], first)
                store(scored, places[1], second)


@step
def _box_distances(tree: Tree, node: int, batch: QueryBatch, query: int, scratch: _Scratch, used: int) -> Any:
    """Returns a lower bound on the distance to each of a node's boxes, with one box in each lane."""
    boxes, kinds, views, own = tree.boxes, tree.kinds, batch.views, scratch.own
    view, euclidean = batch.queries[query, VIEW], batch.queries[query, EUCLIDEAN] != 0
    columns, sums = boxes.shape[1], spread(0)
    for at in range(used):
        column = scratch.used[at]
        row = 2 * (node * columns + column)
        apart = greater(greater(load(boxes, row) - own[at], spread(own[at]) - load(boxes, row + 1)), 0)
        apart = (lesser(apart, 1) if kinds[column] & CATEGORY else apart) * views[view, WEIGHTS, column]
        sums = multiply_add(apart, apart if euclidean else spread(1), sums)
    store(scratch.column_bounds, 0, sums)
    for score in range(0 if euclidean else views.shape[1] - SCORES):
        low = high = spread(-own[columns + score])
        for at in range(used):
            row, coefficient = (
                2 * (node * columns + scratch.used[at]),
                views[view, SCORES + score, scratch.used[at]],
            )
            low = multiply_add(load(boxes, row + (coefficient < 0)), coefficient, low)
            high = multiply_add(load(boxes, row + (coefficient >= 0)), coefficient, high)
        sums = sums + greater(greater(low, high * -1) - 10 * TIE, 0)
    return sums * ROUNDING
