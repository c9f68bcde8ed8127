"""Defines a finding for each column that is no known finding. It is used only once the admin keeps it."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from predictor.clinical.finding import NO_YES, Finding, Option
from predictor.tables import words
from predictor.tables.cells.headers import legend, safe_name, split_unit
from predictor.tables.cells.numerals import Numbers
from predictor.tables.codebook.record import BLANK, MISSING
from predictor.tables.limits import LONGEST_NAME, MOST_OPTIONS
from predictor.tables.problems import counted, listed, quoted
from predictor.tables.review.answers import KEEP, ColumnAnswers, InvalidAnswers
from predictor.tables.review.plain_values import ask_about_blanks, plain_meanings
from predictor.tables.review.reading import EMPTY, ONE_VALUE, Question, ValueCount, as_choices
from predictor.tables.review.state import NOT_RECORDED_OPTION, ColumnState, ReviewState

_ROLES = {"feature": "Keep it", "ignored": "Leave it out"}
_FEW = 10
_LOWEST_PRESSURE = 50  # mmHg; a pair below this is a grade, such as 2/10


def define(state: ReviewState) -> None:
    """Gives each ordinary column a name and a kind: number, category or yes/no."""
    taken = {finding.name for _, finding in state.features}
    # A column keeps the name that it was confirmed under, so that the datasets can be combined.
    names = {
        source: earlier.finding.name
        for source, earlier in state.precedent.kept.items()
        if not earlier.finding.known and source in state.answers.columns and earlier.finding.name not in taken
    }
    taken |= set(names.values())
    for column in state.columns:
        if column.finding or column.ignored_because or column is state.label:
            continue
        label, unit = split_unit(column.source)
        name = names.get(column.source) or safe_name(label, taken)
        finding = Finding(name, column.answers.label or column.column.description or label)
        taken.add(finding.name)
        if _is_category(column, insisted=bool(column.answers.role or state.answers.role_of(column.source))):
            whole = column.answers.label or column.column.description or column.source
            _define_category(state, column, replace(finding, label=whole[:LONGEST_NAME]))
        elif _has_one_number(column.numbers) and not column.answers.role:
            column.ignored_because = ONE_VALUE
        else:
            unit = unit or unit_of_cells(column.numbers)
            column.finding = replace(
                finding, unit=unit if column.answers.unit is None else column.answers.unit
            )


def ask_which_to_keep(state: ReviewState) -> None:
    """Asks one question about all the ordinary columns, except those that the admin has already edited."""
    unseen = [
        each for each, finding in state.features if not finding.known and each.answers == ColumnAnswers()
    ]
    if not unseen:
        return
    message = (
        f"The file has {counted(len(unseen), 'column')} of its own. Clinicians will see the values of "
        "any that you keep, as those of the nearest cases. Keep none that could identify a patient."
    )
    recorded = {each.source: each.numbers.rows(~each.numbers.missing) for each in unseen}
    values = tuple(ValueCount(source, count, None, "feature") for source, count in recorded.items())
    given = {source: role for source in recorded if (role := state.answers.role_of(source))}
    options, proposed = as_choices(_ROLES), dict.fromkeys(recorded, "feature")
    question = Question(
        KEEP, None, message, values=values, options=options, proposed=proposed, answer=given or None
    )
    state.questions.append(question)


def unit_of_cells(numbers: Numbers) -> str:
    """Returns the unit that a column's cells state or imply, or an empty string."""
    half = numbers.rows(~numbers.missing) / 2
    if numbers.rows(numbers.pairs & (numbers.values >= _LOWEST_PRESSURE)) > half:
        return "mmHg"
    return "min" if numbers.rows(numbers.clocks) > half else numbers.commonest_unit


def _has_one_number(numbers: Numbers) -> bool:
    recorded = numbers.values[~numbers.missing]
    return bool((recorded == recorded[:1]).all())


def _is_category(column: ColumnState, *, insisted: bool) -> bool:
    numbers, kind = column.numbers, column.answers.kind
    given = set(column.answers.values.values()) - {MISSING}
    named_codes = given or column.column.declared_category or legend(column.source)
    graded = 5 * numbers.rows(numbers.bounds | numbers.pairs) > numbers.rows(~numbers.missing)
    if not (kind or named_codes or graded) and numbers.share == 1 and np.nanmax(numbers.values) > 1:
        return False  # as most are, and found without comparing its spellings
    if kind == "category" or (insisted and not kind and numbers.share <= 0.5):
        if not column.column.could_be_category:
            message = f"A category can have at most {MOST_OPTIONS} different values, each of them short."
            raise InvalidAnswers(f"columns.{column.source}.{'kind' if kind else 'role'}", message)
        return True
    if kind == "number" or not column.column.has_at_most(MOST_OPTIONS) or unit_of_cells(numbers) == "mmHg":
        return False
    keys = column.values.keys
    if named_codes or all(words.yes_or_no(key) or key == "none" for key in keys):
        return True
    return numbers.share <= 0.5 or (len(keys) <= _FEW and (numbers.share < 0.8 or graded))


def _define_category(state: ReviewState, column: ColumnState, finding: Finding) -> None:
    values = column.values
    as_boolean = replace(finding, kind="boolean", options=NO_YES)
    as_category = replace(finding, kind="category")
    earlier = state.confirmed(column, as_boolean) or state.confirmed(column, as_category)
    given = state.given_meanings(column, "values", any_name=True)
    if earlier and column.answers.kind:
        given = _ask_about_new_values(state, column, earlier.finding, given) | given
    shown = dict(zip(values.keys, values.shown, strict=True))
    labels = shown | {key: shown.get(meaning, meaning) for key, meaning in given.items()}
    names = {key: words.key(label) for key, label in labels.items()}
    used = set(names.values()) - {MISSING}
    answers = plain_meanings(as_boolean, "", used)
    ticked = len(used) == 1 and "yes" in answers.values() and sum(values.counts) < len(state.table)
    ticked &= not earlier or BLANK in earlier.entry.meanings
    if len(used) < 2 and not ticked and not column.answers.role:
        column.ignored_because = ONE_VALUE
        return
    if answers.keys() == used and not (earlier and earlier.finding.kind == "category"):
        finding, names = as_boolean, {key: answers.get(name, MISSING) for key, name in names.items()}
    else:
        explained = legend(column.source)
        options = {name: Option(name, explained.get(name, labels[key])) for key, name in names.items()}
        options.pop(MISSING, None)
        finding = replace(as_category, options=tuple(options.values()))
    names |= ask_about_blanks(state, column) if ticked else {}
    column.options = {option.name: option.label for option in finding.options} | NOT_RECORDED_OPTION
    column.read(finding, meanings=names)
    if not finding.options:
        column.ignored_because = EMPTY


def _ask_about_new_values(
    state: ReviewState, column: ColumnState, earlier: Finding, given: Mapping[str, str]
) -> dict[str, str]:
    """Asks about the values that no earlier export had. Returns the meanings that stand in for the reply."""
    settled = {words.key(value): words.key(meaning) for value, meaning in column.answers.values.items()}
    if not (new := [key for key in column.values.keys if key not in settled]):
        return {}
    if earlier.kind == "boolean":
        column.options = {option.name: option.label for option in NO_YES}
        # Where yes or no has gone as a new value came, the whole coding may have changed.
        proposed = dict.fromkeys(new, MISSING) if {"yes", "no"} <= set(settled.values()) else {}
    else:
        column.options = {each.name: each.label for each in earlier.options if each.name in settled.values()}
        column.options |= {key: f"A new category: {column.shown(key)}" for key in new}
        # A value that only one patient has may be a slip, or somebody's name.
        proposed = {key: key if column.column.rows_with([key]) > 1 else MISSING for key in new}
    column.options |= NOT_RECORDED_OPTION
    which = listed([quoted(column.shown(key)) for key in new])
    message = f"No earlier file had {which}. Say what it means. Clinicians see the name of a new category."
    if earlier.kind == "boolean":
        message = f"This column was yes or no, and no earlier file had {which}. Say what it means."
    state.ask_meanings(
        column, "values", message, proposed, {key: given[key] for key in new if key in given}, new
    )
    return proposed or dict.fromkeys(new, MISSING)
