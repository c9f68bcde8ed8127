"""Reads a column's cells as numbers. Each spelling is read by itself, whatever else the column holds."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from predictor.clinical import numerals
from predictor.clinical.cases import Bools, Floats
from predictor.clinical.finding import Finding
from predictor.clinical.units import is_unit, unit_key
from predictor.tables import words
from predictor.tables.cells.headers import stated_unit
from predictor.tables.marks import STORED_NUMBER
from predictor.tables.table import Column

# Nearly every cell is like this, and needs none of the slower reading.
_PLAIN = re.compile(r"-?(?![1-9]\d{0,2}[.,]\d{3}$)\d{1,15}(?:([.,])\d+)?", re.ASCII).fullmatch
_ALL_PLAIN = re.compile(
    r"(?:-?(?![1-9]\d{0,2}\.\d{3}(?!\d))\d{1,15}+(?:\.\d++)?(?:\|(?!$)|\Z))++", re.ASCII
).fullmatch
_HIGHEST_GRADE = 5
_BLOCK = 2_000  # spellings


def numeral(cell: str) -> numerals.Numeral | None:
    """Parses a cell that is a number, alone or with a unit. Returns None for any other cell."""
    found = numerals.numeral(words.tidy(cell))
    if not found or (found.unit and not is_unit(found.unit)):
        return None
    if STORED_NUMBER in cell and "." in found.readings:
        return found._replace(readings={".": found.readings["."]})
    return found


def is_number(cell: str) -> bool:
    return cell.isdecimal() or numeral(cell) is not None


@dataclass(eq=False)
class Numbers:
    """Holds a column's cells as numbers. Each array has an entry for each of the column's spellings."""

    column: Column
    values: Floats  # with a point as the decimal mark, where that is in doubt; NaN if it is no number
    missing: Bools
    bounds: Bools  # as in "<5"
    pairs: Bools  # as in "172/90", whose value is the first
    clocks: Bools  # as in "8:07", whose value is in minutes
    with_comma: dict[int, float] = field(default_factory=dict)  # the other reading of "1,250" or "1.250"
    nones: list[int] = field(default_factory=list)  # among the missing, "none", which may also mean 0
    marks: set[str] = field(default_factory=set)  # the decimal marks that some cell leaves no doubt of
    units: dict[str, list[int]] = field(default_factory=dict)  # the spellings that carry each unit

    def rows(self, spellings: Bools) -> int:
        """Counts the rows whose cell is one of the chosen spellings."""
        return int(self.column.counts[spellings].sum())

    @cached_property
    def share(self) -> float:
        """Returns the share of the filled cells that are numbers."""
        return self.rows(~np.isnan(self.values)) / max(1, self.rows(~self.missing))

    @property
    def commonest_unit(self) -> str:
        rows = Counter({unit: self.column.counts[at].sum() for unit, at in self.units.items()})
        return rows.most_common(1)[0][0] if rows else ""

    def are_grades_of(self, finding: Finding) -> bool:
        """Returns whether the column holds grades such as 0 to 3, where the finding runs into the hundreds.

        Real calcium scores from 1 to 5 are rare, so two of them with nothing higher are already suspect,
        unless the header states a unit.
        """
        graded = (self.values >= 0) & ~np.isin(self.values, (9, 99, 999))  # the others mean "not recorded"
        grades = self.values[graded]
        return bool(
            finding.known
            and not finding.options
            and finding.maximum >= 100
            and not stated_unit(self.column.source)
            and self.rows(graded & (self.values > 0)) >= 2
            and grades.min() <= 2
            and grades.max() <= _HIGHEST_GRADE
            and not (grades % 1).any()
        )

    def read(self, decimal_mark: str) -> Floats:
        values = self.values.copy()
        if decimal_mark == ",":
            values[list(self.with_comma)] = list(self.with_comma.values())
        return values

    def decimal_mark(self, marks_in_file: set[str]) -> str | None:
        """Returns the column's decimal mark, or None if nothing in the file says how to read "1,250"."""
        if not self.with_comma:
            return "."
        commas = any("," in self.column.spellings[at] for at in self.with_comma)
        # 1.250 beside 950 is likelier to be a thousand than a fraction.
        suspect = "," in marks_in_file or (self.values[self.values % 1 == 0] >= 100).any()
        if not commas and ("." in self.marks or not suspect):
            return "."
        marks = self.marks or marks_in_file
        return next(iter(marks)) if len(marks) == 1 else None


def read_numbers(column: Column) -> Numbers:
    size = len(column.spellings)
    numbers = Numbers(column, np.full(size, np.nan), *np.zeros((4, size), dtype=bool))
    for start in range(0, size, _BLOCK):
        _read_block(numbers, start, column.spellings[start : start + _BLOCK].tolist())
    return numbers


def marks_in(columns: Iterable[Numbers]) -> set[str]:
    """Returns the decimal marks that a file's number columns use."""
    return {mark for numbers in columns if numbers.share > 0.5 for mark in numbers.marks}


def _read_block(numbers: Numbers, start: int, block: list[str]) -> None:
    values = numbers.values
    joined = "|".join(block)
    if _ALL_PLAIN(joined) and joined.count("|") < len(block) and ("." in numbers.marks or "." not in joined):
        values[start : start + len(block)] = list(map(float, block))
        return
    for at, cell in enumerate(block, start):
        if plain := _PLAIN(cell):
            values[at] = float(cell.replace(",", "."))
            if mark := plain[1]:
                numbers.marks.add(mark)
        elif words.is_missing(cell):
            numbers.missing[at] = True
        elif cell.strip().casefold() == "none":
            numbers.missing[at] = True
            numbers.nones.append(at)
        elif not cell[0].isalpha() and (found := numeral(cell)):
            first, *other = set(found.readings.values())
            values[at] = found.readings.get(".", first)
            numbers.bounds[at], numbers.pairs[at], numbers.clocks[at] = found.bound, found.pair, found.clock
            if other:
                numbers.with_comma[at] = found.readings[","]
            elif len(found.readings) == 1:
                numbers.marks.update(found.readings)
            if found.unit:
                numbers.units.setdefault(unit_key(found.unit), []).append(at)
