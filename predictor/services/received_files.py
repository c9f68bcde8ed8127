"""What a dataset's upload and a batch's have in common."""

from typing import IO

from django.core.files import File

from predictor.services.errors import FieldError, Invalid
from predictor.tables.limits import MOST_BYTES
from predictor.tables.problems import Refusal

# A file up to this size is read while the user waits, so that it needs no worker.
MOST_BYTES_HERE = 2**18


def content_of(file: File | IO[bytes]) -> bytes:
    content = file.read(MOST_BYTES + 1)
    if len(content) > MOST_BYTES:
        raise Invalid(f"The file is larger than the limit of {MOST_BYTES // 2**20} MB.", field="file")
    return content


def refused(refusal: Refusal) -> Invalid:
    return Invalid(errors=[FieldError("file", str(problem)) for problem in refusal.problems])
