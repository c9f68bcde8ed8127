"""A number in its format, which counts only where it changes what the cell says."""

import re
from functools import lru_cache
from typing import Literal

from predictor.tables.marks import STORED_NUMBER, number_text

# The formats that a workbook uses without defining them (ECMA-376, part 1, 18.8.30), and that matter here.
BUILT_IN = {9: "0%", 10: "0.00%", 20: "h:mm"}
PERCENT, HOURS_AND_MINUTES = BUILT_IN[9], BUILT_IN[20]

_LONGEST_CODE = 255  # characters, as in Excel
_LARGEST_PADDED = 1e20
_MOST_DAYS = 1e6
_LITERAL = re.compile(r'"[^"]*"|\\.')
_LAYOUT = re.compile(r"\[(?![hms])[^\]]*\]|[_*].")  # colours, locales and padding
_ZERO_OR_LITERAL = re.compile(r'(0)|"([^"]*)"|\\?(.)')


@lru_cache(maxsize=1024)
def effect(code: str) -> Literal["percent", "padded", "hours", ""]:
    """Rounding and separators have none: the stored digits are the better record."""
    symbols = _LITERAL.sub("", _for_positives(code)).casefold()
    if "%" in symbols:
        return "percent"
    if re.fullmatch(r"\[?hh?\]?:mm", symbols):
        return "hours"
    return "padded" if re.fullmatch(r"0[0 /-]*0", symbols) else ""


@lru_cache(maxsize=4096)
def as_shown(number: float, code: str) -> str:
    """Empty where the format leaves the number as it is."""
    match effect(code):
        case "percent":
            return number_text(number * 100).replace(STORED_NUMBER, "0") + "%"
        case "padded" if 0 <= number < _LARGEST_PADDED and number % 1 == 0:
            return _padded(number_text(number), _for_positives(code))
        case "hours" if 0 <= number < (_MOST_DAYS if "[" in _for_positives(code) else 1):
            # Minutes and seconds that are typed as 8:07 are stored as hours and minutes, in days.
            hours, minutes = divmod(round(number * 86_400) // 60, 60)
            return f"{hours}:{minutes:02}"
    return ""


def _for_positives(code: str) -> str:
    return _LAYOUT.sub("", code[:_LONGEST_CODE]).partition(";")[0]


def _padded(digits: str, code: str) -> str:
    """1234 in the format 000-0000 is 000-1234. Digits beyond the zeros go with the first."""
    parts = _ZERO_OR_LITERAL.findall(code)
    zeros = sum(bool(zero) for zero, _, _ in parts)
    digits = digits.zfill(zeros)
    extra = len(digits) - zeros
    places = iter([digits[: extra + 1], *digits[extra + 1 :]])
    return "".join(next(places) if zero else quoted + bare for zero, quoted, bare in parts)
