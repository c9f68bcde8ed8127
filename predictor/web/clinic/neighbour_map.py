"""A picture with the patient at its centre, and each neighbour at its true distance.

Distances between neighbours are not stored, so direction means only this: each outcome has a sector as wide
as its share of the cases.
"""

import cmath
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

# In the picture's units. The inner ring is a distance of nought, and leaves room for the patient.
INNER, OUTER, EDGE = 44, 138, 150
ROOM_FOR_A_DOT = 15
DIRECTIONS_TRIED = 120


@dataclass(frozen=True)
class Dot:
    x: float
    y: float
    mark: int
    rank: int | None  # for the nearest few


@dataclass(frozen=True)
class Sector:
    path: str
    mark: int


@dataclass(frozen=True)
class Map:
    sectors: list[Sector]
    dots: list[Dot]  # furthest first, so that the nearest are drawn on top
    tied: bool
    rings: tuple[int, ...]


def draw(distances: Sequence[float], marks: Sequence[int], numbered: int) -> Map:
    """The neighbours come nearest first."""
    counts = dict(sorted(Counter(marks).items(), reverse=True))
    edges = [math.tau * (cases / len(marks) - 0.25) for cases in accumulate(counts.values(), initial=0)]
    sectors = dict(zip(counts, pairwise(edges), strict=True))
    furthest = max(distances)
    # With few findings many cases tie for nearest, and the inner ring widens to hold them.
    inner = max(INNER, round(distances.count(distances[0]) * ROOM_FOR_A_DOT / math.tau))
    steps = (np.arange(DIRECTIONS_TRIED) + 0.5) / DIRECTIONS_TRIED
    placed: list[complex] = []
    for distance, mark in zip(distances, marks, strict=True):
        radius = inner + (OUTER - inner) * distance / (furthest or 1)
        start, end = sectors[mark]
        angles = start + (end - start) * steps
        spots = radius * np.exp(1j * angles)
        to_edge = 2 * radius * np.minimum(angles - start, end - angles) if len(sectors) > 1 else np.inf
        to_others = np.abs(spots[:, None] - np.array(placed)).min(axis=1, initial=np.inf)
        placed.append(complex(spots[np.minimum(to_edge, to_others).argmax()]))
    dots = [
        Dot(round(spot.real, 1), round(spot.imag, 1), mark, rank if rank <= numbered else None)
        for rank, (spot, mark) in enumerate(zip(placed, marks, strict=True), 1)
    ]
    wedges = [Sector(_wedge(*angles), mark) for mark, angles in sectors.items()]
    return Map(wedges, dots[::-1], distances[0] == furthest, (inner, (inner + OUTER) // 2, OUTER))


def _wedge(start: float, end: float) -> str:
    """In two arcs, since one cannot make a whole circle."""
    corners = (cmath.rect(EDGE, angle) for angle in (start, (start + end) / 2, end))
    arcs = f"A{EDGE} {EDGE} 0 0 1 ".join(f"{corner.real:.1f} {corner.imag:.1f}" for corner in corners)
    return f"M0 0L{arcs}z"
