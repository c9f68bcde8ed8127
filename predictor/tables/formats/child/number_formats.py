"""Applies the Excel number formats that change what a cell says: percentages, leading zeros and times."""

import re
from functools import lru_cache
from typing import Literal

from predictor.tables.marks import STORED_NUMBER, number_text

PERCENT = "0%"

_LONGEST_CODE = 255  # characters, as in Excel
_LARGEST_PADDED = 1e20
_MOST_DAYS = 1e6
_LITERAL = re.compile(r'"[^"]*"|\\.')
_LAYOUT = re.compile(r"\[(?![hms])[^\]]*\]|[_*].")  # colours, locales and padding
_ZERO_OR_LITERAL = re.compile(r'(0)|"([^"]*)"|\\?(.)')


@lru_cache(maxsize=1024)
def format_kind(code: str) -> Literal["percent", "padded", "hours", ""]:
    """Classifies a format code. Rounding and separators are ignored, as the stored digits are more exact."""
    symbols = _LITERAL.sub("", _positive_section(code)).casefold()
    if "%" in symbols:
        return "percent"
    if re.fullmatch(r"\[?hh?\]?:mm", symbols):
        return "hours"
    return "padded" if re.fullmatch(r"0[0 /-]*0", symbols) else ""


@lru_cache(maxsize=4096)
def as_shown(number: float, code: str) -> str:
    """Returns the number as the format shows it, or nothing if the stored number should be read."""
    match format_kind(code):
        case "percent":
            return number_text(number * 100).replace(STORED_NUMBER, "0") + "%"
        case "padded" if 0 <= number < _LARGEST_PADDED and number % 1 == 0:
            return _padded(number_text(number), _positive_section(code))
        case "hours" if 0 <= number < (_MOST_DAYS if "[" in _positive_section(code) else 1):
            # Minutes and seconds that are typed as 8:07 are stored as hours and minutes, in days.
            hours, minutes = divmod(round(number * 86_400) // 60, 60)
            return f"{hours}:{minutes:02}"
    return ""


def _positive_section(code: str) -> str:
    """Returns the section of a format code that applies to positive numbers."""
    return _LAYOUT.sub("", code[:_LONGEST_CODE]).partition(";")[0]


def _padded(digits: str, code: str) -> str:
    """Fills a format's zeros with digits: 1234 in 000-0000 is 000-1234. Extra digits go at the front."""
    parts = _ZERO_OR_LITERAL.findall(code)
    zeros = sum(bool(zero) for zero, _, _ in parts)
    digits = digits.zfill(zeros)
    extra = len(digits) - zeros
    places = iter([digits[: extra + 1], *digits[extra + 1 :]])
    return "".join(next(places) if zero else quoted + bare for zero, quoted, bare in parts)
