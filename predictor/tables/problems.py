"""Describes what is wrong with a file and where, and words the lists and counts in such messages."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from predictor.clinical.cases import Ints

MOST_PROBLEMS = 50


@dataclass(frozen=True)
class Problem:
    line: int | None  # counted from 1, as an editor or a spreadsheet shows it
    column: str | None
    message: str

    def __str__(self) -> str:
        place = [f"line {self.line}"] if self.line else []
        place += [f"column “{self.column}”"] if self.column else []
        where = ", ".join(place)
        return f"{where[0].upper()}{where[1:]}: {self.message}" if where else self.message


class Refusal(Exception):
    """Is raised for a file that cannot be read until its problems are corrected."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = list(problems)[:MOST_PROBLEMS]
        super().__init__(self.problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))

    @classmethod
    def because(cls, message: str, line: int | None = None) -> Self:
        return cls([Problem(line, None, message)])


def quoted(text: str) -> str:
    return f"“{text}”" if len(text) <= 60 else f"“{text[:59]}…”"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: "Sequence[object] | Ints", most: int = 5) -> str:
    """Joins items into a phrase, such as "3, 8 and 12" or "3, 8, 12, 13, 20 and 41 more"."""
    shown = [str(item) for item in items[:most]]
    if len(items) > most:
        shown.append(f"{len(items) - most:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def on_lines(lines: "Sequence[int] | Ints") -> str:
    return f"line{'' if len(lines) == 1 else 's'} {listed(lines)}"
