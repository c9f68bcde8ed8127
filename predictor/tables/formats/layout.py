"""Finds where the table starts in a file: its header rows, its row of units, and the titles above it."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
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

_HEADER_SEARCH_ROWS = 40  # records
_ALSO_VALUES = ("male", "female")  # these name a finding as headers, but are more often values
RULE = re.compile(r"(?=.*[-=_]{3})[-=+_|: ]+")  # a horizontal line drawn in text
_DASHES = re.compile(r"[(\[]?[-\u2013\u2014]+[)\]]?")
# The second and third rows of Orange's .tab files. A category's type may also be a list of its values.
_ORANGE_TYPES = ("c", "continuous", "d", "discrete", "s", "string", "text", "t", "time")
_ORANGE_ROLES: dict[str, DeclaredRole] = {"class": "class", "c": "class"}
_ORANGE_ROLES |= dict.fromkeys(("meta", "m", "ignore", "i", "weight", "w"), "ignored")


@dataclass(frozen=True)
class Heading:
    """Holds one column's name, and what else the header rows declare about it."""

    name: str
    group: str = ""  # from the upper of two header rows
    category: bool = False
    role: DeclaredRole = ""


@dataclass(frozen=True)
class TableLayout:
    """Describes the top of a file: its titles, its header rows, and where the data start."""

    headings: list[Heading] | None  # None if there is no header
    start: int  # the position of the first row of data among the records
    titles: list[int] = field(default_factory=list)  # the lines above the table
    header_rows: list[list[str]] = field(default_factory=list)  # as written, to recognise a repeat
    unit_lines: list[int] = field(default_factory=list)
    numeric: Collection[int] = ()  # the positions of the columns that mostly hold numbers

    @cached_property
    def names(self) -> set[str]:
        """Holds the header's cells in each letter case, for a quick test of whether a row may repeat it."""
        cells = {cell for row in self.header_rows for cell in row if words.tidy(cell) or cell is row[0]}
        return {spelt(cell) for cell in cells for spelt in (str, words.tidy, str.lower, str.upper, str.title)}

    def repeats(self, line: int, cells: list[str]) -> bool:
        """Tells whether a row repeats the header. Refuses a different one, as its rows would be misread."""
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
    """Returns the tidied text of the cells that are not blank."""
    return [text for cell in cells if (text := words.tidy(cell))]


def used_cells(cells: Sequence[str]) -> int:
    """Counts the cells up to the last one that is not blank."""
    return next((at for at in range(len(cells), 0, -1) if cells[at - 1].strip()), 0)


def find_layout(records: Sequence[Record]) -> TableLayout:
    """Finds the layout from a file's first hundred or so records, none of which is blank."""
    rows = [[words.key(cell[:LONGEST_NAME]) for cell in cells] for _, cells in records]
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
    has_row_just_above = at > 0 and records[at - 1][0] + 1 == records[at][0]
    top = at - 1 if has_row_just_above and _is_upper_header(records[at - 1][1], _names(records[at])) else at
    following = rows[at + 1] if at + 1 < len(rows) else []
    lower = _is_lower_header(following, _name_positions(following, columns, numeric), records[at][1], numeric)
    if lower and not (top < at and _is_units_row(following)):
        top, at = at, at + 1
    names, start = _names(records[at]), at + 1
    headings = list(_join_header_rows(records[top], names) if top < at else map(Heading, names))
    header_rows = [cells for _, cells in records[top:start]]
    unit_lines = []
    if start < len(records) and _is_units_row(units := [words.tidy(cell) for cell in records[start][1]]):
        headings = list(map(_with_unit, headings, _same_width(units, names)))
        unit_lines.append(records[start][0])
        start += 1
    body = [row[0] for row in rows[start:] if len(row) == len(names) + 1 and row[-1]]
    if body[:3] == ["1", "2", "3"]:  # R gives its column of row numbers no header
        headings.insert(0, Heading(""))
    return TableLayout(headings, start, [line for line, _ in records[:top]], header_rows, unit_lines, numeric)


def _with_unit(heading: Heading, cell: str) -> Heading:
    unit = cell.strip("()[]")
    return replace(heading, name=f"{heading.name} ({unit})") if heading.name and is_unit(unit) else heading


def unique_names(header: Sequence[str]) -> list[str]:
    """Names each blank header by its position, and numbers each repeated one."""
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


def _same_width(cells: list[str], names: list[str]) -> list[str]:
    """Pads or cuts `cells` to the length of `names`."""
    return (cells + [""] * len(names))[: len(names)]


def _is_lower_header(row: list[str], names: list[int], above: list[str], numeric: set[int]) -> bool:
    """Tells whether `row` is the lower of two header rows.

    It is if its words divide a merged cell above, or if it holds only names and fills a gap above.
    """
    gaps = {at: cell for at, cell in enumerate(_same_width(above, row)) if row[at] and not words.tidy(cell)}
    if MERGED_ACROSS in gaps.values():
        return not any(map(is_number, row))
    only_names = len(names) >= sum(not words.is_missing(cell) for cell in row)
    # A patient's row could be all words too, but not over numbers, nor the names of findings.
    return only_names and any(at in gaps for at in names) and _header_score(row, names, numeric) > 0


def _is_upper_header(cells: list[str], names: list[str]) -> bool:
    """Tells whether the row above the names is a header row, and not a title that starts at the left."""
    upper = [words.tidy(cell) for cell in _same_width(cells, names)]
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


def _join_header_rows(upper: Record, names: list[str]) -> Iterator[Heading]:
    """Joins two header rows. An upper cell reaches as far as it is merged, or in text up to the next one."""
    cells, texts = _same_width(upper[1], names), _same_width(_names(upper), names)
    merged, group = MERGED_ACROSS in cells, ""
    for name, text, cell in zip(names, texts, cells, strict=True):
        if text or (merged and cell != MERGED_ACROSS):
            group = text
        if not name or name == text:  # one name for both rows
            name, group = text, ""
        yield Heading(name, group)


def _orange_layout(records: Sequence[Record], rows: list[list[str]]) -> TableLayout | None:
    """Reads the three header rows of an Orange file: names, types and roles. Gives None for other files."""
    if len(rows) < 3 or len(rows[1]) != len(rows[0]):
        return None
    types = rows[1]
    flags = [cell.split(" ")[0] for cell in _same_width(rows[2], types)]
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


def _is_units_row(cells: list[str]) -> bool:
    """Tells whether a row holds units. Dashes count too: they stand for no unit, or underline the header."""
    if RULE.fullmatch("".join(cells)) or (filled(cells) and all(map(_DASHES.fullmatch, filled(cells)))):
        return True
    texts = [bare for text in filled(cells) if not words.is_missing(bare := text.strip("()[]"))]
    units = [text for text in texts if is_unit(text) and (len(text) > 1 or text == "%")]
    return bool(units) and 2 * len(units) >= len(texts) and not any(map(is_number, texts))


def _mostly_numbers(column: Counter[str]) -> bool:
    numbers = sum(count for cell, count in column.items() if is_number(cell))
    return 2 * numbers >= max(1, column.total() - column[""] - 1)


def _name_positions(row: list[str], columns: list[Counter[str]], numeric: set[int]) -> list[int]:
    """Returns the positions of the cells that could be headers: text that is not repeated in its column."""
    return [
        position
        for position, cell in enumerate(row)
        if cell
        and (columns[position][cell] == 1 or (position in numeric and usual_finding(cell)))
        and not is_number(cell)
        and (cell == "na" or not words.is_missing(cell))  # sodium
    ]


def _header_score(row: list[str], names: list[int], numeric: set[int]) -> int:
    """Scores a row as a header: one point for each name above numbers, and one for each known finding."""
    return sum((at in numeric) + bool(row[at] not in _ALSO_VALUES and usual_finding(row[at])) for at in names)


def _header_position(rows: list[list[str]], columns: list[Counter[str]], numeric: set[int]) -> int | None:
    """Returns the position of the row that looks most like a header, or None if no row does."""
    width = max(len(row) - row.count("") for row in rows)
    if width > 3 and filled(rows[0]) == [str(at) for at in range(len(filled(rows[0])))]:
        return 0  # as pandas writes a table without names
    best, best_score = None, 0.0
    for at, row in enumerate(rows[:_HEADER_SEARCH_ROWS]):
        texts, names = filled(row), _name_positions(row, columns, numeric)
        is_caption = width > 2 and [text.endswith(":") for text in texts] == [
            True,
            False,
        ]  # "Printed:", "3 May"
        if is_caption or RULE.fullmatch("".join(row)) or (best is not None and _is_units_row(row)):
            continue
        score = _header_score(row, names, numeric)
        if score > 1 or (2 * len(names) > len(texts) and (score or not any(map(is_number, texts)))):
            names_a_finding = _header_score(row, names, numeric=set()) > 0
            if (names_a_finding or 2 * len(texts) >= width) and len(names) + score > 1.2 * best_score:
                best, best_score = at, len(names) + score
        elif 4 * len(texts) >= 3 * width and len(texts) > 2:
            break  # a row of data, so no header comes later
    return best
