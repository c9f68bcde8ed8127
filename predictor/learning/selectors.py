"""Offers the searches as scikit-learn feature selectors."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.model_selection import check_cv
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from predictor.clinical.cases import Bools, Ints
from predictor.learning.frames import TrainingTable, read_training
from predictor.learning.options import TrainingError, TrainingOptions
from predictor.learning.selection.search import FITNESS_FOLDS, FITNESS_NEIGHBOURS, fitness_of, select

_DEFAULTS = TrainingOptions()


class _Selector(SelectorMixin, BaseEstimator):
    fitness: str
    n_generations: int
    n_neighbors: int
    cv: Any
    random_state: Any

    def _search(self, X: Any, y: Any, **settings: Any) -> Self:
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        options = TrainingOptions(
            fitness=self.fitness,
            generations=self.n_generations,
            k=self.n_neighbors,
            seed=int(seed),
            **settings,
        )
        options.check()
        table = read_training(self, X, y)
        if len(table.classes) < 2:
            raise TrainingError("Selection needs at least two classes, and y has one class.")
        fitness = fitness_of(
            self.fitness,
            table.values,
            table.levels,
            table.outcomes,
            options.seed,
            k=self.n_neighbors,
            folds=self._folds(table),
        )
        selection = select(fitness, np.zeros(len(table.levels), bool), options)
        self.subsets_ = selection.subsets
        self.support_ = selection.subsets[0]
        self.best_score_ = selection.merit
        self.history_ = selection.history
        self.n_evaluations_ = selection.evaluations
        return self

    def _folds(self, table: TrainingTable) -> int | Ints:
        if isinstance(self.cv, int | np.integer) and self.cv >= 2:
            return int(self.cv)
        tests = [test for _, test in check_cv(self.cv).split(table.values, table.outcomes)]
        rows = np.concatenate(tests)
        if not np.array_equal(np.sort(rows), np.arange(len(table.outcomes))):
            raise TrainingError("cv must put each row in exactly one test fold.")
        return np.repeat(np.arange(len(tests)), list(map(len, tests)))[np.argsort(rows)]

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        return self.support_

    def transform(self, X: Any) -> Any:
        """Returns the chosen columns. A DataFrame stays one, so that the next step knows its categories."""
        if not hasattr(X, "iloc"):
            return super().transform(X)
        check_is_fitted(self)
        validate_data(self, X, reset=False, skip_check_array=True)
        return X.iloc[:, self.support_]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class PSOSelector(_Selector):
    """Chooses features by particle swarm optimisation. The defaults are the paper's.

    X is an array or a DataFrame, and may have `category` columns and missing values.

    Parameters
    ----------
    fitness : {"cfs", "regression", "knn"}, default="cfs"
        Correlation-based selection; a ridge regression's AIC, which suits `CaseKNN` best; or the
        cross-validated accuracy of `PaperKNN`.
    n_particles : int, default=100
    n_generations : int, default=50
    v_max : float, default=None
        The largest velocity. Giving it chooses the velocity form of PSO in place of the geometric one.
    n_neighbors : int, default=5
        For the "knn" fitness.
    cv : int or splitter, default=10
        For the "knn" fitness. It must put each row in exactly one test fold.
    random_state : int, RandomState or None, default=1

    Attributes
    ----------
    support_ : ndarray of shape (n_features,)
        Whether each column is in the best subset.
    subsets_ : ndarray of shape (n_subsets, n_features)
        The best few distinct subsets, best first.
    best_score_ : float
    history_ : list of dict
        Each generation's "best" and "mean" score.
    n_evaluations_ : int
        The distinct subsets that were scored.

    Examples
    --------
    >>> X = [[row % 7, row] for row in range(40)]
    >>> PSOSelector().fit(X, [row >= 20 for row in range(40)]).get_support().tolist()
    [False, True]
    """

    def __init__(
        self,
        *,
        fitness: str = "cfs",
        n_particles: int = _DEFAULTS.particles,
        n_generations: int = _DEFAULTS.generations,
        v_max: float | None = None,
        n_neighbors: int = FITNESS_NEIGHBOURS,
        cv: Any = FITNESS_FOLDS,
        random_state: Any = _DEFAULTS.seed,
    ) -> None:
        self.fitness = fitness
        self.n_particles = n_particles
        self.n_generations = n_generations
        self.v_max = v_max
        self.n_neighbors = n_neighbors
        self.cv = cv
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        form = {"search": "pso"} if self.v_max is None else {"search": "velocity_pso", "v_max": self.v_max}
        return self._search(X, y, particles=self.n_particles, **form)


class GASelector(_Selector):
    """Chooses features by a genetic search, with WEKA's crossover and mutation rates.

    Parameters
    ----------
    population_size : int, default=100
    fitness, n_generations, n_neighbors, cv, random_state
        As for `PSOSelector`.

    Attributes
    ----------
    As for `PSOSelector`.
    """

    def __init__(
        self,
        *,
        fitness: str = "cfs",
        population_size: int = _DEFAULTS.particles,
        n_generations: int = _DEFAULTS.generations,
        n_neighbors: int = FITNESS_NEIGHBOURS,
        cv: Any = FITNESS_FOLDS,
        random_state: Any = _DEFAULTS.seed,
    ) -> None:
        self.fitness = fitness
        self.population_size = population_size
        self.n_generations = n_generations
        self.n_neighbors = n_neighbors
        self.cv = cv
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        return self._search(X, y, search="genetic", particles=self.population_size)
