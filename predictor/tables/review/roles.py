"""Decides which column is the outcome, which are known findings, and which are left out."""

from dataclasses import replace

from predictor.clinical.finding import Finding
from predictor.clinical.known import KNOWN, UCI_LAYOUT
from predictor.tables import words
from predictor.tables.cells.headers import finding_named_by, names_outcome
from predictor.tables.cells.numerals import is_number
from predictor.tables.cells.vocabulary import is_asymptomatic, is_nines, leading_meaning
from predictor.tables.codebook.columns import UCI_MISSING, spelt_meaning
from predictor.tables.codebook.record import MISSING
from predictor.tables.codebook.redcap import is_bookkeeping
from predictor.tables.export import OUTCOME
from predictor.tables.limits import MOST_OPTIONS
from predictor.tables.problems import Problem, listed, quoted
from predictor.tables.review.answers import ORDINARY, InvalidAnswers
from predictor.tables.review.identifiers import why_identifying
from predictor.tables.review.quantities import fitting_unit
from predictor.tables.review.reading import EMPTY
from predictor.tables.review.state import YOUR_CHOICE, ColumnState, ReviewState

ENOUGH_TO_JUDGE = 10  # cells
_MOST_WORDS = 15  # different ones in a known category, with its misspellings
_ORDINARY = {ORDINARY: "Something else: use it as an ordinary column"}
_CAD_RADS = "CAD-RADS is the result of angiography, so it can only be a coronary model's outcome."


def assign_roles(state: ReviewState) -> None:
    state.label = _named_label(state)
    others = [column for column in state.columns if column is not state.label]
    for column in others:
        if column.answers.role == "ignored":
            column.ignored_because = state.precedent.left_out.get(column.source, YOUR_CHOICE)
        elif reason := state.precedent.now_identifying.get(column.source):
            _ask_about_identifier(state, column, reason)
    _recognise(state, [column for column in others if not column.ignored_because])
    for column in others:
        if not (column.ignored_because or column.finding):
            column.ignored_because = _why_left_out(state, column)
    by_order = not state.table.has_header and _recognise_by_order(state)
    for column in others:
        if not column.ignored_because and column.numbers.missing.all() and not column.numbers.nones:
            column.ignored_because = EMPTY
    if not state.answers.label:
        _choose_label(state, by_order)
    for column in others if state.answers.may_be_coronary else ():
        if column.holds_cad_rads and column is not state.label:
            column.ignored_because = _CAD_RADS
    for column, finding in state.features:
        if column.numbers.are_grades_of(finding) and not column.answers.unit:
            _ask_about_grades(state, column, finding)


def _ask_about_identifier(state: ReviewState, column: ColumnState, reason: str) -> None:
    """Leaves out a column that was kept before and now looks like an identifier, until the admin keeps it."""
    message = f"This column was kept before, but its values have changed. {reason} Clinicians would see them."
    keep = {"keep": "Keep it: nothing in it could identify anyone"}
    if state.offer_to_leave_out("identifier", column, message, keep, because=reason) == "keep":
        column.answers = replace(column.answers, role="feature")
    else:
        column.ignored_because = reason


def _ask_about_grades(state: ReviewState, column: ColumnState, finding: Finding) -> None:
    unit = finding.unit or next(iter(finding.conversions))
    message = f"These small whole numbers look like grades, and not like {quoted(finding.label)} in {unit}."
    choices = {ORDINARY: "They are grades: use them as an ordinary column", "keep": f"They are {unit}"}
    if state.offer_to_leave_out("grades", column, message, choices, ORDINARY) == "keep":
        column.answers = replace(column.answers, unit=unit)
    else:
        column.finding = None


def _named_label(state: ReviewState) -> ColumnState | None:
    chosen = state.answers.label or state.answers.replies.get("label")
    if not chosen:
        return next((each for each in state.columns if each.column.declared_role == "class"), None)
    alike = [each for each in state.columns if each.source.casefold() == str(chosen).casefold()]
    if not alike:
        path = "label" if state.answers.label else "replies.label"
        raise InvalidAnswers(path, "The file has no such column.")
    return min(alike, key=lambda each: each.source != chosen)


def _why_left_out(state: ReviewState, column: ColumnState) -> str | None:
    if role := column.answers.role or state.answers.role_of(column.source):
        return YOUR_CHOICE if role == "ignored" else None
    if is_bookkeeping(column.source) or column.column.declared_role == "ignored":
        return "It is the file's own bookkeeping."
    return why_identifying(column.numbers)


def _recognise(state: ReviewState, columns: list[ColumnState]) -> None:
    """Assigns known findings: first those that the admin named, and then by header where the values fit."""
    taken: dict[str, ColumnState] = {}
    for column in columns:
        if finding := KNOWN.get(column.answers.finding or ""):
            path = f"columns.{column.source}.finding"
            if finding.name in taken:
                other = quoted(taken[finding.name].source)
                raise InvalidAnswers(path, f"The column {other} is already this finding.")
            if finding.options and not column.column.has_at_most(MOST_OPTIONS):
                raise InvalidAnswers(path, f"It has too many different values to be {quoted(finding.label)}.")
            column.finding, taken[finding.name] = finding, column
    named = [
        (each, KNOWN[name])
        for each in columns
        if (name := finding_named_by(each.column)) and not _is_answered_otherwise(each, KNOWN[name])
    ]
    for column, finding in sorted(named, key=lambda each: not _has_own_name(*each)):
        called = f"Its name suggests {quoted(finding.label)}"
        if finding.name in taken:
            other = quoted(taken[finding.name].source)
            state.note(column.source, f"{called}, but {other} is read as that finding.")
        elif _fits(column, finding):
            column.finding, taken[finding.name] = finding, column
        elif _may_be_worded_otherwise(column, finding):
            message = f"{called}, but its words are not that finding's. What is this column?"
            choices = {"finding": f"It is {quoted(finding.label)}: ask me what its words mean"} | _ORDINARY
            # Nothing is proposed: as an ordinary column, it would be lost to the clinical rules.
            if state.offer_to_leave_out("identity", column, message, choices, None) == "finding":
                column.finding, taken[finding.name] = finding, column
        elif not _has_own_name(column, finding):
            state.note(column.source, f"{called}, but its values do not, so it is not read as that.")
        else:
            expected = listed([each.name for each in finding.options]) or finding.limits
            message = f"{called}, but most of its values are not {expected}. What is this column?"
            state.offer_to_leave_out("identity", column, message, _ORDINARY, ORDINARY)


def _is_answered_otherwise(column: ColumnState, finding: Finding) -> bool:
    """Returns whether the admin's answers make it something else, such as a "Diabetes" of types 1 and 2."""
    graded = finding.kind == "boolean" and not set(column.answers.values.values()) <= {"no", "yes", MISSING}
    return bool(column.answers.finding or graded or column.answers.kind not in (None, finding.kind))


def _may_be_worded_otherwise(column: ColumnState, finding: Finding) -> bool:
    """Returns whether a column has a few words, other than yes and no, that could be a finding's options."""
    worded = finding.options and column.numbers.share < 0.5 and column.column.has_at_most(_MOST_WORDS)
    return bool(worded and not _is_yes_or_no(column) and not why_identifying(column.numbers))


def _has_own_name(column: ColumnState, finding: Finding) -> bool:
    return column.source.casefold() == finding.name


def _fits(column: ColumnState, finding: Finding) -> bool:
    """Returns whether most of a column's cells could be a known finding's values."""
    recorded = column.numbers.rows(~column.numbers.missing)
    by_usual_name = column.column.named and not _has_own_name(column, finding)
    if by_usual_name and len(finding.options) != 2 and recorded >= ENOUGH_TO_JUDGE and _is_yes_or_no(column):
        return False  # a sign that is there or not, such as ST depression on a resting ECG
    if not finding.options:
        return fitting_unit(column, finding) is not None
    if not column.column.has_at_most(_MOST_WORDS):
        return False
    keys = [key for key in column.values.keys if key != str(UCI_MISSING)]
    unexplained = [key for key in keys if not spelt_meaning(finding, column.source, key)]
    codes = [key for key in unexplained if is_number(key) and not is_nines(key)]
    if len(codes) > len(finding.options) + 1 or any(len(code) > 3 or "." in code for code in codes):
        return False
    # An "ECG" of rhythms is not the known finding.
    worded = [key for key in unexplained if len(key) > 1 and not (is_number(key) or is_asymptomatic(key))]
    foreign = [key for key in worded if not leading_meaning(finding.name, key)]
    return len(keys) <= len(finding.options) == 2 or 5 * column.column.rows_with(foreign) <= recorded


def _is_yes_or_no(column: ColumnState) -> bool:
    recorded = column.column.spellings[~column.numbers.missing & (column.numbers.values != UCI_MISSING)]
    return len(recorded) > 0 and all(words.yes_or_no(words.key(cell)) for cell in recorded)


def _recognise_by_order(state: ReviewState) -> bool:
    """Offers UCI's order of columns for a file without a header. Returns whether that order fits."""
    columns = [each for each in state.columns if each.ignored_because in (None, YOUR_CHOICE)]
    if len(columns) != len(UCI_LAYOUT) + 1 or not all(map(_fits, columns, UCI_LAYOUT.values())):
        return False
    labels = ", ".join(finding.label for finding in UCI_LAYOUT.values())
    message = f"The file has no header, but its columns fit UCI's order: {labels}, and the outcome."
    choices = {"template": "Yes, they are in that order", ORDINARY: "No, they are other columns"}
    if state.choose("order", None, f"{message} Is that what they are?", choices, "template") != ORDINARY:
        taken = [finding for _, finding in state.features]
        for column, finding in zip(columns, UCI_LAYOUT.values(), strict=False):
            if not column.answers.finding and finding not in taken and column is not state.label:
                column.finding = finding
    return True


def _could_be_label(column: ColumnState) -> bool:
    assigned = column.finding or column.ignored_because or column.answers.role
    return not assigned and column.column.has_at_most(MOST_OPTIONS)


def _choose_label(state: ReviewState, by_order: bool) -> None:
    possible = [each for each in state.columns if each is state.label or _could_be_label(each)]
    named = [each for each in possible if names_outcome(each.source)]
    named = named or [each for each in possible if each.holds_cad_rads]
    # Among other columns, "class" or "outcome" with several values may well mean something else.
    plain = len(named) == 1 and (named[0] is possible[-1] or len(named[0].values.keys) == 2)
    if not possible:
        message = f"No column could be the outcome. Add one named “{OUTCOME}”, or say which it is."
        state.problems.append(Problem(None, None, message))
    elif not state.label and (by_order or plain):
        state.label = (named or possible)[-1]
        if state.label is not possible[-1]:
            state.note(state.label.source, "Taken for the outcome, because of its name.")
    elif not state.label or "label" in state.answers.replies:
        state.label = state.label or (named or possible)[-1]
        message = "Which column holds the outcome, the answer that the model is to learn?"
        choices = {each.source: each.source for each in possible}
        state.choose("label", None, message, choices, state.label.source)
