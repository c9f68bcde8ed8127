"""The variables of an SPSS, Stata or SAS file, with their value labels in place of their codes."""

import io
import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any, TypedDict

from predictor.tables.formats.appearance.number_formats import PERCENT, as_shown
from predictor.tables.formats.binary.cell_text import as_text
from predictor.tables.limits import (
    MOST_BYTES,
    MOST_COLUMNS,
    MOST_ROWS,
    TOO_LARGE_UNPACKED,
    TOO_MANY_COLUMNS,
    TOO_MANY_ROWS,
)
from predictor.tables.marks import number_text

# pyreadstat's reader for each way that a file can start.
_READERS = {
    "read_sav": rb"\$FL[23]",
    "read_dta": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
    "read_sas7bdat": rb"\x00{12}\xc2\xea\x81\x60",
    "read_xport": rb"HEADER RECORD\*{7}LIB",
}
_CELLS_AT_ONCE = 10_000
_SINGLE_PRECISION = 7  # digits


class Variables(TypedDict):
    names: list[str]
    descriptions: list[str]
    value_labels: list[list[str]]
    rows: int  # the most that there may be, where the file does not say


def reader_for(start: bytes) -> str | None:
    return next((reader for reader, magic in _READERS.items() if re.match(magic, start)), None)


def messages(data: bytes) -> Iterator[Variables | list[list[str]] | str]:
    """The variables, and then the rows. A string refuses the file."""
    import pyreadstat

    read = getattr(pyreadstat, reader_for(data) or "")
    _, about = read(io.BytesIO(data), metadataonly=True, output_format="dict")
    names, labels = about.column_names, about.variable_value_labels
    rows = about.number_rows if (about.number_rows or 0) > 0 else min(MOST_ROWS, len(data))
    if len(names) > MOST_COLUMNS:
        yield TOO_MANY_COLUMNS
    elif rows > MOST_ROWS:
        yield TOO_MANY_ROWS
    elif (about.number_rows or 0) * len(names) > MOST_BYTES:
        yield TOO_LARGE_UNPACKED
    else:
        yield Variables(
            names=names,
            descriptions=[about.column_names_to_labels.get(name) or "" for name in names],
            value_labels=[list(labels.get(name, {}).values()) for name in names],
            rows=rows,
        )
        # The library gives None or NaN for each code that the file declares to be missing.
        columns, _ = read(io.BytesIO(data), output_format="dict", row_limit=MOST_ROWS + 1)
        writers = {name: _writer(about, name, labels.get(name, {})) for name in names}
        step = 1 + _CELLS_AT_ONCE // len(names)
        for start in range(0, len(columns[names[0]]), step):
            texts = [map(writers[name], columns[name][start : start + step]) for name in names]
            yield list(map(list, zip(*texts, strict=True)))


def _writer(about: Any, name: str, labels: Mapping[object, str]) -> Callable[[object], str]:
    single = about.readstat_variable_types.get(name) == "float"
    shown_as = about.original_variable_types.get(name) or ""
    zeros = re.fullmatch(r"[NZ](\d\d?)(\.0?)?", shown_as)  # SPSS's and SAS's
    percent = shown_as.startswith("PERCENT")  # SAS's, which shows 0.55 as 55%

    @lru_cache(maxsize=256)
    def write(value: object) -> str:
        if value is None or value != value:
            return "?"  # not empty, so that a patient of whom nothing is known keeps their row
        if label := labels.get(value):
            return label
        if percent and isinstance(value, float):
            return as_shown(value, PERCENT)
        text = (
            number_text(value, _SINGLE_PRECISION) if single and isinstance(value, float) else as_text(value)
        )
        return text.zfill(int(zeros[1])) if zeros else text

    return write
