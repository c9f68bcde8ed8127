"""What calamine does not tell of a sheet: hidden rows, number formats, and formulas with no result."""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator, Mapping
from itertools import repeat
from typing import NamedTuple
from xml.etree.ElementTree import Element, fromstring, iterparse

from predictor.tables.formats.binary.number_formats import BUILT_IN, HOURS_AND_MINUTES, PERCENT, effect
from predictor.tables.limits import MOST_COLUMNS

_TRUE = ("1", "true")
_HIDDEN_ROW = re.compile(rb"""hidden=["'](1|true)""")
_NO_RESULT = re.compile(rb"f>\s*(<(\w+:)?v\s*(/>|></[\w:]+>)\s*)?</(\w+:)?c>")
# A BIFF8 ROW record: its type, its length, 12 bytes, and then flags whose bit 5 hides the row.
_HIDDEN_XLS_ROW = re.compile(rb"\x08\x02\x10\x00.{12}[\x20-\x3f\x60-\x7f\xa0-\xbf\xe0-\xff]", re.DOTALL)
_ODS_FEATURES = (b"percentage", b"time-value", b"-spanned", b"visibility", b":formula")
_LEADING_ZERO = re.compile(rb">0\d")
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"


class Merge(NamedTuple):
    column: int
    height: int
    width: int


class RowLook(NamedTuple):
    """Columns count from 0, at the sheet's edge."""

    hidden: bool
    formats: Mapping[int, str]  # by column, Excel's code for each number format that has an effect
    uncalculated: Mapping[int, str]  # by column, the formula
    merges: tuple[Merge, ...] = ()  # those that start here, in an ods


PLAIN = RowLook(False, {}, {})


def is_ods(data: bytes) -> bool:
    return data.startswith(b"PK") and "content.xml" in zipfile.ZipFile(io.BytesIO(data)).namelist()


def row_looks(data: bytes, sheet: str) -> Iterator[RowLook]:
    """One for each row from the first. They may end early, where the remaining rows are plain.

    Most sheets have nothing of the kind. Each reader first searches the bytes, to parse those only once.
    """
    if not data.startswith(b"PK"):
        return _xls(data, sheet)
    archive = zipfile.ZipFile(io.BytesIO(data))
    if "xl/workbook.xml" in archive.namelist():
        return _xlsx(archive, sheet)
    return _ods(archive, sheet) if is_ods(data) else iter(())


def _xlsx(archive: zipfile.ZipFile, sheet: str) -> Iterator[RowLook]:
    book = fromstring(archive.read("xl/workbook.xml"))
    xml = archive.read(_sheet_path(archive, book, sheet))
    formats = _xlsx_formats(archive)
    # A library that writes formulas without calculating them asks for this, and stores 0 or nothing.
    stale = any(each.get("fullCalcOnLoad") in _TRUE for each in book.iterfind("{*}calcPr"))
    formulas = b"f>" in xml and (stale or _NO_RESULT.search(xml))
    styled = formats and re.search(rf"""s=["']({"|".join(formats)})["']""".encode(), xml)
    if not (formulas or styled or "0" in formats or _HIDDEN_ROW.search(xml)):
        return
    line = 0
    for _, row in iterparse(io.BytesIO(xml)):
        if row.tag.endswith("}row"):
            skipped = int(row.get("r", line + 1)) - line - 1
            yield from repeat(PLAIN, skipped)
            line += skipped + 1
            yield _xlsx_row(row, formats, stale if formulas else None)
            row.clear()


def _xlsx_row(row: Element, formats: Mapping[str, str], stale: bool | None) -> RowLook:
    """`stale` is None where formulas need no looking at."""
    codes, uncalculated = {}, {}
    namespace = row.tag.removesuffix("row")
    for position, cell in enumerate(row):
        if code := formats.get(cell.get("s", "0")):
            codes[_column(cell, position)] = code
        if stale is not None and (formula := cell.find(f"{namespace}f")) is not None:
            result = cell.findtext(f"{namespace}v")
            if (not result and cell.get("t") != "str") or (stale and result == "0"):
                uncalculated[_column(cell, position)] = f"={formula.text or '…'}"
    return RowLook(row.get("hidden") in _TRUE, codes, uncalculated)


def _column(cell: Element, position: int) -> int:
    """From an address such as AB12. A cell without one is where it stands."""
    number = 0
    for letter in cell.get("r", "").rstrip("0123456789"):
        number = 26 * number + ord(letter) - ord("A") + 1
    return number - 1 if number else position


def _sheet_path(archive: zipfile.ZipFile, book: Element, sheet: str) -> str:
    entry = next(each for each in book.iterfind("{*}sheets/{*}sheet") if each.get("name") == sheet)
    link = next(value for name, value in entry.items() if name.endswith("}id"))
    links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
    return posixpath.normpath(posixpath.join("/xl", target)).lstrip("/")


def _xlsx_formats(archive: zipfile.ZipFile) -> dict[str, str]:
    """By the number of the cell style."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = fromstring(archive.read("xl/styles.xml"))
    codes = BUILT_IN | {
        int(each.attrib["numFmtId"]): each.get("formatCode", "")
        for each in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    used = (codes.get(int(style.get("numFmtId", 0)), "") for style in styles.iterfind("{*}cellXfs/{*}xf"))
    return {str(number): code for number, code in enumerate(used) if effect(code)}


def _xls(data: bytes, name: str) -> Iterator[RowLook]:
    import xlrd

    book = xlrd.open_workbook(
        file_contents=data,
        formatting_info=True,
        on_demand=True,
        ragged_rows=True,
        ignore_workbook_corruption=True,
        logfile=io.StringIO(),  # standard output carries the messages
    )
    codes = ("" if each.is_style else book.format_map[each.format_key].format_str for each in book.xf_list)
    formats = {number: code for number, code in enumerate(codes) if code and effect(code)}
    if not formats and not _HIDDEN_XLS_ROW.search(data):
        return
    sheet = book.sheet_by_name(name)
    for row in range(sheet.nrows):
        styles = [sheet.cell_xf_index(row, column) for column in range(sheet.row_len(row) if formats else 0)]
        hidden = row in sheet.rowinfo_map and bool(sheet.rowinfo_map[row].hidden)
        yield RowLook(hidden, {at: formats[style] for at, style in enumerate(styles) if style in formats}, {})


def _ods(archive: zipfile.ZipFile, sheet: str) -> Iterator[RowLook]:
    xml = archive.read("content.xml")
    if not any(feature in xml for feature in _ODS_FEATURES) and not _LEADING_ZERO.search(xml):
        return
    current = None
    for event, element in iterparse(io.BytesIO(xml), ("start", "end")):
        if event == "start" and element.tag == f"{_TABLE}table":
            current = element.get(f"{_TABLE}name")
        elif event == "end" and element.tag == f"{_TABLE}table-row":
            if current == sheet:
                yield from repeat(_ods_row(element), int(element.get(f"{_TABLE}number-rows-repeated", 1)))
            element.clear()


def _ods_row(row: Element) -> RowLook:
    """An ods stores each cell's text as shown, from which its format follows."""
    formats: dict[int, str] = {}
    uncalculated: dict[int, str] = {}
    merges = []
    column = 0
    for cell in row:
        repeats = int(cell.get(f"{_TABLE}number-columns-repeated", 1))
        columns = range(column, column + min(repeats, MOST_COLUMNS))
        kind, shown = cell.get(f"{_OFFICE}value-type"), cell.findtext("{*}p") or ""
        if kind == "percentage":
            formats |= dict.fromkeys(columns, PERCENT)
        elif kind == "time" and re.fullmatch(r"PT0*[1-9].*", cell.get(f"{_OFFICE}time-value", "")):
            formats |= dict.fromkeys(columns, HOURS_AND_MINUTES if shown.count(":") == 1 else "")
        elif kind == "float" and shown.startswith("0") and shown.isdecimal():
            formats |= dict.fromkeys(columns, "0" * len(shown))
        elif not kind and not shown and (formula := cell.get(f"{_TABLE}formula")):
            uncalculated |= dict.fromkeys(columns, formula.removeprefix("of:"))
        height, width = (int(cell.get(f"{_TABLE}number-{way}-spanned", 1)) for way in ("rows", "columns"))
        if height * width > 1:
            merges.append(Merge(column, height, width))
        column += repeats
    return RowLook(row.get(f"{_TABLE}visibility", "visible") != "visible", formats, uncalculated, (*merges,))
