"""What a dataset's upload and a batch's have in common."""

import io
from typing import IO

from django.core.files import File

from predictor.services.errors import FieldError, Invalid
from predictor.tables.limits import MOST_BYTES
from predictor.tables.problems import Refusal

MOST_BYTES_HERE = 2**18


def content_of(file: File | IO[bytes]) -> bytes:
    """Raises Invalid for what is plainly no table, before it is held in memory or stored."""
    from predictor.tables.formats.files import screen

    if not file.seekable():  # a pipe
        file = io.BytesIO(file.read(MOST_BYTES + 1))
    try:
        screen(file)
    except Refusal as refusal:
        raise refused(refusal) from refusal
    return file.read()


def is_small(content: bytes) -> bool:
    """A small file is read while the user waits, and so needs no worker. Call it outside any transaction."""
    from predictor.tables.formats.files import unpacks_small

    return len(content) <= MOST_BYTES_HERE and unpacks_small(content)


def refused(refusal: Refusal) -> Invalid:
    return Invalid(errors=[FieldError("file", str(problem)) for problem in refusal.problems])
