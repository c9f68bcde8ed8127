"""Reads a table from an xlsx, xls or ods workbook, with its cells as they are shown."""

import io
import zipfile
from collections.abc import Callable
from typing import IO, TypedDict

from predictor.tables import words
from predictor.tables.formats import child_process
from predictor.tables.formats.assembly import assemble
from predictor.tables.formats.layout import filled
from predictor.tables.limits import MOST_BYTES, TOO_LARGE_UNPACKED
from predictor.tables.problems import Problem, Refusal, listed, on_lines, quoted
from predictor.tables.table import Table

_ZIP = b"PK\x03\x04"
_OFFICE_97 = b"\xd0\xcf\x11\xe0"
_UNREADABLE = (
    "This workbook cannot be read. It may be damaged, be protected by a password, or have a stray cell far "
    "from its table. Copy the table into a new workbook, or save it as CSV."
)


class SheetSummary(TypedDict):
    name: str
    lines: int  # the number of its last row
    cells: int
    top_rows: list[list[str]]


def is_workbook(start: bytes) -> bool:
    return start.startswith((_ZIP, _OFFICE_97))


def unpacked_size(file: IO[bytes]) -> int:
    """Returns the size that a zip's directory declares, or 0 for a file that is no zip.

    Raises Refusal if the archive is too large, or is not a workbook.
    """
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
    return size


def read_workbook(
    data: bytes, on_progress: Callable[[float], None], limits: child_process.Limits, *, every_row: bool
) -> Table:
    """Reads the fullest visible sheet in a child process."""
    unpacked_size(io.BytesIO(data))
    with child_process.run("sheets", data, limits=limits, failure=_UNREADABLE) as replies:
        sheets: list[SheetSummary] = next(replies)
        limits.check_cells(sum(sheet["cells"] for sheet in sheets))
        fullest, *others = sheets
        hidden_lines, uncalculated_lines = map(set, next(replies))
        uncalculated = _uncalculated_problems(sorted(uncalculated_lines))
        try:
            records = child_process.records(replies, fullest["lines"], on_progress)
            table = assemble(records, every_row=every_row)
        except Refusal as refusal:
            raise type(refusal)([*uncalculated, *refusal.problems]) from None
    for note in uncalculated:
        table = table.with_note(note.message)
    if hidden := sorted(hidden_lines.intersection(table.lines.tolist())):
        table = table.with_note(f"Hidden in the workbook, and read like any other row: {on_lines(hidden)}.")
    return _noting_other_sheets(table, fullest["name"], others) if others else table


def _uncalculated_problems(lines: list[int]) -> list[Problem]:
    message = (
        f"Formulas were never calculated on {on_lines(lines)}, so they have no values. Open the workbook in "
        "a spreadsheet, recalculate it, and save it again."
    )
    return [Problem(None, None, message)] if lines else []


def _noting_other_sheets(table: Table, name: str, others: list[SheetSummary]) -> Table:
    """Notes the sheets that were not read. Raises Refusal if one of them seems to continue the table."""
    header = {words.key(column.heading) for column in table.columns}
    for other in others:
        top = other["top_rows"]
        if len(top) > 1 and any({words.key(cell) for cell in filled(row)} == header for row in top):
            raise Refusal.because(
                f"The sheets {quoted(name)} and {quoted(other['name'])} have the same columns. Put all the "
                "rows on one sheet, and delete the other."
            )
    unread = listed([quoted(other["name"]) for other in others])
    return table.with_note(f"The fullest sheet, {quoted(name)}, was read. Not read: {unread}.")
