"""Defines three searches over subsets of findings. Each yields one generation after another, without end.

They are given `rank`, which scores a whole generation at once: higher is better.
"""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.random import Generator

from predictor.clinical.cases import Bools, Floats

Rank = Callable[[Bools], Floats]

# The paper's settings: the chances that a bit stays, copies the global best, or is flipped. A bit that
# neither stays nor copies the global best copies the particle's own best.
INERTIA_WEIGHT, SOCIAL_WEIGHT, PSO_MUTATION_RATE = 0.33, 0.33, 0.01
# Kennedy and Eberhart's acceleration coefficient, towards each best position.
ACCELERATION = 2.0
# The defaults of WEKA's genetic search.
CROSSOVER_RATE, GENETIC_MUTATION_RATE = 0.6, 0.033


def initial_population(random: Generator, particles: int, findings: int) -> Bools:
    """Returns a first generation with subsets of every size. Coin tosses would give only middling sizes."""
    return random.random((particles, findings)) < random.random((particles, 1))


class _PersonalBests:
    """Remembers the best position that each particle has reached."""

    def __init__(self, positions: Bools) -> None:
        self.positions = positions.copy()
        self.ranks = np.full(len(positions), -np.inf)

    def update(self, positions: Bools, ranks: Floats) -> None:
        better = ranks > self.ranks
        self.positions[better], self.ranks[better] = positions[better], ranks[better]

    @property
    def global_best(self) -> Bools:
        return self.positions[self.ranks.argmax()]


def geometric_pso(positions: Bools, rank: Rank, random: Generator) -> Iterator[Bools]:
    """Runs geometric PSO (Moraglio, Di Chio and Poli, 2007).

    A move is a crossover of three parents, and then a mutation.
    """
    best = _PersonalBests(positions)
    while True:
        best.update(positions, rank(positions))
        yield positions
        parent, flip = random.random((2, *positions.shape), np.float32)
        followed = np.where(parent < INERTIA_WEIGHT + SOCIAL_WEIGHT, best.global_best, best.positions)
        positions = np.where(parent < INERTIA_WEIGHT, positions, followed) ^ (flip < PSO_MUTATION_RATE)


def velocity_pso(positions: Bools, rank: Rank, random: Generator, v_max: float) -> Iterator[Bools]:
    """Runs binary PSO (Kennedy and Eberhart, 1997), where a velocity is the log-odds that its bit is set."""
    best = _PersonalBests(positions)
    velocities = np.zeros(positions.shape)
    while True:
        best.update(positions, rank(positions))
        yield positions
        own, swarm, draw = random.random((3, *positions.shape))
        here = positions.astype(np.float64)
        velocities += ACCELERATION * (own * (best.positions - here) + swarm * (best.global_best - here))
        velocities = velocities.clip(-v_max, v_max)
        positions = draw < 1 / (1 + np.exp(-velocities))


def genetic(population: Bools, rank: Rank, random: Generator) -> Iterator[Bools]:
    """Runs a genetic algorithm with tournaments of two, one-point crossover, and one elite survivor."""
    size, findings = population.shape
    while True:
        ranks = rank(population)
        yield population
        one, other = random.integers(size, size=(2, 2, size))
        mothers, fathers = population[np.where(ranks[one] >= ranks[other], one, other)]
        points = np.where(
            random.random(size) < CROSSOVER_RATE, random.integers(findings + 1, size=size), findings
        )
        children = np.where(np.arange(findings) < points[:, None], mothers, fathers)
        children ^= random.random(children.shape) < GENETIC_MUTATION_RATE
        children[0] = population[ranks.argmax()]
        population = children
