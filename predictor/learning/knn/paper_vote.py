"""Votes as the paper's KNN, WEKA's IBk: it imputes gaps, scales numbers and weighs votes equally."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from predictor.clinical.archive import Arrays
from predictor.clinical.cases import Bools, Floats, Ints
from predictor.learning import preparation
from predictor.learning.kernel.index import Index, arrange, plain_views
from predictor.learning.kernel.simd import Singles
from predictor.learning.knn.calibration import base_rates
from predictor.learning.knn.case_base import CaseBase
from predictor.learning.knn.nearest_vote import NearestVote, Patterns
from predictor.learning.knn.vote_rule import PlacedCases
from predictor.learning.options import TrainingOptions

# The largest K of the paper's Table 5, up to which it chose k by leave-one-out.
MOST_K = 5


@dataclass(frozen=True)
class Scaling:
    """Turns findings into points as IBk does."""

    cosine: bool
    binned: bool
    levels: Ints
    fills: Floats
    low: Floats
    high: Floats
    cuts: Floats  # every finding's in turn
    cut_counts: Ints

    @classmethod
    def fit(cls, base: CaseBase, values: Floats, options: TrainingOptions) -> Self:
        low, high = preparation.ranges(values)
        # A constant's mean may round to another number, and scaling would blow that sliver up.
        fills = preparation.fill_values(values, base.levels).clip(low, high)
        filled = preparation.fill(values, fills)
        cuts = [np.empty(0)] * len(base.levels)
        if options.scaling == "mdl":
            cuts = preparation.mdl_cuts(filled, base.levels, base.outcomes)
        elif options.scaling == "equal_width":
            cuts = preparation.equal_width_cuts(filled, base.levels)
        return cls(
            options.distance == "cosine",
            options.scaling != "normalise",
            base.levels,
            fills,
            low,
            high,
            np.concatenate([np.empty(0), *cuts]),
            np.array([len(own) for own in cuts], np.int64),
        )

    def place(self, values: Floats) -> Singles:
        levels, filled = self.levels, preparation.fill(values, self.fills)
        if self.binned:
            scaled, levels = preparation.discretise(
                filled, levels, np.split(self.cuts, self.cut_counts.cumsum())
            )
        else:
            scaled = preparation.normalise(
                np.where(levels > 0, filled, filled.clip(self.low, self.high)), levels, self.low, self.high
            )
        return (_unit_vectors(scaled, levels) if self.cosine else scaled).astype(np.float32, order="C")

    def index(self, base: CaseBase, points: Singles) -> Index:
        categories = np.zeros(points.shape[1], bool) if self.cosine else (self.levels > 0) | self.binned
        # Unequal codes are 1 apart, however they differ.
        importance = np.where(categories, 1 / np.maximum(points.max(axis=0), 1), 1)
        return base.index(points, arrange(points, importance), categories=categories)


class PaperVote(NearestVote):
    name, version, euclidean = "paper", 1, True

    def __init__(self, base: CaseBase, scaling: Scaling, index: Index, k: int) -> None:
        # As in IBk, each class starts with a vote of one over the number of cases.
        present = np.bincount(base.outcomes, minlength=base.class_count) > 0
        settings = np.array([[present.sum() / index.size, 1, 0]])
        self._scaling, self._every_pattern = scaling, Patterns(plain_views(np.ones(index.columns)), settings)
        super().__init__(base, index, base_rates(present.astype(np.float64)), k)

    @classmethod
    def fit(cls, base: CaseBase, values: Floats, options: TrainingOptions, most_k: int = MOST_K) -> Self:
        """Fits the scaling, and chooses k unless it is given. `values` are the base's cases, by rank."""
        values = np.asfortranarray(values)
        scaling = Scaling.fit(base, values, options)
        points = scaling.place(values)
        index = scaling.index(base, points)
        return cls(base, scaling, index, options.k or _best_k(base, index, points, most_k))

    def place(self, values: Floats) -> Singles:
        return self._scaling.place(values)

    def _solve_one(self, recorded: Bools) -> Patterns:
        return self._every_pattern

    def shown(self, distances: Floats) -> Floats:
        return distances**2 / 2 if self._scaling.cosine else distances

    def to_fields(self) -> Arrays:
        scaling = self._scaling
        return {
            "vote.k": np.array(self.k),
            "vote.cosine": np.array(scaling.cosine),
            "vote.binned": np.array(scaling.binned),
            "vote.fills": scaling.fills,
            "vote.low": scaling.low,
            "vote.high": scaling.high,
            "vote.cuts": scaling.cuts,
            "vote.cut_counts": scaling.cut_counts,
        }

    @classmethod
    def from_fields(cls, fields: Arrays, placed: PlacedCases) -> Self:
        base = placed.base
        scaling = Scaling(
            cosine=bool(fields["vote.cosine"]),
            binned=bool(fields["vote.binned"]),
            levels=base.levels,
            fills=fields["vote.fills"],
            low=fields["vote.low"],
            high=fields["vote.high"],
            cuts=fields["vote.cuts"],
            cut_counts=fields["vote.cut_counts"],
        )
        index = scaling.index(base, scaling.place(base.values_of(np.arange(base.size))))
        return cls(base, scaling, index, int(fields["vote.k"]))


def _unit_vectors(scaled: Floats, levels: Ints) -> Floats:
    """Returns unit vectors, between which Euclidean distance ranks as cosine distance does."""
    columns = [
        column[:, None] == np.arange(level) if level else column[:, None]
        for column, level in zip(scaled.T, levels, strict=True)
    ]
    # A row of zeros has no direction, so it gets one of its own, at right angles to every other.
    blank = ~(scaled.any(axis=1) | levels.any())
    vectors = np.column_stack([*columns, blank]).astype(np.float64)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _best_k(base: CaseBase, index: Index, points: Singles, most: int) -> int:
    """Returns the smallest k with the fewest leave-one-out mistakes."""
    view, outcomes = plain_views(np.ones(index.columns)), base.outcomes[: base.left_out]
    right = [
        (index.search(points, view, base.leaving_out(k, euclidean=True)).winners() == outcomes).sum()
        for k in range(1, min(most, index.size) + 1)
    ]
    return int(np.argmax(right)) + 1
