"""Lays out the stored cases for the nearest-neighbour search, and builds its queries.

The layout is the same for every distance. A *view* gives one distance: a weight for each column, the value
that fills its gaps, and any linear scores whose differences are added. So a new subset, fold or pattern of
missing findings costs a few numbers, and never another copy of the cases.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from predictor.clinical.cases import Bools, Floats, Ints
from predictor.learning.kernel import search
from predictor.learning.kernel.search import Found, QueryBatch, Tree
from predictor.learning.kernel.simd import WIDTH, Singles
from predictor.learning.kernel.threads import WORTH_A_THREAD, share

# Up to this many cases, reading them all is quicker than walking a tree.
SCANNED_WHOLE = 4096
LEAF = 8 * WIDTH
# Room for a query's voters. When ties bring more, it is asked again.
USUAL_VOTERS = 2048
# Voters that a batch lists at once: 16 MB.
MOST_LISTED = 2**21
# The first two tags of every index. The caller's own follow.
EVERY_CASE, OUTCOME, OWN_TAGS = range(3)

_LOW_HALF = np.array(2**32 - 1)
_NO_SHIFTS = np.empty((0, 0), np.float32)


def first_of(voters: Ints, count: int) -> Ints:
    """Returns the `count` nearest voters, in order. It moves them to the front of `voters`."""
    if len(voters) > 4 * count:
        voters.partition(count)
        voters = voters[:count]
    voters.sort()
    return voters[:count]


def rows_of(voters: Ints) -> Ints:
    """Returns each voter's row among the index's points. The -1 for no voter gives one beyond them all."""
    return voters & _LOW_HALF


def distances_of(voters: Ints) -> Floats:
    return voters.view(np.float32)[..., 1::2].astype(np.float64)


def queries(
    points: ArrayLike,
    views: ArrayLike,
    k: int,
    *,
    euclidean: bool,
    tag: ArrayLike = EVERY_CASE,
    value: ArrayLike = 0,
    equal: bool = True,
) -> Ints:
    """Makes a query for each combination that the arguments broadcast to. Keep each view's together."""
    asked = np.empty((*np.broadcast(points, views, tag, value).shape, 7), np.int64)
    for column, part in enumerate((points, views, k, euclidean, tag, value, equal)):
        asked[..., column] = part
    return asked.reshape(-1, 7)


def for_each_point(asked: Ints, patterns: Ints) -> Ints:
    """Repeats each query for points 0, 1, 2 and so on. `asked` has one for each of the first pattern's views.

    `patterns` are by point, and each pattern's views follow the last one's.
    """
    repeated, points = asked.repeat(len(patterns), axis=0), np.arange(len(patterns))
    if len(asked) > 1:
        points = np.tile(points, len(asked))
        patterns = patterns[points] * len(asked) + repeated[:, search.VIEW]
    repeated[:, search.POINT], repeated[:, search.VIEW] = points, patterns
    return repeated


def plain_views(weights: ArrayLike, fills: ArrayLike = 0) -> Singles:
    """Views without scores, from a weight by column or by view and column."""
    weights = np.atleast_2d(weights)
    views = np.empty((*weights.shape[:-1], search.SCORES, weights.shape[-1]), np.float32)
    views[..., search.WEIGHTS, :], views[..., search.FILLS, :] = weights, fills
    return views


def arrange(points: Singles, importance: Floats, score: Floats | None = None) -> Ints:
    """Orders the rows as a k-d tree does, so that each leaf, and each node above it, is compact.

    `score` holds the coefficients, by column, of the usual view's first score. Each leaf is sorted by it,
    which lets a search skip most of the leaf's cases.
    """
    order = np.arange(len(points))
    if len(points) <= SCANNED_WHOLE or not points.shape[1]:
        return order
    points = np.where(np.isnan(points), np.float32(0), points)
    scores = None if score is None else np.einsum("rc,c->r", points, score.astype(np.float32))
    points *= importance.astype(np.float32)
    size = 1 << (len(points) - 1).bit_length()
    while size > LEAF:
        whole = len(order) - len(order) % size
        for nodes in (order[:whole].reshape(-1, size), order[whole:].reshape(1, -1)):
            if len(nodes) and nodes.shape[1] > size // 2:
                nodes[:] = _halved(points, nodes, size)
        size //= 2
    if scores is not None:
        leaves = order[: len(order) - len(order) % LEAF].reshape(-1, LEAF)
        leaves[:] = np.take_along_axis(leaves, scores[leaves].argsort(axis=1), axis=1)
    return order


def _halved(points: Singles, nodes: Ints, size: int) -> Ints:
    """Splits each of `nodes` (node by row) at the middle of its widest column.

    Many cases may have that middle value, as in a category. The next widest columns then part them, or else
    the two halves would overlap, and a search would have to read both.
    """
    sample = points.take(nodes[:, :: max(size // 64, 8)].T, axis=0)
    by_width = np.abs(sample - sample.mean(axis=0)).sum(axis=0).argsort(axis=1)
    starts, keys = nodes * points.shape[1], np.zeros(nodes.shape, np.float32)
    for columns in by_width.T[-3:]:
        keys = keys / 100 + points.take(starts + columns[:, None])
    return np.take_along_axis(nodes, keys.argpartition(size // 2, axis=1), axis=1)


def _grouped(rows: Singles, size: int) -> Singles:
    """Reshapes row by column into group by column by member. The last row repeats to fill the last group."""
    padded = np.concatenate([rows, np.repeat(rows[-1:], -len(rows) % size, axis=0)])
    groups = padded.reshape(len(padded) // size, size, rows.shape[1]).transpose(0, 2, 1)
    # A load that straddles two cache lines takes twice as long.
    room = np.empty(groups.size + WIDTH, np.float32)
    aligned = room[-room.ctypes.data % 64 // 4 :][: groups.size].reshape(groups.shape)
    aligned[:] = groups
    return aligned


def _boxes(leaves: Singles, fills: Singles) -> tuple[Singles, Ints]:
    """Returns each node's boxes, root first, and each tier's first node and number of boxes."""
    if len(leaves) == 1:
        return np.empty((0, leaves.shape[1], 2, WIDTH), np.float32), np.empty((0, 2), np.int64)
    gaps = np.isnan(leaves).any(axis=2)
    low = np.fmin(np.fmin.reduce(leaves, axis=2), np.where(gaps, fills.min(axis=0), np.nan))
    high = np.fmax(np.fmax.reduce(leaves, axis=2), np.where(gaps, fills.max(axis=0), np.nan))
    tiers: list[Singles] = []
    counts: list[int] = []
    while len(low) > 1:
        counts.insert(0, len(low))
        tiers.insert(0, np.stack([_grouped(low, WIDTH), _grouped(high, WIDTH)], axis=2))
        low, high = tiers[0][:, :, 0].min(axis=2), tiers[0][:, :, 1].max(axis=2)
    firsts = np.cumsum([0, *map(len, tiers[:-1])])
    return np.concatenate(tiers), np.column_stack([firsts, counts])


class Index:
    """Stored cases, given as row by column, ready for any view's queries. Threads may share one."""

    def __init__(
        self,
        points: Singles,
        outcomes: Ints,
        class_count: int,
        order: Ints,
        *,
        categories: Bools | bool = False,
        tags: Sequence[Ints | Bools] = (),
        fills: Singles | None = None,
        gap_penalty: float = 0,
    ) -> None:
        """`order` is from `arrange`. `tags` are whole numbers by which a query may choose among the cases.

        A gap counts as its view's fill, which must be in the range of the rows of `fills` (0 if there are
        none), and as `gap_penalty` further from every query than that value is.
        """
        self.class_count = class_count
        self.size, self.columns = points.shape
        leaf = LEAF if self.size > SCANNED_WHOLE else self.size + -self.size % WIDTH
        leaves = _grouped(points.take(order, axis=0), leaf)
        kinds = categories * search.CATEGORY + np.isnan(leaves).any(axis=(0, 2)) * search.GAPS
        boxes, tiers = _boxes(leaves, np.zeros((1, 1), np.float32) if fills is None else fills)
        # The padding's tags are NaN, which no query accepts.
        marks = np.full((OWN_TAGS + len(tags), len(leaves) * leaf), np.nan, np.float32)
        for row, tag in zip(marks, (np.zeros_like(outcomes), outcomes, *tags), strict=True):
            row[: self.size] = tag.take(order)
        labels = np.column_stack([outcomes[order], order]).astype(np.int32)
        leaves = leaves.reshape(len(leaves), self.columns, leaf // WIDTH, WIDTH)
        self._tree = Tree(
            leaves, np.asarray(kinds, np.int64), boxes, tiers, marks, labels, np.float32(gap_penalty)
        )
        self._cost = min(self.size, 8 * SCANNED_WHOLE) * (points.shape[1] + 4)

    def search(
        self, points: Singles, views: Singles, asked: Ints, *, listed: int = 0, shifts: Singles = _NO_SHIFTS
    ) -> Found:
        """Lists the voters of the first `listed` queries. `shifts` move each point's own scores."""
        found = self._search(points, shifts, views, asked, (listed, min(self.size, USUAL_VOTERS)))
        if listed and self.size > USUAL_VOTERS:
            voters = int(found.summary[:listed, search.VOTERS].max())
            if voters > USUAL_VOTERS:
                listing = self._search(points, shifts, views, asked[:listed], (listed, voters)).listing
                return found._replace(listing=listing)
        return found

    def nearest(self, points: Singles, views: Singles, view_of: Ints, count: int, *, euclidean: bool) -> Ints:
        """Returns exactly `count` voters for each point, nearest first, as point by neighbour."""
        asked = queries(np.arange(len(points)), view_of, count, euclidean=euclidean)
        voters = np.empty((len(points), count), np.int64)
        at_once = max(MOST_LISTED // self.size, 16)  # as every case may tie
        for start in range(0, len(points), at_once):
            part = asked[start : start + at_once]
            found = self.search(points, views, part, listed=len(part))
            sizes = found.summary[:, search.VOTERS, None]
            listing = found.listing[:, : int(sizes.max())]
            listing = np.where(np.arange(listing.shape[1]) < sizes, listing, np.iinfo(np.int64).max)
            voters[start : start + at_once] = np.sort(listing, axis=1)[:, :count]
        return voters

    def _search(
        self, points: Singles, shifts: Singles, views: Singles, asked: Ints, listed: tuple[int, int]
    ) -> Found:
        count = len(asked)
        found = Found(
            np.zeros((count, self.class_count)),
            np.empty((count, 4)),
            np.empty(count, np.int64),
            np.empty(listed, np.int64),
        )
        if count * self._cost < WORTH_A_THREAD:
            search.find(self._tree, QueryBatch(points, shifts, views, asked), found)
            return found

        def answer(part: slice) -> None:
            own = Found._make(each[part] for each in found)
            search.find(self._tree, QueryBatch(points, shifts, views, asked[part]), own)

        share(answer, count, self._cost)
        return found


def compile_search() -> None:
    """Leaves the kernel in Numba's cache, for a process that will soon need it. It takes several seconds."""
    point, first = np.zeros((1, 1), np.float32), np.zeros(1, np.int64)
    Index(point, first, 1, first).nearest(point, plain_views(1), first, 1, euclidean=True)
