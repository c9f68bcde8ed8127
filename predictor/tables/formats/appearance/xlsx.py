"""The appearance of an xlsx (ECMA-376, part 1, section 18)."""

import contextlib
import html
import posixpath
import re
import zipfile
from bisect import bisect
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from predictor.tables.formats.appearance import parts
from predictor.tables.formats.appearance.number_formats import BUILT_IN, as_shown, effect
from predictor.tables.formats.appearance.rows import Appearance, Merge

_TRUE = ("1", "true")
_PREFIX = re.compile(rb"<(\w{1,20}:|)sheetData[\s/>]")
_MERGE = re.compile(rb"""mergeCell\s[^<]{0,200}?ref\s*+=\s*+["']([A-Z]++\d++):([A-Z]++\d++)""")
_FEW_STYLES = 50  # more are quicker to look up than to search for
# In these patterns, ~ stands for the prefix that the sheet gives its tags. Most give none.
_HIDDEN = r"""hidden\s*+=\s*+["'](?:1|true)"""
_NO_RESULT = r"f>\s*+(?:<~v\s*+(?:/>|>\s*+</~v>)\s*+)?</~c>"
_NO_ADDRESS = r"<~c(?![ ]r=)[\s/>]"
_HAS_FORMULA = r"[^<]*+<~f[\s/>]"
_ROW = r"<~row(?P<tag>[\s/>][^<]*+)"
_CELL = r"""<~c(?=[\s/>])(?=WANTED)(?P<tag>[^<]*+)
    (?:<~f(?=[\s/>])[^<>]*+>(?P<formula>[^<]*+)(?:</~f>\s*+)?)?
    (?:<~(?:v|is)(?=[\s/>])[^<>]*+>(?P<result>[^<]*+))?"""

_Cell = tuple[int, int, dict[str, str], re.Match[bytes]]  # its line, column and attributes, and its match


class _Row(NamedTuple):
    start: int  # in the XML
    line: int
    hidden: bool


class _Link(NamedTuple):
    id: str
    kind: str
    path: str  # in lower case, from the archive's root


def appearances(archive: zipfile.ZipFile) -> list[Appearance]:
    """Of each sheet, in the workbook's order."""
    names = {name.casefold().replace("\\", "/"): name for name in archive.namelist()}
    (book_path,) = (link.path for link in _links(archive, names, "") if link.kind == "officeDocument")
    book, links = parts.tree(archive, names[book_path]), _links(archive, names, book_path)
    paths = {link.id: link.path for link in links}
    sheets = [
        paths.get(next(value for name, value in sheet.items() if name.endswith("}id")), "")
        for sheet in book.iterfind("{*}sheets/{*}sheet")
    ]
    styles = next((link.path for link in links if link.kind == "styles"), "xl/styles.xml")
    formats = _formats(archive, names[styles]) if styles in names else {}
    # A library that writes formulas without calculating them asks for this, and stores 0 or nothing.
    stale = any(each.get("fullCalcOnLoad") in _TRUE for each in book.iterfind("{*}calcPr"))
    found = {path: _sheet(parts.read(archive, names[path]), formats, stale) for path in names.keys() & sheets}
    return [found.get(path) or Appearance() for path in sheets]


def _links(archive: zipfile.ZipFile, names: Mapping[str, str], path: str) -> list[_Link]:
    """To the parts that this one uses, whose names the writer is free to choose."""
    folder, name = posixpath.split(path)
    return [
        _Link(
            link.get("Id", ""),
            posixpath.basename(link.get("Type", "")),
            posixpath.normpath(posixpath.join("/", folder, link.attrib["Target"]))[1:].casefold(),
        )
        for link in parts.tree(archive, names[posixpath.join(folder, "_rels", f"{name}.rels")])
    ]


def _formats(archive: zipfile.ZipFile, name: str) -> dict[str, str]:
    """Those that have an effect, by the number of the cell style."""
    styles = parts.tree(archive, name)
    codes = BUILT_IN | {
        int(each.attrib["numFmtId"]): each.get("formatCode", "")
        for each in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    # A style may be wrapped in a choice of two versions of itself.
    cell_styles = (next(each.iterfind(".//{*}xf"), each) for each in styles.iterfind("{*}cellXfs/*"))
    used = (codes.get(int(style.get("numFmtId", 0)), "") for style in cell_styles)
    return {str(number): code for number, code in enumerate(used) if effect(code)}


def _sheet(xml: bytes, formats: Mapping[str, str], stale: bool) -> Appearance:
    if not (start := _PREFIX.search(xml)):
        return Appearance()  # a chart

    def search(pattern: str) -> Iterator[re.Match[bytes]]:
        return re.finditer(pattern.encode().replace(b"~", start[1]), xml, re.VERBOSE)

    appearance = Appearance(merges=[_merge(*corners) for corners in _MERGE.findall(xml)])
    if any(search(_HIDDEN)):
        appearance.hidden += [range(row.line, row.line + 1) for row in _rows(search(_ROW)) if row.hidden]
    wanted = []
    styled = rf"""s\s*+=\s*+["'](?:{"|".join(formats) if len(formats) <= _FEW_STYLES else "[0-9]+"})["']"""
    if formats and any(search(styled)):
        wanted.append(f"[^<]*{styled}")
    if b"f>" in xml and (stale or any(search(_NO_RESULT))):
        wanted.append(_HAS_FORMULA)
    if "0" in formats:  # the style of a cell that names none
        wanted.append(".")
    if not wanted:
        return appearance
    if any(search(_NO_ADDRESS)):
        cells = _counted(search(_CELL.replace("WANTED", ".")), list(_rows(search(_ROW))))
    else:
        cells = _addressed(search(_CELL.replace("WANTED", "|".join(wanted))))
    for line, column, given, cell in cells:
        kind, result = given.get("t", "n"), cell["result"]
        if cell["formula"] is not None and _has_no_result(result, kind, stale):
            appearance.add_uncalculated(line, column, html.unescape(cell["formula"].decode().strip()))
        elif result and kind == "n" and (code := formats.get(given.get("s", "0"))):
            with contextlib.suppress(ValueError):  # some programs store text without saying so
                appearance.add_shown(line, column, as_shown(float(result), code))
    return appearance


def _rows(found: Iterable[re.Match[bytes]]) -> Iterator[_Row]:
    line = 0
    for row in found:
        given = parts.attributes(row["tag"])
        line = int(given.get("r", line + 1))
        yield _Row(row.start(), line, given.get("hidden") in _TRUE)


def _addressed(found: Iterable[re.Match[bytes]]) -> Iterator[_Cell]:
    for cell in found:
        given = parts.attributes(cell["tag"])
        yield *_place(given["r"]), given, cell


def _counted(found: Iterable[re.Match[bytes]], rows: list[_Row]) -> Iterator[_Cell]:
    """From all of a sheet's cells. One without an address follows the one before it."""
    starts = [row.start for row in rows]
    for row, cells in groupby(found, lambda cell: bisect(starts, cell.start()) - 1):
        line, column = rows[row].line, -1
        for cell in cells:
            given = parts.attributes(cell["tag"])
            line, column = _place(given["r"]) if "r" in given else (line, column + 1)
            yield line, column, given, cell


def _place(address: str) -> tuple[int, int]:
    """The line and column of an address such as AB12."""
    letters = address.rstrip("0123456789")
    return int(address[len(letters) :]), _column(letters[:3])


def _merge(first: bytes, last: bytes) -> Merge:
    return Merge.between(_place(first.decode()), _place(last.decode()))


def _has_no_result(result: bytes | None, kind: str, stale: bool) -> bool:
    if result is None:
        return True
    if not result.strip():
        return kind != "inlineStr" and (stale or kind != "str")  # the result may be an empty text
    return stale and result == b"0"


@lru_cache(maxsize=4096)
def _column(letters: str) -> int:
    number = 0
    for letter in letters.upper():
        number = 26 * number + ord(letter) - ord("A") + 1
    return number - 1
