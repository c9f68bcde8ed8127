"""Where the table lies in a file: its header, and the titles above it."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import zip_longest

from predictor.clinical.units import is_unit
from predictor.tables import words
from predictor.tables.cells.headers import usual_finding
from predictor.tables.cells.numerals import is_number
from predictor.tables.limits import LONGEST_NAME
from predictor.tables.marks import MERGED_ACROSS
from predictor.tables.problems import Refusal
from predictor.tables.table import DeclaredRole

Record = tuple[int, list[str]]  # a line number and that line's cells

_DEEPEST_HEADER = 40  # records
RULE = re.compile(r"(?=.*[-=_]{3})[-=+_|: ]+")
_DASHES = re.compile(r"[(\[]?[-\u2013\u2014]+[)\]]?")
# The second and third rows of Orange's .tab files. A category's type may also be a list of its values.
_ORANGE_NUMBER = ("c", "continuous")
_ORANGE_TYPES = (*_ORANGE_NUMBER, "d", "discrete", "s", "string", "text", "t", "time")
_ORANGE_ROLES: dict[str, DeclaredRole] = {"class": "class", "c": "class"}
_ORANGE_ROLES |= dict.fromkeys(("meta", "m", "ignore", "i", "weight", "w"), "ignored")


@dataclass(frozen=True)
class Heading:
    """What the top of the file says of one column."""

    name: str
    group: str = ""
    category: bool = False
    role: DeclaredRole = ""


@dataclass(frozen=True)
class TableLayout:
    headings: list[Heading] | None
    start: int  # the position of the first row of data among the records
    titles: list[int] = field(default_factory=list)  # the lines above the table
    header_rows: list[list[str]] = field(default_factory=list)  # as written, to know them on a later page
    unit_lines: list[int] = field(default_factory=list)
    numeric: Collection[int] = ()  # the positions of the columns that mostly hold numbers

    @cached_property
    def names(self) -> set[str]:
        """The header's cells, as a later page or a joined file may spell them. A first cell may be blank."""
        cells = {cell for row in self.header_rows for cell in row if words.tidy(cell) or cell is row[0]}
        return {spelt(cell) for cell in cells for spelt in (str, words.tidy, str.lower, str.upper, str.title)}

    def repeats(self, line: int, cells: list[str]) -> bool:
        """Whether a row is the header again. Refuses another header, whose rows would be misread."""
        if cells in self.header_rows:
            return True
        if not self.header_rows or any(map(str.isdecimal, cells)) or any(map(is_number, cells)):
            return False
        if _positions(cells) in map(_positions, self.header_rows):
            return True
        names = {cell for at, cell in enumerate(cells) if at in self.numeric and not words.is_missing(cell)}
        if len(names) > max(1, len(self.numeric) / 2):
            raise Refusal.because(
                "This is a second header, with other columns or in another order. Keep one table, and put "
                "all its rows under one header.",
                line,
            )
        return False


def filled(cells: Sequence[str]) -> list[str]:
    return [text for cell in cells if (text := words.tidy(cell))]


def used_cells(cells: Sequence[str]) -> int:
    """How many cells there are up to the last that holds something."""
    return next((at for at in range(len(cells), 0, -1) if cells[at - 1].strip()), 0)


def find_layout(records: Sequence[Record]) -> TableLayout:
    """From a file's first hundred or so records, none of them blank."""
    key = cache(lambda cell: words.key(cell[:LONGEST_NAME]))
    rows = [list(map(key, cells)) for _, cells in records]
    if orange := _orange_layout(records, rows):
        return orange
    # A header that is printed on every page counts once.
    distinct = {tuple(row[: used_cells(row)]) for row in rows}
    columns = [Counter(column) for column in zip_longest(*distinct, fillvalue="")]
    numeric = {position for position, column in enumerate(columns) if _mostly_numbers(column)}
    at = _header_position(rows, columns, numeric)
    if at is None:
        width = Counter(len(filled(row)) for row in rows).most_common(1)[0][0]
        start = next(at for at, row in enumerate(rows) if not _is_title(row, width))
        return TableLayout(None, start, [line for line, _ in records[:start]])
    if at + 1 < len(records) and _divides_merged_cell(records[at][1], rows[at + 1]):
        at += 1
    names = _names(records[at])
    groups = [""] * len(names)
    top, start = at, at + 1
    if at and records[at - 1][0] + 1 == records[at][0] and _is_upper_header(records[at - 1][1], names):
        top -= 1
        names, groups = _grouped(records[top], names)
    header_rows = [cells for _, cells in records[top:start]]
    unit_lines = []
    below = [words.tidy(cell) for cell in records[start][1]] if start < len(records) else []
    if _gives_units(below):
        units = [cell.strip("()[]") for cell in _as_wide(below, names)]
        names = [
            f"{name} ({unit})" if is_unit(unit) else name for name, unit in zip(names, units, strict=True)
        ]
        unit_lines.append(records[start][0])
        start += 1
    headings = [Heading(*pair) for pair in zip(names, groups, strict=True)]
    body = [row[0] for row in rows[start:] if len(row) == len(names) + 1 and row[-1]]
    if body[:3] == ["1", "2", "3"]:  # R gives its column of row numbers no header
        headings.insert(0, Heading(""))
    return TableLayout(headings, start, [line for line, _ in records[:top]], header_rows, unit_lines, numeric)


def unique_names(header: Sequence[str]) -> list[str]:
    names: dict[str, None] = {}
    for position, given in enumerate(header, 1):
        name = base = given or f"column_{position}"
        copy = 1
        while name in names:
            copy += 1
            name = f"{base} ({copy})"
        names[name] = None
    return list(names)


def _names(record: Record) -> list[str]:
    names = [words.tidy(cell) for cell in record[1]]
    if max(map(len, names)) > LONGEST_NAME:
        raise Refusal.because(f"A header has more than {LONGEST_NAME} characters. Shorten it.", record[0])
    return names


def _positions(cells: list[str]) -> dict[str, int]:
    return {key: position for position, cell in enumerate(cells) if (key := words.key(cell))}


def _as_wide(cells: list[str], names: list[str]) -> list[str]:
    return (cells + [""] * len(names))[: len(names)]


def _divides_merged_cell(upper: list[str], lower: list[str]) -> bool:
    under_it = [name for cell, name in zip(upper, lower, strict=False) if cell == MERGED_ACROSS]
    return any(under_it) and not any(map(is_number, lower))


def _is_upper_header(cells: list[str], names: list[str]) -> bool:
    """Whether the row above the names belongs to the header. A title starts at the left, in one piece."""
    upper = [words.tidy(cell) for cell in _as_wide(cells, names)]
    used = [position for position, text in enumerate(upper) if text]
    named = [position for position, name in enumerate(names) if name]
    if not used or used == [
        min(used + named)
    ]:  # one cell, which groups columns only if it spans some of them
        return bool(used) and 0 < cells.count(MERGED_ACROSS) < len(named) - 1 and len(upper[used[0]]) < 30
    if any(text.endswith(":") for text in upper):
        return False  # as in "Printed:", "3 May"
    if len(set(filled(names))) < len(named) or not set(used) <= set(named):
        return True  # the names are not enough by themselves
    return (used == named or used != named[: len(used)]) and not any(text[:1].isdigit() for text in upper)


def _grouped(upper: Record, names: list[str]) -> tuple[list[str], list[str]]:
    """Each column's name and group. A group reaches as far as it is merged, or in text up to the next one."""
    merged = MERGED_ACROSS in upper[1]
    headings, groups, group = [], [], ""
    for name, text, cell in zip(
        names, _as_wide(_names(upper), names), _as_wide(upper[1], names), strict=True
    ):
        if text or (merged and cell != MERGED_ACROSS):
            group = text
        if not name or name == text:  # one name for both rows
            name, group = text, ""
        headings.append(name)
        groups.append(group)
    return headings, groups


def _orange_layout(records: Sequence[Record], rows: list[list[str]]) -> TableLayout | None:
    if len(rows) < 3 or len(rows[1]) != len(rows[0]):
        return None
    types = rows[1]
    flags = [cell.split(" ")[0] for cell in _as_wide(rows[2], types)]
    has_roles = records[2][0] == records[1][0] + 1  # the row of roles may be blank, and is then no record
    if has_roles and not all(flag in _ORANGE_ROLES or "=" in flag for flag in filter(None, flags)):
        return None
    known = [kind for kind in types if kind in _ORANGE_TYPES]
    others_are_lists = all(kind in known or not kind or " " in kind for kind in types)
    # Letters alone could be a row of data, unless numbers follow.
    plainly_types = any(len(kind) > 1 for kind in known) or any(
        kind in _ORANGE_NUMBER and is_number(cell) for kind, cell in zip(types, rows[-1], strict=False)
    )
    if not (others_are_lists and plainly_types):
        return None
    headings = [
        Heading(name, "", kind in ("d", "discrete") or " " in kind, _ORANGE_ROLES.get(flag * has_roles, ""))
        for name, kind, flag in zip(_names(records[0]), types, flags, strict=True)
    ]
    return TableLayout(headings, 2 + has_roles)


def _is_title(row: list[str], width: int) -> bool:
    texts = filled(row)
    return 2 * len(texts) <= width and not is_number(texts[0]) and not words.is_missing(texts[0])


def _gives_units(cells: list[str]) -> bool:
    """Dashes stand for no unit, or are a rule under the header."""
    if RULE.fullmatch("".join(cells)) or (filled(cells) and all(map(_DASHES.fullmatch, filled(cells)))):
        return True
    texts = [bare for text in filled(cells) if not words.is_missing(bare := text.strip("()[]"))]
    units = [text for text in texts if is_unit(text) and (len(text) > 1 or text == "%")]
    return bool(units) and 2 * len(units) >= len(texts) and not any(map(is_number, texts))


def _mostly_numbers(column: Counter[str]) -> bool:
    numbers = sum(count for cell, count in column.items() if is_number(cell))
    return 2 * numbers >= max(1, column.total() - column[""] - 1)


def _header_position(rows: list[list[str]], columns: list[Counter[str]], numeric: set[int]) -> int | None:
    """A header's cells are text that does not come again below, above all where numbers follow."""
    width = max(len(row) - row.count("") for row in rows)
    if width > 3 and filled(rows[0]) == [str(at) for at in range(len(filled(rows[0])))]:
        return 0  # as pandas writes a table without names
    best, most = None, 0.0
    for at, row in enumerate(rows[:_DEEPEST_HEADER]):
        texts = filled(row)
        names = [
            position
            for position, cell in enumerate(row)
            if cell
            and not is_number(cell)
            and (columns[position][cell] == 1 or (position in numeric and usual_finding(cell)))
            and (cell == "na" or not words.is_missing(cell))  # sodium
        ]
        over_numbers = [position for position in names if position in numeric]
        recognised = sum(usual_finding(row[position]) is not None for position in names)
        score = len(names) + len(over_numbers) + recognised
        only_text = not any(map(is_number, texts))
        if len(over_numbers) + recognised > 1 or (
            2 * len(names) > len(texts) and (only_text or over_numbers)
        ):
            # In a header of two rows, the lower names columns that the upper leaves blank.
            lower = (
                best == at - 1
                and only_text
                and any(not filled(rows[at - 1][n : n + 1]) for n in over_numbers)
            )
            if lower or (score > 1.2 * most and (recognised or 2 * len(texts) >= width)):
                best, most = at, score
        elif 4 * len(texts) >= 3 * width and len(texts) > 2:
            break  # a row of data, so no header comes later
    return best
