"""The appearance of an xlsx (ECMA-376, part 1, section 18)."""

import contextlib
import html
import posixpath
import re
import zipfile
from collections.abc import Mapping
from functools import lru_cache

from predictor.tables.formats.appearance import parts
from predictor.tables.formats.appearance.number_formats import BUILT_IN, as_shown, effect
from predictor.tables.formats.appearance.rows import Appearance, Merge

_TRUE = ("1", "true")
_PREFIX = re.compile(rb"<(\w{1,20}:|)sheetData[\s/>]")
_MERGE = re.compile(rb"""mergeCell\s+ref=["']([A-Z]{1,3})(\d{1,7}):([A-Z]{1,3})(\d{1,7})""")
_FEW_STYLES = 50  # more are quicker to look up than to search for
# In these patterns, ~ stands for the prefix that the sheet gives its tags. Most give none.
_HIDDEN = r"""hidden=["'](?:1|true)"""
_NO_RESULT = r"f>\s*+(?:<~v\s*+(?:/>|></~v>)\s*+)?</~c>"
_NO_ADDRESS = r"<~c(?![ ]r=)[\s/>]"
_HAS_FORMULA = r"[^<]*+<~f[\s/>]"
_ROW_OR_CELL = r"""<~(?:row(?P<row>[\s/>][^<]*+) | c(?=[\s/>])(?=WANTED)(?P<cell>[^<]*+)
    (?:<~f(?=[\s/>])[^<>]*+>(?P<formula>[^<]*+)(?:</~f>\s*+)?)?
    (?:<~(?:v|is)(?=[\s/>])[^<>]*+>(?P<result>[^<]*+))?)"""


def appearances(archive: zipfile.ZipFile) -> list[Appearance]:
    """Of each sheet, in the workbook's order."""
    names = {name.casefold().replace("\\", "/"): name for name in archive.namelist()}
    book = parts.tree(archive, names["xl/workbook.xml"])
    paths = {
        link.get("Id"): posixpath.normpath(posixpath.join("/xl", link.attrib["Target"]))[1:].casefold()
        for link in parts.tree(archive, names["xl/_rels/workbook.xml.rels"])
    }
    sheets = [
        paths.get(next(value for name, value in sheet.items() if name.endswith("}id")), "")
        for sheet in book.iterfind("{*}sheets/{*}sheet")
    ]
    formats = _formats(archive, names["xl/styles.xml"]) if "xl/styles.xml" in names else {}
    # A library that writes formulas without calculating them asks for this, and stores 0 or nothing.
    stale = any(each.get("fullCalcOnLoad") in _TRUE for each in book.iterfind("{*}calcPr"))
    found = {path: _sheet(parts.read(archive, names[path]), formats, stale) for path in names.keys() & sheets}
    return [found.get(path) or Appearance() for path in sheets]


def _formats(archive: zipfile.ZipFile, name: str) -> dict[str, str]:
    """Those that have an effect, by the number of the cell style."""
    styles = parts.tree(archive, name)
    codes = BUILT_IN | {
        int(each.attrib["numFmtId"]): each.get("formatCode", "")
        for each in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    used = (codes.get(int(style.get("numFmtId", 0)), "") for style in styles.iterfind("{*}cellXfs/{*}xf"))
    return {str(number): code for number, code in enumerate(used) if effect(code)}


def _sheet(xml: bytes, formats: Mapping[str, str], stale: bool) -> Appearance:
    appearance = Appearance(merges=[_merge(*corners) for corners in _MERGE.findall(xml)])
    pattern = _worth_reading(xml, formats, stale)
    line, column = 0, -1
    for found in pattern.finditer(xml) if pattern else ():
        row, cell, formula, result = found.groups()
        given = parts.attributes(row or cell)
        if row:
            line, column = int(given.get("r", line + 1)), -1
            if given.get("hidden") in _TRUE:
                appearance.hidden.append(range(line, line + 1))
            continue
        column = _column(given["r"].rstrip("0123456789")[:3]) if "r" in given else column + 1
        kind = given.get("t", "n")
        if formula is not None and _has_no_result(result, kind, stale):
            appearance.add_uncalculated(line, column, html.unescape(formula.decode().strip()))
        elif result and kind == "n" and (code := formats.get(given.get("s", "0"))):
            with contextlib.suppress(ValueError):  # some programs store text without saying so
                appearance.add_shown(line, column, as_shown(float(result), code))
    return appearance


def _worth_reading(xml: bytes, formats: Mapping[str, str], stale: bool) -> re.Pattern[bytes] | None:
    """Matches each row's tag, and each cell that may matter. None if the sheet is plain, as most are."""
    if not (start := _PREFIX.search(xml)):
        return None  # a chart

    def compiled(pattern: str) -> re.Pattern[bytes]:
        return re.compile(pattern.encode().replace(b"~", start[1]), re.VERBOSE)

    wanted = []
    styled = f"""s=["'](?:{"|".join(formats) if len(formats) <= _FEW_STYLES else "[0-9]+"})["']"""
    if formats and compiled(styled).search(xml):
        wanted.append(f"[^<]*{styled}")
    if b"f>" in xml and (stale or compiled(_NO_RESULT).search(xml)):
        wanted.append(_HAS_FORMULA)
    if "0" in formats or (wanted and compiled(_NO_ADDRESS).search(xml)):
        wanted = [".?"]  # the style of a cell that names none has an effect, or cells must be counted
    if not wanted and not compiled(_HIDDEN).search(xml):
        return None
    return compiled(_ROW_OR_CELL.replace("WANTED", "|".join(wanted) or "(?!)"))


def _merge(left: bytes, top: bytes, right: bytes, bottom: bytes) -> Merge:
    first, last = _column(left.decode()), _column(right.decode())
    return Merge(int(top), first, int(bottom) - int(top) + 1, last - first + 1)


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
