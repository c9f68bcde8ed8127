"""The one reader of numbers as people write them ("1,5", "1 250", "150 bpm", "<5")."""

import re
from typing import NamedTuple

# Keeps every sum of squares finite, in single precision too.
LARGEST_NUMBER = 1e15
_LONGEST_TEXT = 60

_PARTS = re.compile(
    r"'?(?P<bound>[<>]=?|[≤≥])? ?(?P<sign>[+\-\u2212\u2013]?)"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,'\u2019 ]*[0-9])?)\.?"
    r"(?P<power>[eE][+-]?[0-9]{1,3})?(?P<second> ?/ ?[0-9]{2,3})?(?P<plus>\+)? ?(?P<unit>.*)"
)
_WITH_MARK = {
    mark: re.compile(rf"(\d*|[1-9]\d{{0,2}}([{groups}'\u2019 ]\d{{3}})+)([{mark}]\d+)?")
    for mark, groups in (".,", ",.")
}
# Full-width, Arabic and Persian digits, and the signs that go with them.
_OTHER_DIGITS = {zero + digit: str(digit) for zero in (0xFF10, 0x660, 0x6F0) for digit in range(10)}
_OTHER_DIGITS |= {0xFF0E: ".", 0xFF0D: "-", 0x66B: "."}


class Numeral(NamedTuple):
    readings: dict[str, float]  # by the decimal mark that is assumed; one that cannot be so is left out
    unit: str  # whatever follows the number, as written; the caller judges whether it is a unit
    bound: bool  # as in "<5" or "90+"
    pair: bool  # as in "120/80", of which the first is read


def numeral(text: str) -> Numeral | None:
    text = " ".join(text.split()).translate(_OTHER_DIGITS)
    parts = _PARTS.fullmatch(text) if len(text) < _LONGEST_TEXT else None
    if not parts:
        return None
    sign = "" if parts["sign"] in ("", "+") else "-"
    readings = {
        mark: float(
            sign + re.sub(rf"[^\d{mark}]", "", parts["digits"]).replace(",", ".") + (parts["power"] or "")
        )
        for mark, pattern in _WITH_MARK.items()
        if pattern.fullmatch(parts["digits"])
    }
    if not readings or max(map(abs, readings.values())) > LARGEST_NUMBER:
        return None
    return Numeral(readings, parts["unit"], bool(parts["bound"] or parts["plus"]), bool(parts["second"]))
