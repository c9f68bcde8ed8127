"""What a batch says of each row besides its result: whose it is, and what was not read or not used."""

import re
from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass
from itertools import compress

import numpy as np

from predictor.clinical.cases import Bools
from predictor.tables import words
from predictor.tables.cells.headers import RECORD_NUMBER_WORDS, identifies_records, mentions
from predictor.tables.codebook.decoding import Decoded
from predictor.tables.limits import LONGEST_NAME
from predictor.tables.problems import Problem, counted, listed, quoted
from predictor.tables.table import Column

# A file whose rows all fail alike must not store the same sentences a million times. Past this many rows
# with something to explain, a row only names its columns.
MOST_ROWS_EXPLAINED = 1_000
_MOST_CELLS_EXPLAINED = 5  # in one row
_MOST_COLUMNS_NAMED = 12
_RECORD_NUMBER = re.compile(r"(patient|medical)?(record|hosp|hospital|unit|chart)(id|no|nr|num|number|code)?")
_PATIENT = re.compile(r"(patient(en)?|pat|pt|p|subject|participant)(id|no|nr|num|number|nummer|code|key)?")
_ROW_NUMBER = re.compile(r"(row|serial|sl?|lfd)?(no|nr|num|number)?|index|seq|unnamed0")


@dataclass(frozen=True)
class RowReport:
    reference: str
    error: str  # why the row cannot be scored, if it cannot
    warning: str  # about cells that were read as not recorded, or that play no part and were not read
    not_used: str  # the headers of the cells that hold something and play no part


@dataclass(frozen=True, eq=False)
class _CellMessages:
    column: Column
    by_spelling: dict[int, str]
    rows: Bools


class RowReports:
    """`bearing` names the findings that play a part in a result. A fault in any other is only a warning."""

    def __init__(self, decoded: Decoded, bearing: Container[str]) -> None:
        self._table = decoded.table
        self._errors: list[_CellMessages] = []
        self._warnings: list[_CellMessages] = []
        for each in decoded.columns:
            stops = each.finding.name in bearing
            _add(self._errors if stops else self._warnings, each.column, each.faults())
            _add(self._warnings, each.column, each.remarks())
        self.faulty = self._any_of(self._errors)
        self.faulty[list(self._table.damaged)] = True
        with_messages = np.flatnonzero(self.faulty | self._any_of(self._warnings))
        self._brief_from = min(with_messages[MOST_ROWS_EXPLAINED:][:1].tolist(), default=len(self._table))

        read = {each.column for each in decoded.columns}
        self.reference = reference_among([each for each in self._table.columns if each not in read])
        playing = {each.column for each in decoded.columns if each.finding.name in bearing}
        self.unused = [each for each in self._table.columns if each not in (*playing, self.reference)]
        self._holds = [np.asarray(each.spellings != "") for each in self.unused]

    def between(self, start: int, stop: int) -> Iterator[RowReport]:
        errors, warnings = (self._messages(each, start, stop) for each in (self._errors, self._warnings))
        references, not_used = self._references(start, stop), self._not_used(start, stop)
        for row, reference, headers in zip(range(start, stop), references, not_used, strict=True):
            error = self._sentences(row, errors[row], "Not read") if row in errors else ""
            warning = self._sentences(row, warnings[row], "Read as not recorded") if row in warnings else ""
            if damage := self._table.damaged.get(row):
                error = str(damage)
            yield RowReport(reference, error, warning, headers)

    def by_column(self) -> Iterator[Problem]:
        """For each column that stops rows from being scored, how many, and the first one's reason."""
        for each in self._errors:
            row = int(each.rows.argmax())
            first = f"On line {self._table.lines[row]}, {each.by_spelling[int(each.column.codes[row])]}"
            yield Problem(
                None, each.column.source, f"{counted(int(each.rows.sum()), 'cell')} not read. {first}"
            )

    def _any_of(self, columns: list[_CellMessages]) -> Bools:
        rows = np.zeros(len(self._table), dtype=bool)
        for each in columns:
            rows |= each.rows
        return rows

    def _messages(
        self, columns: list[_CellMessages], start: int, stop: int
    ) -> dict[int, list[tuple[str, str]]]:
        """By row, each cell's header and message."""
        found = defaultdict(list)
        for each in columns:
            rows = start + np.flatnonzero(each.rows[start:stop])
            for row, spelling in zip(rows.tolist(), each.column.codes[rows].tolist(), strict=True):
                found[row].append((each.column.source, each.by_spelling[spelling]))
        return found

    def _sentences(self, row: int, cells: list[tuple[str, str]], in_brief: str) -> str:
        explained = _MOST_CELLS_EXPLAINED if row < self._brief_from else 0
        sentences = [str(Problem(int(self._table.lines[row]), *cell)) for cell in cells[:explained]]
        if others := [header for header, _ in cells[explained:]]:
            sentences.append(f"{in_brief}: {listed(others, _MOST_COLUMNS_NAMED)}.")
        return " ".join(sentences)

    def _references(self, start: int, stop: int) -> list[str]:
        if not self.reference:
            return [""] * (stop - start)
        cells = self.reference.spellings[self.reference.codes[start:stop]].tolist()
        texts = (words.tidy(cell[: 2 * LONGEST_NAME]) for cell in cells)
        return [text if len(text) <= LONGEST_NAME else f"{text[: LONGEST_NAME - 1]}…" for text in texts]

    def _not_used(self, start: int, stop: int) -> list[str]:
        if not self.unused:
            return [""] * (stop - start)
        pairs = zip(self._holds, self.unused, strict=True)
        holding = np.column_stack([holds[column.codes[start:stop]] for holds, column in pairs])
        patterns = list(map(bytes, holding))
        headers = [quoted(column.source)[1:-1] for column in self.unused]
        named = {each: listed(list(compress(headers, each)), _MOST_COLUMNS_NAMED) for each in set(patterns)}
        return [named[pattern] for pattern in patterns]


def reference_among(columns: list[Column]) -> Column | None:
    """By the headers alone: a reference, a record number, a patient's identifier, any other, a row number."""

    def rank(column: Column) -> tuple[bool, ...]:
        name = words.squeezed(column.heading)
        counts_rows = bool(_ROW_NUMBER.fullmatch(name))
        return (
            name != "reference",
            not (mentions(column.heading, RECORD_NUMBER_WORDS) or _RECORD_NUMBER.fullmatch(name)),
            not _PATIENT.fullmatch(name),
            counts_rows,
            len(words.tokens(column.heading)) > 2,
        )

    return min((column for column in columns if identifies_records(column.heading)), key=rank, default=None)


def _add(columns: list[_CellMessages], column: Column, by_spelling: dict[int, str]) -> None:
    if by_spelling and (rows := np.isin(column.codes, list(by_spelling))).any():
        columns.append(_CellMessages(column, by_spelling, rows))
