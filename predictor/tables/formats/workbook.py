"""Tables in xlsx, xls and ods workbooks, as they are shown."""

import io
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from typing import IO, TypedDict

from predictor.tables import words
from predictor.tables.formats.appearance import ods, xls, xlsx
from predictor.tables.formats.appearance.rows import Appearance, Merge
from predictor.tables.formats.assembly import assemble
from predictor.tables.formats.binary import process
from predictor.tables.formats.layout import Record, filled
from predictor.tables.limits import MOST_BYTES, MOST_ROWS, TOO_LARGE_UNPACKED, TOO_MANY_ROWS
from predictor.tables.problems import Problem, Refusal, listed, on_lines, quoted
from predictor.tables.table import Table

_ZIP = b"PK\x03\x04"
_OFFICE_97 = b"\xd0\xcf\x11\xe0"
_MOST_LINES = MOST_ROWS + 100  # with room for titles and totals
_UNREADABLE = (
    "This workbook cannot be read. It may be damaged, be protected by a password, or have a stray cell far "
    "from its table. Copy the table into a new workbook, or save it as CSV."
)
# What damaged bytes can raise in `appearance`. A fault in XML is a SyntaxError.
_DAMAGE = (ValueError, LookupError, SyntaxError, EOFError, StopIteration, RuntimeError, OverflowError)
_DAMAGED_CONTAINER = (struct.error, zlib.error, zipfile.BadZipFile)


class Sheet(TypedDict):
    position: int  # among all the workbook's sheets
    name: str
    lines: int  # the number of its last row
    cells: int
    left: int  # its rows start at the first column that is used
    top_rows: list[list[str]]
    merges: list[tuple[tuple[int, int], tuple[int, int]]]  # of an xls: opposite corners, from 0


def is_workbook(start: bytes) -> bool:
    return start.startswith((_ZIP, _OFFICE_97))


def unpacked_size(file: IO[bytes]) -> int:
    """From a zip's directory alone, or else 0. Refuses an archive that is no workbook, or is too large."""
    file.seek(0)
    if file.read(len(_ZIP)) != _ZIP:
        return 0
    try:
        with zipfile.ZipFile(file) as archive:
            members = archive.infolist()
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        raise Refusal.because(_UNREADABLE) from None
    if (size := sum(member.file_size for member in members)) > MOST_BYTES:
        raise Refusal.because(TOO_LARGE_UNPACKED)
    if not any(member.filename.startswith(("xl/", "content.xml")) for member in members):
        raise Refusal.because("This is a zip archive or a document, not a workbook. Upload the table itself.")
    if any(member.filename == "xl/workbook.bin" for member in members):
        raise Refusal.because("This is a binary workbook (.xlsb). Save it as .xlsx, or as CSV.")
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        raise Refusal.because(_UNREADABLE)  # zipfile unpacks the other kinds without any limit
    return size


def read_workbook(
    data: bytes, on_progress: Callable[[float], None], allowance: process.Allowance, *, every_row: bool
) -> Table:
    unpacked_size(io.BytesIO(data))
    hidden: list[int] = []
    with process.reading("sheets", data, _UNREADABLE, allowance) as messages:
        appearances = dict(enumerate(_appearances(data)))  # while the child reads the values
        sheets: list[Sheet] = next(messages)
        allowance.check(sum(sheet["cells"] for sheet in sheets))
        if not sheets:
            raise Refusal.because("The workbook has no visible sheet with anything on it.")
        fullest, *others = sheets
        if fullest["lines"] > _MOST_LINES:
            raise Refusal.because(f"{TOO_MANY_ROWS} Or delete any stray cell far below the table.")
        appearance = appearances.get(fullest["position"]) or Appearance()
        for (top, left), (bottom, right) in fullest["merges"]:
            appearance.merges.append(Merge.between((top + 1, left), (bottom + 1, right)))
        uncalculated = _uncalculated(sorted(appearance.uncalculated))

        def records() -> Iterator[Record]:
            done = 0
            for rows in messages:
                yield from enumerate(rows, done + 1)
                done += len(rows)
                on_progress(min(done / fullest["lines"], 1))

        try:
            table = assemble(appearance.applied(records(), fullest["left"], hidden), every_row=every_row)
        except Refusal as refusal:
            raise type(refusal)([*uncalculated, *refusal.problems]) from None
    for note in uncalculated:
        table = table.noting(note.message)
    if hidden:
        table = table.noting(f"Hidden in the workbook, and read like any other row: {on_lines(hidden)}.")
    return _beside_other_sheets(table, fullest["name"], others) if others else table


def _appearances(data: bytes) -> list[Appearance]:
    try:
        if not data.startswith(_ZIP):
            return xls.appearances(data)
        archive = zipfile.ZipFile(io.BytesIO(data))
        return (ods if "content.xml" in archive.namelist() else xlsx).appearances(archive)
    except (*_DAMAGE, *_DAMAGED_CONTAINER):
        raise Refusal.because(_UNREADABLE) from None


def _uncalculated(lines: list[int]) -> list[Problem]:
    message = (
        f"Formulas were never calculated on {on_lines(lines)}, so they have no values. Open the workbook in "
        "a spreadsheet, recalculate it, and save it again."
    )
    return [Problem(None, None, message)] if lines else []


def _beside_other_sheets(table: Table, name: str, others: list[Sheet]) -> Table:
    header = {words.key(column.heading) for column in table.columns}
    for other in others:
        top = other["top_rows"]
        if len(top) > 1 and any({words.key(cell) for cell in filled(row)} == header for row in top):
            raise Refusal.because(
                f"The sheets {quoted(name)} and {quoted(other['name'])} have the same columns. Put all the "
                "rows on one sheet, and delete the other."
            )
    unread = listed([quoted(other["name"]) for other in others])
    return table.noting(f"The fullest sheet, {quoted(name)}, was read. Not read: {unread}.")
