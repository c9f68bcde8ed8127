"""The appearance of an ods (OpenDocument 1.3, part 3, section 9). It stores each cell's text as shown."""

import html
import re
import zipfile
from collections.abc import Mapping

from predictor.tables.formats.appearance import parts
from predictor.tables.formats.appearance.number_formats import PERCENT, as_shown
from predictor.tables.formats.appearance.rows import Appearance, Merge

# What follows the start of a cell that may matter. Calamine, too, knows tags only by their usual prefixes.
_SIGNS = (rb"percentage[\"']", rb"time-value", rb"-spanned", rb":formula", rb"<text:p>0\d")
_SHEET_ROW_OR_CELL = rb"""<table:table(?P<kind>|-row|-cell(?=WANTED))(?P<tag>[\s/>][^<]*+)
    (?:<text:p[^<>]*+>(?P<text>[^<]*+))?"""
_COMMENT = re.compile(rb"<office:annotation\b(?:[^<]++|<(?!/?office:annotation\b))*+</office:annotation>")
_REPEATS = re.compile(rb"""number-columns-repeated=["']([1-9]\d*)""")
_DURATION = re.compile(r"PT0*(\d+)H(\d\d)M")
_CLOCK = re.compile(r"0*(\d+):(\d\d)")
_PADDED = re.compile(r"0\d[\d /-]*")


def appearances(archive: zipfile.ZipFile) -> list[Appearance]:
    """Of each sheet, in the workbook's order. The list is empty if all are plain."""
    xml = _COMMENT.sub(b"", parts.read(archive, "content.xml"))
    wanted = b"|".join(b"[^<]*" + sign for sign in _SIGNS if re.search(sign, xml))
    if not wanted and b"table:visibility" not in xml:
        return []
    sheets: list[Appearance] = []
    line = height = column = counted = 0
    for found in re.finditer(_SHEET_ROW_OR_CELL.replace(b"WANTED", wanted or b"(?!)"), xml, re.VERBOSE):
        kind, tag, text = found.groups()
        given = parts.attributes(tag)
        if not kind:
            sheets.append(Appearance())
            line, height = 1, 0
        elif kind == b"-row":
            line, height = line + height, int(given.get("table:number-rows-repeated", 1))
            column, counted = 0, found.start()
            if given.get("table:visibility", "visible") != "visible":
                sheets[-1].hidden.append(range(line, line + height))
        else:
            column += _columns_between(xml, counted, found.start())
            counted = found.start()
            is_empty = tag.rstrip().endswith(b"/>") or xml.startswith(b"</", found.end("tag"))
            _add(sheets[-1], line, column, height, given, None if is_empty else (text or b"").decode())
    if b"<table:covered-table-cell" not in xml:  # pandas writes none, and its spans reach over other patients
        for sheet in sheets:
            sheet.merges.clear()
    return sheets


def _columns_between(xml: bytes, start: int, end: int) -> int:
    cells = xml.count(b"<table:table-cell", start, end) + xml.count(b"<table:covered-table-cell", start, end)
    return cells + sum(int(repeats) - 1 for repeats in _REPEATS.findall(xml, start, end))


def _add(
    sheet: Appearance, line: int, column: int, height: int, given: Mapping[str, str], text: str | None
) -> None:
    """`text` is None for a cell with nothing in it, not even an empty paragraph."""
    width = int(given.get("table:number-columns-repeated", 1))
    value = given.get("office:value") or given.get("office:string-value", "")
    if text is None and value in ("", "0") and (formula := given.get("table:formula")):
        sheet.add_uncalculated(line, column, html.unescape(formula).partition("=")[2], height, width)
    else:
        sheet.add_shown(line, column, _as_shown(given, text or ""), height, width)
    rows, columns = (int(given.get(f"table:number-{way}-spanned", 1)) for way in ("rows", "columns"))
    if rows * columns > 1:
        sheet.merges.append(Merge(line, column, rows, columns))


def _as_shown(given: Mapping[str, str], text: str) -> str:
    match given.get("office:value-type"):
        case "percentage":
            return as_shown(float(given["office:value"]), PERCENT)
        case "time" if shown := _CLOCK.fullmatch(text):
            stored = _DURATION.match(given["office:time-value"])
            if stored and stored.groups() == shown.groups():  # hours and minutes, not minutes and seconds
                return ":".join(shown.groups())
        case "float" if _PADDED.fullmatch(text) and float(given["office:value"]) % 1 == 0:
            return text
    return ""
