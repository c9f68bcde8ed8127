"""Settles what the words or codes in a known category's column mean. Only plain words need no question."""

from collections.abc import Mapping, Sequence

import numpy as np

from predictor.clinical.finding import Finding
from predictor.clinical.known import UCI_CODES
from predictor.tables.cells.vocabulary import AS_UCI_MEANT, is_asymptomatic, is_nines, leading_meaning
from predictor.tables.codebook.record import MISSING
from predictor.tables.problems import listed, quoted
from predictor.tables.review import evidence
from predictor.tables.review.evidence import CLEAR, STORED, SUGGESTIVE, Meanings
from predictor.tables.review.plain_values import ask_about_blanks, is_tick, plain_meanings
from predictor.tables.review.state import NOT_RECORDED_OPTION, ColumnState, ReviewState, disagree
from predictor.tables.review.stored_patients import Match

_TWO_READINGS = (
    "“Asymptomatic” has two readings. A hospital means no pain by it. Public files copied UCI's labels, in "
    "which it stands for typical angina, “typical” for none, and the middle two are swapped."
)
_OUTCOME = "the outcome, with the least disease where the most is expected"


def read_plain_words(state: ReviewState) -> None:
    """Decodes the unambiguous categories first, so that they can check which way round the outcome is."""
    for column, finding in _known_categories(state):
        column.options = {option.name: option.label for option in finding.options} | NOT_RECORDED_OPTION
        plain = plain_meanings(finding, column.source, column.values.keys)
        unclear = [key for key in column.values.keys if key not in plain]
        clear = evidence.is_rare(column, unclear) and not any(map(is_asymptomatic, unclear))
        column.read(finding, meanings=plain if clear else dict.fromkeys(column.values.keys, MISSING))


def settle_codings(state: ReviewState, matches: Sequence[Match]) -> None:
    """Asks about each category that is not plain, and challenges meanings that contradict the data."""
    for column, finding in _known_categories(state):
        topic = f"meaning.{finding.name}"
        given = state.given_meanings(column, topic)
        matched = evidence.matched_meanings(column, finding, matches)
        guess, doubt = _propose(state, column, finding, matched)
        if doubt or f"{topic}:{column.source}" in state.answers.replies:
            message = f"{doubt} What does each value mean as {quoted(finding.label)}?"
            state.ask_meanings(
                column, topic, message.strip(), guess, given, _in_doubt(column, finding, guess)
            )
        meanings = guess | given
        ticked = finding.kind == "boolean" and is_tick(column.values.keys)
        column.read(finding, meanings=meanings | (ask_about_blanks(state, column) if ticked else {}))
        if meanings != guess:
            if disagree(meanings, matched):
                evidence.ask_to_overrule(state, column, STORED)
            elif _is_inverted(state, column, finding, meanings):
                evidence.ask_to_overrule(state, column, _OUTCOME)
        errors = column.column.spellings[column.decoded.spreadsheet_errors].tolist()
        if unrecorded := [*map(quoted, errors)] + [
            quoted(column.shown(key)) for key, name in meanings.items() if name == MISSING
        ]:
            state.note(column.source, f"Read as not recorded: {listed(unrecorded)}.")


def _in_doubt(column: ColumnState, finding: Finding, guess: Meanings) -> list[str]:
    """Lists the values to ask about. One unknown word does not put the plain words beside it in doubt."""
    keys = column.values.keys
    if any(map(is_asymptomatic, keys)) and finding.name == "chest_pain":
        return keys
    plain = plain_meanings(finding, column.source, keys)
    return [key for key in keys if key.isdecimal() or key not in plain or plain[key] != guess.get(key)]


def _known_categories(state: ReviewState) -> list[tuple[ColumnState, Finding]]:
    return [(column, finding) for column, finding in state.features if finding.options and finding.known]


def _propose(
    state: ReviewState, column: ColumnState, finding: Finding, matched: Meanings
) -> tuple[Meanings, str]:
    """Returns the proposed meanings, which may be incomplete, and the reason to ask, if there is one."""
    keys = column.values.keys
    plain = plain_meanings(finding, column.source, keys)
    markers = {key: MISSING for key in keys if is_nines(key) or plain.get(key) == MISSING}
    if finding.name == "chest_pain" and any(map(is_asymptomatic, keys)):
        literal = plain | dict.fromkeys(filter(is_asymptomatic, keys), "none")
        uci = {key: AS_UCI_MEANT.get(name, name) for key, name in literal.items()}
        as_uci = _trend(state, column, finding, uci) > max(1, _trend(state, column, finding, literal))
        plain, doubt = {} if state.disease is None else (uci if as_uci else literal), _TWO_READINGS
    elif disagree(plain, matched) or (not matched and _is_inverted(state, column, finding, plain)):
        plain, doubt = {}, f"Read as they stand, the values go against {STORED if matched else _OUTCOME}."
    elif unclear := [quoted(column.shown(key)) for key in keys if key not in plain]:
        doubt = f"The file does not explain {listed(unclear)}."
        if finding.kind == "category":
            plain = {key: name for key in keys if (name := leading_meaning(finding.name, key))} | plain
    else:
        return plain, ""
    if plain.keys() <= markers.keys():  # among words, a code is likelier to be a slip
        plain = _uci_coding(state, column, finding)
    guess = markers | ({} if disagree(plain, matched) else plain) | matched
    if matched:
        # Public copies of stored patients have a rare extra code where the original recorded nothing.
        if finding.learnable and evidence.is_rare(column, list(keys - guess.keys())):
            guess = dict.fromkeys(keys, MISSING) | guess
        return guess, f"{doubt} The suggestions come from {STORED}."
    return {} if _contradicts_outcome(state, column, finding, guess) else guess, doubt


def _uci_coding(state: ReviewState, column: ColumnState, finding: Finding) -> Meanings:
    """Returns UCI's meanings for a column that has only UCI's codes, if the outcome can check them.

    No other coding is guessed, as only the file's authors know whether their 1 is a man or a woman.
    """
    uci = dict(zip(map(str, UCI_CODES.get(finding.name, ())), finding.options, strict=False))
    codes = {key for key in column.values.keys if key.isdecimal() and not is_nines(key)}
    if state.disease is None or not codes <= uci.keys():
        return {}
    return {code: uci[code].name for code in codes}


def _trend(state: ReviewState, column: ColumnState, finding: Finding, meanings: Mapping[str, str]) -> float:
    if (disease := state.disease) is None:
        return 0
    codes = column.decoded_with(finding, meanings=meanings).by_row(state.sample)
    return evidence.trend(evidence.risk_of(finding, codes), disease)


def _is_inverted(state: ReviewState, column: ColumnState, finding: Finding, meanings: Meanings) -> bool:
    """Returns whether disease clearly falls as a symptom or a test worsens.

    Risk factors are exempt, because among referred patients they may really run backwards.
    """
    symptom_or_test = finding.name == "chest_pain" or finding.test not in ("", "blood_tests")
    return symptom_or_test and _trend(state, column, finding, meanings) < -CLEAR


def _contradicts_outcome(
    state: ReviewState, column: ColumnState, finding: Finding, meanings: Meanings
) -> bool:
    """Returns whether disease falls as the finding worsens, or is commonest at its mildest option."""
    if (disease := state.disease) is None:
        return False
    risk = evidence.risk_of(finding, column.decoded_with(finding, meanings=meanings).by_row(state.sample))
    mildest = np.where(np.isnan(risk), np.nan, risk == min(finding.severity))
    return evidence.trend(risk, disease) < -1 or evidence.trend(mildest, disease) > SUGGESTIVE
