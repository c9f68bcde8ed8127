"""What the words or codes in a known category's column mean. Only plain words need no question."""

from collections.abc import Mapping, Sequence

import numpy as np

from predictor.clinical.finding import Finding
from predictor.clinical.known import UCI_CODES
from predictor.tables.cells.headers import mentions
from predictor.tables.cells.vocabulary import AS_UCI_MEANT, MALE_BESIDE_MUJER, is_asymptomatic
from predictor.tables.codebook.columns import spelt_meaning
from predictor.tables.codebook.record import MISSING
from predictor.tables.problems import listed, quoted
from predictor.tables.review import evidence
from predictor.tables.review.evidence import CLEAR, STORED, SUGGESTIVE
from predictor.tables.review.own_columns import TICKS, ask_about_blanks
from predictor.tables.review.state import NOT_RECORDED_OPTION, ColumnState, ReviewState
from predictor.tables.review.stored_patients import Match

Meanings = dict[str, str]

_TWO_READINGS = (
    "“Asymptomatic” has two readings. A hospital means no pain by it. Public files copied UCI's labels, in "
    "which it stands for typical angina, “typical” for none, and the middle two are swapped."
)
_BACKWARDS = "put the least disease where the most is expected"


def read_plain_words(state: ReviewState) -> None:
    """What needs no outcome to read, so that it can bear witness on the outcome."""
    for column, finding in _known_categories(state):
        column.options = {option.name: option.label for option in finding.options} | NOT_RECORDED_OPTION
        plain = _plain(column, finding)
        unclear = [key for key in column.values.keys if key not in plain]
        clear = evidence.is_rare(column, unclear) and not any(map(is_asymptomatic, unclear))
        column.read(finding, meanings=plain if clear else dict.fromkeys(column.values.keys, MISSING))


def settle_codings(state: ReviewState, matches: Sequence[Match]) -> None:
    for column, finding in _known_categories(state):
        topic = f"meaning.{finding.name}"
        given = state.given_meanings(column, topic)
        matched = _matched(column, finding, matches)
        guess, doubt = _weigh(state, column, finding, matched)
        if doubt or f"{topic}:{column.source}" in state.answers.replies:
            message = f"{doubt} What does each value mean as {quoted(finding.label)}?"
            state.ask_meanings(column, topic, message.strip(), guess, given)
        meanings = guess | given
        ticked = finding.kind == "boolean" and set() < set(column.values.keys) <= set(TICKS)
        column.read(finding, meanings=meanings | (ask_about_blanks(state, column) if ticked else {}))
        if given and meanings != guess:
            if evidence.disagree({key: name for key, name in given.items() if name != MISSING}, matched):
                evidence.ask_to_overrule(state, column, f"differ from those of {STORED}")
            elif _runs_backwards(state, column, finding, meanings):
                evidence.ask_to_overrule(state, column, _BACKWARDS)
        if unrecorded := [quoted(column.shown(key)) for key, name in meanings.items() if name == MISSING]:
            state.note(column.source, f"Read as not recorded: {listed(unrecorded)}.")


def _known_categories(state: ReviewState) -> list[tuple[ColumnState, Finding]]:
    return [(column, finding) for column, finding in state.features if finding.options and finding.known]


def _plain(column: ColumnState, finding: Finding) -> Meanings:
    """The values that say what they mean, less those that the column's other values put in doubt."""
    keys = set(column.values.keys)
    plain = {key: name for key in column.values.keys if (name := spelt_meaning(finding, column.source, key))}
    if finding.kind == "boolean":
        plain |= dict.fromkeys(keys, "yes") if keys <= set(TICKS) else {}
        plain |= {"t": "yes"} if {"t", "f"} <= keys and "yes" not in plain.values() else {}
        if "no" not in plain.values():  # then "none" may be the word for it, and beside 2, 1 need not be yes
            plain = {
                key: name for key, name in plain.items() if key != "none" and not (key == "1" and "2" in keys)
            }
    elif finding.name == "sex" and "f" not in keys and keys & MALE_BESIDE_MUJER:
        plain.pop("m", None)
    return plain


def _matched(column: ColumnState, finding: Finding, matches: Sequence[Match]) -> Meanings:
    names = [option.name for option in finding.options]
    for match in matches:
        if finding in match.cases.findings:
            stored = match.cases.values[:, match.cases.findings.index(finding)]
            if meanings := evidence.matched_meanings(column, match.rows, stored, names):
                return meanings
    return {}


def _weigh(
    state: ReviewState, column: ColumnState, finding: Finding, matched: Meanings
) -> tuple[Meanings, str]:
    """The proposal, which may be incomplete, and why there is a question, if there is one."""
    keys, guess = column.values.keys, _plain(column, finding)
    if finding.name == "chest_pain" and any(map(is_asymptomatic, keys)):
        doubt = _TWO_READINGS
        guess = _with_strays(column, finding, guess | {key: "none" for key in keys if is_asymptomatic(key)})
        uci = {key: AS_UCI_MEANT.get(name, name) for key, name in guess.items()}
        if _trend(state, column, finding, uci) > max(1, _trend(state, column, finding, guess)):
            guess = uci
        elif state.disease is None:
            guess = {}
    elif unclear := [quoted(column.shown(key)) for key in keys if key not in guess]:
        doubt = f"The file does not explain {listed(unclear)}."
        guess = (
            guess if matched or set(guess.values()) - {MISSING} else guess | _usual(state, column, finding)
        )
    elif evidence.disagree(guess, matched):
        doubt = "The values do not mean what they say."
    elif not matched and _runs_backwards(state, column, finding, guess):
        doubt = f"Read as they stand, the values {_BACKWARDS}."
        swapped = {key: {"yes": "no", "no": "yes"}.get(name, name) for key, name in guess.items()}
        guess = swapped if all(key.lstrip("-").isdecimal() for key in keys) else guess
    else:
        return guess, ""
    if matched:
        return _with_strays(column, finding, guess | matched), f"{doubt} The suggestions come from {STORED}."
    guess = _with_strays(column, finding, guess)
    return {} if _is_against(state, column, finding, guess) else guess, doubt


def _with_strays(column: ColumnState, finding: Finding, known: Meanings) -> Meanings:
    """With initials as their options, and with nines, or what is rare and fits nothing, as not recorded."""
    rest = [key for key in column.values.keys if key not in known]
    initials = {
        option.name[0]: option.name for option in finding.options if option.name not in known.values()
    }
    guess = known | {key: initials[key] for key in rest if key in initials and finding.name != "chest_pain"}
    guess |= {key: MISSING for key in rest if set(key) == {"9"}}
    rest = [key for key in rest if key not in guess]
    unused = {option.name for option in finding.options} - set(guess.values())
    if len(rest) == len(unused) == 1 and all(key.isdecimal() for key in column.values.keys):
        return guess | {rest[0]: unused.pop()}
    return guess | dict.fromkeys(rest, MISSING) if evidence.is_rare(column, rest) else guess


def _usual(state: ReviewState, column: ColumnState, finding: Finding) -> Meanings:
    """The usual coding that has these codes, where the data can check it."""
    names = [option.name for option in finding.options]
    codes = [key for key in column.values.keys if key.isdecimal() and set(key) != {"9"}]
    uci = [str(code) for code in UCI_CODES.get(finding.name, ())]
    order = codes if len(codes) == len(names) else uci
    if not set(codes) <= set(order) or not codes:
        return {}
    forward, backward = (
        {code: name for code, name in zip(each, names, strict=True) if code in codes}
        for each in (order, order[::-1])
    )
    if len(names) == 2:
        support = _height_trend(state, column, finding, forward) or _trend(state, column, finding, forward)
        if abs(support) > SUGGESTIVE:
            return forward if support > 0 else backward
    return forward if state.disease is not None and (order == uci or len(names) > 2) else {}


def _height_trend(state: ReviewState, column: ColumnState, finding: Finding, meanings: Meanings) -> float:
    """Men are the taller, which tells the sexes' codes apart better than disease does."""
    for other, _ in state.features if finding.name == "sex" else ():
        if mentions(other.source, "height grosse") or other.source.casefold() == "length":
            male = column.tried(finding, meanings=meanings).by_row(state.sample)
            return evidence.trend(other.by_row(state.sample), male)
    return 0


def _trend(state: ReviewState, column: ColumnState, finding: Finding, meanings: Mapping[str, str]) -> float:
    if (disease := state.disease) is None:
        return 0
    codes = column.tried(finding, meanings=meanings).by_row(state.sample)
    return evidence.trend(evidence.risk_of(finding, codes), disease)


def _runs_backwards(state: ReviewState, column: ColumnState, finding: Finding, meanings: Meanings) -> bool:
    """Among referred patients a risk factor may really run backwards. A symptom or a test cannot."""
    telling = finding.name == "chest_pain" or finding.test not in ("", "blood_tests")
    return telling and _trend(state, column, finding, meanings) < -CLEAR


def _is_against(state: ReviewState, column: ColumnState, finding: Finding, meanings: Meanings) -> bool:
    """Whether disease falls as the finding worsens, or stands out at its mildest option."""
    if (disease := state.disease) is None:
        return False
    risk = evidence.risk_of(finding, column.tried(finding, meanings=meanings).by_row(state.sample))
    mildest = np.where(np.isnan(risk), np.nan, risk == min(finding.severity))
    return evidence.trend(risk, disease) < -1 or evidence.trend(mildest, disease) > SUGGESTIVE
