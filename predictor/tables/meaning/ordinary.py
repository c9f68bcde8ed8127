"""Columns that are none of the known findings."""

from dataclasses import replace

from predictor.clinical.finding import NO_YES, Finding, Option
from predictor.tables.answers import MISSING, InvalidAnswers
from predictor.tables.cells import words
from predictor.tables.cells.headers import legend, safe_name, split_unit
from predictor.tables.limits import LONGEST_NAME, MOST_OPTIONS
from predictor.tables.meaning.draft import NOT_RECORDED_OPTION, Draft, Study
from predictor.tables.meaning.roles import YOUR_CHOICE

_TICKS = ("x", "✓", "✔")
_FEW = 10


def define_ordinary(study: Study) -> None:
    taken: set[str] = set()
    for draft in study.drafts:
        if draft.finding or draft.ignored_because or draft is study.label:
            continue
        label, unit = split_unit(draft.source)
        finding = Finding(safe_name(label, taken), draft.said.label or label)
        taken.add(finding.name)
        if _is_category(draft):
            _define_category(study, draft, replace(finding, label=draft.said.label or draft.source))
        elif draft.column.values and len(draft.values.keys) == 1 and not draft.said.role:
            draft.ignored_because = "It has one value only."
        else:
            unit = unit or draft.numbers.commonest_unit
            draft.finding = replace(finding, unit=unit if draft.said.unit is None else draft.said.unit)


def _is_category(draft: Draft) -> bool:
    numbers, values = draft.numbers, draft.column.values
    few = values is not None and len(values.keys) <= MOST_OPTIONS
    if draft.said.kind == "category" or (draft.said.role and not draft.said.kind and numbers.share <= 0.5):
        if not few or max(map(len, draft.values.keys)) > LONGEST_NAME:
            message = f"A category can have at most {MOST_OPTIONS} different values, each of them short."
            raise InvalidAnswers(f"columns.{draft.source}.{'kind' if draft.said.kind else 'role'}", message)
        return True
    if draft.said.kind == "number" or not few:
        return False
    keys = draft.values.keys
    if draft.column.declared_category or legend(draft.source) or set(draft.said.values.values()) - {MISSING}:
        return True
    if all(words.yes_or_no(key) or key == "none" for key in keys):
        return True
    graded = 5 * numbers.rows(numbers.bounds | numbers.pairs) > sum(draft.values.counts)
    return numbers.share <= 0.5 or (len(keys) <= _FEW and (numbers.share < 0.8 or graded))


def _define_category(study: Study, draft: Draft, finding: Finding) -> None:
    values = draft.values
    labels = dict(zip(values.keys, values.shown, strict=True))
    given = study.given_meanings(draft, any_name=True)
    labels |= {key: labels.get(meaning, meaning) for key, meaning in given.items()}
    names = {key: words.key(label) for key, label in labels.items()}
    used = set(names.values()) - {MISSING}
    answers = {name: words.yes_or_no(name) for name in used}
    if {"yes", "no"} <= set(answers.values()) and "none" in used:
        answers["none"] = MISSING
    blanks = study.table.lines.size - sum(values.counts)
    ticked = len(used) == 1 and blanks and ("yes" in answers.values() or used <= set(_TICKS))
    if len(used) < 2 and not ticked and not draft.said.role:
        draft.ignored_because = "It has one value only."
        return
    if ticked or all(answers.values()):
        draft.meanings = {key: answers.get(name, MISSING) or "yes" for key, name in names.items()}
        draft.finding = replace(finding, kind="boolean", options=NO_YES)
    else:
        explained = legend(draft.source)
        options = {name: Option(name, explained.get(name, labels[key])) for key, name in names.items()}
        draft.meanings = names
        draft.finding = replace(
            finding, kind="category", options=tuple(options[name] for name in options if name != MISSING)
        )
    draft.options = {option.name: option.label for option in draft.finding.options} | NOT_RECORDED_OPTION
    draft.coded = draft.coding(draft.meanings, [option.name for option in draft.finding.options])
    if ticked:
        message = "This column is either ticked or empty. Does an empty cell mean no?"
        choices = {"no": "An empty cell means no", "ignore": "Leave the column out"}
        if study.interview.choose("blanks", draft.source, message, choices, "no") == "ignore":
            draft.ignored_because = YOUR_CHOICE
        draft.coded[[not words.tidy(cell) for cell in draft.column.spellings.tolist()]] = 0
