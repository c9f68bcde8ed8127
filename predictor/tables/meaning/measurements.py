"""A column of numbers as one finding's values: in its unit, and within its limits."""

from dataclasses import dataclass

import numpy as np

from predictor.clinical.cases import Bools, Floats
from predictor.clinical.finding import Finding
from predictor.clinical.known import KNOWN
from predictor.tables.cells.headers import split_unit
from predictor.tables.cells.numerals import Numbers
from predictor.tables.cells.units import FACTORS, unit_key

NOT_RECORDED = -9  # UCI's marker, which no known finding can equal
_MARKERS = (-9, -99, -999, -9999, 99, 999, 9999, 99999)
# The units that files use without saying so, and where their numbers then lie.
_UNSTATED: dict[str, dict[str, tuple[float, float]]] = {
    "age": {"days": (6_500, 41_000), "months": (216, 1_320)},
    "cholesterol": {"mmol/L": (3.3, 13), "g/L": (0.5, 3.3)},
}


@dataclass(frozen=True)
class Measured:
    """Each array has an entry for each of the column's spellings."""

    values: Floats  # NaN where it is missing, a marker or unreadable
    markers: Bools  # -9, or a zero that cannot be one
    unreadable: Bools
    bounds: Bools  # such as "<5"; `values` holds the 5
    impossible: Bools


def is_known(finding: Finding) -> bool:
    return finding.name in KNOWN


def factors(finding: Finding) -> dict[str, float]:
    return FACTORS.get(finding.name) or {unit_key(finding.unit): 1}


def stated_unit(numbers: Numbers) -> str:
    """The unit of a column's bare numbers, if its header gives one."""
    return unit_key(split_unit(numbers.column.source)[1])


def apparent_unit(finding: Finding, numbers: Numbers) -> str | None:
    """The other unit that a column's bare numbers seem to be in."""
    bare = numbers.values > 0
    for spellings in numbers.units.values():
        bare[spellings] = False
    values = numbers.values[bare]
    if not len(values) or (values.max() <= 5 and not (values % 1).any()):  # grades, not measurements
        return None
    for unit, (low, high) in _UNSTATED.get(finding.name, {}).items():
        if 2 * numbers.rows(bare & (low <= numbers.values) & (numbers.values < high)) > numbers.rows(bare):
            return unit
    return None


def lone_markers(values: Floats) -> Bools:
    """Numbers such as -9 or 999 in an ordinary column, where they stand far from all the others."""
    marked = np.isin(values, _MARKERS)
    rest = values[~marked & ~np.isnan(values)]
    if not len(rest):
        return np.zeros(len(values), dtype=bool)
    return marked & (((values < 0) & (rest.min() >= 0)) | (values > max(3 * rest.max(), 0)))


def measure(finding: Finding, numbers: Numbers, decimal_mark: str, unit: str) -> Measured:
    """`unit` is that of the cells that give none; empty for the finding's own."""
    written = numbers.read(decimal_mark)
    known = factors(finding)
    factor = np.full(len(written), known.get(unit, np.nan) if unit else 1.0)
    for cell_unit, spellings in numbers.units.items():
        factor[spellings] = known.get(cell_unit, np.nan)
    values = np.where(factor == 1, written, (written * factor).round(4)) + 0.0
    if finding.name != "resting_bp":
        values[numbers.pairs] = np.nan
    markers = np.zeros(len(values), dtype=bool)
    if is_known(finding):
        markers = (written == NOT_RECORDED) | ((written == 0) & (finding.minimum > 0))
    unreadable = np.isnan(values) & ~numbers.missing & ~markers
    if is_known(finding) and finding.minimum <= 0 and not (written == 0).any():
        unreadable[numbers.nones] = True  # it may be this file's word for 0
    values[markers] = np.nan
    impossible = (values < finding.minimum) | (values > finding.maximum) | (finding.whole & (values % 1 > 0))
    return Measured(values, markers, unreadable, numbers.bounds & ~np.isnan(values) & ~impossible, impossible)
