"""Where the table lies in a file: its header, and the titles above it."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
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
_ALSO_VALUES = ("male", "female")  # which as headers name a known finding
RULE = re.compile(r"(?=.*[-=_]{3})[-=+_|: ]+")
_DASHES = re.compile(r"[(\[]?[-\u2013\u2014]+[)\]]?")
# The second and third rows of Orange's .tab files. A category's type may also be a list of its values.
_ORANGE_TYPES = ("c", "continuous", "d", "discrete", "s", "string", "text", "t", "time")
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
    adjoins = at > 0 and records[at - 1][0] + 1 == records[at][0]
    top = at - 1 if adjoins and _is_upper_header(records[at - 1][1], _names(records[at])) else at
    following = rows[at + 1] if at + 1 < len(rows) else []
    lower = _is_lower_header(following, _name_cells(following, columns, numeric), records[at][1], numeric)
    if lower and not (top < at and _gives_units(following)):
        top, at = at, at + 1
    names, start = _names(records[at]), at + 1
    headings = list(_grouped(records[top], names) if top < at else map(Heading, names))
    header_rows = [cells for _, cells in records[top:start]]
    unit_lines = []
    if start < len(records) and _gives_units(below := [words.tidy(cell) for cell in records[start][1]]):
        for position, cell in enumerate(below[: len(names)]):
            if is_unit(unit := cell.strip("()[]")) and headings[position].name:
                headings[position] = replace(headings[position], name=f"{headings[position].name} ({unit})")
        unit_lines.append(records[start][0])
        start += 1
    body = [row[0] for row in rows[start:] if len(row) == len(names) + 1 and row[-1]]
    if body[:3] == ["1", "2", "3"]:  # R gives its column of row numbers no header
        headings.insert(0, Heading(""))
    return TableLayout(headings, start, [line for line, _ in records[:top]], header_rows, unit_lines, numeric)


def unique_names(header: Sequence[str]) -> list[str]:
    names: dict[str, None] = {}
    for position, given in enumerate(header, 1):
        names[words.unused(given or f"column_{position}", names, "{} ({})")] = None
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


def _is_lower_header(row: list[str], names: list[int], above: list[str], numeric: set[int]) -> bool:
    """Whether a row of words divides a merged cell above, or holds only names and fills a gap there."""
    gaps = {at: cell for at, cell in enumerate(_as_wide(above, row)) if row[at] and not words.tidy(cell)}
    if MERGED_ACROSS in gaps.values():
        return not any(map(is_number, row))
    only_names = len(names) >= sum(not words.is_missing(cell) for cell in row)
    # A patient's row could be all words too, but not over numbers, nor the names of findings.
    return only_names and any(at in gaps for at in names) and _telling(row, names, numeric) > 0


def _is_upper_header(cells: list[str], names: list[str]) -> bool:
    """Whether the row above the names belongs to the header. A title starts at the left, in one piece."""
    upper = [words.tidy(cell) for cell in _as_wide(cells, names)]
    used = [position for position, text in enumerate(upper) if text]
    named = [position for position, name in enumerate(names) if name]
    # A lone first cell groups columns only if it spans some of them.
    if not used or used == [min(used + named)]:
        return bool(used) and 0 < cells.count(MERGED_ACROSS) < len(named) - 1 and len(upper[used[0]]) < 30
    if any(text.endswith(":") or RULE.fullmatch(text) for text in upper):
        return False  # as in "Printed:", "3 May"; or a rule under a title
    if len(set(filled(names))) < len(named) or not set(used) <= set(named):
        return True  # the names are not enough by themselves
    return (used == named or used != named[: len(used)]) and not any(text[:1].isdigit() for text in upper)


def _grouped(upper: Record, names: list[str]) -> Iterator[Heading]:
    """A group reaches as far as it is merged, or in text up to the next one."""
    cells, texts = _as_wide(upper[1], names), _as_wide(_names(upper), names)
    merged, group = MERGED_ACROSS in cells, ""
    for name, text, cell in zip(names, texts, cells, strict=True):
        if text or (merged and cell != MERGED_ACROSS):
            group = text
        if not name or name == text:  # one name for both rows
            name, group = text, ""
        yield Heading(name, group)


def _orange_layout(records: Sequence[Record], rows: list[list[str]]) -> TableLayout | None:
    if len(rows) < 3 or len(rows[1]) != len(rows[0]):
        return None
    types = rows[1]
    flags = [cell.split(" ")[0] for cell in _as_wide(rows[2], types)]
    has_roles = records[2][0] == records[1][0] + 1  # the row of roles may be blank, and is then no record
    if has_roles and not all(flag in _ORANGE_ROLES or "=" in flag for flag in filter(None, flags)):
        return None
    if not all(kind in _ORANGE_TYPES or not kind or " " in kind for kind in types):
        return None
    # Letters alone could be a row of data, unless numbers follow.
    over_numbers = {kind for kind, cell in zip(types, rows[-1], strict=False) if is_number(cell)}
    if "c" not in over_numbers and not any(len(kind) > 1 and kind in _ORANGE_TYPES for kind in types):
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


def _name_cells(row: list[str], columns: list[Counter[str]], numeric: set[int]) -> list[int]:
    """The positions of the cells that could be headers: text that does not come again in its column."""
    return [
        position
        for position, cell in enumerate(row)
        if cell
        and (columns[position][cell] == 1 or (position in numeric and usual_finding(cell)))
        and not is_number(cell)
        and (cell == "na" or not words.is_missing(cell))  # sodium
    ]


def _telling(row: list[str], names: list[int], numeric: set[int]) -> int:
    """A point for each name that stands over numbers, and for each that is a known finding's."""
    return sum((at in numeric) + bool(row[at] not in _ALSO_VALUES and usual_finding(row[at])) for at in names)


def _header_position(rows: list[list[str]], columns: list[Counter[str]], numeric: set[int]) -> int | None:
    """The row with the most names, above all of numbers and of known findings."""
    width = max(len(row) - row.count("") for row in rows)
    if width > 3 and filled(rows[0]) == [str(at) for at in range(len(filled(rows[0])))]:
        return 0  # as pandas writes a table without names
    best, most = None, 0.0
    for at, row in enumerate(rows[:_DEEPEST_HEADER]):
        texts, names = filled(row), _name_cells(row, columns, numeric)
        dated = width > 2 and [text.endswith(":") for text in texts] == [True, False]  # "Printed:", "3 May"
        if dated or RULE.fullmatch("".join(row)) or (best is not None and _gives_units(row)):
            continue
        telling = _telling(row, names, numeric)
        if telling > 1 or (2 * len(names) > len(texts) and (telling or not any(map(is_number, texts)))):
            names_a_finding = _telling(row, names, numeric=set()) > 0
            if (names_a_finding or 2 * len(texts) >= width) and len(names) + telling > 1.2 * most:
                best, most = at, len(names) + telling
        elif 4 * len(texts) >= 3 * width and len(texts) > 2:
            break  # a row of data, so no header comes later
    return best
