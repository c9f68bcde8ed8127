"""Restates the findings, the tests and their signs as numbers, which is all that a compiled rule can read.

A set of them is a *bit set*: a whole number with one bit for each member. `a & b` holds the members that two
sets share, `a | b` those in either, and the empty set is 0, which is false. So `patient.abnormal & SCANS`
asks whether any of a patient's abnormal tests is a scan. A compiled set has room for 63 members.
"""

import math
from collections import namedtuple
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from predictor.clinical.investigations import INVESTIGATIONS, Kind
from predictor.clinical.known import KNOWN

_named_tuple: Any = namedtuple  # mypy can follow only one whose fields are written out


def positions(codes: Collection[str]) -> Any:
    """Returns a named tuple that gives each code's position as an attribute."""
    return _named_tuple("Positions", codes)(*range(len(codes)))


def bits(codes: Collection[str]) -> Any:
    """Returns a named tuple that gives each code's bit as an attribute."""
    return _named_tuple("Bits", codes)(*(1 << position for position in range(len(codes))))


def bit_set(table: Any, codes: Iterable[str]) -> int:
    """Returns the set of these codes, from the table that `bits` made for them."""
    return sum({getattr(table, code) for code in codes})


def members(table: Any, found: int) -> list[str]:
    """Returns the codes in a bit set, in the order of the table that `bits` made for them."""
    return [code for code, bit in zip(table._fields, table, strict=True) if found & bit]


FINDING, TEST = bits(KNOWN), bits(INVESTIGATIONS)
SIGN = bits([sign.code for test in INVESTIGATIONS.values() for sign in test.signs])


def _of_kind(kind: Kind) -> int:
    return bit_set(TEST, (name for name, test in INVESTIGATIONS.items() if test.kind == kind))


SCANS, CALCIUM_TESTS, EXERCISE_TESTS = _of_kind("scan"), _of_kind("calcium"), _of_kind("exercise")
NEVER_LOWERING = bit_set(TEST, (name for name, test in INVESTIGATIONS.items() if test.never_lowers))
ISCHAEMIA = bit_set(
    SIGN, (sign.code for test in INVESTIGATIONS.values() for sign in test.signs if sign.ischaemia)
)


class NumberedTest(NamedTuple):
    """Restates an `Investigation`. Its findings, needs and signs are bit sets."""

    bit: int
    findings: int
    needs: int
    signs: int
    has_ratios: bool
    if_abnormal: float  # the logarithms of its ratios
    if_normal: float


class NumberedSign(NamedTuple):
    """Restates a `Sign`."""

    bit: int
    test: int  # its test's bit
    finding: int  # its finding's position in KNOWN
    low: float
    high: float
    floor: float
    floor_reached_at: float  # NaN if the whole floor applies from `low` up


NUMBERED_TESTS = tuple(
    NumberedTest(
        bit,
        bit_set(FINDING, test.findings),
        bit_set(FINDING, test.needs),
        bit_set(SIGN, (sign.code for sign in test.signs)),
        bool(test.ratios),
        *(math.log(ratio) for ratio in (test.ratios or (1, 1))[:2]),
    )
    for bit, test in zip(TEST, INVESTIGATIONS.values(), strict=True)
)
NUMBERED_SIGNS = tuple(
    NumberedSign(
        getattr(SIGN, sign.code),
        bit,
        list(KNOWN).index(sign.finding),
        *map(float, (sign.low, sign.high, sign.floor, sign.floor_reached_at or math.nan)),
    )
    for bit, test in zip(TEST, INVESTIGATIONS.values(), strict=True)
    for sign in test.signs
)
