"""Defines the interface of a vote rule, which turns stored cases into a probability.

A *pattern* is the set of findings that a patient has recorded. A rule first solves the patterns that it is
asked about, and then scores any number of patients who have them.

A model is stored with its rule's name and version. A change that would alter a stored model's answers is a
new version, and the old one stays, so that stored models go on answering as they did.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Generic, NamedTuple, Self, TypeVar

from predictor.clinical.archive import Arrays
from predictor.clinical.cases import Bools, Floats, Ints
from predictor.learning.kernel.index import Index
from predictor.learning.kernel.search import Found
from predictor.learning.kernel.simd import Singles
from predictor.learning.knn.case_base import CaseBase
from predictor.learning.knn.coordinates import Coordinates

Solved = TypeVar("Solved")

# For the patterns that a model remembers, and for those that a batch holds at once.
PATTERN_BYTES = 16 * 2**20
MOST_PATTERNS = 4096
# In standard deviations: how much further from a patient a stored case's gap is than the mean would be.
GAP_PENALTY = 0.5


@dataclass(frozen=True)
class PlacedCases:
    """Holds what every rule is given: the stored cases, their encoding and their index."""

    base: CaseBase
    coordinates: Coordinates
    index: Index  # of their coordinates
    order: Ints  # of the cases in that index, which takes long to find

    @classmethod
    def of(cls, base: CaseBase, coordinates: Coordinates, points: Singles, order: Ints) -> Self:
        return cls(base, coordinates, base.index(points, order, gap_penalty=GAP_PENALTY), order)


class Neighbours(NamedTuple):
    vote: Ints  # by class: the k nearest cases, with all that tie
    weighted_vote: Floats  # by class: shares of the whole vote
    ranks: Ints  # the cases that are shown, nearest first
    distances: Floats
    weights: Floats  # each one's share of the whole vote


class VoteRule(ABC, Generic[Solved]):
    name: ClassVar[str]
    version: ClassVar[int]
    monotone: ClassVar[bool] = False  # whether a worse finding can never lower the estimate
    euclidean: ClassVar[bool] = False

    index: Index  # in which it finds neighbours
    k: int
    members: int = 1  # the distances that it has for each pattern; several in an ensemble
    patterns_held: int  # how many solved patterns fit in PATTERN_BYTES

    @abstractmethod
    def place(self, values: Floats) -> Singles:
        """Encodes patients as points in `index`."""

    @abstractmethod
    def solve(self, recorded: Bools) -> Solved:
        """Prepares the rule to score these patterns. `recorded` is pattern by finding."""

    def solve_nearby(self, recorded: Bools) -> Solved:
        """Does what `solve` does, for patterns that each differ from the first by a finding or two."""
        return self.solve(recorded)

    @abstractmethod
    def views(self, solved: Solved) -> Singles:
        """Returns the kernel's *views*, which each define one distance, for each pattern and member."""

    @abstractmethod
    def estimates(self, points: Singles, patterns: Ints, solved: Solved, *, interval: bool) -> Floats:
        """Returns the probabilities, patient by class, and then the interval's ends if they are wanted.

        `patterns` holds each patient's position in `solved`.
        """

    @abstractmethod
    def neighbours(self, found: Found, point: Singles, solved: Solved) -> Neighbours:
        """Returns the neighbours and their vote, for a patient of the first pattern.

        The first queries in `found` are that patient's k nearest cases, by each member's distance.
        """

    @abstractmethod
    def to_fields(self) -> Arrays: ...

    @classmethod
    @abstractmethod
    def from_fields(cls, fields: Arrays, placed: PlacedCases) -> Self: ...

    def shown(self, distances: Floats) -> Floats:
        """Converts the kernel's distances into those that a reader is shown."""
        return distances


def patterns_held(bytes_each: int) -> int:
    return min(max(PATTERN_BYTES // max(bytes_each, 1), 1), MOST_PATTERNS)
