"""Tables in xlsx, xls and ods workbooks."""

import contextlib
import io
import marshal
import subprocess
import sys
import zipfile
from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from predictor.tables.cells import words
from predictor.tables.formats.assembly import assemble
from predictor.tables.formats.layout import Record, filled
from predictor.tables.limits import MOST_BYTES
from predictor.tables.problems import Problem, Refusal, listed, quoted
from predictor.tables.table import Table

_ZIP = b"PK\x03\x04"
_OFFICE_97 = b"\xd0\xcf\x11\xe0"
_UNREADABLE = (
    "This workbook cannot be read. It may be damaged, be protected by a password, or have a stray cell far "
    "from its table. Copy the table into a new workbook, or save it as CSV."
)


def is_workbook(data: bytes) -> bool:
    return data.startswith((_ZIP, _OFFICE_97))


def read_workbook(data: bytes, on_progress: Callable[[float], None]) -> Table:
    if data.startswith(_ZIP):
        _check_archive(data)
    with contextlib.closing(_messages(data)) as messages:
        sheets = next(messages)
        if not sheets:
            raise Refusal.because("The workbook has no visible sheet with anything on it.")
        (name, height, top), *others = sheets

        def records() -> Iterator[Record]:
            line = 1
            for rows in messages:
                yield from enumerate(rows, line)
                line += len(rows)
                on_progress(min(line / height, 1))

        table = assemble(records(), keep_damaged=False)
    if not others:
        return table
    header = {words.key(column.source) for column in table.columns}
    for other, _, top in others:
        if len(top) > 1 and any({words.key(cell) for cell in filled(row)} == header for row in top):
            raise Refusal.because(
                f"The sheets {quoted(name)} and {quoted(other)} have the same columns. Put all the rows on "
                "one sheet, and delete the other."
            )
    unread = listed([quoted(other) for other, _, _ in others])
    note = Problem(None, None, f"The fullest sheet, {quoted(name)}, was read. Not read: {unread}.")
    return replace(table, notes=(note, *table.notes))


def _check_archive(data: bytes) -> None:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = archive.infolist()
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        raise Refusal.because(_UNREADABLE) from None
    if sum(member.file_size for member in members) > MOST_BYTES:
        raise Refusal.because(
            f"Unpacked, the workbook is larger than {MOST_BYTES >> 20} MB. Save it as CSV, which is smaller."
        )
    if not any(member.filename.startswith(("xl/", "content.xml")) for member in members):
        raise Refusal.because("This is a zip archive or a document, not a workbook. Upload the table itself.")


def _messages(data: bytes) -> Generator[Any, None, None]:
    """What sheet_process.py sends: a list of the sheets, and then the first one's rows in batches."""
    command = [sys.executable, "-P", str(Path(__file__).with_name("sheet_process.py"))]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as process:
        assert process.stdin
        assert process.stdout
        try:
            with process.stdin:
                process.stdin.write(data)
            while size := process.stdout.read(8):
                yield marshal.loads(process.stdout.read(int.from_bytes(size)))
            if process.wait():
                raise Refusal.because(_UNREADABLE)
        except (BrokenPipeError, EOFError):
            raise Refusal.because(_UNREADABLE) from None
        finally:
            process.kill()
