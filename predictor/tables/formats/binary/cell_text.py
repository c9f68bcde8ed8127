"""A stored value as a cell's text."""

import datetime

from predictor.tables.limits import LONGEST_CELL
from predictor.tables.marks import number_text

_MOST_REMEMBERED = 1 << 16


def as_text(value: object) -> str:
    if isinstance(value, float):
        return number_text(value)
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value)[:LONGEST_CELL]


class Texts(dict[object, str]):
    """`as_text` by look-up, as most values come again and again."""

    def __missing__(self, value: object) -> str:
        if value in (0, 1):  # never kept, because True is the same key as 1
            return str(value) if isinstance(value, bool) else "1" if value else "0"
        if len(self) == _MOST_REMEMBERED:
            self.clear()
        text = self[value] = as_text(value)
        return text
