"""Builds a table from the rows that any format's reader yields, a few thousand cells at a time."""

import math
import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import count, islice
from typing import Any

import numpy as np
from numpy.dtypes import StringDType
from numpy.typing import NDArray

from predictor.tables import words
from predictor.tables.formats.footer import footer_start
from predictor.tables.formats.layout import (
    Heading,
    Record,
    TableLayout,
    find_layout,
    unique_names,
    used_cells,
)
from predictor.tables.limits import MOST_BYTES, MOST_COLUMNS, MOST_ROWS, TOO_MANY_COLUMNS, TOO_MANY_ROWS
from predictor.tables.marks import MERGED_DOWN
from predictor.tables.problems import MOST_PROBLEMS, Problem, Refusal, counted, on_lines
from predictor.tables.table import GROUP_SEPARATOR, Column, Table

_SAMPLE_RECORDS = 120  # records, from which the header is found
_LONGEST_FOOTER = 20  # records
_FEWEST_PADDED_ROWS = 3  # that must all end in a spare comma before it is taken for padding
_CELLS_PER_BATCH = 4_000  # few enough to stay in the processor's cache
_SPELLINGS_IN_MEMORY = 400_000  # as Python strings, over all columns; the rest are packed into arrays


class _ColumnBuilder:
    """Dictionary-encodes a column: each distinct text is stored once, and each row holds its code."""

    def __init__(self, most_spellings: int) -> None:
        self._most_spellings = most_spellings
        self._next_code = count().__next__
        self._code_of: dict[str, int] = defaultdict(self._next_code)
        self._spellings: list[NDArray[Any]] = []
        self._codes = array("I")

    def add(self, cells: Iterable[str]) -> None:
        self._codes.fromlist(list(map(self._code_of.__getitem__, cells)))
        if len(self._code_of) > self._most_spellings:
            self._pack()

    def _pack(self) -> None:
        """Moves the texts into an array, where they take far less memory than as Python strings."""
        self._spellings.append(np.array(list(self._code_of), dtype=StringDType()))
        self._code_of.clear()

    def finish(self, source: str, heading: Heading) -> Column:
        self._pack()
        spellings = np.concatenate(self._spellings)
        codes = np.array(self._codes, dtype=np.min_scalar_type(len(spellings)))
        self._spellings, self._codes = [], array("I")
        column = Column(
            source, bool(heading.name), spellings, codes, heading.category, heading.role, group=heading.group
        )
        if (merged := spellings == MERGED_DOWN).any():
            # Each row takes the cell of the last row, up to itself, that has a value of its own.
            return column.at_rows(np.maximum.accumulate(np.where(merged[codes], 0, np.arange(len(codes)))))
        return column


def assemble(
    records: Iterable[Record],
    header: list[str] | None = None,
    *,
    every_row: bool = False,
    comma_separated: bool = False,
) -> Table:
    """Builds the table. Its header and footer are detected, unless the format declares a `header`."""
    rest = (each for each in records if (cells := each[1]) and (cells[0].isalnum() or _has_text(cells)))
    sample = [(line, _within_column_limit(line, cells)) for line, cells in islice(rest, _SAMPLE_RECORDS)]
    if not sample:
        raise Refusal.because("The file holds no rows.")
    layout = find_layout(sample) if header is None else TableLayout(list(map(Heading, header)), 0)
    sample = sample[layout.start :]
    body = _Body(layout, [cells for _, cells in sample], every_row=every_row, comma_separated=comma_separated)
    held = sample  # the last rows are held back, because they may turn out to be the footer
    while more := list(islice(rest, max(100, _CELLS_PER_BATCH // body.width))):
        held += more
        body.add(held[:-_LONGEST_FOOTER])
        del held[:-_LONGEST_FOOTER]
    end = len(held)
    if header is None:
        end = footer_start(held, body.needed, body.recurring_first_cells, every_row=every_row)
    body.add(held[:end])
    passed_over = {
        "a title above the table": layout.titles,
        "units, or a rule under the header": layout.unit_lines,
        "a repeat of the header": body.repeated_headers,
        "a total or a remark below the table": [line for line, _ in held[end:]],
    }
    return body.table(
        tuple(
            Problem(None, None, f"Passed over as {what}: {on_lines(where)}.")
            for what, where in passed_over.items()
            if where
        )
    )


class _Body:
    """Collects the rows below the header, and checks that each has the right number of cells."""

    def __init__(
        self, layout: TableLayout, sample: list[list[str]], *, every_row: bool, comma_separated: bool
    ):
        self._layout, self._every_row = layout, every_row
        lengths = list(map(len, sample))
        self._headings = layout.headings or [Heading("")] * max(lengths, key=lengths.count)
        self.width = width = len(self._headings)
        # Separators after the last column add cells to a line, but no columns to the table.
        names = [each.name for each in self._headings]
        self.needed = used_cells(names) or max(used_cells(cells[:width]) for cells in sample)
        # A decimal comma in a row that ends with an empty cell looks like such a separator, so among commas
        # one is believed only where every row has it.
        full = [length for length in lengths if length >= self.needed]
        padded = max(width, min(full)) if len(full) >= _FEWEST_PADDED_ROWS else width
        self._most_cells = padded if comma_separated else math.inf
        self.recurring_first_cells = {
            text for text, n in Counter(cells[0] for cells in sample).items() if text and n > 1
        }
        self.repeated_headers: list[int] = []
        self._builders = [_ColumnBuilder(max(2_000, _SPELLINGS_IN_MEMORY // width)) for _ in range(width)]
        self._lines = array("q")
        self._damaged: dict[int, Problem] = {}

    def add(self, records: list[Record]) -> None:
        width, lines, names = self.width, self._lines, self._layout.names
        all_cells: list[str] = []
        above = lines[-1] if lines else math.inf
        for line, cells in records:
            # A later header follows a blank line, or has one of the names at its start or its middle.
            may_be_header = line - above > 1 or cells[0] in names or cells[len(cells) // 2] in names
            above = line
            if may_be_header and self._layout.repeats(line, cells):
                self.repeated_headers.append(line)
            else:
                all_cells += cells if len(cells) == width else self._fit_to_width(line, cells)
                lines.append(line)
        damaged = len(self._damaged)
        if damaged >= MOST_PROBLEMS and (not self._every_row or 2 * damaged > len(lines)):
            raise Refusal(self._damaged.values())
        if len(lines) > MOST_ROWS or len(lines) * width > MOST_BYTES:
            raise Refusal.because(TOO_MANY_ROWS)
        for position, builder in enumerate(self._builders):
            builder.add(all_cells[position::width])

    def _fit_to_width(self, line: int, cells: list[str]) -> list[str]:
        """Pads or cuts a row to the table's width, and records it as damaged if its cells may have moved."""
        has_decimal_comma = len(cells) > self._most_cells and re.search(r"\d,\d", ",".join(cells))
        overflows = len(cells) > self.width and _has_text(cells[self.needed :])
        if has_decimal_comma or overflows or len(cells) < self.needed:
            self._damaged[len(self._lines)] = _wrong_cell_count(line, len(cells), self.needed)
            cells = cells[:1]  # the rest may have shifted
        return (cells + [""] * self.width)[: self.width]

    def table(self, notes: tuple[Problem, ...]) -> Table:
        if self._damaged and (not self._every_row or len(self._damaged) == len(self._lines)):
            raise Refusal(self._damaged.values())
        if not self._lines:
            raise Refusal.because("The file has a header, but no rows below it.")
        return Table(_columns(self._builders, self._headings), np.array(self._lines), notes, self._damaged)


def _columns(builders: list[_ColumnBuilder], headings: list[Heading]) -> tuple[Column, ...]:
    """Finishes the columns, leaving out those with neither a header nor a value."""
    sources = unique_names([GROUP_SEPARATOR.join(filter(None, (each.group, each.name))) for each in headings])
    built = map(_ColumnBuilder.finish, builders, sources, headings)
    columns = tuple(column for column in built if column.named or _has_text(column.spellings.tolist()))
    if len(columns) == 1 and re.search(r"[,;].*[,;]", columns[0].source):
        raise Refusal.because(
            "Each row is in a single cell. Split it with the spreadsheet's Text to Columns."
        )
    return columns


def _has_text(cells: list[str]) -> bool:
    return any(map(words.tidy, filter(None, cells)))


def _within_column_limit(line: int, cells: list[str]) -> list[str]:
    if _has_text(cells[MOST_COLUMNS:]):
        raise Refusal.because(TOO_MANY_COLUMNS, line)
    return cells[:MOST_COLUMNS]


def _wrong_cell_count(line: int, found: int, needed: int) -> Problem:
    advice = (
        "Remove any separator too many. A value that holds one, such as 1,5, must be in quotation marks."
        if found > needed
        else "Add what is missing, or leave those cells empty but keep their separators."
    )
    return Problem(
        line, None, f"This row has {counted(found, 'cell')}, but the table has {needed} columns. {advice}"
    )
