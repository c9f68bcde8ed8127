"""Reads the formatting of an ods sheet with odfdo. An ods stores each cell both as a value and as shown."""

import io
import re
from collections.abc import Iterator
from itertools import product

from odfdo import Document, Element
from odfdo.security import security

from predictor.tables.formats.child.formatting import Formatting
from predictor.tables.formats.child.number_formats import PERCENT, as_shown
from predictor.tables.limits import MOST_BYTES

# Looking at every cell in Python is slow, so XPath picks the few that may not show their stored value.
_IS_FORMATTED = """@office:value-type = 'percentage' or @office:time-value
    or (@table:formula and not(text:p))
    or (@office:value = floor(@office:value) and starts-with(text:p, '0') and text:p != '0')
    or @table:number-rows-spanned > 1 or @table:number-columns-spanned > 1"""
_STORED_TIME = re.compile(r"PT0*(\d+)H(\d\d)M")
_SHOWN_TIME = re.compile(r"0*(\d+):(\d\d)")
_ZERO_PADDED = re.compile(r"0\d[\d /-]*")


def read_formatting(data: bytes, position: int, lines: int, columns: int) -> Formatting:
    """Reads as far as `lines` and `columns`, because an empty row or cell may be repeated a million times."""
    security.max_compression_ratio = MOST_BYTES  # tables compress well, and the unpacked size is limited
    body, formatting = Document(io.BytesIO(data)).body, Formatting()
    sheet = f"table:table[{position + 1}]"  # by XPath, because odfdo's Table would index every cell first
    rows = body.get_elements(f"{sheet}/descendant::table:table-row[not(ancestor::table:table-cell)]")
    for row, row_lines in _with_positions(rows, "rows-repeated", 1, lines + 1):
        if row.get_attribute_string("table:visibility") in ("collapse", "filter"):
            formatting.hidden_lines.update(row_lines)
        formatted = {cell._xml_element for cell in row.get_elements(f"*[{_IS_FORMATTED}]")}
        cells = row.children if formatted else []
        for cell, cell_columns in _with_positions(cells, "columns-repeated", 0, columns):
            if cell._xml_element in formatted:
                for line, column in product(row_lines, cell_columns):
                    _add_cell(formatting, line, column, cell)
    if not body.get_element(f"{sheet}/descendant::table:covered-table-cell"):
        formatting.merges.clear()  # pandas covers no cells, and its spans reach over other patients' values
    return formatting


def _with_positions(
    elements: list[Element], repeated: str, start: int, stop: int
) -> Iterator[tuple[Element, range]]:
    """Yields each row or cell with the lines or columns that it fills, as equal ones are stored once."""
    for element in elements:
        end = start + _count(element, repeated)
        yield element, range(start, min(end, stop))
        start = end


def _count(element: Element, name: str) -> int:
    return int(element.get_attribute_string(f"table:number-{name}") or 1)


def _add_cell(formatting: Formatting, line: int, column: int, cell: Element) -> None:
    paragraph, formula = cell.get_element("text:p"), cell.get_attribute_string("table:formula")
    value = cell.get_attribute_string("office:value") or cell.get_attribute_string("office:string-value")
    if formula and paragraph is None and value in (None, "", "0"):
        formatting.show_uncalculated(line, column, formula.partition("=")[2])
    else:
        formatting.show(line, column, _shown_text(cell, value or "", paragraph.text if paragraph else ""))
    if (area := (_count(cell, "rows-spanned"), _count(cell, "columns-spanned"))) != (1, 1):
        formatting.merges[line][column] = area


def _shown_text(cell: Element, value: str, text: str) -> str:
    """Returns a percentage, a time or a zero-padded number as it is shown, and nothing for other cells."""
    match cell.get_attribute_string("office:value-type"):
        case "percentage" if value:
            return as_shown(float(value), PERCENT)
        case "time" if shown := _SHOWN_TIME.fullmatch(text):
            stored = _STORED_TIME.match(cell.get_attribute_string("office:time-value") or "")
            if stored and stored.groups() == shown.groups():  # hours and minutes, not minutes and seconds
                return ":".join(shown.groups())
        case "float" if _ZERO_PADDED.fullmatch(text) and float(value) % 1 == 0:
            return text
    return ""
