"""Reads the columns of numbers, and asks about decimal marks, units and cells that cannot be right."""

import numpy as np

from predictor.clinical.cases import Bools
from predictor.clinical.finding import Finding
from predictor.clinical.units import unit_key
from predictor.tables import words
from predictor.tables.cells.headers import stated_unit
from predictor.tables.cells.numerals import marks_in
from predictor.tables.codebook.decoding import conversion_note
from predictor.tables.codebook.record import MISSING, Entry, Fault
from predictor.tables.problems import Problem, counted, on_lines, quoted
from predictor.tables.review.answers import InvalidAnswers
from predictor.tables.review.ordinary_columns import unit_of_cells
from predictor.tables.review.state import NOT_RECORDED_OPTION, ColumnState, ReviewState

_FAULT_CHOICES = {MISSING: "Treat them as not recorded", "leave_out": "Leave their rows out"}
# What surveys and registries write for "not known", "refused" and "does not apply".
_MISSING_CODES = (
    *(-1, -7, -8, -9, 9),
    *(sign * int(digit * length) for sign in (1, -1) for digit in "789" for length in range(2, 6)),
    *(
        float(f"{digit * whole}.{digit * decimals}")
        for digit in "89"
        for whole in (1, 2, 3)
        for decimals in (1, 2)
    ),
)
_LOWEST_IN_MMOL = 3.3  # a median cholesterol below this is in g/L
_EXAMPLES = 10


def read_quantities(state: ReviewState) -> None:
    marks = marks_in(column.numbers for column in state.columns if not column.ignored_because)
    for column, finding in state.features:
        if not finding.options:
            _read(state, column, finding, marks)


def fitting_unit(column: ColumnState, finding: Finding) -> str | None:
    """Returns the first of a known finding's units in which most of the cells are possible."""
    numbers, (own, *_) = column.numbers, finding.factors
    as_written = (finding.minimum <= numbers.values) & (numbers.values <= finding.maximum)
    plain = not (stated_unit(column.source) or numbers.units or finding.whole or numbers.pairs.any())
    if plain and 2 * numbers.rows(as_written & ~numbers.clocks) >= numbers.rows(~numbers.missing):
        return own  # as most are, and found without decoding it
    units = [stated] if (stated := stated_unit(column.source)) else list(finding.factors)
    if not stated and len(bare := numbers.values[numbers.values > 0]):
        if numbers.are_grades_of(finding):
            units = units[:1]
        elif np.median(bare) < _LOWEST_IN_MMOL:
            units = [unit for unit in units if unit != "mmol/L"]
    for unit in units:
        for mark in ".," if numbers.with_comma else ".":
            read = column.decoded_with(finding, unit=unit, decimal_mark=mark, uses_bounds=True)
            if 2 * numbers.rows(~np.isnan(read.codes)) >= numbers.rows(~numbers.missing & ~read.unrecorded):
                return unit
    return None


def _read(state: ReviewState, column: ColumnState, finding: Finding, marks: set[str]) -> None:
    numbers = column.numbers
    column.options = NOT_RECORDED_OPTION
    # The admin's unit for an ordinary column is a name for the file's, so it converts nothing.
    own_unit = "" if finding.known else stated_unit(column.source) or unit_key(unit_of_cells(numbers))
    earlier = confirmed.entry if (confirmed := state.confirmed(column, finding)) else Entry("", "")
    column.read(
        finding,
        decimal_mark=_decimal_mark(state, column, marks),
        unit=_unit(state, column, finding) if finding.known else "",
        own_unit=earlier.own_unit or own_unit,
        meanings={**earlier.meanings, **state.given_meanings(column)},
    )
    read = column.decoded
    state.notes += filter(None, [conversion_note(read)])
    nones = numbers.missing & read.unrecorded
    # Where no cell says 0, "none" may be this file's word for it.
    doubtful = nones & (finding.known and finding.minimum <= 0 and not (numbers.values == 0).any())
    for spellings, meaning in (
        ((read.unrecorded & ~nones) | read.spreadsheet_errors, "not recorded"),
        (numbers.pairs & ~np.isnan(read.codes), "systolic over diastolic"),
        (numbers.clocks & ~np.isnan(read.codes), "minutes and seconds"),
    ):
        if spellings.any():
            state.note(column.source, _describe(state, column, spellings, f"read as {meaning}", quote=True))
    in_unit = f" in {finding.unit}" if finding.unit else ""
    whole = "a whole number " * finding.whole
    faults: dict[Fault, tuple[Bools, str]] = {
        "unreadable": (read.faulty["unreadable"] | doubtful, f"cannot be read as a number{in_unit}"),
        "impossible": (read.faulty["impossible"], f"cannot be right, not being {whole}{finding.limits}"),
        "bounds": (read.faulty["bounds"], "gave a limit and not a number"),
    }
    replies = {
        fault: _ask(state, column, fault, spellings, what, "Use the limit itself" * (fault == "bounds"))
        for fault, (spellings, what) in faults.items()
        if spellings.any()
    }
    meanings = dict(column.entry.meanings)
    far = _outliers(state, column, finding)
    for extent in confirmed.ranges if confirmed else ():  # the numbers within it were confirmed as real
        far &= (column.decoded.codes < extent.minimum) | (column.decoded.codes > extent.maximum)
    what = "may be a slip, or a code for “not recorded”, being so far from the rest"
    if far.any() and _ask(state, column, "outliers", far, what, "Keep them: they are real") == MISSING:
        written = numbers.read(column.entry.decimal_mark)[far]
        meanings |= {f"{number:.15g}": MISSING for number in written.tolist()}
    if replies or far.any():
        treated_as_missing = tuple(fault for fault, reply in replies.items() if reply == MISSING)
        uses_bounds = replies.get("bounds") == "keep"
        column.read(
            finding, meanings=meanings, treated_as_missing=treated_as_missing, uses_bounds=uses_bounds
        )


def _decimal_mark(state: ReviewState, column: ColumnState, marks: set[str]) -> str:
    numbers = column.numbers
    if not numbers.with_comma:
        return next(iter(marks)) if len(marks) == 1 else ""
    at = next(iter(numbers.with_comma))
    cell = words.tidy(column.column.spellings[at])
    readings = {".": f"{numbers.values[at]:.10g}", ",": f"{numbers.with_comma[at]:.10g}"}
    if mark := numbers.decimal_mark(marks):
        if readings[mark] != cell and (mark == "," or "," in cell):
            state.note(column.source, f"Numbers such as “{cell}” are read as {readings[mark]}.")
        return mark
    message = f"Is “{cell}” {readings['.']} or {readings[',']}? Nothing else in the file says which."
    choices = {"point": readings["."], "comma": readings[","]}
    return "," if state.choose("decimal_mark", column.source, message, choices) == "comma" else "."


def _unit(state: ReviewState, column: ColumnState, finding: Finding) -> str:
    units, chosen = list(finding.factors), unit_key(column.answers.unit or "")
    if chosen and chosen not in units:
        raise InvalidAnswers(f"columns.{column.source}.unit", f"Must be one of: {', '.join(units)}.")
    if unit := chosen or stated_unit(column.source):
        return unit
    unit = (fitting_unit(column, finding) if finding.conversions else None) or units[0]
    if unit in (units[0], "mmol/L"):
        return unit
    message = f"These numbers cannot be {finding.unit}. They seem to be in {unit}. Which unit is it?"
    return state.choose("unit", column.source, message, {name: name for name in units}, unit) or unit


def _outliers(state: ReviewState, column: ColumnState, finding: Finding) -> Bools:
    """Marks the spellings that look like codes for "not recorded", such as 999, or like slips."""
    values = column.decoded.codes
    far, recorded = np.zeros(len(values), dtype=bool), values[~np.isnan(values)]
    if len(recorded) and (recorded.min() in _MISSING_CODES or recorded.max() in _MISSING_CODES):
        marked = np.isin(values, _MISSING_CODES)
        if len(rest := values[~marked & ~np.isnan(values)]):
            negative = (values < 0) & (rest.min() >= 0 and not finding.known)
            far = marked & (negative | (values > np.where(values % 1, 1.2, 1.5) * max(rest.max(), 0)))
    if finding.known:
        # Within its limits, a whole number up to 100 is likelier to be real.
        return far & ((values > 100) | (values % 1 > 0))
    sample = column.by_row(state.sample)
    if len(values) > 10 and len(sample := sample[sample > 0]) >= 50:
        low, high = np.quantile(sample, [0.05, 0.95])
        # Only of what varies little, such as weight. An enzyme may really be a hundred times up.
        if high < 2 * low and 10 * column.numbers.rows(values <= 0) < len(state.table):
            far |= (values <= 0) | (values > 8 * high)
    return far


def _examples(state: ReviewState, column: ColumnState, spellings: Bools) -> tuple[Problem, ...]:
    rows = np.flatnonzero(spellings[column.column.codes])[:_EXAMPLES]
    lines = state.table.lines
    return tuple(Problem(int(lines[row]), column.source, quoted(column.column.cell(row))) for row in rows)


def _describe(state: ReviewState, column: ColumnState, spellings: Bools, what: str, *, quote: bool) -> str:
    lines = state.table.lines[spellings[column.column.codes]]
    cells = list(dict.fromkeys(example.message for example in _examples(state, column, spellings)))[:5]
    which = f"{', '.join(cells)}, on " if quote else ""
    return f"{counted(len(lines), 'cell')} {what}: {which}{on_lines(lines)}."


def _ask(state: ReviewState, column: ColumnState, topic: str, spellings: Bools, what: str, keep: str) -> str:
    """Asks about some cells, and returns the reply or else the proposal. `keep` labels a third choice."""
    # Stray text could be anything, so it is quoted only until the question is answered, and is never kept.
    quote = topic != "unreadable" or f"{topic}:{column.source}" not in state.answers.replies
    proposed = "keep" if topic == "bounds" else MISSING
    message = f"{_describe(state, column, spellings, what, quote=quote)} Correct the file, or say what to do."
    choices = _FAULT_CHOICES | ({"keep": keep} if keep else {})
    examples = _examples(state, column, spellings) if quote else ()
    reply = state.choose(topic, column.source, message, choices, proposed, examples)
    if reply == "leave_out":
        state.leave_out(spellings[column.column.codes], column.source, "for this column's value")
    elif reply == MISSING:
        state.note(column.source, _describe(state, column, spellings, "read as not recorded", quote=quote))
    return reply or proposed
