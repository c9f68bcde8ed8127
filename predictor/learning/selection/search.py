"""Selects findings by running one search with one fitness function, scoring each subset once."""

import heapq
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from predictor.clinical.cases import Bools, Floats, Ints
from predictor.learning.folds import duplicate_groups, stratified_folds
from predictor.learning.options import TrainingOptions
from predictor.learning.selection import swarms
from predictor.learning.selection.cfs import CFS
from predictor.learning.selection.knn_fitness import KNNFitness
from predictor.learning.selection.regression_fitness import RegressionFitness

# Subset by finding, to merits. One with `candidates` names the only findings that are worth searching.
Fitness = Callable[[Bools], Floats]
History = list[dict[str, float]]
# Told the share of the search that is done, and its history so far. It may raise to stop the search.
OnGeneration = Callable[[float, History], None]

BEST_KEPT = 5
# The wrapper that the paper's readers use: 5-NN, by 10-fold cross-validation.
FITNESS_NEIGHBOURS, FITNESS_FOLDS = 5, 10


@dataclass(frozen=True)
class Selection:
    subsets: Bools  # subset by finding: the best distinct ones, best first
    merit: float  # the best that the search met, before CFS's locally predictive step
    history: History  # by generation: the best merit so far, and that generation's mean
    evaluations: int  # distinct subsets scored


def fitness_of(
    name: str,
    values: Floats,
    levels: Ints,
    outcomes: Ints,
    seed: int,
    *,
    k: int = FITNESS_NEIGHBOURS,
    folds: int | Ints = FITNESS_FOLDS,
    required: Bools | None = None,
) -> Fitness:
    """Builds the named fitness function. For "knn", `folds` is their number or each row's own fold."""
    if name == "cfs":
        return CFS(values, levels, outcomes)
    if name == "regression":
        return RegressionFitness(
            values, levels, outcomes, np.zeros(len(levels), bool) if required is None else required
        )

    if isinstance(folds, int):
        folds = stratified_folds(outcomes, duplicate_groups(values), folds, seed)
    return KNNFitness(values, levels, outcomes, folds, k)


class _CachedFitness:
    """Scores and caches positions, which are subsets of the `free` (not required) findings."""

    def __init__(self, fitness: Fitness, required: Bools) -> None:
        self._fitness, self._required = fitness, required
        self.free = getattr(fitness, "candidates", True) & ~required
        self.ranks: dict[bytes, float] = {}
        self.latest = np.empty(0)

    def subsets(self, positions: Bools) -> Bools:
        subsets = np.tile(self._required, (len(positions), 1))
        subsets[:, self.free] = positions
        return subsets

    def __call__(self, positions: Bools) -> Floats:
        packed = np.packbits(positions, axis=1)
        keys = packed.view(f"V{packed.shape[1]}").ravel().tolist()
        if new := {key: row for row, key in enumerate(keys) if key not in self.ranks}:
            subsets = self.subsets(positions[list(new.values())])
            # Of two equal merits the smaller subset wins, by less than any that are told apart.
            ranks = self._fitness(subsets).round(9) - 1e-13 * subsets.sum(axis=1)
            self.ranks.update(zip(new, ranks.tolist(), strict=True))
        self.latest = np.array([self.ranks[key] for key in keys])
        return self.latest

    def best(self, count: int) -> Bools:
        keys = heapq.nlargest(count, self.ranks, key=self.ranks.__getitem__)
        packed = np.frombuffer(b"".join(keys), np.uint8).reshape(len(keys), -1)
        return self.subsets(np.unpackbits(packed, axis=1, count=int(self.free.sum())).view(bool))


def select(
    fitness: Fitness, required: Bools, options: TrainingOptions, on_generation: OnGeneration | None = None
) -> Selection:
    """Runs the search that the options name, and returns its best subsets. Each has the required findings."""
    scorer = _CachedFitness(fitness, required)
    if not scorer.free.any():
        return Selection(required[None], float(fitness(required[None])[0]), [], 1)
    random = np.random.default_rng(options.seed)
    searches: dict[str, Callable] = {
        "pso": swarms.geometric_pso,
        "velocity_pso": partial(swarms.velocity_pso, v_max=options.v_max),
        "genetic": swarms.genetic,
    }
    first = swarms.initial_population(random, options.particles, int(scorer.free.sum()))
    first[0] = False  # so that no subset is chosen unless it does better than none
    generations = searches[options.search](first, scorer, random)
    next(generations)

    history: History = []
    merit = float(scorer.latest.max())
    for _ in islice(generations, options.generations):
        merit = max(merit, float(scorer.latest.max()))
        history.append({"best": round(merit, 9), "mean": round(float(scorer.latest.mean()), 9)})
        if on_generation:
            on_generation(len(history) / options.generations, history)

    subsets = scorer.best(BEST_KEPT)
    if isinstance(fitness, CFS):
        subsets = np.array([fitness.with_locally_predictive(subset) for subset in subsets])
        subsets = subsets[np.sort(np.unique(subsets, axis=0, return_index=True)[1])]
    return Selection(subsets, round(merit, 9), history, len(scorer.ranks))
