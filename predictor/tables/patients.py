"""A table of patients to be scored. Nobody is there to ask, so whatever is in doubt is that row's error."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType

import numpy as np

from predictor.clinical.cases import Floats, Ints
from predictor.clinical.finding import Finding
from predictor.clinical.known import KNOWN, UCI_LAYOUT
from predictor.tables.cells import words
from predictor.tables.cells.headers import split_unit, usual_finding
from predictor.tables.cells.numerals import Numbers, marks_in, read_numbers
from predictor.tables.cells.personal import identifies_records
from predictor.tables.cells.recognition import ENOUGH_TO_JUDGE, fits, has_own_name, in_template_order
from predictor.tables.meaning.measurements import is_known
from predictor.tables.patient_cells import read_cells
from predictor.tables.problems import Problem, Refusal, listed, quoted
from predictor.tables.table import Table


@dataclass(frozen=True, eq=False)
class Patients:
    values: Floats  # row by finding, in the file's order; NaN where it is not recorded, or is in error
    lines: Ints
    errors: dict[int, list[Problem]]  # by row; such a row must not be scored
    found: tuple[str, ...]  # the findings that have a column
    ignored: tuple[str, ...]  # the headers of the other columns
    references: list[str] | None  # the cells of a `reference` or identifier column
    notes: tuple[Problem, ...]  # conversions, and what was passed over

    def __len__(self) -> int:
        return len(self.lines)


def read_patients(
    table: Table, findings: Sequence[Finding], aliases: Mapping[str, str] = MappingProxyType({})
) -> Patients:
    """`aliases` gives the names of the columns that the model was trained from, by their headers."""
    columns = [read_numbers(column) for column in table.columns]
    notes = list(table.notes)
    chosen = _choose_columns(table, columns, findings, aliases, notes)
    if not chosen:
        names = listed([finding.name for finding in findings], most=len(KNOWN))
        raise Refusal.because(f"No column is recognised. The first row must name some of these: {names}.")
    marks = marks_in(chosen.values())
    values = np.full((len(table), len(findings)), np.nan)
    errors = {row: [problem] for row, problem in table.damaged.items()}
    for position, finding in enumerate(findings):
        if numbers := chosen.get(finding.name):
            column = numbers.column
            coded, faults, note = read_cells(finding, numbers, marks)
            values[:, position] = coded[column.codes]
            notes += [Problem(None, column.source, note)] if note else []
            rows = np.flatnonzero(np.isin(column.codes, list(faults)))
            for row, line, code in zip(
                *(each.tolist() for each in (rows, table.lines[rows], column.codes[rows])), strict=True
            ):
                errors.setdefault(row, []).append(Problem(line, column.source, faults[code]))
    used = {numbers.column for numbers in chosen.values()}
    others = [column for column in table.columns if column not in used]
    identifiers = [column for column in others if identifies_records(column.source)]
    reference = min(identifiers, key=lambda column: "reference" not in column.source.casefold(), default=None)
    return Patients(
        values,
        table.lines,
        dict(sorted(errors.items())),
        tuple(finding.name for finding in findings if finding.name in chosen),
        tuple(column.source for column in others if column is not reference),
        reference.cells() if reference else None,
        tuple(notes),
    )


def _choose_columns(
    table: Table,
    columns: list[Numbers],
    findings: Sequence[Finding],
    aliases: Mapping[str, str],
    notes: list[Problem],
) -> dict[str, Numbers]:
    accepted = {finding.name for finding in findings}
    if not table.has_header and in_template_order(columns) and accepted & KNOWN.keys():
        notes.append(Problem(None, None, "There is no header. The columns are read in the template's order."))
        return {name: numbers for name, numbers in zip(UCI_LAYOUT, columns, strict=False) if name in accepted}
    if not table.has_header and len(columns) < len(aliases or accepted - KNOWN.keys()):
        return {}  # the model's columns go by position, and nothing says which of them are left out
    ordinary = [finding for finding in findings if not is_known(finding)]
    own = {finding.name: finding.name for finding in ordinary}
    exact = {words.key(header): name for header, name in aliases.items()}
    loose = {
        words.squeezed(split_unit(text)[0]): each.name
        for each in ordinary
        for text in (each.label, each.name)
    }
    # The surest first. A model's own "cholesterol", graded 1 to 3, comes before the known finding's name.
    ways: list[Callable[[str], str | None]] = [
        lambda header: aliases.get(header) or own.get(header),
        lambda header: exact.get(words.key(header)),
        lambda header: loose.get(words.squeezed(split_unit(header)[0]) or header),
        lambda header: header.casefold(),
        usual_finding,
    ]
    chosen: dict[str, Numbers] = {}
    remaining = list(columns)
    for way in ways:
        found: dict[str, Numbers] = {}
        for numbers in list(remaining):
            name = way(numbers.column.source)
            if name is None or name not in accepted or name in chosen:
                continue
            remaining.remove(numbers)
            if way is usual_finding and _is_something_else(KNOWN[name], numbers):
                message = (
                    f"Its name suggests {quoted(KNOWN[name].label)}, but its values do not. It is not used."
                )
                notes.append(Problem(None, numbers.column.source, message))
            elif found.setdefault(name, numbers) is not numbers:
                raise _twice(name, found[name], numbers)
        chosen |= found
    for name, numbers in chosen.items():
        for other in remaining:
            if other.column.source == f"{numbers.column.source} (2)":
                raise _twice(name, numbers, other)
    return chosen


def _is_something_else(finding: Finding, numbers: Numbers) -> bool:
    enough = numbers.rows(~numbers.missing) >= ENOUGH_TO_JUDGE
    return enough and not has_own_name(finding, numbers.column.source) and not fits(finding, numbers)


def _twice(name: str, first: Numbers, second: Numbers) -> Refusal:
    both = listed([quoted(first.column.source), quoted(second.column.source)])
    return Refusal.because(f"The columns {both} could each be {name}. Remove one, or rename it.")
