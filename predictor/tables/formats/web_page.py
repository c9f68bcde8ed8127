"""Reads the tables in HTML, which many hospital systems export under the name .xls."""

import re
from collections.abc import Iterator
from html.parser import HTMLParser

from predictor.tables.formats.layout import Record
from predictor.tables.limits import LONGEST_CELL, MOST_COLUMNS, TOO_MANY_COLUMNS
from predictor.tables.marks import MERGED_ACROSS, MERGED_DOWN
from predictor.tables.problems import Refusal

_PAGE_TAG = re.compile(r"<(html|head|body|style|table)[\s>]", re.IGNORECASE)
_HIDDEN_TAGS = ("script", "style", "comment")  # the last holds a cell's comment, as LibreOffice saves it
# The text that replaces a tag within a cell. A footnote's number must not become one more digit.
_TAG_TEXTS = {"br": " ", "p": " ", "div": " ", "sup": "^"}
_LONGEST_TAG = 1_000_000  # characters. The parser reads an unfinished one again with each block


def is_web_page(start: str) -> bool:
    return start.lstrip().startswith("<") and bool(_PAGE_TAG.search(start))


def web_page_records(blocks: Iterator[str]) -> Iterator[Record]:
    """Yields the rows of all the page's tables, each with the line number that a spreadsheet would show."""
    parser = _RowParser()
    for block in blocks:
        parser.feed(block)
        if len(parser.rawdata) > _LONGEST_TAG:
            raise Refusal.because("This web page (HTML) is damaged: a tag is never closed.")
        yield from parser.take_rows()
    parser.end_row()
    if not parser.line:
        raise Refusal.because(
            "This is a web page (HTML) with no table in it. Open it in Excel, and save it as .xlsx."
        )
    yield from parser.take_rows()


class _RowParser(HTMLParser):
    """Collects the rows of HTML tables, and marks the cells that a colspan or rowspan covers."""

    def __init__(self) -> None:
        super().__init__()
        self.line = 0
        self._rows: list[Record] = []
        self._cells: list[str] = []
        self._in_row = self._in_hidden_tag = False
        self._open_cell: int | None = None  # the position of the cell whose text is being read
        self._spanned: dict[int, tuple[int, str]] = {}  # by position: the last line covered, and its mark

    def take_rows(self) -> list[Record]:
        """Returns the rows that have ended since the last call."""
        rows, self._rows = self._rows, []
        return rows

    def end_row(self) -> None:
        if self._cells or self._in_row:  # a row with no cell of its own still counts towards a span
            self._add_spanned_cells()
            self.line += 1
            self._rows.append((self.line, self._cells))
        self._cells, self._open_cell, self._in_row = [], None, False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "tr":
            self.end_row()
            self._in_row = True
        elif tag in ("td", "th"):
            spans = {name: int(value[:7]) for name, value in attrs if value and value.isdecimal()}
            self._add_spanned_cells()
            self._open_cell, self._in_hidden_tag = len(self._cells), False
            self._cells += ["", *[MERGED_ACROSS] * (min(spans.get("colspan", 1), MOST_COLUMNS) - 1)]
            if len(self._cells) > 2 * MOST_COLUMNS:
                raise Refusal.because(TOO_MANY_COLUMNS)
            for position in range(self._open_cell, len(self._cells)) if "rowspan" in spans else ():
                mark = MERGED_DOWN if position == self._open_cell else ""
                self._spanned[position] = self.line + spans["rowspan"], mark
        elif tag == "input" and dict(attrs).get("type") == "checkbox":
            self.handle_data("checked" if "checked" in dict(attrs) else "unchecked")
        elif tag in _HIDDEN_TAGS:
            self._in_hidden_tag = True
        elif tag in _TAG_TEXTS:
            self.handle_data(_TAG_TEXTS[tag])

    def handle_endtag(self, tag: str) -> None:
        if tag in ("td", "th"):
            if self._open_cell in self._spanned and not self._cells[self._open_cell].strip():
                self._spanned[self._open_cell] = self._spanned[self._open_cell][0], ""
            self._open_cell = None
        elif tag == "tr":
            self.end_row()
        elif tag == "table":
            self.end_row()
            self._spanned.clear()
            self.line += self.line > 0  # a blank row separates it from the next table
        elif tag in _HIDDEN_TAGS:
            self._in_hidden_tag = False

    def handle_data(self, data: str) -> None:
        if self._open_cell is not None and not self._in_hidden_tag:
            self._cells[self._open_cell] = (self._cells[self._open_cell] + data)[:LONGEST_CELL]

    def _add_spanned_cells(self) -> None:
        """Adds the next cells of this row that a rowspan from above covers."""
        while (span := self._spanned.get(len(self._cells))) and span[0] > self.line:
            self._cells.append(span[1])
