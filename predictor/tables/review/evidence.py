"""Checks a coding against the data: stored patients who are in the file too, and the known findings."""

import math
from collections.abc import Sequence

import numpy as np

from predictor.clinical.cases import Floats
from predictor.clinical.finding import Finding
from predictor.tables.cells.vocabulary import is_nines
from predictor.tables.problems import quoted
from predictor.tables.review.answers import OVERRULE
from predictor.tables.review.state import ColumnState, ReviewState
from predictor.tables.review.stored_patients import Match

Meanings = dict[str, str]  # from a value's key to an option's name, or to MISSING

CLEAR = 3  # standard errors; chance goes this far one way about once in 700
SUGGESTIVE = 2  # and this far once in 40
RARE = 0.05  # of a column's rows
STORED = "the same patients who are already stored"
_FEWEST_MATCHES = 10
_AGREEMENT = 0.9


def matched_meanings(column: ColumnState, finding: Finding, matches: Sequence[Match]) -> Meanings:
    """Returns what each value means, going by the first set of stored patients who nearly all agree."""
    for match in matches:
        if len(match.rows) < _FEWEST_MATCHES or (stored := match.codes_of(finding)) is None:
            continue
        ours = column.values.of_spelling[column.column.codes[match.rows]]
        both = (ours >= 0) & ~np.isnan(stored)
        votes = np.zeros((len(column.values.keys), len(finding.options)), dtype=np.int64)
        np.add.at(votes, (ours[both], stored[both].astype(np.int64)), 1)
        if votes.max(axis=1).sum() >= _AGREEMENT * votes.sum() and votes.any(axis=0).sum() > 1:
            agreed = np.argwhere(votes >= np.maximum(2, _AGREEMENT * votes.sum(axis=1, keepdims=True)))
            meanings = {column.values.keys[value]: finding.options[option].name for value, option in agreed}
            return {key: name for key, name in meanings.items() if not is_nines(key.removeprefix("-"))}
    return {}


def trend(risk: Floats, event: Floats) -> float:
    """Measures how clearly the event rises with the risk, in standard errors."""
    both = ~(np.isnan(risk) | np.isnan(event))
    risk, event = risk[both], event[both]
    if not len(risk):
        return 0
    # Pearson's r, without `np.corrcoef`, which takes five times as long on a small table.
    risk, event = risk - risk[0], event - event[0]  # so that a constant gives exactly 0
    risk, event = risk - risk.sum() / len(risk), event - event.sum() / len(event)
    spread = float((risk * risk).sum() * (event * event).sum())  # `@` would wake the threads of BLAS
    return float((risk * event).sum()) * math.sqrt(len(risk) / spread) if spread else 0


def risk_of(finding: Finding, codes: Floats) -> Floats:
    """Turns a known finding's codes into numbers that are higher where the finding is worse."""
    if not finding.options:
        return finding.direction * codes
    return np.array([*finding.severity, np.nan])[np.where(np.isnan(codes), -1, codes).astype(np.int64)]


def is_rare(column: ColumnState, keys: Sequence[str]) -> bool:
    return column.column.rows_with(keys) < RARE * sum(column.values.counts)


def ask_to_overrule(state: ReviewState, column: ColumnState, evidence: str) -> None:
    """Asks the admin to confirm meanings that contradict the `evidence`, as a slip or a recoding would."""
    state.overruled |= column is state.label
    message = (
        f"The meanings given for {quoted(column.source)} go against {evidence}. Change them, or confirm them."
    )
    state.choose(OVERRULE, column.source, message, {"keep": "They are right"})
