"""Receives a user's file, for a dataset's upload and for a batch alike."""

import io
from typing import IO

from django.core.files import File

from predictor.services.errors import FieldError, Invalid
from predictor.tables.formats import files
from predictor.tables.limits import MOST_BYTES
from predictor.tables.problems import Refusal
from predictor.tables.table import Table

MOST_BYTES_HERE = 2**18


def content_of(file: File | IO[bytes]) -> bytes:
    """Returns a file's bytes. It raises Invalid for what is plainly no table, before reading it whole."""
    if not file.seekable():  # a pipe
        file = io.BytesIO(file.read(MOST_BYTES + 1))
    try:
        files.screen(file)
    except Refusal as refusal:
        raise refused(refusal) from refusal
    return file.read()


def read_if_small(content: bytes, *, every_row: bool = False) -> tuple[bool, Table | None]:
    """Returns whether a file is small enough to read at once, and its table. Call it in no transaction."""
    if len(content) > MOST_BYTES_HERE:
        return False, None
    return files.read_if_small(content, every_row=every_row)


def refused(refusal: Refusal) -> Invalid:
    return Invalid(errors=[FieldError("file", str(problem)) for problem in refusal.problems])
