"""Reads an SPSS, Stata or SAS file with pyreadstat, putting value labels in place of their codes."""

import io
import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any

import pyreadstat

from predictor.tables import limits
from predictor.tables.formats.child.cell_text import as_text
from predictor.tables.formats.child.number_formats import PERCENT, as_shown
from predictor.tables.marks import number_text
from predictor.tables.problems import Refusal

_CELLS_PER_BATCH = 10_000
_SINGLE_PRECISION = 7  # digits


def read(data: bytes, file_type: str) -> Iterator[object]:
    """Yields the fields of `statistical.Variables`, and then batches of rows."""
    read_file = getattr(pyreadstat, f"read_{file_type}")
    _, metadata = read_file(io.BytesIO(data), metadataonly=True, output_format="dict")
    names, labels = metadata.column_names, metadata.variable_value_labels
    declared_rows = max(metadata.number_rows or 0, 0)
    if len(names) > limits.MOST_COLUMNS:
        raise Refusal.because(limits.TOO_MANY_COLUMNS)
    if declared_rows > limits.MOST_ROWS:
        raise Refusal.because(limits.TOO_MANY_ROWS)
    if declared_rows * len(names) > limits.MOST_BYTES:
        raise Refusal.because(limits.TOO_LARGE_UNPACKED)
    yield {
        "names": names,
        "descriptions": [metadata.column_names_to_labels.get(name) or "" for name in names],
        "value_labels": [list(labels.get(name, {}).values()) for name in names],
        "rows": declared_rows or min(limits.MOST_ROWS, len(data)),
    }
    # The library gives None or NaN for each code that the file declares to be missing.
    columns, _ = read_file(io.BytesIO(data), output_format="dict", row_limit=limits.MOST_ROWS + 1)
    formatters = {name: _formatter(metadata, name, labels.get(name, {})) for name in names}
    step = 1 + _CELLS_PER_BATCH // len(names)
    for start in range(0, len(columns[names[0]]), step):
        texts = [map(formatters[name], columns[name][start : start + step]) for name in names]
        yield list(zip(*texts, strict=True))


def _formatter(metadata: Any, name: str, labels: Mapping[object, str]) -> Callable[[object], str]:
    """Returns the function that turns one variable's values into text."""
    single = metadata.readstat_variable_types.get(name) == "float"
    shown_as = metadata.original_variable_types.get(name) or ""
    zeros = re.fullmatch(r"[NZ](\d\d?)(\.0?)?", shown_as)  # SPSS's and SAS's
    percent = shown_as.startswith("PERCENT")  # SAS's, which shows 0.55 as 55%

    @lru_cache(maxsize=256)
    def format_value(value: object) -> str:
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

    return format_value
