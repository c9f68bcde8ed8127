"""Builds the columns of a batch's results that describe each row: its reference, errors and warnings."""

import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import compress

import numpy as np

from predictor.clinical.cases import Bools
from predictor.tables import words
from predictor.tables.cells.headers import RECORD_NUMBER_WORDS, identifies_records, mentions, names_people
from predictor.tables.codebook.decoding import Decoded
from predictor.tables.codebook.mismatches import Mismatch
from predictor.tables.formats.footer import subtotal_rows
from predictor.tables.limits import LONGEST_NAME
from predictor.tables.problems import Problem, counted, listed, quoted
from predictor.tables.table import Column

# A file whose rows all fail alike must not store the same sentences a million times. Past this many rows
# with something to explain, a row only names its columns.
MOST_ROWS_EXPLAINED = 1_000
_MOST_CELLS_EXPLAINED = 5  # in one row
_MOST_COLUMNS_NAMED = 12
_SUBTOTAL = "This row is labelled like a total or an average. If it is a patient's, change its first cell."
_LONG_REFERENCE = f"A reference can have at most {LONGEST_NAME} characters."
_RECORD_NUMBER = re.compile(r"(patient|medical)?(record|hosp|hospital|unit|chart)(id|no|nr|num|number|code)?")
_PATIENT = re.compile(r"(patient(en)?|pat|pt|p|subject|participant)(id|no|nr|num|number|nummer|code|key)?")
_ROW_NUMBER = re.compile(r"(row|serial|sl?|lfd)?(no|nr|num|number)?|index|seq|unnamed0")


@dataclass(frozen=True)
class ReportColumns:
    """Holds the report's columns for some rows. Each list has an item for each row."""

    references: list[str]
    errors: list[str]  # why the row cannot be scored, if it cannot
    warnings: list[str]  # about cells that were read as not recorded, or that play no part and were not read
    not_used: list[str]  # the headers of the cells that hold something and play no part


@dataclass(frozen=True, eq=False)
class _CellMessages:
    column: Column
    by_spelling: dict[int, str]
    rows: Bools


class RowReports:
    """Collects what a batch has to say about each row of a decoded table.

    `used` names the findings that can change a result; a fault in any other is only a warning. `mismatches`
    are the used columns that are in another coding. `identifiers` are the headers that the codebook knows to
    identify a patient.
    """

    def __init__(
        self,
        decoded: Decoded,
        used: Container[str],
        mismatches: Mapping[str, Mismatch],
        identifiers: Container[str],
    ) -> None:
        self._table = decoded.table
        self._errors: list[_CellMessages] = []
        self._warnings: list[_CellMessages] = []
        self._withheld: dict[str, Bools] = {}  # by header, and then by row
        for each in decoded.columns:
            faults, remarks = each.faults(), each.remarks()
            if mismatch := mismatches.get(each.finding.name):
                self._withheld[each.column.source] = mismatch.withheld[each.column.codes]
                faults = {at: why for at, why in faults.items() if not mismatch.withheld[at]}
                remarks = {at: why for at, why in remarks.items() if not mismatch.withheld[at]}
            _add(self._errors if each.finding.name in used else self._warnings, each.column, faults)
            _add(self._warnings, each.column, remarks)
        self.faulty = self._any_of([*(each.rows for each in self._errors), *self._withheld.values()])
        with_messages = np.flatnonzero(self._any_of(each.rows for each in self._errors + self._warnings))
        self._brief_from = min(with_messages[MOST_ROWS_EXPLAINED:][:1].tolist(), default=len(self._table))

        read = {each.column for each in decoded.columns}
        unread = [each for each in self._table.columns if each not in read]
        self.reference = reference_among(unread, identifiers)
        self._refused = self._refused_rows()
        self.faulty[list(self._refused)] = True
        contributing = {each.column for each in decoded.columns if each.finding.name in used}
        self.unused = [each for each in self._table.columns if each not in (*contributing, self.reference)]
        self._holds = [np.asarray(each.spellings != "") for each in self.unused]

    def of(self, rows: slice) -> ReportColumns:
        """Returns the report for a slice of rows, whose start and stop must be within the table."""
        errors = self._sentences(self._errors, rows, "Not read")
        if self._withheld:
            withheld = np.column_stack([each[rows] for each in self._withheld.values()])
            for at, headers in enumerate(_named(list(self._withheld), withheld)):
                if headers:
                    errors[at] = f"The coding of {headers} is not confirmed. {errors[at]}".rstrip()
        for row, problem in self._refused.items():
            if rows.start <= row < rows.stop:
                errors[row - rows.start] = str(problem)
        warnings = self._sentences(self._warnings, rows, "Read as not recorded")
        return ReportColumns(self._references(rows), errors, warnings, self._not_used(rows))

    def by_column(self) -> Iterator[Problem]:
        """Yields a note for each column that stops rows from being scored, with the first row's reason."""
        for each in self._errors:
            row = int(each.rows.argmax())
            first = f"On line {self._table.lines[row]}, {each.by_spelling[int(each.column.codes[row])]}"
            yield Problem(
                None, each.column.source, f"{counted(int(each.rows.sum()), 'cell')} not read. {first}"
            )

    def _refused_rows(self) -> dict[int, Problem]:
        """Returns the rows that cannot be scored whatever their findings are, each with the reason."""
        lines = self._table.lines
        refused = {row: Problem(int(lines[row]), None, _SUBTOTAL) for row in subtotal_rows(self._table)}
        if column := self.reference:
            long = np.strings.str_len(column.spellings) > LONGEST_NAME
            long[long] = [len(words.tidy(cell)) > LONGEST_NAME for cell in column.spellings[long].tolist()]
            for row in np.flatnonzero(long[column.codes]).tolist():
                refused[row] = Problem(int(lines[row]), column.source, _LONG_REFERENCE)
        return refused | dict(self._table.damaged)

    def _any_of(self, masks: Iterable[Bools]) -> Bools:
        return reduce(np.logical_or, masks, np.zeros(len(self._table), dtype=bool))

    def _sentences(self, columns: list[_CellMessages], rows: slice, in_brief: str) -> list[str]:
        cells = defaultdict(list)  # by row, each cell's header and message
        for each in columns:
            found = rows.start + np.flatnonzero(each.rows[rows])
            for row, spelling in zip(found.tolist(), each.column.codes[found].tolist(), strict=True):
                cells[row].append((each.column.source, each.by_spelling[spelling]))
        texts = [""] * (rows.stop - rows.start)
        for row, messages in cells.items():
            explained = _MOST_CELLS_EXPLAINED if row < self._brief_from else 0
            sentences = [str(Problem(int(self._table.lines[row]), *cell)) for cell in messages[:explained]]
            if others := [header for header, _ in messages[explained:]]:
                sentences.append(f"{in_brief}: {listed(others, _MOST_COLUMNS_NAMED)}.")
            texts[row - rows.start] = " ".join(sentences)
        return texts

    def _references(self, rows: slice) -> list[str]:
        if not self.reference:
            return [""] * (rows.stop - rows.start)
        cells = self.reference.spellings[self.reference.codes[rows]].tolist()
        texts = (cell if cell.isdecimal() else words.tidy(cell) for cell in cells)
        return [text if len(text) <= LONGEST_NAME else "" for text in texts]

    def _not_used(self, rows: slice) -> list[str]:
        if not self.unused:
            return [""] * (rows.stop - rows.start)
        pairs = zip(self._holds, self.unused, strict=True)
        holding = np.column_stack([holds[column.codes[rows]] for holds, column in pairs])
        return _named([column.source for column in self.unused], holding)


def by_pattern(texts: Sequence[str], applies: Bools, join: Callable[[list[str]], str]) -> list[str]:
    """Joins, for each row of `applies` (row by text), the texts that apply. Equal rows are joined once."""
    patterns = np.ascontiguousarray(applies).view(f"V{len(texts)}").ravel().tolist()
    joined = {pattern: join(list(compress(texts, pattern))) for pattern in set(patterns)}
    return [joined[pattern] for pattern in patterns]


def _named(headers: list[str], applies: Bools) -> list[str]:
    short = [quoted(header)[1:-1] for header in headers]
    return by_pattern(short, applies, lambda chosen: listed(chosen, _MOST_COLUMNS_NAMED))


def reference_among(columns: list[Column], identifiers: Container[str] = ()) -> Column | None:
    """Chooses the column that a batch returns as each row's reference, by its header and never its cells.

    It prefers, in order, a reference, a record number, a patient's id, any other id and a row number.
    """

    def rank(column: Column) -> tuple[bool, ...]:
        name = words.squeezed(column.heading)
        return (
            name != "reference",
            not (mentions(column.heading, RECORD_NUMBER_WORDS) or _RECORD_NUMBER.fullmatch(name)),
            not _PATIENT.fullmatch(name),
            bool(_ROW_NUMBER.fullmatch(name)),
            column.source not in identifiers,
            not identifies_records(column.heading),
            len(words.tokens(column.heading)) > 2,
        )

    possible = (
        column
        for column in columns
        if identifies_records(column.heading)
        or (column.source in identifiers and not names_people(column.heading))
    )
    return min(possible, key=rank, default=None)


def _add(columns: list[_CellMessages], column: Column, by_spelling: dict[int, str]) -> None:
    if by_spelling and (rows := np.isin(column.codes, list(by_spelling))).any():
        columns.append(_CellMessages(column, by_spelling, rows))
