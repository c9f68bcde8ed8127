"""Where the table lies in a file: its header, and the titles and totals around it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, repeat

from predictor.tables.cells import words
from predictor.tables.cells.headers import usual_finding
from predictor.tables.cells.numerals import is_number
from predictor.tables.cells.units import is_unit
from predictor.tables.limits import LONGEST_NAME
from predictor.tables.problems import Refusal

Record = tuple[int, list[str]]  # a line number and that line's cells

_DEEPEST_HEADER = 40
_RULE = re.compile(r"(?=.*[-=_]{3})[-=+_|: ]+")
_SUMMARY = re.compile(
    r"((grand|sub) ?)?totals?|totale|sum|summe|gesamt|mean|average|avg|mittelwert|moyenne|median|count"
    r"|minimum|maximum|std|st\.? ?dev|n ?= ?\d+"
)
_SUMMARY_OR_NAME = ("min", "max", "sd")
_REMARK = re.compile(
    r"[*#†©]|\(?\d+ (rows?|records?|patients?)\b|(totals?|source|notes?|key|legend|generated|exported|printed"
    r"|created|report|end of|page|confidential|data)\b"
)


@dataclass(frozen=True)
class Layout:
    header: list[str] | None
    titles: list[int]  # the lines above the table
    start: int  # the position of the first row of data among the records


def filled(cells: Sequence[str]) -> list[str]:
    return [text for cell in cells if (text := words.tidy(cell))]


def find_layout(records: Sequence[Record]) -> Layout:
    """From a file's first few hundred records, none of them blank."""
    rows = [[words.key(cell[:LONGEST_NAME]) for cell in cells] for _, cells in records]
    at = _header_position(rows)
    if at is None:
        width = Counter(len(filled(row)) for row in rows).most_common(1)[0][0]
        start = next(at for at, row in enumerate(rows) if not _is_title(row, width))
        return Layout(None, [line for line, _ in records[:start]], start)
    header, start = [words.tidy(cell) for cell in records[at][1]], at + 1
    if at and len(filled(above := records[at - 1][1])) > 1 and records[at - 1][0] + 1 == records[at][0]:
        # In a header of two rows, a name that spans both is in the upper one.
        header = [
            name or words.tidy(upper) for name, upper in zip(header, chain(above, repeat("")), strict=False)
        ]
    if max(map(len, header)) > LONGEST_NAME:
        raise Refusal.because(
            f"A header has more than {LONGEST_NAME} characters. Shorten it.", records[at][0]
        )
    below = [words.tidy(cell) for cell in records[start][1]] if start < len(records) else []
    if _RULE.fullmatch("".join(below)) and any(len(cell) > 2 for cell in below):
        start += 1
    elif _gives_units(below):
        units = chain((cell.strip("()[]") for cell in below), repeat(""))
        header = [
            f"{name} ({unit})" if is_unit(unit) else name for name, unit in zip(header, units, strict=False)
        ]
        start += 1
    body = [row[0] for row in rows[start:] if len(row) == len(header) + 1 and row[-1]]
    if len(body) > 2 and body[:3] == ["1", "2", "3"]:  # R gives its column of row numbers no header
        header.insert(0, "")
    return Layout(header, [line for line, _ in records[:at]], start)


def is_footer(cells: Sequence[str], width: int, set_apart: bool) -> bool:
    """Whether one of the last records is a total or a remark. `set_apart`: a blank line is above it."""
    texts = [text.casefold() for text in filled(cells)]
    if _SUMMARY.fullmatch(texts[0].rstrip(":")):
        return True
    if texts[0] in _SUMMARY_OR_NAME:
        return len(texts) < width and all(map(is_number, texts[1:]))
    if len(texts) > 2 or 2 * len(texts) > width or is_number(texts[0]) or words.is_missing(texts[0]):
        return False
    alone = len(cells) == 1 or (set_apart and len(texts) == 1)
    return bool(_REMARK.match(texts[0]) or _RULE.fullmatch(texts[0]) or (alone and not texts[0].isalnum()))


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


def _is_title(row: list[str], width: int) -> bool:
    texts = filled(row)
    return 2 * len(texts) <= width and not is_number(texts[0]) and not words.is_missing(texts[0])


def _gives_units(cells: list[str]) -> bool:
    texts = [text.strip("()[]") for text in filled(cells) if not words.is_missing(text)]
    units = [text for text in texts if is_unit(text) and len(text) > 1]
    return bool(units) and 2 * len(units) >= len(texts) and not any(map(is_number, texts))


def _header_position(rows: list[list[str]]) -> int | None:
    """A header's cells are text that does not come again below, above all where numbers follow."""
    width = max(len(filled(row)) for row in rows)
    if width > 3 and filled(rows[0]) == [str(at) for at in range(len(filled(rows[0])))]:
        return 0  # as pandas writes a table without names
    columns: list[Counter[str]] = [Counter() for _ in range(max(map(len, rows)))]
    for distinct in {tuple(row) for row in rows}:  # so a header that is printed on every page counts once
        for column, cell in zip(columns, distinct, strict=False):
            column[cell] += 1
    numeric = [
        2 * sum(count for cell, count in column.items() if is_number(cell))
        >= max(1, column.total() - column[""] - 1)
        for column in columns
    ]
    best, most = None, 0.0
    for at, row in enumerate(rows[:_DEEPEST_HEADER]):
        texts = filled(row)
        names = [
            position
            for position, cell in enumerate(row)
            if columns[position][cell] == 1
            and not is_number(cell)
            and (cell == "na" or not words.is_missing(cell))  # sodium
        ]
        over_numbers = [position for position in names if numeric[position]]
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
