"""Holds past patients as arrays of codes: cases have an outcome, and untested patients have none."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from predictor.clinical import archive
from predictor.clinical.finding import Finding
from predictor.clinical.known import stored_finding

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

# Format 2 added to each finding the keys that `StoredFinding` marks, and format 3 added `untested`.
FORMAT = 3


class Incompatible(ValueError):
    """Two tables give one name to different things."""


@dataclass(frozen=True, eq=False)
class Cases:
    findings: tuple[Finding, ...]
    values: Floats  # case by finding, NaN where it was not recorded
    classes: tuple[str, ...]  # of two classes, the second is the event
    outcomes: Ints  # positions in `classes`
    # Only for patients who were assessed on this site: a random number that is theirs in every dataset.
    identities: Ints | None = None
    # The patients who have no outcome, in the same columns as `values`. They are not cases: they only show
    # who came to the clinic, so that learning can correct for who was tested.
    untested: Floats = field(default_factory=lambda: np.empty(0))
    untested_identities: Ints | None = None  # as `identities`, for the rows of `untested`

    def __post_init__(self) -> None:
        if not len(self.untested):
            object.__setattr__(self, "untested", np.empty((0, len(self.findings))))

    def __len__(self) -> int:
        return len(self.outcomes)

    @property
    def names(self) -> list[str]:
        return [finding.name for finding in self.findings]

    @property
    def levels(self) -> Ints:
        """Returns the number of options of each finding; 0 for a number."""
        return np.array([len(finding.options) for finding in self.findings], dtype=np.int64)

    def rows(self, chosen: Ints | Bools) -> Self:
        """Keeps the chosen cases, and all the untested patients."""
        identities = None if self.identities is None else self.identities[chosen]
        return replace(
            self, values=self.values[chosen], outcomes=self.outcomes[chosen], identities=identities
        )

    def untested_as_cases(self) -> "Cases":
        """Returns the untested patients as a table of their own, in which all have the same outcome."""
        outcomes = np.zeros(len(self.untested), np.int64)
        return Cases(self.findings, self.untested, ("untested",), outcomes, self.untested_identities)

    def with_untested(self, chosen: Ints | Bools) -> Self:
        """Keeps all the cases, and the chosen untested patients."""
        identities = None if self.untested_identities is None else self.untested_identities[chosen]
        return replace(self, untested=self.untested[chosen], untested_identities=identities)

    def columns(self, names: Iterable[str]) -> Self:
        positions = [self.names.index(name) for name in names]
        findings = tuple(self.findings[position] for position in positions)
        values, untested = self.values[:, positions], self.untested[:, positions]
        return type(self)(findings, values, self.classes, self.outcomes, untested=untested)

    def recode(self, findings: Sequence[Finding], classes: Sequence[str]) -> "Cases":
        """Translates the cases into other findings' codes.

        What those cannot express becomes "not recorded".
        """
        if unknown := [name for name in self.classes if name not in classes]:
            raise Incompatible(f"The outcome “{unknown[0]}” is not one of: {', '.join(classes)}.")
        outcomes = np.array([classes.index(name) for name in self.classes])[self.outcomes]
        values, untested = (recoded(each, self.findings, findings) for each in (self.values, self.untested))
        return Cases(tuple(findings), values, tuple(classes), outcomes, untested=untested)

    def to_bytes(self) -> bytes:
        header = {"findings": [finding.to_json() for finding in self.findings], "classes": self.classes}
        names = ("values", "outcomes", "identities", "untested", "untested_identities")
        arrays = {name: getattr(self, name) for name in names}
        return archive.pack(FORMAT, header, {name: each for name, each in arrays.items() if each is not None})

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        header, arrays = archive.unpack(stored, FORMAT)
        findings = tuple(map(stored_finding, header["findings"]))
        return cls(findings=findings, classes=tuple(header["classes"]), **arrays)


def recoded(values: Floats, findings: Sequence[Finding], targets: Sequence[Finding]) -> Floats:
    """Translates patients' codes from the columns of `findings` into those of `targets`."""
    translated = np.full((len(values), len(targets)), np.nan)
    own = {finding.name: (finding, values[:, at]) for at, finding in enumerate(findings)}
    for position, target in enumerate(targets):
        if target.name not in own:
            continue
        source, column = own[target.name]
        _check_alike(source, target)
        if source.options:
            codes = {option.name: code for code, option in enumerate(target.options)}
            lookup = np.array([*(codes.get(option.name, np.nan) for option in source.options), np.nan])
            column = lookup[np.nan_to_num(column, nan=-1).astype(int)]
        translated[:, position] = column
    return translated


def combine(parts: Sequence[Cases]) -> Cases:
    """Joins tables, with all their findings and options. A finding that a part lacks is "not recorded"."""
    if len(parts) == 1:
        return parts[0]
    findings = merged(finding for part in parts for finding in part.findings)
    classes = tuple(dict.fromkeys(name for part in parts for name in part.classes))
    parts = [part.recode(findings, classes) for part in parts]
    return Cases(
        parts[0].findings,
        np.concatenate([part.values for part in parts]),
        classes,
        np.concatenate([part.outcomes for part in parts]),
        untested=np.concatenate([part.untested for part in parts]),
    )


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """Returns one finding for each name: the first, with the options of the later ones added."""
    by_name: dict[str, Finding] = {}
    for finding in findings:
        first = by_name.setdefault(finding.name, finding)
        _check_alike(finding, first)
        names = {option.name for option in first.options}
        added = tuple(option for option in finding.options if option.name not in names)
        if added:  # then it is no longer what its definition says, and its options have no order
            options = first.options + added
            by_name[finding.name] = replace(first, options=options, known=False, direction=0, ranks=())
    return list(by_name.values())


def _check_alike(source: Finding, target: Finding) -> None:
    if source.kind != target.kind or source.unit.casefold() != target.unit.casefold():
        ways = (
            f"a {each.kind} in {each.unit}" if each.unit else f"a {each.kind}" for each in (target, source)
        )
        raise Incompatible(f"“{target.label}” is {' in one, and '.join(ways)} in the other.")
