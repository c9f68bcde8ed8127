"""Turns a value that a file stores into a cell's text."""

import datetime
from functools import lru_cache

from predictor.tables.limits import LONGEST_CELL
from predictor.tables.marks import number_text


@lru_cache(maxsize=1 << 14, typed=True)  # most values come again and again, and True must not pass for 1
def as_text(value: object) -> str:
    if isinstance(value, float):
        return number_text(value or 0.0)  # never "-0"
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value)[:LONGEST_CELL]
