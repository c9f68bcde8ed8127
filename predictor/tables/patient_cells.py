"""One column of a table of patients, as one finding's codes."""

from dataclasses import replace

import numpy as np

from predictor.clinical.cases import Floats
from predictor.clinical.finding import Finding
from predictor.tables.answers import MISSING
from predictor.tables.cells import words
from predictor.tables.cells.numerals import Numbers
from predictor.tables.cells.recognition import ENOUGH_TO_JUDGE
from predictor.tables.cells.units import is_unit
from predictor.tables.cells.vocabulary import is_asymptomatic, spelt_meanings
from predictor.tables.meaning.measurements import (
    apparent_unit,
    factors,
    is_known,
    lone_markers,
    measure,
    stated_unit,
)
from predictor.tables.problems import quoted
from predictor.tables.table import Column

_STRAY = 0.1  # of the rows


def read_cells(finding: Finding, numbers: Numbers, marks: set[str]) -> tuple[Floats, dict[int, str], str]:
    """Each spelling's code, what is wrong with those that have none, and a note of any conversion."""
    if finding.options:
        coded, faults, note = *_options(finding, numbers), ""
    else:
        coded, faults, note = _quantities(finding, numbers, numbers.decimal_mark(marks))
    coded[list(faults)] = np.nan
    spellings = numbers.column.spellings
    return coded, {at: f"{quoted(words.tidy(spellings[at]))} {fault}" for at, fault in faults.items()}, note


def _quantities(finding: Finding, numbers: Numbers, mark: str | None) -> tuple[Floats, dict[int, str], str]:
    stated, apparent = stated_unit(numbers), apparent_unit(finding, numbers)
    if not is_known(finding) and not is_unit(finding.unit):  # there is nothing for the file's to contradict
        finding = replace(finding, unit=stated or numbers.commonest_unit)
    unit = stated or ("mmol/L" if apparent == "mmol/L" else "")
    measured = measure(finding, numbers, mark or ".", unit)
    expected = f"a {'whole ' * finding.whole}number"
    expected += f" {finding.limits}" if is_known(finding) else f" in {finding.unit}" * bool(finding.unit)
    fault = f"is not {expected}."
    if apparent and not unit:
        fault += f" If the column is in {apparent}, name it “{finding.name} ({apparent})”."
    wrong = measured.unreadable | measured.impossible | measured.bounds
    faults = dict.fromkeys(np.flatnonzero(wrong).tolist(), fault)
    if not is_known(finding) and numbers.rows(~numbers.missing) >= ENOUGH_TO_JUDGE:
        markers = np.flatnonzero(lone_markers(measured.values)).tolist()
        faults |= dict.fromkeys(markers, "looks like a code for “not recorded”. If it is, empty the cell.")
    if mark is None:
        for at, other in numbers.with_comma.items():
            faults[at] = (
                f"could be {numbers.values[at]:.10g} or {other:.10g}. Write it in a way that is clear."
            )
    converted = factors(finding).get(unit, 1) != 1
    return measured.values, faults, f"Converted from {unit} to {finding.unit}." if converted else ""


def _options(finding: Finding, numbers: Numbers) -> tuple[Floats, dict[int, str]]:
    column = numbers.column
    keys = [None if words.is_missing(cell) else words.key(cell) for cell in column.spellings.tolist()]
    present = {key for key in keys if key is not None}
    positions = {option.name: float(at) for at, option in enumerate(finding.options)}
    if is_known(finding) or finding.kind == "boolean":
        meanings = spelt_meanings(finding, column.source, present)
    else:
        meanings = {words.key(option.label): option.name for option in finding.options}
        meanings |= {name: name for name in positions}
    fault = (
        "is not one of the accepted words, and codes are never guessed."
        if is_known(finding)
        else "is not known."
    )
    if finding.name == "chest_pain" and (doubtful := set(filter(is_asymptomatic, present))):
        fault = "is in doubt: “asymptomatic” means no pain in a hospital, but typical angina in public files."
        if _may_be_ucis_labels(column, doubtful, meanings):
            fault += " Their other chest-pain words differ too, so replace every “asymptomatic”."
            meanings = {key: name for key, name in meanings.items() if name == MISSING}
    elif finding.kind == "boolean" and "2" in present and "0" not in present:
        meanings.pop("1", None)  # coded 1 and 2, either of which may be yes
    fault += f" Write one of: {', '.join(list(positions)[:20])}."
    coded = np.array([positions.get(meanings.get(key or "", MISSING), np.nan) for key in keys])
    return coded, {at: fault for at, key in enumerate(keys) if key is not None and key not in meanings}


def _may_be_ucis_labels(column: Column, asymptomatic: set[str], meanings: dict[str, str]) -> bool:
    """They have no other word for no pain, and call about half of all patients asymptomatic."""
    if "none" in meanings.values():
        return False
    own_words = all(name in (key, MISSING) for key, name in meanings.items())
    return not own_words or column.rows_with(asymptomatic) > max(1, _STRAY * column.rows_with(meanings))
