"""Defines a finding, and is the one place where its values are checked, coded and put into words.

A value has three forms. As *JSON* it is a number, a boolean or an option's name, with None for "not done".
As a *code* in an array it is the number itself or the option's position, with NaN for "not done".
As *words* it is what a clinician reads.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NotRequired, TypedDict

from predictor.clinical.numerals import LARGEST_NUMBER, numeral
from predictor.clinical.units import YEARS_PER, unit_key

Value = float | int | bool | str | None
Kind = Literal["number", "category", "boolean"]
Direction = Literal[-1, 0, 1]

# Ages from here up could identify a stored case, so they are shown as one band (the HIPAA Safe Harbor rule).
OLDEST_SHOWN = 90
_OLDEST_POSSIBLE = 130
_DIGITS_SHOWN = 4
_AGE_WORD = re.compile(r"(?<![a-z])(age|aged|âge|alter|edad|idade|età|eta|leeftijd|wiek)(at[a-z]*)?(?![a-z])")


class InvalidValue(ValueError):
    """A finding cannot take this value. The message says which values it can take."""


@dataclass(frozen=True)
class Option:
    name: str
    label: str = field(compare=False)
    hint: str = field(default="", compare=False)
    # How files write it, in lower case with only letters and digits, and with a space between two ways.
    spellings: str = field(default="", compare=False, repr=False)


NO_YES = (Option("no", "No"), Option("yes", "Yes"))


class StoredOption(TypedDict):
    name: str
    label: str
    hint: str


class StoredFinding(TypedDict):
    """Gives the shape of a finding in stored cases, models and rows. These keys never change."""

    name: str
    label: str
    kind: Kind
    options: list[StoredOption]
    unit: str
    hint: str
    minimum: float
    maximum: float
    whole: bool
    test: str
    # From format 2.
    direction: NotRequired[Direction]
    ranks: NotRequired[list[int]]
    normal: NotRequired[Value]
    skewed: NotRequired[bool]


@dataclass(frozen=True)
class Finding:
    """Two findings are equal when their codes mean the same: by name, kind, options and unit alone."""

    name: str
    label: str = field(compare=False)
    kind: Kind = "number"
    options: tuple[Option, ...] = ()  # NO_YES for a boolean, none for a number
    unit: str = ""
    hint: str = field(default="", compare=False)
    minimum: float = field(default=-LARGEST_NUMBER, compare=False)
    maximum: float = field(default=LARGEST_NUMBER, compare=False)
    whole: bool = field(default=False, compare=False)
    test: str = field(default="", compare=False)  # its investigation; empty for history and examination

    # 1 if coronary disease is never less likely at a higher code, -1 if at a lower one, 0 if that is unknown.
    direction: Direction = field(default=0, compare=False)
    # Only where options do not simply rise in order: each one's rank. Two of one rank have no order.
    ranks: tuple[int, ...] = field(default=(), compare=False)
    normal: Value = field(default=None, compare=False)  # None where no one value is normal, as for age
    # Whether a model uses its logarithm, so that 10 is as far from 100 as 100 is from 1,000.
    skewed: bool = field(default=False, compare=False)
    lowest_scored: float = field(default=-math.inf, compare=False)  # anything lower is scored as this

    # Whether this is one of `known.KNOWN`. A hospital's own column may share its name and not its meaning.
    known: bool = field(default=False, compare=False)
    # False for a finding that only steers the rules, such as the presentation. No model is trained on it.
    learnable: bool = field(default=True, compare=False)
    # What files call it beside its name and label, written as an option's `spellings` are.
    headers: str = field(default="", compare=False, repr=False)
    # What a number in each other unit is multiplied by, to give `unit`.
    conversions: Mapping[str, float] = field(default_factory=dict, compare=False, repr=False)

    @cached_property
    def factors(self) -> dict[str, float]:
        """Maps each accepted unit's `unit_key` to its conversion factor.

        The finding's own unit comes first.
        """
        return {unit_key(self.unit): 1, **self.conversions}

    def factor(self, unit: str) -> float | None:
        """Returns the conversion factor from this unit, however it is spelt, or None if there is none."""
        return self.factors.get(unit_key(unit))

    @cached_property
    def severity(self) -> tuple[int, ...]:
        """Ranks the options, so that a worse one is higher. All are 0 if the finding has no direction."""
        return tuple(self.direction * rank for rank in self.ranks or range(len(self.options)))

    @cached_property
    def _positions(self) -> dict[str, float]:
        return {option.name: float(position) for position, option in enumerate(self.options)}

    def encode(self, value: object) -> float:
        """Returns the code of a JSON value. Nothing is coerced: `true` is no number and 1 is no option."""
        if value is None:
            return math.nan
        if self.kind == "boolean":
            if not isinstance(value, bool):
                raise InvalidValue("Must be true or false.")
            return float(value)
        if self.kind == "category":
            if not isinstance(value, str) or value not in self._positions:
                raise InvalidValue(f"Must be one of: {', '.join(self._positions)}.")
            return self._positions[value]
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise InvalidValue("Must be a number.")
        if not self.minimum <= value <= self.maximum:
            raise InvalidValue(f"Must be {self.limits}.")
        if self.whole and value % 1:
            raise InvalidValue("Must be a whole number.")
        return float(value)

    def decode(self, code: float) -> Value:
        if math.isnan(code):
            return None
        if self.kind == "boolean":
            return bool(code)
        if self.kind == "category":
            return self.options[int(code)].name
        return int(code) if code % 1 == 0 else float(code)

    def parse(self, typed: str) -> Value:
        """Returns the JSON value of what a person typed or chose, such as "1,5" or "150 bpm"."""
        typed = typed.strip()
        if not typed:
            return None
        if self.options:
            if typed not in self._positions:
                raise InvalidValue("Choose one of the options.")
            return self.decode(self._positions[typed])
        return self.decode(self.encode(self._typed_number(typed)))

    def _typed_number(self, typed: str) -> float:
        read = numeral(typed)
        factor = read and self.factor(read.unit or self.unit)
        if not read or not factor or read.bound or (read.pair and self.unit != "mmHg"):
            raise InvalidValue(f"Must be a number, in {self.unit}." if self.unit else "Must be a number.")
        readings = list(read.readings.values())
        # "1.250" may be a thousand too, but only a known finding has the limits to tell when.
        if not self.known and "," not in typed:
            del readings[1:]
        possible = sorted({each for each in readings if self.minimum <= each * factor <= self.maximum})
        if len(possible) > 1:
            raise InvalidValue(f"Could be read in two ways. Type {possible[1]:g} or {possible[0]:.4f}.")
        number = (possible or readings)[0]
        return number if factor == 1 else round(number * factor, 4)

    def words(self, value: Value, *, unit: bool = True) -> str:
        if value is None:
            return self.unrecorded
        if self.options:
            return self.options[int(self.encode(value))].label
        if isinstance(value, str):  # a banded age, from `disclose`
            return value
        return f"{number_words(value)} {self.unit if unit else ''}".strip()

    def disclose(self, code: float) -> Value:
        """Returns what may be shown of a stored case's value to someone not treating that patient."""
        years = code * self._years_per_unit
        if years >= OLDEST_SHOWN and (self.unit or years < _OLDEST_POSSIBLE):
            return f"{OLDEST_SHOWN} or older"
        return self.decode(code)

    @cached_property
    def _years_per_unit(self) -> float:
        """Returns the years in one unit of an age, such as "Age at diagnosis", or 0 for any other finding."""
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", f"{self.name} {self.label}").casefold()
        is_age = self.kind == "number" and _AGE_WORD.search(spaced)
        return YEARS_PER.get(unit_key(self.unit or "years"), 0) if is_age else 0

    @property
    def unrecorded(self) -> str:
        return "Not done" if self.test else "Not known"

    @property
    def limits(self) -> str:
        return f"between {self.minimum:,g} and {self.maximum:,g} {self.unit}".strip()

    def to_json(self) -> StoredFinding:
        return {
            "name": self.name,
            "label": self.label,
            "kind": self.kind,
            "options": [{"name": each.name, "label": each.label, "hint": each.hint} for each in self.options],
            "unit": self.unit,
            "hint": self.hint,
            "minimum": self.minimum,
            "maximum": self.maximum,
            "whole": self.whole,
            "test": self.test,
            "direction": self.direction,
            "ranks": list(self.ranks),
            "normal": self.normal,
            "skewed": self.skewed,
        }

    @staticmethod
    def from_json(stored: StoredFinding) -> "Finding":
        """Reads a finding exactly as it was stored. `known.stored_finding` also recognises a known one."""
        return Finding(
            name=stored["name"],
            label=stored["label"],
            kind=stored["kind"],
            options=tuple(Option(each["name"], each["label"], each["hint"]) for each in stored["options"]),
            unit=stored["unit"],
            hint=stored["hint"],
            minimum=stored["minimum"],
            maximum=stored["maximum"],
            whole=stored["whole"],
            test=stored["test"],
            direction=stored.get("direction", 0),
            ranks=tuple(stored.get("ranks", ())),
            normal=stored.get("normal"),
            skewed=stored.get("skewed", False),
        )


def number_words(number: float) -> str:
    """Formats a number with decimals up to four digits in all, and thousands separators from 10,000."""
    size = abs(number)
    if 0 < size < 1e-6:
        return f"{number:.{_DIGITS_SHOWN}g}"
    decimals = max(_DIGITS_SHOWN - 1 - math.floor(math.log10(size)), 0) if size else 0
    text = f"{number:z{',' if size >= 10_000 else ''}.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text
