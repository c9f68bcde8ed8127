"""Which column is the outcome, which are known findings, and which are left out."""

import re

from predictor.clinical.known import KNOWN, UCI_LAYOUT
from predictor.tables.answers import ORDINARY, InvalidAnswers
from predictor.tables.cells import words
from predictor.tables.cells.headers import names_label, usual_finding
from predictor.tables.cells.personal import why_personal
from predictor.tables.cells.recognition import fits, has_own_name, in_template_order
from predictor.tables.export import OUTCOME
from predictor.tables.limits import MOST_OPTIONS
from predictor.tables.meaning.draft import Draft, Study
from predictor.tables.problems import Problem, listed, quoted

YOUR_CHOICE = "You chose to leave it out."
_HINTS_AT_LABEL = re.compile(r"outcome|target|label|diagnos|disease|cad$|chd$|death|event|result|stenosis")


def assign_roles(study: Study) -> bool:
    """Gives True if findings were taken from the columns' order alone, which has yet to be confirmed."""
    answers = study.interview.answers
    chosen = answers.label or answers.replies.get("label")
    study.label = next((draft for draft in study.drafts if draft.source == chosen), None)
    if chosen and not study.label:
        raise InvalidAnswers("label" if answers.label else "replies.label", "The file has no such column.")
    others = [draft for draft in study.drafts if draft is not study.label]
    for draft in others:
        if draft.said.role == "ignored":
            draft.ignored_because = YOUR_CHOICE
    _recognise(study, [draft for draft in others if not draft.ignored_because])
    for draft in others:
        if not (draft.ignored_because or draft.finding or draft.said.role):
            draft.ignored_because = why_personal(draft.numbers)
    by_order = not study.table.has_header and _recognise_by_order(study)
    for draft in others:
        if not draft.ignored_because and draft.column.values and not draft.values.keys:
            draft.ignored_because = "It is empty."
    _choose_label(study, by_order)
    return by_order


def ask_about_order(study: Study) -> None:
    study.interview.choose(
        "order",
        None,
        "The file has no header, but its columns fit the template's order: "
        f"{', '.join(finding.label for finding in UCI_LAYOUT.values())}, and the outcome. "
        "Is that what they are?",
        {"template": "Yes, they are in the template's order", ORDINARY: "No, they are other columns"},
        "template",
    )


def _recognise(study: Study, drafts: list[Draft]) -> None:
    taken: dict[str, Draft] = {}
    for draft in drafts:
        if name := KNOWN.get(draft.said.finding or "") and draft.said.finding:
            if name in taken:
                message = f"The column {quoted(taken[name].source)} is already this finding."
                raise InvalidAnswers(f"columns.{draft.source}.finding", message)
            draft.finding, taken[name] = KNOWN[name], draft
    named = [(draft, KNOWN[name]) for draft in drafts if (name := usual_finding(draft.source))]
    for draft, finding in sorted(named, key=lambda each: not has_own_name(each[1], each[0].source)):
        if draft.said.finding:
            continue
        called = f"Its name suggests {quoted(finding.label)}"
        if finding.name in taken:
            other = quoted(taken[finding.name].source)
            study.interview.note(draft.source, f"{called}, but {other} is read as that finding.")
        elif fits(finding, draft.numbers):
            draft.finding, taken[finding.name] = finding, draft
        elif not has_own_name(finding, draft.source):
            study.interview.note(draft.source, f"{called}, but its values do not, so it is not read as that.")
        else:
            expected = listed([each.name for each in finding.options]) or finding.limits
            message = f"{called}, but most of its values are not {expected}. What is this column?"
            choices = {ORDINARY: "Something else: use it as an ordinary column", "ignore": "Leave it out"}
            if study.interview.choose("identity", draft.source, message, choices, ORDINARY) == "ignore":
                draft.ignored_because = YOUR_CHOICE
    for draft in drafts:
        if draft.finding and draft.finding.options and not _has_few_values(draft):
            message = f"The column has too many different values to be {quoted(draft.finding.label)}."
            raise InvalidAnswers(f"columns.{draft.source}.finding", message)


def _recognise_by_order(study: Study) -> bool:
    drafts = [draft for draft in study.drafts if draft.ignored_because in (None, YOUR_CHOICE)]
    if len(drafts) <= len(UCI_LAYOUT) or not in_template_order([draft.numbers for draft in drafts]):
        return False
    if study.interview.answers.replies.get("order") != ORDINARY:
        taken = [finding for _, finding in study.features]
        for draft, finding in zip(drafts, UCI_LAYOUT.values(), strict=False):
            if not draft.said.finding and finding not in taken and draft is not study.label:
                draft.finding = finding
    return True


def _has_few_values(draft: Draft) -> bool:
    return draft.column.values is not None and len(draft.values.keys) <= MOST_OPTIONS


def _choose_label(study: Study, by_order: bool) -> None:
    answers = study.interview.answers
    possible = [
        draft
        for draft in study.drafts
        if draft is study.label
        or (
            not draft.finding
            and not draft.ignored_because
            and draft.said.role is None
            and _has_few_values(draft)
        )
    ]
    if answers.label:
        return
    if not possible:
        message = f"No column could be the outcome. Add one named “{OUTCOME}”, or say which it is."
        study.interview.problems.append(Problem(None, None, message))
        return
    named = [draft for draft in possible if names_label(draft.source)]
    # In a file with other columns, "outcome" or "class" may well mean something else.
    if not study.label and (by_order or named == possible[-1:]):
        study.label = possible[-1]
        return
    if not study.label and len(named) == 1 and len(named[0].values.keys) == 2:
        study.label = named[0]
        study.interview.note(named[0].source, "Taken for the outcome, because of its name.")
        return
    hinted = [draft for draft in possible if _HINTS_AT_LABEL.search(words.squeezed(draft.source))]
    proposed = study.label or (named or hinted or possible)[-1]
    choices = {draft.source: draft.source for draft in possible}
    message = "Which column holds the outcome, the answer that the model is to learn?"
    study.interview.choose("label", None, message, choices, proposed.source)
    study.label = proposed
