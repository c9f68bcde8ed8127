"""Decodes one column into a finding's codes. How a cell is read never depends on the other cells."""

from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Literal

import numpy as np

from predictor.clinical.cases import Bools, Floats, Ints
from predictor.clinical.finding import Finding
from predictor.clinical.units import is_unit, unit_key
from predictor.tables import words
from predictor.tables.cells.headers import stated_unit
from predictor.tables.cells.numerals import Numbers
from predictor.tables.cells.vocabulary import ASYMPTOMATIC, is_asymptomatic, plain_meaning
from predictor.tables.codebook.record import BLANK, MISSING, Entry, Fault
from predictor.tables.problems import quoted
from predictor.tables.table import Column

ValueKind = Literal["code", "word"]

UCI_MISSING = -9  # no known finding can equal it
_MOST_OPTIONS_NAMED = 20
_UNCALCULATED = (
    "is a formula that was never calculated. Open the workbook in a spreadsheet, and save it again."
)
# No total cholesterol in mg/dL is this low, so a number that gives no unit can only be in mmol/L.
CHOLESTEROL_IN_MMOL = (2.5, 20)


@dataclass(frozen=True, eq=False)
class DecodedColumn:
    """Holds a decoded column. Each array has an item for each spelling, that is, each distinct cell text."""

    entry: Entry
    finding: Finding
    numbers: Numbers
    codes: Floats  # NaN where nothing was recorded, or the cell is faulty
    unrecorded: Bools  # it holds something, such as -9, that is read as not recorded
    faulty: dict[Fault, Bools]  # including the faults that the entry treats as missing
    converted_from: set[str] = field(default_factory=set)

    @property
    def column(self) -> Column:
        return self.numbers.column

    def by_row(self, rows: Ints | slice = slice(None)) -> Floats:
        return self.codes[self.column.codes[rows]]

    @cached_property
    def unread(self) -> Bools:
        """Marks the spellings that are errors, because they give neither a value nor "not recorded"."""
        unread = np.zeros(len(self.codes), dtype=bool)
        for fault in self.faulty.keys() - self.entry.treated_as_missing:
            unread |= self.faulty[fault]
        return unread

    @cached_property
    def spreadsheet_errors(self) -> Bools:
        """Marks the spellings such as #DIV/0!, which are read as not recorded, with a warning."""
        errors = self.numbers.missing.copy()
        errors[errors] = list(map(words.is_spreadsheet_error, self.column.spellings[errors].tolist()))
        return errors

    @cached_property
    def faulty_cells(self) -> int:
        """Counts the faulty cells, including those that the entry treats as missing."""
        return sum(map(self.numbers.rows, self.faulty.values()))

    def faults(self) -> dict[int, str]:
        """Returns a message for each spelling that could not be read, by the spelling's position."""
        return self._messages(
            [fault for fault in self.faulty if fault not in self.entry.treated_as_missing], ""
        )

    def remarks(self) -> dict[int, str]:
        """Returns a warning for each spelling that holds something but is read as not recorded."""
        plain = {
            at: f"{quoted(words.tidy(self.column.spellings[at]))} is read as not recorded."
            for at in np.flatnonzero(self.unrecorded | self.spreadsheet_errors).tolist()
        }
        accepted = [fault for fault in self.faulty if fault in self.entry.treated_as_missing]
        return plain | self._messages(accepted, " It is read as not recorded.")

    def _messages(self, faults: list[Fault], ending: str) -> dict[int, str]:
        cells = (
            (fault, at, words.tidy(self.column.spellings[at]))
            for fault in faults
            for at in np.flatnonzero(self.faulty[fault]).tolist()
        )
        return {at: f"{quoted(cell)} {self._why(fault, at, cell)}{ending}" for fault, at, cell in cells}

    def _why(self, fault: Fault, at: int, cell: str) -> str:
        finding = self.finding
        if cell.startswith("="):
            return _UNCALCULATED
        if fault == "ambiguous":
            either = f"{self.numbers.values[at]:.10g} or {self.numbers.with_comma[at]:.10g}"
            return f"could be {either}. Write it in a way that is clear."
        if fault == "bounds":
            return "is a limit, not a measurement. Write the number, or leave the cell empty."
        if finding.options:
            names = ", ".join(option.name for option in finding.options[:_MOST_OPTIONS_NAMED])
            doubt = finding.name == "chest_pain" and is_asymptomatic(cell)
            code = finding.known and words.key(cell).isdecimal()
            why = "is a code, and codes are never guessed." if code else "is not known."
            return f"{f'is in doubt. {ASYMPTOMATIC}' if doubt else why} Write one of: {names}."
        extent = f" {finding.limits}" if finding.known else f" in {finding.unit}" * bool(finding.unit)
        why = f"is not a {'whole ' * finding.whole}number{extent}."
        if fault != "impossible" or self.entry.unit or stated_unit(self.entry.source):
            return why
        for unit, factor in finding.factors.items():
            if factor != 1 and finding.minimum <= self.numbers.values[at] * factor <= finding.maximum:
                return f"{why} If the column is in {unit}, name it “{finding.name} ({unit})”."
        return why


def decode(entry: Entry, finding: Finding, numbers: Numbers) -> DecodedColumn:
    return (_quantities if finding.kind == "number" else _options)(entry, finding, numbers)


def _options(entry: Entry, finding: Finding, numbers: Numbers) -> DecodedColumn:
    positions = {option.name: at for at, option in enumerate(finding.options)}
    named = {words.key(option.label): option.name for option in finding.options}
    named |= {name: name for name in positions}
    spellings = numbers.column.spellings.tolist()
    overruled = cache(lambda: overruled_kinds(entry, finding))  # most entries list every value
    codes = np.full(len(spellings), np.nan)
    unrecorded, unreadable = np.zeros((2, len(spellings)), dtype=bool)
    for at, cell in enumerate(spellings):
        key = words.key(cell)
        if words.is_missing(cell) and not (key == BLANK and BLANK in entry.meanings):
            continue
        meaning = entry.meanings.get(key)
        if not meaning and (key == str(UCI_MISSING) or kind_of(key) not in overruled()):
            meaning = spelt_meaning(finding, entry.source, key) or named.get(key)
        if meaning in positions:
            codes[at] = positions[meaning]
        elif meaning == MISSING or key in entry.meanings:  # or an option that the model has never met
            unrecorded[at] = True
        else:
            unreadable[at] = True
    return DecodedColumn(entry, finding, numbers, codes, unrecorded, {"unreadable": unreadable})


def kind_of(key: str) -> ValueKind:
    return "code" if key.isdecimal() else "word"


def overruled_kinds(entry: Entry, finding: Finding) -> set[ValueKind]:
    """Returns the kinds of value (codes or words) that were confirmed against their plain sense.

    Every value of such a kind must be confirmed. Where 1 was confirmed as no, a 0 is not no as well: it shows
    that the coding has changed.
    """
    return {
        kind_of(key)
        for key, meaning in entry.meanings.items()
        if (plain := spelt_meaning(finding, entry.source, key) or spelt_meaning(finding, "", key))
        and MISSING not in (plain, meaning)
        and plain != meaning
    }


def spelt_meaning(finding: Finding, header: str, key: str) -> str | None:
    """Returns the option that a value spells out, or MISSING. An ordinary category has no such words."""
    if not finding.known and finding.kind != "boolean":
        return None
    plain = plain_meaning(finding.name if finding.known else "", header, key)
    return plain or (MISSING if key in (str(UCI_MISSING), "none") else None)


def _quantities(entry: Entry, finding: Finding, numbers: Numbers) -> DecodedColumn:
    factor, units = _factors(entry, finding, numbers)
    factor *= -1 if entry.negated else 1
    written = numbers.read(entry.decimal_mark or ".")
    ambiguous = np.zeros(len(written), dtype=bool)
    for at, other in () if entry.decimal_mark else numbers.with_comma.items():
        possible = [
            each for each in (written[at], other) if finding.minimum <= each * factor[at] <= finding.maximum
        ]
        # Only a known finding has the limits to tell when a point may part thousands.
        ambiguous[at] = len(possible) > 1 and (finding.known or "," in numbers.column.spellings[at])
        written[at] = possible[0] if possible else written[at]
    values = np.where(np.abs(factor) == 1, written * factor, (written * factor).round(4)) + 0.0
    if "mmHg" not in (finding.unit, entry.own_unit):
        values[numbers.pairs] = np.nan
    if "min" not in (unit_key(finding.unit), entry.own_unit):
        values[numbers.clocks] = np.nan

    unrecorded = np.zeros(len(values), dtype=bool)
    unrecorded[numbers.nones] = True
    if finding.known:
        unrecorded |= (written == UCI_MISSING) | ((written == 0) & (finding.minimum > 0))
    for key in entry.meanings:
        unrecorded |= _spellings_of(numbers, written, key)
    values[unrecorded] = np.nan
    unreadable = np.isnan(values) & ~numbers.missing & ~unrecorded
    impossible = (values < finding.minimum) | (values > finding.maximum) | (finding.whole & (values % 1 > 0))
    bounds = numbers.bounds & ~np.isnan(values) & ~impossible & (not entry.uses_bounds)
    values[impossible | bounds | ambiguous] = np.nan
    faulty: dict[Fault, Bools] = {
        "unreadable": unreadable,
        "impossible": impossible,
        "bounds": bounds,
        "ambiguous": ambiguous,
    }
    converted = {unit for unit in units if finding.factors.get(unit, 1) != 1}
    return DecodedColumn(entry, finding, numbers, values, unrecorded, faulty, converted)


def _factors(entry: Entry, finding: Finding, numbers: Numbers) -> tuple[Floats, set[str]]:
    """Returns each spelling's conversion factor (NaN if there is none), and the units that were found."""
    if not finding.known and not is_unit(entry.own_unit or finding.unit):
        return np.ones(len(numbers.values)), set()  # there is nothing for the file's unit to contradict
    known = finding.factors | {"": 1, entry.own_unit: 1}
    stated = entry.unit or stated_unit(entry.source)
    factor = np.full(len(numbers.values), known.get(stated, np.nan), dtype=float)
    units = {stated, *numbers.units}
    if finding.known and finding.name == "cholesterol" and not stated:
        in_mmol = (CHOLESTEROL_IN_MMOL[0] <= numbers.values) & (numbers.values <= CHOLESTEROL_IN_MMOL[1])
        factor[in_mmol] = known["mmol/L"]
        units |= {"mmol/L"} if in_mmol.any() else set()
    for unit, spellings in numbers.units.items():
        factor[spellings] = known.get(unit, np.nan)
    return factor, units


def _spellings_of(numbers: Numbers, written: Floats, key: str) -> Bools:
    """Finds the spellings of one value. Numbers are compared as numbers, which is far quicker."""
    try:
        return np.asarray(written == float(key)) & ~numbers.bounds
    except ValueError:
        return np.array([words.key(cell) == key for cell in numbers.column.spellings.tolist()], dtype=bool)
