"""The interface of a vote rule: how stored cases become a probability.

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
    """The stored cases as every rule is given them."""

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
        """Patients as points in `index`."""

    @abstractmethod
    def solve(self, recorded: Bools) -> Solved:
        """`recorded` is pattern by finding."""

    def solve_nearby(self, recorded: Bools) -> Solved:
        """The same, for patterns that each differ from the first by a finding or two."""
        return self.solve(recorded)

    @abstractmethod
    def views(self, solved: Solved) -> Singles:
        """The kernel's views: each member's, for one pattern after another."""

    @abstractmethod
    def estimates(self, points: Singles, patterns: Ints, solved: Solved, *, interval: bool) -> Floats:
        """The probabilities, patient by class, and after them the interval's two ends if wanted.

        `patterns` holds each patient's position in `solved`.
        """

    @abstractmethod
    def neighbours(self, found: Found, point: Singles, solved: Solved) -> Neighbours:
        """For a patient of the first pattern, whose k nearest by each member are the first queries found."""

    @abstractmethod
    def to_fields(self) -> Arrays: ...

    @classmethod
    @abstractmethod
    def from_fields(cls, fields: Arrays, placed: PlacedCases) -> Self: ...

    def shown(self, distances: Floats) -> Floats:
        """The kernel's distances as a reader knows them."""
        return distances


def patterns_held(bytes_each: int) -> int:
    return min(max(PATTERN_BYTES // max(bytes_each, 1), 1), MOST_PATTERNS)
