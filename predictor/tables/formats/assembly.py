"""From a stream of records to a table, a few thousand rows at a time."""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, count, islice
from typing import Any

import numpy as np
from numpy.dtypes import StringDType
from numpy.typing import NDArray

from predictor.tables import words
from predictor.tables.formats.layout import Heading, Record, TableLayout, find_layout, is_footer, unique_names
from predictor.tables.limits import MOST_BYTES, MOST_COLUMNS, MOST_ROWS, TOO_MANY_COLUMNS, TOO_MANY_ROWS
from predictor.tables.marks import MERGED_DOWN
from predictor.tables.problems import MOST_PROBLEMS, Problem, Refusal, counted, on_lines
from predictor.tables.table import GROUP_SEPARATOR, Column, Table

_SAMPLE = 120  # records, from which the header is found
_LONGEST_FOOTER = 20  # records
_ROWS_IN_A_HABIT = 3
_CELLS_AT_ONCE = 8_000  # few enough to stay in the processor's cache
_SPELLINGS_IN_MEMORY = 400_000  # as Python strings, over all columns; the rest are packed into arrays


class _ColumnBuilder:
    def __init__(self, most_spellings: int) -> None:
        self._most_spellings = most_spellings
        self._next_code = count().__next__
        self._known: dict[str, int] = defaultdict(self._next_code)
        self._spellings: list[NDArray[Any]] = []
        self._codes = array("I")

    def add(self, cells: Iterable[str]) -> None:
        self._codes.fromlist(list(map(self._known.__getitem__, cells)))
        if len(self._known) > self._most_spellings:
            self._pack()

    def _pack(self) -> None:
        self._spellings.append(np.array(list(self._known), dtype=StringDType()))
        self._known.clear()

    def finish(self, source: str, heading: Heading) -> Column:
        self._pack()
        spellings = np.concatenate(self._spellings)
        codes = np.array(self._codes, dtype=np.min_scalar_type(len(spellings)))
        self._spellings, self._codes = [], array("I")
        if (merged := spellings == MERGED_DOWN).any():
            # Each row takes the code of the last row, up to itself, that has a value of its own.
            codes = codes[np.maximum.accumulate(np.where(merged[codes], 0, np.arange(len(codes))))]
            used, positions = np.unique(codes, return_inverse=True)
            spellings, codes = spellings[used], positions.astype(codes.dtype)
        return Column(
            source, bool(heading.name), spellings, codes, heading.category, heading.role, group=heading.group
        )


def assemble(
    records: Iterable[Record],
    header: list[str] | None = None,
    *,
    every_row: bool = False,
    by_commas: bool = False,
) -> Table:
    """`header` is given where the format declares one. Otherwise it is looked for, and so is a footer."""
    rest: Iterator[Record] = (record for record in records if _has_text(record[1]))
    sample = [(line, _within_limit(line, cells)) for line, cells in islice(rest, _SAMPLE)]
    if not sample:
        raise Refusal.because("The file holds no rows.")
    layout = find_layout(sample) if header is None else TableLayout(list(map(Heading, header)), 0)
    sample = sample[layout.start :]
    lengths = [len(cells) for _, cells in sample]
    headings = layout.headings or [Heading("")] * max(lengths, key=lengths.count)
    width = len(headings)
    # Separators after the last column add cells to a line, but no columns to the table.
    needed = _used([each.name for each in headings]) or max(_used(cells[:width]) for _, cells in sample)
    # A decimal comma in a row that ends with an empty cell looks like such a separator, so among commas
    # one is believed only where every row has it.
    full = [length for length in lengths if length >= needed]
    padded = max(width, min(full)) if len(full) >= _ROWS_IN_A_HABIT else width
    builders = [_ColumnBuilder(max(2_000, _SPELLINGS_IN_MEMORY // width)) for _ in headings]
    lines = array("q")
    damaged: dict[int, Problem] = {}
    footer: list[int] = []
    repeated: list[int] = []

    starts = Counter(cells[0] for _, cells in sample if cells[0])

    def ends_table(cells: list[str], set_apart: bool) -> bool:
        if header is not None or starts[cells[0]] > 1:  # "Average" may be a value of the first column
            return False
        return is_footer(cells, needed, set_apart=set_apart, every_row=every_row)

    for batch in _batches(chain(sample, rest), needed, ends_table, footer):
        rows = []
        for line, cells in batch:
            if cells in layout.header_rows:
                repeated.append(line)
                continue
            if len(cells) != width:
                split = by_commas and len(cells) > padded and re.search(r"\d,\d", ",".join(cells))
                if split or len(cells) < needed or (len(cells) > width and _has_text(cells[needed:])):
                    damaged[len(lines)] = _misfit(line, len(cells), needed)
                    cells = cells[:1]  # the rest may have shifted
                cells = (cells + [""] * width)[:width]
            rows.append(cells)
            lines.append(line)
        if len(damaged) >= MOST_PROBLEMS and (not every_row or 2 * len(damaged) > len(lines)):
            raise Refusal(damaged.values())
        if len(lines) > MOST_ROWS or len(lines) * width > MOST_BYTES:
            raise Refusal.because(TOO_MANY_ROWS)
        for builder, column in zip(builders, zip(*rows, strict=True), strict=False):
            builder.add(column)
    if damaged and (not every_row or len(damaged) == len(lines)):
        raise Refusal(damaged.values())
    if not lines:
        raise Refusal.because("The file has a header, but no rows below it.")
    passed_over = {
        "a title above the table": layout.titles,
        "units, or a rule under the header": layout.unit_lines,
        "a repeat of the header": repeated,
        "a total or a remark below the table": footer,
    }
    notes = tuple(
        Problem(None, None, f"Passed over as {what}: {on_lines(where)}.")
        for what, where in passed_over.items()
        if where
    )
    return Table(_columns(builders, headings), np.array(lines), notes, damaged)


def _columns(builders: list[_ColumnBuilder], headings: list[Heading]) -> tuple[Column, ...]:
    sources = unique_names([GROUP_SEPARATOR.join(filter(None, (each.group, each.name))) for each in headings])
    built = map(_ColumnBuilder.finish, builders, sources, headings)
    columns = tuple(column for column in built if column.named or _has_text(column.spellings.tolist()))
    if len(columns) == 1 and re.search(r"[,;].*[,;]", columns[0].source):
        raise Refusal.because(
            "Each row is in a single cell. Split it with the spreadsheet's Text to Columns."
        )
    return columns


def _has_text(cells: list[str]) -> bool:
    return bool(cells) and (cells[0].isalnum() or any(map(words.tidy, filter(None, cells))))


def _used(cells: list[str]) -> int:
    """How many cells there are up to the last that holds something."""
    return next((at for at in range(len(cells), 0, -1) if cells[at - 1].strip()), 0)


def _within_limit(line: int, cells: list[str]) -> list[str]:
    if _has_text(cells[MOST_COLUMNS:]):
        raise Refusal.because(TOO_MANY_COLUMNS, line)
    return cells[:MOST_COLUMNS]


def _misfit(line: int, found: int, needed: int) -> Problem:
    advice = (
        "Remove any separator too many. A value that holds one, such as 1,5, must be in quotation marks."
        if found > needed
        else "Add what is missing, or leave those cells empty but keep their separators."
    )
    return Problem(
        line, None, f"This row has {counted(found, 'cell')}, but the table has {needed} columns. {advice}"
    )


def _batches(
    records: Iterator[Record], width: int, ends_table: Callable[[list[str], bool], bool], footer: list[int]
) -> Iterator[list[Record]]:
    """All but the footer, whose lines are put in `footer`."""
    held: list[Record] = []
    while more := list(islice(records, max(100, _CELLS_AT_ONCE // width))):
        held += more
        yield held[:-_LONGEST_FOOTER]
        held = held[-_LONGEST_FOOTER:]
    end = len(held)
    gaps = [at for at in range(1, end) if held[at][0] > held[at - 1][0] + 1]
    while end > 1 and ends_table(held[end - 1][1], bool(gaps) and gaps[-1] < end):
        end -= 1
    footer += [line for line, _ in held[end:]]
    yield held[:end]
