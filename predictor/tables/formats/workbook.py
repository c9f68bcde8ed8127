"""Tables in xlsx, xls and ods workbooks."""

import contextlib
import io
import zipfile
from collections.abc import Callable, Iterator
from typing import IO, TYPE_CHECKING

from predictor.tables import words
from predictor.tables.formats.assembly import assemble
from predictor.tables.formats.binary import process
from predictor.tables.formats.layout import Record, filled
from predictor.tables.limits import MOST_BYTES, MOST_ROWS, TOO_LARGE_UNPACKED, TOO_MANY_ROWS
from predictor.tables.problems import Refusal, listed, on_lines, quoted
from predictor.tables.table import Table

if TYPE_CHECKING:
    from predictor.tables.formats.binary.sheets import Rows, Sheet

_ZIP = b"PK\x03\x04"
_OFFICE_97 = b"\xd0\xcf\x11\xe0"
_MOST_LINES = MOST_ROWS + 100  # with room for titles and totals
_UNREADABLE = (
    "This workbook cannot be read. It may be damaged, be protected by a password, or have a stray cell far "
    "from its table. Copy the table into a new workbook, or save it as CSV."
)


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
    return size


def cells_in_workbook(data: bytes) -> int:
    with contextlib.closing(process.messages("sheets", data, _UNREADABLE, process.BRIEF)) as messages:
        sheets: list[Sheet] = next(messages)
    return sum(sheet["cells"] for sheet in sheets)


def read_workbook(data: bytes, on_progress: Callable[[float], None], *, every_row: bool) -> Table:
    unpacked_size(io.BytesIO(data))
    hidden: list[int] = []
    uncalculated: list[int] = []
    with contextlib.closing(process.messages("sheets", data, _UNREADABLE)) as messages:
        sheets: list[Sheet] = next(messages)
        if not sheets:
            raise Refusal.because("The workbook has no visible sheet with anything on it.")
        fullest, *others = sheets
        if fullest["lines"] > _MOST_LINES:
            raise Refusal.because(f"{TOO_MANY_ROWS} Or delete any stray cell far below the table.")

        def records() -> Iterator[Record]:
            done = 0
            rows: Rows
            for rows in messages:
                yield from enumerate(rows["cells"], done + 1)
                done += len(rows["cells"])
                hidden.extend(rows["hidden"])
                uncalculated.extend(rows["uncalculated"])
                on_progress(min(done / fullest["lines"], 1))

        table = assemble(records(), every_row=every_row)
    if uncalculated:
        table = table.noting(
            f"Formulas were never calculated on {on_lines(uncalculated)}, so they have no values. Open the "
            "workbook in a spreadsheet, recalculate it, and save it again."
        )
    if hidden:
        table = table.noting(f"Hidden in the workbook, and read like any other row: {on_lines(hidden)}.")
    return _beside_other_sheets(table, fullest["name"], others) if others else table


def _beside_other_sheets(table: Table, name: str, others: "list[Sheet]") -> Table:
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
