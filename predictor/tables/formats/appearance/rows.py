"""How a sheet's rows look, in any format, and what that does to their cells."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from predictor.tables.formats.layout import Record
from predictor.tables.limits import LONGEST_CELL
from predictor.tables.marks import MERGED_ACROSS, MERGED_DOWN


class Merge(NamedTuple):
    line: int
    column: int
    height: int
    width: int

    @classmethod
    def between(cls, first: tuple[int, int], last: tuple[int, int]) -> Self:
        """Each corner is a line and a column."""
        return cls(*first, last[0] - first[0] + 1, last[1] - first[1] + 1)


class Shown(NamedTuple):
    """Cells that say something other than their stored value. An ods stores equal neighbours once."""

    line: int
    column: int
    text: str
    height: int
    width: int


@dataclass
class Appearance:
    """Of one sheet. Lines count from 1, and columns from 0, at the sheet's edge."""

    shown: list[Shown] = field(default_factory=list)
    hidden: list[range] = field(default_factory=list)
    merges: list[Merge] = field(default_factory=list)
    uncalculated: set[int] = field(default_factory=set)  # lines

    def add_shown(self, line: int, column: int, text: str, height: int = 1, width: int = 1) -> None:
        if text:
            self.shown.append(Shown(line, column, text, height, width))

    def add_uncalculated(self, line: int, column: int, formula: str, height: int = 1, width: int = 1) -> None:
        """The cell is read as its formula, which is no value of any finding."""
        self.add_shown(line, column, f"={formula[:LONGEST_CELL] or '…'}", height, width)
        self.uncalculated.add(line)

    def applied(self, records: Iterable[Record], left: int, hidden: list[int]) -> Iterable[Record]:
        """`records` are every row from the first, from column `left`. Their hidden lines go in `hidden`."""
        if self.shown:
            records = _with_texts(records, self.shown, left)
        if self.hidden:
            records = _noting_hidden(records, self.hidden, hidden)
        return _with_merges(records, self.merges, left) if self.merges else records


def _with_texts(records: Iterable[Record], shown: list[Shown], left: int) -> Iterator[Record]:
    waiting = sorted(shown, reverse=True)
    for line, cells in records:
        unfinished = []
        while waiting and waiting[-1].line <= line:
            top, column, text, height, width = each = waiting.pop()
            positions = range(max(column - left, 0), min(column - left + width, len(cells)))
            for position in positions:
                cells[position] = text
            if positions and top + height > line + 1:
                unfinished.append(each)
        waiting += unfinished
        yield line, cells


def _noting_hidden(records: Iterable[Record], runs: list[range], hidden: list[int]) -> Iterator[Record]:
    waiting = sorted(runs, key=lambda run: -run.start)
    for line, cells in records:
        while waiting and waiting[-1].stop <= line:
            waiting.pop()
        if waiting and line in waiting[-1] and any(cells):
            hidden.append(line)
        yield line, cells


def _with_merges(records: Iterable[Record], merges: list[Merge], left: int) -> Iterator[Record]:
    starting: dict[int, dict[int, Merge]] = defaultdict(dict)
    for merge in merges:
        starting[merge.line][merge.column] = merge
    last_lines: dict[int, int] = {}  # of the cells that are merged down, by position in the row
    for line, cells in records:
        for position, last in last_lines.items():
            if line <= last:
                cells[position] = MERGED_DOWN
        for _, column, height, width in starting.pop(line, {}).values():
            if 0 <= (position := column - left) < len(cells) and cells[position]:
                last_lines[position] = line + height - 1
                covered = slice(position + 1, position + width)
                cells[covered] = [MERGED_ACROSS] * len(cells[covered])
        yield line, cells
