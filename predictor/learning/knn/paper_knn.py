"""The paper's KNN, which is WEKA's IBk: gaps filled, numbers scaled, and equal votes."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from predictor.clinical.cases import Floats, Ints
from predictor.learning import preparation
from predictor.learning.kernel.index import Index, Singles, arrange, plain_views
from predictor.learning.knn.calibration import base_rates
from predictor.learning.knn.case_base import CaseBase
from predictor.learning.knn.voting import Pattern, Voting
from predictor.learning.options import TrainingOptions

# The largest K of the paper's Table 5, up to which it chose k by leave-one-out.
MOST_K = 5


@dataclass(frozen=True)
class PaperKNN:
    k: int
    cosine: bool
    binned: bool
    levels: Ints
    fills: Floats
    low: Floats
    high: Floats
    cuts: Floats  # every finding's in turn
    cut_counts: Ints

    @classmethod
    def fit(
        cls, book: CaseBase, values: Floats, options: TrainingOptions, most_k: int
    ) -> tuple[Self, Voting]:
        """`values` are the book's, by rank."""
        low, high = preparation.ranges(values)
        # A constant's mean may round to another number, and scaling would blow that sliver up.
        fills = preparation.fill_values(values, book.levels).clip(low, high)
        filled = preparation.fill(values, fills)
        cuts = [np.empty(0)] * len(book.levels)
        if options.scaling == "mdl":
            cuts = preparation.mdl_cuts(filled, book.levels, book.outcomes)
        elif options.scaling == "equal_width":
            cuts = preparation.equal_width_cuts(filled, book.levels)
        model = cls(
            options.k or 1,
            options.distance == "cosine",
            options.scaling != "normalise",
            book.levels,
            fills,
            low,
            high,
            np.concatenate([np.empty(0), *cuts]),
            np.array([len(own) for own in cuts], np.int64),
        )
        points = model.place(values)
        index = model.index(book, points)
        if not options.k:
            model = replace(model, k=_best_k(book, index, points, most_k))
        return model, model.voting(book, index)

    def place(self, values: Floats) -> Singles:
        levels, filled = self.levels, preparation.fill(values, self.fills)
        if self.binned:
            scaled, levels = preparation.discretise(
                filled, levels, np.split(self.cuts, self.cut_counts.cumsum())
            )
        else:
            scaled = preparation.normalise(filled, levels, self.low, self.high)
            scaled = np.where(levels > 0, scaled, scaled.clip(0, 1))
        return (_directions(scaled, levels) if self.cosine else scaled).astype(np.float32, order="C")

    def index(self, book: CaseBase, points: Singles) -> Index:
        categories = np.zeros(points.shape[1], bool) if self.cosine else (self.levels > 0) | self.binned
        # Unequal codes are 1 apart, however they differ.
        importance = np.where(categories, 1 / np.maximum(points.max(axis=0), 1), 1)
        return book.index(points, arrange(points, importance), categories=categories)

    def voting(self, book: CaseBase, index: Index) -> Voting:
        # As in IBk, each class starts with a vote of one over the number of cases.
        present = np.bincount(book.outcomes, minlength=book.class_count) > 0
        pattern = Pattern(plain_views(np.ones(index.columns)), np.array([present.sum() / index.size, 1, 0]))
        rates = base_rates(present.astype(np.float64))
        return Voting(
            index, self.place, lambda _: pattern, rates, self.k, findings=len(self.levels), euclidean=True
        )


def _directions(scaled: Floats, levels: Ints) -> Floats:
    """Unit vectors, between which Euclidean distance ranks as cosine distance does."""
    columns = [
        column[:, None] == np.arange(level) if level else column[:, None]
        for column, level in zip(scaled.T, levels, strict=True)
    ]
    # A row of zeros has no direction, so it gets one of its own, at right angles to every other.
    blank = ~(scaled.any(axis=1) | levels.any())
    vectors = np.column_stack([*columns, blank]).astype(np.float64)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _best_k(book: CaseBase, index: Index, points: Singles, most: int) -> int:
    """The smallest k with the fewest leave-one-out mistakes."""
    view, outcomes = plain_views(np.ones(index.columns)), book.outcomes[: book.left_out]
    right = [
        (index.search(points, view, book.leaving_out(k, euclidean=True)).winners() == outcomes).sum()
        for k in range(1, min(most, index.size) + 1)
    ]
    return int(np.argmax(right)) + 1
