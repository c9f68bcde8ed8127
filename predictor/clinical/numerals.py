"""Parses numbers as people write them, in a form or a file: "1,5", "1 250", "150 bpm", "<5", "159 (H)"."""

import re
from typing import NamedTuple

# Keeps every sum of squares finite, in single precision too.
LARGEST_NUMBER = 1e15

_PARTS = re.compile(
    r"'?(?P<bound>[<>]=?|[≤≥])? ?(?P<sign>[+\-\u2212\u2013]?)"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,'\u2019 ]*[0-9])?)\.?"
    r"(?P<power>[eE][+-]?[0-9]{1,3})?(?P<second> ?/ ?[0-9]{2,3})?(?P<plus>\+)? ?(?P<unit>.*)"
)
_WITH_MARK = {
    mark: re.compile(rf"(\d*|[1-9]\d{{0,2}}([{groups}'\u2019 ]\d{{3}})+)([{mark}]\d+)?")
    for mark, groups in (".,", ",.")
}
_CLOCK = re.compile(r"(?:(\d{1,3}):(?=\d\d:))?(\d{1,3}):([0-5]\d)(?: ?mins?)?", re.ASCII)
# A laboratory's mark on a result outside its reference range. Only capitals, as "h" is an hour.
_LAB_FLAG = re.compile(r"(?:(?<=[\d ])(?:HH?|LL?)| ?[(\[](?i:hh?|ll?|high|low)[)\]]| ?[*!↑↓]+)$")
# Full-width, Arabic and Persian digits, and the signs that go with them.
_OTHER_DIGITS = {zero + digit: str(digit) for zero in (0xFF10, 0x660, 0x6F0) for digit in range(10)}
_OTHER_DIGITS |= {0xFF0E: ".", 0xFF0D: "-", 0x66B: "."}
_LONGEST_NUMBER = 60  # characters


class Numeral(NamedTuple):
    readings: dict[str, float]  # by the decimal mark that is assumed; one that cannot be so is left out
    unit: str = ""  # whatever follows the number. The caller judges whether it is a unit
    bound: bool = False  # as in "<5" or "90+"
    pair: bool = False  # as in "120/80", of which the first is read
    clock: bool = False  # minutes and seconds, as in "8:07". It is read in minutes, with the unit "min"


def numeral(text: str) -> Numeral | None:
    if len(text) >= _LONGEST_NUMBER:
        return None
    text = _LAB_FLAG.sub("", " ".join(text.split()).translate(_OTHER_DIGITS)).rstrip()
    if clock := _CLOCK.fullmatch(text):
        hours, minutes, seconds = map(int, clock.groups("0"))
        return Numeral(dict.fromkeys(".,", round(60 * hours + minutes + seconds / 60, 4)), "min", clock=True)
    parts = _PARTS.fullmatch(text)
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
