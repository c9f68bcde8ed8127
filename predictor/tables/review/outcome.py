"""Which of the outcome's values is disease. It is asked unless the file says `absent` and `present`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from predictor.clinical.diagnosis import CORONARY_CLASSES
from predictor.clinical.finding import Finding, Option, number_words
from predictor.tables.cells.numerals import numeral
from predictor.tables.cells.vocabulary import plain_meaning
from predictor.tables.codebook.columns import UCI_MISSING
from predictor.tables.codebook.record import MISSING
from predictor.tables.export import OUTCOME
from predictor.tables.limits import LONGEST_NAME, MOST_OPTIONS
from predictor.tables.problems import Problem, counted, listed, on_lines, quoted
from predictor.tables.review import evidence
from predictor.tables.review.evidence import CLEAR, STORED
from predictor.tables.review.reading import ValueCount
from predictor.tables.review.state import ColumnState, ReviewState
from predictor.tables.review.stored_patients import Match

TOPIC = "classes"
ABSENT, PRESENT = CORONARY_CLASSES
_OPPOSITE = {ABSENT: PRESENT, PRESENT: ABSENT, MISSING: MISSING}
_NARROWED = 50  # per cent
# The findings that are shown beside each value, the most telling first, and then any others.
_TELLING = ["age", "chest_pain", "exercise_angina", "st_depression", "max_heart_rate", "calcium_score", "sex"]
_MOST_SHOWN = 3


def read_outcome(state: ReviewState, label: ColumnState, matches: Sequence[Match]) -> None:
    values, coronary = label.column.values, state.answers.coronary
    most = min(MOST_OPTIONS, max(5, len(state.table) / 2))
    if not values or len(values.keys) > most or any(len(key) > LONGEST_NAME for key in values.keys):
        message = "It has too many different values to be the outcome. Choose another column."
        state.problems.append(Problem(None, label.source, message))
        label.ignored_because = "It cannot be the outcome."
        return
    own = dict(zip(values.keys, values.shown, strict=True))
    label.options = {ABSENT: "Disease absent", PRESENT: "Disease present"}
    if not coronary:
        label.options |= {
            name: f"A class of its own: {name}" for key, name in own.items() if key not in _OPPOSITE
        }
    label.options[MISSING] = "Not known: leave these rows out"
    given = state.given_meanings(label, TOPIC, any_name=not coronary)
    label.options |= {name: name for name in given.values() if name not in label.options}
    own |= {key: MISSING for key in own if key == str(UCI_MISSING)}

    matched = _matched(label, matches) if coronary is not False else {}
    guess, grounds = _propose(state, label, own, matched)
    if grounds or f"{TOPIC}:{label.source}" in state.answers.replies:
        state.ask_meanings(label, TOPIC, f"Which values mean disease? {grounds}".strip(), guess, given)
        asked = state.questions.pop()
        state.questions.append(replace(asked, values=_with_evidence(state, label, asked.values)))
    meanings = guess | given
    binary = {key: meaning for key, meaning in meanings.items() if meaning in CORONARY_CLASSES}
    if given and meanings != guess:
        if evidence.disagree(binary, matched):
            evidence.ask_to_overrule(state, label, f"differ from those of {STORED}")
        elif coronary is not False and (support := _support(state, label, binary))[0] < -CLEAR:
            evidence.ask_to_overrule(
                state, label, f"make the outcome run against what is known of {support[1]}"
            )
    _set_classes(state, label, meanings if meanings.keys() == own.keys() else own)
    if _agreed_to_lose(state, label, given):
        state.leave_out(np.isnan(label.by_row()), label.source, "for having no outcome")


def _propose(
    state: ReviewState, label: ColumnState, own: dict[str, str], matched: dict[str, str]
) -> tuple[dict[str, str], str]:
    """The proposal and its grounds. Without grounds there is no question."""
    apparent = _apparent(state, label, own)
    if apparent is None:
        return own, ""
    spelt_out = own.keys() <= set(CORONARY_CLASSES)
    support, findings = _support(state, label, apparent)
    inverted = {key: _OPPOSITE[meaning] for key, meaning in apparent.items()}
    if evidence.disagree(apparent, matched):
        return inverted | matched, f"The outcome seems to be inverted, going by {STORED}."
    if spelt_out and (matched or support > -CLEAR or not state.seems_coronary):
        return apparent, ""
    if matched:
        return apparent | matched, f"The suggestions come from {STORED}."
    if support > CLEAR:
        return apparent, f"The suggestions agree with what is known of {findings}."
    if support < -CLEAR and state.seems_coronary:
        return inverted, f"The outcome seems to be inverted, going by what is known of {findings}."
    return {}, "Nothing in the data settles it, so check with whoever made the file."


def _apparent(state: ReviewState, label: ColumnState, own: dict[str, str]) -> dict[str, str] | None:
    """The values as absent and present, though perhaps the wrong way round. None if they are classes."""
    unknown = {key: MISSING for key, name in own.items() if name == MISSING}
    keys = [key for key in own if key not in unknown]
    plain = {key: meaning for key in keys if (meaning := plain_meaning(OUTCOME, label.source, key))}
    unclear = [key for key in keys if key not in plain]
    codes = {key: found.readings["."] for key in keys if (found := numeral(key)) and "." in found.readings}
    if not unclear:
        return plain | unknown
    if len(codes) == len(keys) and (len(keys) == 2 or state.seems_coronary):
        top = _NARROWED if len(keys) > 2 and max(codes.values()) > _NARROWED else min(codes.values())
        return {key: PRESENT if code > top else ABSENT for key, code in codes.items()} | unknown
    if len(set(plain.values())) == 2 and evidence.is_rare(label, unclear):
        return plain | unknown | dict.fromkeys(unclear, MISSING)
    if len(keys) == 2 and state.answers.coronary is not False:
        first, meaning = next(iter(plain.items()), (keys[0], ABSENT))
        return {key: meaning if key == first else _OPPOSITE[meaning] for key in keys} | unknown
    return plain | unknown if state.seems_coronary else None


def _matched(label: ColumnState, matches: Sequence[Match]) -> dict[str, str]:
    for match in matches:
        if match.cases.classes == CORONARY_CLASSES and (
            meanings := evidence.matched_meanings(label, match.rows, match.cases.outcomes, CORONARY_CLASSES)
        ):
            return meanings
    return {}


def _support(state: ReviewState, label: ColumnState, meanings: Mapping[str, str]) -> tuple[float, str]:
    """How clearly the known findings together bear these meanings out (Stouffer's z), and the clearest."""
    event = label.tried(_as_finding(CORONARY_CLASSES), meanings=meanings).by_row(state.sample)
    trends = {
        finding.label: trend
        for column, finding in state.features
        if finding.known
        and (trend := evidence.trend(evidence.risk_of(finding, column.by_row(state.sample)), event))
    }
    support = sum(trends.values()) / np.sqrt(len(trends) or 1)
    clearest = sorted(
        (name for name in trends if trends[name] * support > 0), key=lambda name: -abs(trends[name])
    )
    return support, listed([quoted(name) for name in clearest[:_MOST_SHOWN]])


def _with_evidence(
    state: ReviewState, label: ColumnState, values: Sequence[ValueCount]
) -> tuple[ValueCount, ...]:
    """What the patients with each value are like, in terms that a clinician can judge by."""
    recorded = (
        (finding, codes)
        for column, finding in sorted(state.features, key=lambda each: _rank(each[1]))
        if (finding.known or finding.kind != "category")
        and not np.isnan(codes := column.by_row(state.sample)).all()
    )
    shown = list(islice(recorded, _MOST_SHOWN + 1))
    all_ages = shown.pop(0)[1] if shown and shown[0][0].name == "age" else np.full(len(state.sample), np.nan)
    groups = label.values.of_spelling[label.column.codes[state.sample]]
    described = []
    for at, value in enumerate(values):
        parts = []
        for finding, codes in shown:
            if not len(codes := codes[(groups == at) & ~np.isnan(codes)]):
                continue
            if finding.options:
                worst = finding.label if finding.kind == "boolean" else finding.options[-1].label
                parts.append(f"{worst} in {(codes == len(finding.options) - 1).mean():.0%}")
            else:
                parts.append(
                    f"{finding.label}, median {number_words(evidence.median(codes))} {finding.unit}".strip()
                )
        ages = all_ages[(groups == at) & ~np.isnan(all_ages)]
        age = round(evidence.median(ages), 1) if len(ages) else None
        described.append(replace(value, median_age=age, evidence=". ".join(parts)))
    return tuple(described)


def _rank(finding: Finding) -> int:
    return _TELLING.index(finding.name) if finding.name in _TELLING else len(_TELLING)


def _as_finding(classes: Sequence[str]) -> Finding:
    return Finding(OUTCOME, "Outcome", "category", tuple(Option(name, name) for name in classes))


def _set_classes(state: ReviewState, label: ColumnState, meanings: dict[str, str]) -> None:
    sizes: dict[str, int] = {}
    for key, count in zip(label.values.keys, label.values.counts, strict=True):
        if (name := meanings[key]) != MISSING:
            sizes[name] = sizes.get(name, 0) + count
    classes = list(sizes)
    if set(classes) <= set(CORONARY_CLASSES):
        classes = list(CORONARY_CLASSES)
    elif len(classes) == 2:  # with nothing else to go by, the rarer is the event
        classes.sort(key=lambda name: -sizes[name])
    state.classes = tuple(classes)
    label.read(_as_finding(classes), meanings=meanings)


def _agreed_to_lose(state: ReviewState, label: ColumnState, given: Mapping[str, str]) -> bool:
    """Whether the admin has agreed to leave out every row that has no outcome."""
    # To say that a value is "not known" is to agree already.
    asked = given or any(question.topic == TOPIC for question in state.questions)
    unmarked = np.isnan(label.decoded.codes) & ~(label.decoded.unrecorded & bool(asked))
    lines = state.table.lines[unmarked[label.column.codes]]
    if not len(lines):
        return bool(given)
    message = f"There is no outcome in {counted(len(lines), 'row')}, so nothing to learn: {on_lines(lines)}."
    return bool(
        state.choose("unlabelled", label.source, message, {"leave_out": "Leave them out"}, "leave_out")
    )
