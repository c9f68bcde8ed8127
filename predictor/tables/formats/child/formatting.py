"""Describes a sheet's formatting: its number formats, formulas, merged cells and hidden rows."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from predictor.tables.limits import LONGEST_CELL
from predictor.tables.marks import MERGED_ACROSS, MERGED_DOWN


@dataclass
class Formatting:
    """Holds one sheet's formatting. Lines count from 1 and columns from 0, both from the sheet's corner."""

    # These two are by line and then by column. A merge is the height and width of the area that starts there.
    texts: dict[int, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))
    merges: dict[int, dict[int, tuple[int, int]]] = field(default_factory=lambda: defaultdict(dict))
    hidden_lines: set[int] = field(default_factory=set)
    uncalculated_lines: set[int] = field(default_factory=set)

    def show(self, line: int, column: int, text: str) -> None:
        """Puts `text`, unless it is empty, in place of the cell's stored value."""
        if text:
            self.texts[line][column] = text

    def show_uncalculated(self, line: int, column: int, formula: str) -> None:
        """Puts a formula in place of its missing result, so that the cell cannot pass for a value."""
        self.show(line, column, f"={formula[:LONGEST_CELL] or '…'}")
        self.uncalculated_lines.add(line)

    def apply(self, rows: Iterable[list[str]], first_column: int) -> Iterator[list[str]]:
        """Yields the rows as they are shown. They start at line 1 and at `first_column`."""
        merged_until: dict[int, int] = {}  # by position in the row, the last line of a merged area
        for line, cells in enumerate(rows, 1):
            for column, text in self.texts.get(line, {}).items():
                if 0 <= column - first_column < len(cells):
                    cells[column - first_column] = text
            for position, last_line in merged_until.items():
                if line <= last_line:
                    cells[position] = MERGED_DOWN
            for column, (height, width) in self.merges.get(line, {}).items():
                if 0 <= (position := column - first_column) < len(cells) and cells[position]:
                    merged_until[position] = line + height - 1
                    covered = slice(position + 1, position + width)
                    cells[covered] = [MERGED_ACROSS] * len(cells[covered])
            yield cells
