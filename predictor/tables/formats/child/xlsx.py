"""Reads the formatting of an xlsx sheet with openpyxl's row parser.

`openpyxl.load_workbook` will not do. In read-only mode it leaves out hidden rows and merged cells, and
otherwise it holds every cell in memory. It gives a formula or its result, but not both. And it refuses a
whole workbook over one font, fill or print setting that it does not expect, as exports often have.
"""

import io
import posixpath
from collections import defaultdict
from typing import Any
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile

from openpyxl.packaging.relationship import RelationshipList, get_dependents, get_rels_path
from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.utils import range_boundaries
from openpyxl.worksheet._reader import FORMULA_TAG, ROW_TAG, VALUE_TAG, WorkSheetParser
from openpyxl.xml.constants import REL_NS, SHEET_MAIN_NS

from predictor.tables.formats.child.formatting import Formatting
from predictor.tables.formats.child.number_formats import as_shown, format_kind

_TRUE = ("1", "true")
_MERGED_AREA_TAG = f"{{{SHEET_MAIN_NS}}}mergeCell"
# Excel's "Strict Open XML" has namespaces of its own, which openpyxl does not know.
_STRICT_NAMESPACES = {
    b"http://purl.oclc.org/ooxml/spreadsheetml/main": SHEET_MAIN_NS.encode(),
    b"http://purl.oclc.org/ooxml/officeDocument/relationships": REL_NS.encode(),
}


def read_formatting(archive: ZipFile, position: int) -> Formatting:
    package = _Package(archive)
    (book_path,) = _targets(get_dependents(package, "_rels/.rels"), "officeDocument").values()
    book, links = fromstring(package.read(book_path)), get_dependents(package, get_rels_path(book_path))
    paths = _targets(links, "worksheet")
    sheet_ids = [sheet.get(f"{{{REL_NS}}}id") for sheet in book.iterfind("{*}sheets/*")]
    sheet_path = [paths[each] for each in sheet_ids if each in paths][position]
    styles_path = next(iter(_targets(links, "styles").values()), "xl/styles.xml")
    parser = _SheetParser(
        _number_formats(fromstring(package.read(styles_path) or "<none/>")),
        # A library that writes formulas without calculating them asks for a calculation on opening.
        never_calculated=any(each.get("fullCalcOnLoad") in _TRUE for each in book.iterfind("{*}calcPr")),
    )
    return parser.read(package.read(sheet_path))


class _Package:
    """Finds the files within an xlsx as Excel does: in any letter case, and with either slash."""

    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self._names = {name.casefold().replace("\\", "/"): name for name in archive.namelist()}

    def read(self, path: str) -> bytes:
        """Returns a file's XML with the usual namespaces, or nothing if there is no such file."""
        name = self._names.get(path.casefold())
        xml = self._archive.read(name) if name else b""
        for strict, usual in _STRICT_NAMESPACES.items():
            xml = xml.replace(strict, usual)
        return xml


def _targets(links: RelationshipList, kind: str) -> dict[str, str]:
    """Returns the path of each linked file of one kind, by the link's id."""
    return {link.Id: link.target for link in links if posixpath.basename(link.Type) == kind}


def _number_formats(styles: Element) -> dict[int, str]:
    """Returns the format codes that change what a cell says, by the number of the cell style."""
    codes = BUILTIN_FORMATS | {
        int(each.attrib["numFmtId"]): each.get("formatCode", "") for each in styles.iterfind("{*}numFmts/*")
    }
    # A style may be wrapped in a choice between two versions of itself.
    cell_styles = (next(each.iterfind(".//{*}xf"), each) for each in styles.iterfind("{*}cellXfs/*"))
    used = (codes.get(int(style.get("numFmtId", 0)), "") for style in cell_styles)
    return {number: code for number, code in enumerate(used) if format_kind(code)}


class _SheetParser(WorkSheetParser):
    """Collects a sheet's formatting as openpyxl parses its rows."""

    def __init__(self, number_formats: dict[int, str], *, never_calculated: bool) -> None:
        super().__init__(None, shared_strings=defaultdict(str), data_only=True)
        self._formats, self._never_calculated, self._found = number_formats, never_calculated, Formatting()

    def read(self, xml: bytes) -> Formatting:
        for _, element in iterparse(io.BytesIO(xml)):
            if element.tag == ROW_TAG:
                line, _ = self.parse_row(element)
                if self.row_dimensions.pop(str(line), {}).get("hidden") in _TRUE:
                    self._found.hidden_lines.add(line)
                element.clear()
            elif element.tag == _MERGED_AREA_TAG:
                left, top, right, bottom = range_boundaries(element.attrib["ref"])
                if top and left:  # not whole rows or columns
                    self._found.merges[top][left - 1] = bottom - top + 1, right - left + 1
        return self._found

    def parse_cell(self, element: Element) -> None:
        try:
            cell = super().parse_cell(element)
        except ValueError:  # some programs store text without saying so, and text has no format
            return
        formula = element.findtext(FORMULA_TAG)
        if formula is not None and self._lacks_result(cell, element):
            self._found.show_uncalculated(cell["row"], cell["column"] - 1, formula.strip())
        elif (code := self._formats.get(cell["style_id"])) and type(cell["value"]) in (int, float):
            self._found.show(cell["row"], cell["column"] - 1, as_shown(float(cell["value"]), code))

    def _lacks_result(self, cell: dict[str, Any], element: Element) -> bool:
        """Tells whether a formula's stored result is absent, or is only a library's placeholder."""
        if cell["value"] is not None:
            return self._never_calculated and element.findtext(VALUE_TAG) == "0"
        is_empty_text = element.get("t") == "str" and element.find(VALUE_TAG) is not None
        return self._never_calculated or not is_empty_text
