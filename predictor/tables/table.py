"""Defines a table, which holds a file's cells as text before any meaning is given to them."""

import hashlib
import json
from collections.abc import Container, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from predictor.clinical.cases import Ints
from predictor.tables import words
from predictor.tables.limits import LONGEST_NAME, MOST_OPTIONS
from predictor.tables.problems import Problem

# A column with more spellings than this cannot be a category, so they are never compared with each other.
MOST_SPELLINGS = 1_000

DeclaredRole = Literal["", "class", "ignored"]
GROUP_SEPARATOR = " / "


@dataclass(frozen=True)
class Values:
    """Lists a column's distinct values, with spellings of one value merged and missing markers left out."""

    keys: list[str]
    shown: list[str]  # the commonest spelling of each
    counts: list[int]
    of_spelling: Ints  # each spelling's position in `keys`; -1 if it is missing


@dataclass(frozen=True, eq=False)
class Column:
    """A column is dictionary-encoded: it stores each distinct text (a spelling) once, and a code per row."""

    source: str  # the header, made unique
    named: bool  # False if the file gives it no header
    spellings: NDArray[Any]  # of strings; in a column of very many, one may be listed more than once
    codes: NDArray[np.unsignedinteger]  # each row's position in `spellings`
    declared_category: bool = False  # by the file's format, whatever its cells look like
    declared_role: DeclaredRole = ""  # by an Orange file
    description: str = ""  # the variable's label in an SPSS, Stata or SAS file
    group: str = ""  # the upper of two header rows: "Rest", where `source` is "Rest / SBP"

    @property
    def heading(self) -> str:
        """Returns the header without its group."""
        return self.source.removeprefix(self.group + GROUP_SEPARATOR)

    def cell(self, row: int) -> str:
        return words.tidy(self.spellings[self.codes[row]])

    def cells(self) -> list[str]:
        spellings = [words.tidy(spelling) for spelling in self.spellings.tolist()]
        return [spellings[code] for code in self.codes.tolist()]

    def holds(self, value: str) -> bool:
        return self.values is not None and words.key(value) in self.values.keys

    def has_at_most(self, most: int) -> bool:
        """Tells whether the column has at most `most` distinct values. Keep `most` within MOST_SPELLINGS."""
        return len(self.spellings) <= most or (self.values is not None and len(self.values.keys) <= most)

    @property
    def could_be_category(self) -> bool:
        """Tells whether the column's values are few enough, and short enough, to be a category's options."""
        if self.values is None or len(self.values.keys) > MOST_OPTIONS:
            return False
        return all(len(key) <= LONGEST_NAME for key in self.values.keys)

    def at_rows(self, rows: Ints) -> Self:
        """Returns a column of these rows' cells, without the spellings that none of them has."""
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        return replace(self, spellings=self.spellings[used], codes=codes.astype(self.codes.dtype))

    def rows_with(self, keys: Container[str]) -> int:
        pairs = zip(self.values.keys, self.values.counts, strict=True) if self.values else ()
        return sum(count for key, count in pairs if key in keys)

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.codes, minlength=len(self.spellings))

    @cached_property
    def values(self) -> Values | None:
        if len(self.spellings) > MOST_SPELLINGS:
            return None
        found: dict[str, list[int]] = {}
        for position in np.argsort(-self.counts, kind="stable").tolist():
            if not words.is_missing(spelling := self.spellings[position]):
                found.setdefault(words.key(spelling), []).append(position)
        keys = sorted(found, key=lambda key: (len(key) if key.isdecimal() else np.inf, key))
        of_spelling = np.full(len(self.spellings), -1)
        for position, key in enumerate(keys):
            of_spelling[found[key]] = position
        shown = [key if key.isdecimal() else words.tidy(self.spellings[found[key][0]]) for key in keys]
        counts = self.counts.tolist()
        return Values(keys, shown, [sum(counts[at] for at in found[key]) for key in keys], of_spelling)


@dataclass(frozen=True, eq=False)
class Table:
    columns: tuple[Column, ...]
    lines: Ints  # where each row starts in the file
    notes: tuple[Problem, ...] = ()  # what was passed over: titles, totals, other sheets
    # The damaged rows' problems, by row. All their cells but the first are left empty.
    damaged: Mapping[int, Problem] = field(default_factory=dict)
    encoding: str = ""  # of text that is not Unicode; otherwise empty

    def __len__(self) -> int:
        return len(self.lines)

    def with_note(self, message: str) -> Self:
        return replace(self, notes=(Problem(None, None, message), *self.notes))

    @cached_property
    def headers(self) -> set[str]:
        return {column.source for column in self.columns}

    @property
    def has_header(self) -> bool:
        return any(column.named for column in self.columns)

    @property
    def signature(self) -> str:
        """Returns a hash of the headers, which is equal for files with the same columns."""
        return hashlib.sha256(json.dumps(sorted(self.headers)).encode()).hexdigest()
