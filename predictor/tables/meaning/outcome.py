"""What the outcome column's values mean."""

from collections.abc import Mapping, Sequence

import numpy as np

from predictor.clinical.diagnosis import CORONARY_CLASSES
from predictor.tables.answers import MISSING
from predictor.tables.cells.numerals import numeral
from predictor.tables.cells.vocabulary import plain_meaning
from predictor.tables.limits import LONGEST_NAME, MOST_OPTIONS
from predictor.tables.meaning import evidence
from predictor.tables.meaning.draft import Draft, Study
from predictor.tables.meaning.evidence import Match
from predictor.tables.meaning.measurements import NOT_RECORDED
from predictor.tables.problems import Problem, counted, listed, on_lines, quoted

TOPIC = "classes"
ABSENT, PRESENT = CORONARY_CLASSES
_OPPOSITE = {ABSENT: PRESENT, PRESENT: ABSENT, MISSING: MISSING}
_RARE = 0.05
_NARROWED = 50  # per cent


def read_outcome(study: Study, label: Draft, matches: Sequence[Match]) -> None:
    values, coronary = label.column.values, study.interview.answers.coronary
    if (
        not values
        or len(values.keys) > min(MOST_OPTIONS, max(5, len(study.table) / 2))
        or any(len(key) > LONGEST_NAME for key in values.keys)
    ):
        _refuse(study, label, "It has too many different values to be the outcome. Choose another column.")
        label.ignored_because = "It cannot be the outcome."
        return
    own = dict(zip(values.keys, values.shown, strict=True))
    label.options = {ABSENT: "Absent", PRESENT: "Present"}
    if not coronary:
        label.options |= {
            shown: f"A class of its own: {shown}" for key, shown in own.items() if key not in _OPPOSITE
        }
    label.options[MISSING] = "Not known: leave these rows out"
    given = study.given_meanings(label, TOPIC, any_name=not coronary)
    label.options |= {name: name for name in given.values() if name not in label.options}

    guess, doubt = _guess(study, label)
    matched, dataset = _matched(label, matches) if guess is not None else ({}, "")
    if guess is None:
        guess = own | {key: MISSING for key in own if key == str(NOT_RECORDED)}
    elif evidence.disagree(guess, matched):
        guess = {key: _OPPOSITE[meaning] for key, meaning in guess.items()} | matched
        doubt = f"The outcome seems to be inverted. Going by the patients who are also in {quoted(dataset)}"
        doubt += f", {_in_words(label, guess)}."
    elif matched.keys() == own.keys():
        if doubt:
            study.interview.note(label.source, f"As in {quoted(dataset)}, {_in_words(label, matched)}.")
        guess, doubt = matched, ""
    elif not matched and (against := _against(study, label, guess)):
        doubt = f"The outcome seems to be inverted: if {_in_words(label, guess)}, it runs against {against}."
        guess = {} if coronary is False else {key: _OPPOSITE[meaning] for key, meaning in guess.items()}
    if doubt or f"{TOPIC}:{label.source}" in study.interview.answers.replies:
        study.ask_meanings(label, TOPIC, f"{doubt} What does each outcome value mean?".strip(), guess, given)
    label.meanings = guess | given
    binary = {key: meaning for key, meaning in label.meanings.items() if meaning in CORONARY_CLASSES}
    if given and label.meanings != guess:
        if evidence.disagree(binary, matched):
            evidence.ask_to_overrule(
                study, label, f"differ from those of the same patients in {quoted(dataset)}"
            )
        elif against := _against(study, label, binary):
            evidence.ask_to_overrule(study, label, f"make the outcome run against {against}")
    if label.meanings.keys() == own.keys():
        _set_classes(study, label)
    else:
        label.coded = label.coding({key: key for key in own}, values.keys)


def _guess(study: Study, label: Draft) -> tuple[dict[str, str] | None, str]:
    """The likeliest reading as absent and present, and any doubt of it. None if the values are classes."""
    coronary, values = study.interview.answers.coronary, label.values
    unknown = {key: MISSING for key in values.keys if key == str(NOT_RECORDED)}
    keys = [key for key in values.keys if key not in unknown]
    plain = {key: meaning for key in keys if (meaning := plain_meaning("outcome", label.source, key))}
    if len(plain) == len(keys):
        return plain | unknown, ""
    unclear = [key for key in keys if key not in plain]
    doubt = f"The file does not explain {listed([quoted(label.shown(key)) for key in unclear])}."
    codes = {key: found.readings["."] for key in keys if (found := numeral(key)) and "." in found.readings}
    of_the_heart = coronary or (coronary is None and sum(bool(each.test) for _, each in study.features) >= 3)
    if len(codes) == len(keys) and (len(keys) == 2 or of_the_heart):
        top = _NARROWED if len(keys) > 2 and max(codes.values()) > _NARROWED else min(codes.values())
        doubt = "The outcome is in codes, and the file does not say which of them mean disease."
        return {key: PRESENT if code > top else ABSENT for key, code in codes.items()} | unknown, doubt
    if len(set(plain.values())) == 2 and label.column.rows_with(unclear) < _RARE * len(study.table):
        return plain | unknown | dict.fromkeys(unclear, MISSING), doubt
    if len(set(plain.values())) == len(unclear) == 1 and (coronary or (of_the_heart and len(keys) == 2)):
        return plain | unknown | dict.fromkeys(unclear, _OPPOSITE[next(iter(plain.values()))]), doubt
    return (plain | unknown, doubt) if coronary else (None, "")


def _matched(label: Draft, matches: Sequence[Match]) -> tuple[dict[str, str], str]:
    for match in matches:
        if match.cases.classes == CORONARY_CLASSES and (
            meanings := evidence.matched_meanings(label, match, match.cases.outcomes, CORONARY_CLASSES)
        ):
            return meanings, match.dataset
    return {}, ""


def _against(study: Study, label: Draft, meanings: Mapping[str, str]) -> str:
    """The known findings that these meanings run against, in words; empty unless together they are clear."""
    event = label.coding(meanings, list(CORONARY_CLASSES))[label.column.codes[study.sample]]
    trends = {
        finding.label: evidence.trend(evidence.risk_of(finding.name, draft.by_row(study.sample)), event)
        for draft, finding in study.features
        if finding.name in evidence.DIRECTIONS or finding.name in evidence.RISKS
    }
    trends = {name: trend for name, trend in trends.items() if trend}
    if not trends or sum(trends.values()) / np.sqrt(len(trends)) > evidence.AGAINST:
        return ""
    strongest = [quoted(name) for name in sorted(trends, key=trends.__getitem__) if trends[name] < 0][:3]
    return f"what is known of {listed(strongest)}"


def _in_words(label: Draft, meanings: Mapping[str, str]) -> str:
    return listed(
        [f"{quoted(label.shown(key))} means {meanings[key]}" for key in label.values.keys if key in meanings]
    )


def _set_classes(study: Study, label: Draft) -> None:
    sizes: dict[str, int] = {}
    for key, count in zip(label.values.keys, label.values.counts, strict=True):
        if (name := label.meanings[key]) != MISSING:
            sizes[name] = sizes.get(name, 0) + count
    classes = list(sizes)
    if set(classes) <= set(CORONARY_CLASSES):
        classes = list(CORONARY_CLASSES)
    elif len(classes) == 2:  # with nothing else to go by, the rarer is the event
        classes.sort(key=lambda name: -sizes[name])
    study.classes = tuple(classes)
    label.coded = label.coding(label.meanings, classes)
    unlabelled = np.isnan(label.by_row())
    if sizes and unlabelled.any():
        lines = study.table.lines[unlabelled]
        message = (
            f"There is no outcome in {counted(len(lines), 'row')}, so nothing to learn: {on_lines(lines)}."
        )
        if study.interview.choose(
            "unlabelled", label.source, message, {"leave_out": "Leave them out"}, "leave_out"
        ):
            study.leave_out(unlabelled, label.source, "for having no outcome")


def _refuse(study: Study, label: Draft, message: str) -> None:
    study.interview.problems.append(Problem(None, label.source, message))
