"""A workbook's value as text. A number format counts only where it changes what the cell says."""

import datetime
import re
from functools import lru_cache
from typing import Literal

from predictor.tables.limits import LONGEST_CELL
from predictor.tables.marks import STORED_NUMBER, number_text

# The formats that a workbook uses without defining them (ECMA-376, part 1, 18.8.30), and that matter here.
BUILT_IN = {9: "0%", 10: "0.00%", 20: "h:mm"}
PERCENT, HOURS_AND_MINUTES = BUILT_IN[9], BUILT_IN[20]

_LITERAL = re.compile(r'"[^"]*"|\\.')
_LAYOUT = re.compile(r"\[(?![hms])[^\]]*\]|[_*].")  # colours, locales and padding
_ZERO_OR_LITERAL = re.compile(r'(0)|"([^"]*)"|\\?(.)')


@lru_cache(maxsize=1 << 16, typed=True)  # typed, as True equals 1
def as_text(value: object) -> str:
    if isinstance(value, float):
        return number_text(value)
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value)[:LONGEST_CELL]


@lru_cache(maxsize=1024)
def effect(code: str) -> Literal["percent", "padded", "hours", ""]:
    """Rounding and separators have none: the stored digits are the better record."""
    symbols = _LITERAL.sub("", _for_positives(code)).casefold()
    if "%" in symbols:
        return "percent"
    if re.fullmatch(r"\[?hh?\]?:mm", symbols):
        return "hours"
    return "padded" if re.fullmatch(r"0[0 /-]*0", symbols) else ""


def as_shown(value: object, code: str) -> str:
    match effect(code), value:
        case _, bool():
            pass
        case "percent", int() | float() as number:
            return number_text(number * 100).replace(STORED_NUMBER, "0") + "%"
        case "padded", int() | float() as number if number >= 0 and number % 1 == 0:
            return _padded(number_text(number), _for_positives(code))
        case "hours", datetime.time() | datetime.timedelta():
            # Minutes and seconds that are typed as 8:07 are stored as hours and minutes.
            return re.sub(r"^0(?=\d)", "", ":".join(as_text(value).split(":")[:2]))
    return as_text(value)


def _for_positives(code: str) -> str:
    return _LAYOUT.sub("", code).partition(";")[0]


def _padded(digits: str, code: str) -> str:
    """1234 in the format 000-0000 is 000-1234. Digits beyond the zeros go with the first."""
    parts = _ZERO_OR_LITERAL.findall(code)
    zeros = sum(bool(zero) for zero, _, _ in parts)
    digits = digits.zfill(zeros)
    extra = len(digits) - zeros
    places = iter([digits[: extra + 1], *digits[extra + 1 :]])
    return "".join(next(places) if zero else quoted + bare for zero, quoted, bare in parts)
