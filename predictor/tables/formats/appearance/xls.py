"""The appearance of an xls (MS-XLS), from the few kinds of record that bear on it."""

import re
import struct
from collections.abc import Iterator, Mapping
from itertools import pairwise

from predictor.tables.formats.appearance import compound_file
from predictor.tables.formats.appearance.number_formats import BUILT_IN, as_shown, effect
from predictor.tables.formats.appearance.rows import Appearance

_EOF, _SHEET, _FORMAT, _STYLE, _RECALC_ID = 0x000A, 0x0085, 0x041E, 0x00E0, 0x01C1
_ROW, _NUMBER, _RK, _MUL_RK, _FORMULA = 0x0208, 0x0203, 0x027E, 0x00BD, 0x0006
_INDEX = 0x020B  # of a sheet's rows. Excel always writes it
_EXCEL_97 = b"\x00\x06"
_HEAD = struct.Struct("<HH")  # a record's kind and length; also a cell's row and column
_STYLED_RK = struct.Struct("<Hi")
_STYLED_NUMBER = struct.Struct("<Hd")
_HIDDEN = 0x20  # among a row's flags
_CALCULATE_ON_LOAD = 0x02  # among a formula's flags
_NAMED_STYLE = 0x04  # among a style's flags: no cell has it itself
# What a library stores for a formula that it does not calculate: 0, or an empty text.
_NO_RESULT = re.compile(rb"\x00{8}|\x03.{5}\xff\xff", re.DOTALL)
# The bytes of such a formula's record, and of a hidden row's. Other bytes may look the same.
_MAYBE_NO_RESULT = re.compile(rb"\x06\x00(?!\x00\x00).{5}\x00..(?:%b)" % _NO_RESULT.pattern, re.DOTALL)
_MAYBE_HIDDEN = re.compile(rb"\x08\x02\x10\x00.{12}[\x20-\x3f\x60-\x7f\xa0-\xbf\xe0-\xff]", re.DOTALL)


def appearances(data: bytes) -> list[Appearance]:
    """Of each sheet, in the workbook's order. The list is empty if all are plain."""
    stream = compound_file.stream(data, "workbook", "book")
    codes, styles, starts = dict(BUILT_IN), [], []
    stale = True  # unless the file names the version of the spreadsheet that last calculated it
    for kind, body in _records(stream, {_FORMAT, _STYLE, _SHEET, _RECALC_ID}):
        if kind == _FORMAT:
            codes[_short(body)] = _format_code(body, stream[4:6] == _EXCEL_97)
        elif kind == _STYLE:
            styles.append(0 if body[4] & _NAMED_STYLE else _short(body, 2))
        elif kind == _SHEET:
            starts.append(int.from_bytes(body[:4], "little"))
        elif kind == _RECALC_ID:
            stale = not any(body[4:])
    formats = {style: code for style, key in enumerate(styles) if effect(code := codes.get(key, ""))}
    if not (formats or _MAYBE_HIDDEN.search(stream) or (stale and _MAYBE_NO_RESULT.search(stream))):
        return []
    edges = sorted({*starts, len(stream)})
    found = {start: _sheet(stream[start:end], formats, stale) for start, end in pairwise(edges)}
    return [found[start] for start in starts]


def _sheet(stream: bytes, formats: Mapping[int, str], stale: bool) -> Appearance:
    appearance, indexed = Appearance(), False
    numbers = {_RK, _MUL_RK, _NUMBER} if formats else set()
    for kind, body in _records(stream, {_INDEX, _ROW, _FORMULA, *numbers}):
        if kind == _RK and _short(body, 4) not in formats:
            continue  # most records
        if kind == _INDEX:
            indexed = True
        elif kind == _ROW and body[12] & _HIDDEN:
            appearance.hidden.append(range(_short(body) + 1, _short(body) + 2))
        elif kind == _FORMULA and stale and _has_no_result(body, indexed):
            appearance.add_uncalculated(_short(body) + 1, _short(body, 2), "")
        elif kind in (_RK, _MUL_RK):
            row, first = _HEAD.unpack_from(body)
            cells = _STYLED_RK.iter_unpack(body[4:] if kind == _RK else body[4:-2])
            for column, (style, packed) in enumerate(cells, first):
                if style in formats:
                    appearance.add_shown(row + 1, column, as_shown(_unpacked(packed), formats[style]))
        elif kind in (_NUMBER, _FORMULA):
            style, number = _STYLED_NUMBER.unpack_from(body, 4)
            if style in formats and number == number:  # a result that is no number is stored as NaN
                appearance.add_shown(_short(body) + 1, _short(body, 2), as_shown(number, formats[style]))
    return appearance


def _has_no_result(formula: bytes, indexed: bool) -> bool:
    """Excel 95 and 97 do not name their version either, and their zeros are results.

    A library gives itself away by asking for the formula to be calculated, or by leaving out the index.
    """
    return bool(_NO_RESULT.match(formula, 6) and (formula[14] & _CALCULATE_ON_LOAD or not indexed))


def _records(stream: bytes, kinds: set[int]) -> Iterator[tuple[int, bytes]]:
    """Each one's kind and body, to the end of the sheet or of the workbook's own records."""
    at, kind, last = 0, 0, len(stream) - 4
    while kind != _EOF and at <= last:
        kind, length = _HEAD.unpack_from(stream, at)
        at += 4 + length
        if kind in kinds:
            yield kind, stream[at - length : at]


def _short(body: bytes, at: int = 0) -> int:
    return body[at] | body[at + 1] << 8


def _format_code(body: bytes, excel_97: bool) -> str:
    if not excel_97:
        return body[3:].decode("latin-1")
    return body[5:].decode("utf-16-le" if body[4] & 1 else "latin-1", "replace")


def _unpacked(rk: int) -> float:
    """Thirty bits are a whole number or the top of a double. The lowest says that it is in hundredths."""
    number: float = rk >> 2 if rk & 2 else struct.unpack("<d", struct.pack("<4xi", rk & ~3))[0]
    return number / 100 if rk & 1 else number
