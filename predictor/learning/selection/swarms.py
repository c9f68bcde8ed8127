"""These three searches over subsets of findings each yield one generation after another, without end.

They are given `rank`, which scores a whole generation at once: higher is better.
"""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.random import Generator

from predictor.clinical.cases import Bools, Floats

Rank = Callable[[Bools], Floats]

# The paper's settings. A bit that neither stays nor follows the swarm follows the particle's own best.
STAYS, FOLLOWS_SWARM, FLIPS = 0.33, 0.33, 0.01
# Kennedy and Eberhart's pull towards each best position.
PULL = 2.0
# The defaults of WEKA's genetic search.
CROSSES, MUTATES = 0.6, 0.033


def scatter(random: Generator, particles: int, findings: int) -> Bools:
    """Returns a first generation with subsets of every size. Coin tosses would give only middling sizes."""
    return random.random((particles, findings)) < random.random((particles, 1))


class _Memory:
    """This class remembers the best position that each particle has reached."""

    def __init__(self, positions: Bools) -> None:
        self.positions = positions.copy()
        self.ranks = np.full(len(positions), -np.inf)

    def note(self, positions: Bools, ranks: Floats) -> None:
        better = ranks > self.ranks
        self.positions[better], self.ranks[better] = positions[better], ranks[better]

    @property
    def leader(self) -> Bools:
        return self.positions[self.ranks.argmax()]


def geometric_pso(positions: Bools, rank: Rank, random: Generator) -> Iterator[Bools]:
    """Runs geometric PSO (Moraglio, Di Chio and Poli, 2007).

    A move is a crossover of three parents, and then a mutation.
    """
    best = _Memory(positions)
    while True:
        best.note(positions, rank(positions))
        yield positions
        parent, flip = random.random((2, *positions.shape), np.float32)
        followed = np.where(parent < STAYS + FOLLOWS_SWARM, best.leader, best.positions)
        positions = np.where(parent < STAYS, positions, followed) ^ (flip < FLIPS)


def velocity_pso(positions: Bools, rank: Rank, random: Generator, v_max: float) -> Iterator[Bools]:
    """Runs binary PSO (Kennedy and Eberhart, 1997), where a velocity is the log-odds that its bit is set."""
    best = _Memory(positions)
    velocities = np.zeros(positions.shape)
    while True:
        best.note(positions, rank(positions))
        yield positions
        own, swarm, draw = random.random((3, *positions.shape))
        here = positions.astype(np.float64)
        velocities += PULL * (own * (best.positions - here) + swarm * (best.leader - here))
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
        points = np.where(random.random(size) < CROSSES, random.integers(findings + 1, size=size), findings)
        children = np.where(np.arange(findings) < points[:, None], mothers, fathers)
        children ^= random.random(children.shape) < MUTATES
        children[0] = population[ranks.argmax()]
        population = children
