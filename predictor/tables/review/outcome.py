"""Settles which of the outcome's values mean disease, and what becomes of the rows that have none."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from predictor.clinical.cases import Floats
from predictor.clinical.diagnosis import CORONARY_CLASSES
from predictor.clinical.finding import Finding, number_words
from predictor.clinical.known import KNOWN
from predictor.tables.cells.headers import names_outcome
from predictor.tables.cells.numerals import numeral
from predictor.tables.cells.vocabulary import is_nines, plain_meaning
from predictor.tables.codebook.columns import UCI_MISSING
from predictor.tables.codebook.record import MISSING
from predictor.tables.export import OUTCOME
from predictor.tables.problems import Problem, counted, listed, on_lines, quoted
from predictor.tables.review import evidence
from predictor.tables.review.evidence import CLEAR, STORED, Meanings
from predictor.tables.review.reading import ValueCount
from predictor.tables.review.state import ColumnState, ReviewState, disagree, outcome_finding
from predictor.tables.review.stored_patients import Match

TOPIC = "classes"
ABSENT, PRESENT = CORONARY_CLASSES
_OPPOSITE = {ABSENT: PRESENT, PRESENT: ABSENT, MISSING: MISSING}
_CORONARY, _AGE = outcome_finding(CORONARY_CLASSES), KNOWN["age"]
_GRADES = set("01234")  # beside these alone, nines stand for "not known"
_NARROWED = 50  # per cent
# A grade with any modifiers, such as "3", "4A" or "CAD-RADS 2/P1". N is a study that was not diagnostic.
_CAD_RADS = re.compile(r"(?:cad.?rads\W*)?(?:(?P<unread>(?:[0-2]\W+)?n)|(?P<grade>[0-5])[ab]?)(?![\w.,]).*")
_CAD_RADS_REASON = "In CAD-RADS, grades 0 to 2 are under 50% narrowing, and 3 to 5 are obstructive disease."
_LOWEST_OBSTRUCTIVE_GRADE = 3  # 50% to 69% narrowing (Cury et al., J Cardiovasc Comput Tomogr 2016)
# The findings that are shown beside each value, the most informative first, and then any others.
_SHOWN_FIRST = [
    "age",
    "chest_pain",
    "exercise_angina",
    "st_depression",
    "max_heart_rate",
    "calcium_score",
    "sex",
]
_MOST_SHOWN = 3


def read_outcome(state: ReviewState, label: ColumnState, matches: Sequence[Match]) -> None:
    """Decodes the outcome's column. Its meanings are asked unless it says `absent` and `present`."""
    coronary, most = state.answers.coronary, max(5, len(state.table) // 2)
    if not label.column.could_be_category or len(label.values.keys) > most:
        message = "It has too many different values to be the outcome. Choose another column."
        state.problems.append(Problem(None, label.source, message))
        label.ignored_because = "It cannot be the outcome."
        return
    own = dict(zip(label.values.keys, label.values.shown, strict=True))
    label.options = {ABSENT: "Disease absent", PRESENT: "Disease present"}
    if not coronary:
        label.options |= {own[key]: f"A class of its own: {own[key]}" for key in own if key not in _OPPOSITE}
    label.options[MISSING] = "No outcome: not known, or not tested"
    given = state.given_meanings(label, TOPIC, any_name=not coronary)
    label.options |= {name: name for name in given.values() if name not in label.options}
    own |= {key: MISSING for key in own if key == str(UCI_MISSING)}

    matched = evidence.matched_meanings(label, _CORONARY, matches if state.answers.may_be_coronary else ())
    graded = _cad_rads_meanings(label) if state.answers.may_be_coronary else {}
    guess, reason = (graded, _CAD_RADS_REASON) if graded else _propose(state, label, own, matched)
    if reason or f"{TOPIC}:{label.source}" in state.answers.replies:
        state.ask_meanings(label, TOPIC, f"Which values mean disease? {reason}".strip(), guess, given)
        asked = state.questions.pop()
        state.questions.append(replace(asked, values=tuple(_with_evidence(state, label, asked.values))))
    meanings = guess | given
    if any(graded.get(key) == ABSENT and meaning == PRESENT for key, meaning in given.items()):
        evidence.ask_to_overrule(state, label, "CAD-RADS, whose grades 0 to 2 are not obstructive disease")
    elif meanings != guess and state.answers.may_be_coronary:
        binary = {key: meaning for key, meaning in meanings.items() if meaning in CORONARY_CLASSES}
        # Stored patients who agree may have only some of the values, so the findings are checked too.
        support, source = _support(state, label, binary, matched if disagree(binary, matched) else {})
        if support < -CLEAR:
            evidence.ask_to_overrule(state, label, source)
    _set_classes(state, label, meanings if meanings.keys() == own.keys() else own)
    _settle_rows_without_outcome(state, label, given)


def _cad_rads_meanings(label: ColumnState) -> Meanings:
    """Returns what a column of CAD-RADS grades means. A column of 0 and 1 is a yes or no, and not grades."""
    keys = label.values.keys
    if not label.holds_cad_rads or all(key in ("0", "1") or is_nines(key) for key in keys):
        return {}
    found = {key: grade for key in keys if (grade := _CAD_RADS.fullmatch(key))}
    grades = {key: int(each["grade"]) for key, each in found.items() if each["grade"]}
    unknown = {key: MISSING for key in keys if key in found or is_nines(key)} if grades else {}
    return unknown | {
        key: CORONARY_CLASSES[each >= _LOWEST_OBSTRUCTIVE_GRADE] for key, each in grades.items()
    }


def _propose(
    state: ReviewState, label: ColumnState, own: Meanings, matched: Meanings
) -> tuple[Meanings, str]:
    """Returns the proposed meanings and the reason for them. Without a reason, no question is asked."""
    if (apparent := _apparent_meanings(state, label, own)) is None:
        return own, ""
    support, source = _support(state, label, apparent, matched)
    if support < -CLEAR and (matched or state.seems_coronary):
        inverted = {key: _OPPOSITE[meaning] for key, meaning in apparent.items()}
        return inverted | matched, f"The outcome seems to be inverted, going by {source}."
    if own.keys() <= set(CORONARY_CLASSES):
        return apparent, ""
    if support > CLEAR:
        return apparent | matched, f"The suggestions agree with {source}."
    return {}, "Nothing in the data settles it, so check with whoever made the file."


def _apparent_meanings(state: ReviewState, label: ColumnState, own: Meanings) -> Meanings | None:
    """Splits the values into absent and present, perhaps the wrong way round. None if they are classes."""
    grades = own.keys() & _GRADES
    marked = len(grades) > 1 and not any(key.isdecimal() and not is_nines(key) for key in own.keys() - grades)
    unknown = {key: MISSING for key, name in own.items() if name == MISSING or (marked and is_nines(key))}
    keys = [key for key in own if key not in unknown]
    plain = {key: meaning for key in keys if (meaning := plain_meaning(OUTCOME, label.source, key))}
    unclear = [key for key in keys if key not in plain]
    codes = {key: found.readings["."] for key in keys if (found := numeral(key)) and "." in found.readings}
    if not unclear:
        return plain | unknown
    if len(codes) == len(keys) and (len(keys) == 2 or state.seems_coronary):
        in_percent = len(keys) > 2 and max(codes.values()) > _NARROWED
        # UCI's 0 to 4 count diseased vessels. On any other scale, only the admin knows where disease begins.
        counts_vessels = codes.keys() <= _GRADES and (names_outcome(label.source) or not label.column.named)
        if len(keys) > 2 and not (in_percent or counts_vessels):
            return unknown
        top = _NARROWED if in_percent else min(codes.values())
        return {key: PRESENT if code > top else ABSENT for key, code in codes.items()} | unknown
    if len(set(plain.values())) == 2 and evidence.is_rare(label, unclear):
        return plain | unknown | dict.fromkeys(unclear, MISSING)
    if len(keys) == 2 and state.answers.may_be_coronary:
        first, meaning = next(iter(plain.items()), (keys[0], ABSENT))
        return {key: meaning if key == first else _OPPOSITE[meaning] for key in keys} | unknown
    return plain | unknown if state.seems_coronary else None


def _support(
    state: ReviewState, label: ColumnState, meanings: Meanings, matched: Meanings
) -> tuple[float, str]:
    """Measures how clearly the data support these meanings, in standard errors, and names the evidence.

    Stored patients settle it. Without them, the known findings are taken together (Stouffer's z).
    """
    if matched:
        return -np.inf if disagree(meanings, matched) else np.inf, STORED
    event = label.decoded_with(_CORONARY, meanings=meanings).by_row(state.sample)
    known = {finding: column.by_row(state.sample) for column, finding in state.features if finding.known}
    trends = {each: z for each in known if (z := evidence.trend(evidence.risk_of(each, known[each]), event))}
    support = sum(trends.values()) / np.sqrt(len(trends) or 1)
    clearest = sorted((each for each in trends if trends[each] * support > 0), key=lambda f: -abs(trends[f]))
    return support, f"what is known of {listed([quoted(each.label) for each in clearest[:_MOST_SHOWN]])}"


def _with_evidence(
    state: ReviewState, label: ColumnState, values: Sequence[ValueCount]
) -> Iterator[ValueCount]:
    """Adds to each value a summary of its patients, by which a clinician can tell which are diseased."""
    recorded = (
        (finding, codes)
        for column, finding in sorted(state.features, key=lambda each: _rank(each[1]))
        if (finding.known or finding.kind != "category")
        and not np.isnan(codes := column.by_row(state.sample)).all()
    )
    shown = list(islice(recorded, _MOST_SHOWN + 1))
    groups = label.values.of_spelling[label.column.codes[state.sample]]
    for at, value in enumerate(values):
        theirs = {each: own for each, codes in shown if len(own := codes[(groups == at) & ~np.isnan(codes)])}
        age = round(float(np.median(theirs.pop(_AGE))), 1) if _AGE in theirs else None
        yield replace(
            value, median_age=age, evidence=". ".join(map(_summarise_finding, theirs, theirs.values()))
        )


def _summarise_finding(finding: Finding, codes: Floats) -> str:
    if not finding.options:
        return f"{finding.label}, median {number_words(float(np.median(codes)))} {finding.unit}".strip()
    worst = finding.label if finding.kind == "boolean" else finding.options[-1].label
    return f"{worst} in {(codes == len(finding.options) - 1).mean():.0%}"


def _rank(finding: Finding) -> int:
    return _SHOWN_FIRST.index(finding.name) if finding.name in _SHOWN_FIRST else len(_SHOWN_FIRST)


def _set_classes(state: ReviewState, label: ColumnState, meanings: Meanings) -> None:
    sizes: Counter[str] = Counter()
    for key, count in zip(label.values.keys, label.values.counts, strict=True):
        sizes[meanings[key]] += count
    del sizes[MISSING]
    # Of two, with nothing else to go by, the rarer is the event.
    classes = [name for name, _ in sizes.most_common()] if len(sizes) == 2 else list(sizes)
    state.classes = CORONARY_CLASSES if set(classes) <= set(CORONARY_CLASSES) else tuple(classes)
    label.read(outcome_finding(state.classes), meanings=meanings)


def _settle_rows_without_outcome(state: ReviewState, label: ColumnState, given: Mapping[str, str]) -> None:
    """Keeps such rows as untested patients, which only a coronary dataset can do, or leaves them out."""
    if not (rows := np.isnan(label.by_row()) & state.kept).any():
        return
    id = f"unlabelled:{label.source}"
    message = (
        f"There is no outcome in {counted(int(rows.sum()), 'row')}: {on_lines(state.table.lines[rows])}."
    )
    choices, proposed = {"leave_out": "Leave them out"}, "leave_out"
    if state.seems_coronary or (state.answers.may_be_coronary and len(state.classes) == 2):
        message += (
            " If they were never sent for angiography, keep them. A model that learns only from the patients "
            "who were tested overestimates coronary disease."
        )
        choices, proposed = {"keep": "Keep them as untested patients"} | choices, "keep"
    elif state.answers.replies.get(id) == "keep":  # the outcome has since turned out not to be coronary
        replies = {each: reply for each, reply in state.answers.replies.items() if each != id}
        state.answers = replace(state.answers, replies=replies)
    # To say that a value means "no outcome" needs no second question.
    meanings_asked = given or any(question.topic == TOPIC for question in state.questions)
    if (
        meanings_asked
        and label.decoded.unrecorded[label.column.codes[rows]].all()
        and id not in state.answers.replies
    ):
        reply = proposed if given else None
    else:
        reply = state.choose("unlabelled", label.source, message, choices, proposed)
    if (reply or proposed) == "keep":
        state.untested = rows
    elif reply:
        state.leave_out(rows, label.source, "for having no outcome")
