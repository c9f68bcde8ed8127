"""What a finding is, and the one place where its values are checked, coded and put into words.

A value has three forms. As *JSON* it is a number, a boolean or an option's name, with None for "not done".
As a *code* in an array it is the number itself or the option's position, with NaN for "not done".
As *words* it is what a clinician reads.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Literal, Self

Value = float | int | bool | str | None
Kind = Literal["number", "category", "boolean"]

# Keeps every sum of squares finite, in single precision too.
LARGEST_NUMBER = 1e15
# Ages from here up could identify a stored case, so they are shown as one band.
OLDEST_SHOWN = 90

_TYPED_NUMBER = re.compile(r"([+-]?(?:\d+[.,]?\d*|[.,]\d+))\s*(.*)", re.ASCII)
_THOUSANDS_OR_DECIMALS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


class InvalidValue(ValueError):
    """A value that a finding cannot take. The message says what it can."""


@dataclass(frozen=True)
class Option:
    name: str
    label: str
    hint: str = ""


NO_YES = (Option("no", "No"), Option("yes", "Yes"))


@dataclass(frozen=True)
class Finding:
    name: str
    label: str
    kind: Kind = "number"
    options: tuple[Option, ...] = ()  # NO_YES for a boolean, none for a number
    unit: str = ""
    unit_spellings: tuple[str, ...] = ()
    hint: str = ""
    minimum: float = -LARGEST_NUMBER
    maximum: float = LARGEST_NUMBER
    whole: bool = False
    test: str = ""  # the test that gives it; empty for history and examination

    @cached_property
    def _positions(self) -> dict[str, float]:
        return {option.name: float(position) for position, option in enumerate(self.options)}

    def encode(self, value: object) -> float:
        """The code of a JSON value. Nothing is coerced: `true` is no number and 1 is no option."""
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
        """The JSON value of what a person typed or chose, such as "1,5" or "150 bpm"."""
        typed = typed.strip()
        if not typed:
            return None
        if self.options:
            if typed not in self._positions:
                raise InvalidValue("Choose one of the options.")
            return self.decode(self._positions[typed])
        match = _TYPED_NUMBER.fullmatch(typed.replace("\N{MINUS SIGN}", "-"))
        if not match or match[2].casefold() not in ("", self.unit.casefold(), *self.unit_spellings):
            raise InvalidValue(f"Must be a number, in {self.unit}." if self.unit else "Must be a number.")
        if _THOUSANDS_OR_DECIMALS.fullmatch(match[1]):
            whole, decimal = match[1].replace(",", ""), match[1].replace(",", ".")
            raise InvalidValue(f"Could be read in two ways. Type {whole} or {decimal}.")
        return self.decode(self.encode(float(match[1].replace(",", "."))))

    def words(self, value: Value, *, unit: bool = True) -> str:
        if value is None:
            return self.unrecorded
        if self.options:
            return self.options[int(self.encode(value))].label
        if isinstance(value, str):  # a banded age, from `disclose`
            return value
        return f"{value:.10g} {self.unit if unit else ''}".strip()

    def disclose(self, code: float) -> Value:
        """A stored case's value, as far as it may be shown to someone who is not treating that patient."""
        if self.name == "age" and code >= OLDEST_SHOWN:
            return f"{OLDEST_SHOWN} or older"
        return self.decode(code)

    @property
    def unrecorded(self) -> str:
        return "Not done" if self.test else "Not known"

    @property
    def limits(self) -> str:
        return f"between {self.minimum:,g} and {self.maximum:,g} {self.unit}".strip()

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        options = tuple(Option(**option) for option in stored["options"])
        return cls(**{**stored, "options": options, "unit_spellings": tuple(stored["unit_spellings"])})
