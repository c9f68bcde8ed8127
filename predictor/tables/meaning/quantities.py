"""Questions about a column of numbers: its decimal mark, its unit, and cells that cannot be right."""

from dataclasses import replace

import numpy as np

from predictor.clinical.cases import Bools
from predictor.clinical.finding import Finding
from predictor.tables.answers import MISSING, InvalidAnswers
from predictor.tables.cells import words
from predictor.tables.cells.numerals import marks_in
from predictor.tables.cells.units import unit_key
from predictor.tables.meaning.draft import NOT_RECORDED_OPTION, Draft, Study
from predictor.tables.meaning.measurements import (
    apparent_unit,
    factors,
    is_known,
    lone_markers,
    measure,
    stated_unit,
)
from predictor.tables.problems import counted, listed, on_lines

_FAULT_CHOICES = {MISSING: "Treat them as not recorded", "leave_out": "Leave their rows out"}


def read_quantities(study: Study) -> None:
    marks = marks_in(draft.numbers for draft in study.drafts if not draft.ignored_because)
    for draft, finding in study.features:
        if not finding.options:
            _read(study, draft, finding, marks)


def _read(study: Study, draft: Draft, finding: Finding, marks: set[str]) -> None:
    numbers = draft.numbers
    mark = _decimal_mark(study, draft, marks)
    if is_known(finding):
        measured = measure(finding, numbers, mark, _unit(study, draft, finding))
    else:  # the admin's unit is a name for the file's, so it converts nothing
        measured = measure(
            replace(finding, unit=stated_unit(numbers) or numbers.commonest_unit), numbers, mark, ""
        )
    draft.coded = measured.values
    draft.options = NOT_RECORDED_OPTION
    spoken_for = np.zeros(len(draft.coded), dtype=bool)
    if given := study.given_meanings(draft):
        spoken_for = np.array([words.key(cell) in given for cell in draft.column.spellings.tolist()])
    draft.coded[spoken_for] = np.nan
    _note(study, draft, measured.markers | spoken_for, "read as not recorded")
    _note(study, draft, numbers.pairs & ~measured.unreadable, "read as systolic over diastolic")
    in_unit = f" in {finding.unit}" if finding.unit else ""
    _ask(
        study, draft, "unreadable", measured.unreadable & ~spoken_for, f"cannot be read as a number{in_unit}"
    )
    _ask(
        study,
        draft,
        "impossible",
        measured.impossible & ~spoken_for,
        f"cannot be right, not being {'a whole number ' * finding.whole}{finding.limits}",
    )
    bounds = measured.bounds & ~spoken_for
    _ask(study, draft, "bounds", bounds, "gave a limit and not a number", "Use the limit itself", "keep")
    if not is_known(finding):
        problem = "may be a slip, or a code for “not recorded”, being so far from the rest"
        _ask(study, draft, "outliers", _outliers(study, draft), problem, "Keep them: they are real")


def _decimal_mark(study: Study, draft: Draft, marks: set[str]) -> str:
    numbers = draft.numbers
    if not numbers.with_comma:
        return "."
    at = next(iter(numbers.with_comma))
    cell = words.tidy(draft.column.spellings[at])
    readings = {".": f"{numbers.values[at]:.10g}", ",": f"{numbers.with_comma[at]:.10g}"}
    if mark := numbers.decimal_mark(marks):
        if readings[mark] != cell and (mark == "," or "," in cell):
            study.interview.note(draft.source, f"Numbers such as “{cell}” are read as {readings[mark]}.")
        return mark
    reply = study.interview.choose(
        "decimal_mark",
        draft.source,
        f"Is “{cell}” {readings['.']} or {readings[',']}? Nothing else in the file says which.",
        {"point": readings["."], "comma": readings[","]},
    )
    return "," if reply == "comma" else "."


def _unit(study: Study, draft: Draft, finding: Finding) -> str:
    known = factors(finding)
    if draft.said.unit and unit_key(draft.said.unit) not in known:
        raise InvalidAnswers(f"columns.{draft.source}.unit", f"Must be one of: {', '.join(known)}.")
    unit = unit_key(draft.said.unit or "") or stated_unit(draft.numbers)
    if not unit and (unit := apparent_unit(finding, draft.numbers) or "") not in ("", "mmol/L"):
        message = f"These numbers cannot be {finding.unit}. They seem to be in {unit}. Which unit is it?"
        unit = (
            study.interview.choose("unit", draft.source, message, {name: name for name in known}, unit)
            or unit
        )
    if converted := [each for each in {unit, *draft.numbers.units} if known.get(each, 1) != 1]:
        study.interview.note(draft.source, f"Converted from {listed(sorted(converted))} to {finding.unit}.")
    return unit


def _outliers(study: Study, draft: Draft) -> Bools:
    values, sample = draft.coded, draft.by_row(study.sample)
    far = lone_markers(values)
    sample = sample[sample > 0]
    if len(values) > 10 and len(sample) >= 50:
        low, high = np.quantile(sample, [0.05, 0.95])
        # Only of what varies little, such as weight. An enzyme may really be a hundred times up.
        if high < 2 * low and 10 * draft.numbers.rows(values <= 0) < len(study.table):
            far |= (values <= 0) | (values > 8 * high)
    return far


def _describe(study: Study, draft: Draft, spellings: Bools, what: str, *, quote: bool = True) -> str:
    lines = study.table.lines[spellings[draft.column.codes]]
    cells = list(dict.fromkeys(example.message for example in study.examples(draft, spellings)))[:5]
    which = f"{', '.join(cells)}, on " if quote else ""
    return f"{counted(len(lines), 'cell')} {what}: {which}{on_lines(lines)}."


def _note(study: Study, draft: Draft, spellings: Bools, what: str, *, quote: bool = True) -> None:
    if spellings.any():
        study.interview.note(draft.source, _describe(study, draft, spellings, what, quote=quote))


def _ask(
    study: Study,
    draft: Draft,
    topic: str,
    spellings: Bools,
    fault: str,
    keep: str = "",
    proposed: str = MISSING,
) -> None:
    if not spellings.any():
        return
    # Stray text could be anything, so it is quoted only until the question is answered, and is never kept.
    quote = topic != "unreadable" or f"{topic}:{draft.source}" not in study.interview.answers.replies
    reply = study.interview.choose(
        topic,
        draft.source,
        f"{_describe(study, draft, spellings, fault, quote=quote)} Correct the file, or say what to do.",
        _FAULT_CHOICES | ({"keep": keep} if keep else {}),
        proposed,
        study.examples(draft, spellings) if quote else (),
    )
    if reply == "leave_out":
        study.leave_out(spellings[draft.column.codes], draft.source, "for this column's value")
    elif reply == MISSING:
        _note(study, draft, spellings, "read as not recorded", quote=quote)
    if (reply or proposed) != "keep":
        draft.coded[spellings] = np.nan
