"""Defines the stored form of a codebook. It names findings, and its caller supplies their definitions."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, Self

from predictor.tables.documents import from_document, to_document

MISSING = "missing"  # as a value's meaning: not recorded
BLANK = ""  # as a value: an empty cell

# Why a cell gives no value: it is no number or option, it is beyond the finding's limits, it is a limit such
# as "<5", or it is two numbers such as "1,250".
Fault = Literal["unreadable", "impossible", "bounds", "ambiguous"]
Repeated = Literal["first", "last"]


@dataclass(frozen=True)
class Entry:
    """An entry says how one column is read as one finding.

    An entry with only `source` and `name` reads only plain words, and numbers in a stated or the usual unit.
    """

    source: str  # the header
    name: str  # the finding's
    # From a value's `words.key` to an option's name, or to MISSING.
    meanings: Mapping[str, str] = field(default_factory=dict, hash=False)
    unit: str = ""  # of the numbers that give none, unless the header does
    own_unit: str = ""  # what the file calls an ordinary finding's unit, where the admin renamed it
    decimal_mark: str = ""
    negated: bool = False
    uses_bounds: bool = False  # "<5" is read as 5
    # Cells with these faults are read as not recorded, and are no error.
    treated_as_missing: tuple[Fault, ...] = field(default=(), metadata={"key": "forgiven"})


@dataclass(frozen=True)
class Codebook:
    """A codebook records what an admin confirmed about each column of a file."""

    entries: tuple[Entry, ...]
    outcome: Entry | None = None  # its meanings are the names of classes
    left_out: tuple[str, ...] = ()  # headers
    encoding: str = ""  # of a text file that is not Unicode
    repeated: Repeated | None = None  # which value counts, where a REDCap record has several
    identifiers: tuple[str, ...] = ()  # those of `left_out` that say who a patient is

    @property
    def headers(self) -> set[str]:
        outcome = [self.outcome.source] if self.outcome else []
        return {*(entry.source for entry in self.entries), *outcome, *self.left_out}

    def to_json(self) -> dict[str, object]:
        return to_document(self)

    @classmethod
    def from_json(cls, stored: Mapping[str, object]) -> Self:
        return from_document(cls, stored)
