"""What the data say of a coding: through patients who are already stored, and through the known findings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from predictor.clinical.cases import Cases, Floats, Ints
from predictor.tables.answers import OVERRULE
from predictor.tables.matching import matching_rows
from predictor.tables.meaning.draft import Draft, Study
from predictor.tables.problems import quoted

# Which way coronary disease goes with each finding: a sign for a number, a weight for each option.
DIRECTIONS = {"age": 1, "max_heart_rate": -1, "st_depression": 1, "vessels": 1}
RISKS = {
    "sex": (0, 1),
    "chest_pain": (0, 0, 0, 1),
    "resting_ecg": (0, 1, 1),
    "exercise_angina": (0, 1),
    "st_slope": (0, 1, 1),
    "thallium": (0, 1, 1),
}
AGAINST = -3  # standard errors; chance goes this far the wrong way about once in 700
_FEWEST_MATCHES = 10
_AGREEMENT = 0.9


@dataclass(frozen=True)
class Match:
    dataset: str
    cases: Cases
    ours: Ints
    theirs: Ints


def find_matches(study: Study, stored: Sequence[tuple[str, Cases]]) -> list[Match]:
    """By the numbers alone, since the codes are what is to be learned. The largest comes first."""
    wanted = {name for _, cases in stored for name in cases.names}
    numbers = [(draft, each) for draft, each in study.features if not each.options and each.name in wanted]
    if not numbers:
        return []
    values = np.array([draft.by_row() for draft, _ in numbers]).T
    ours = Cases(tuple(finding for _, finding in numbers), values, (), np.zeros(len(values), dtype=np.int64))
    rows = [(name, cases, matching_rows(ours, cases)) for name, cases in stored]
    matches = [Match(name, cases, np.flatnonzero(at >= 0), at[at >= 0]) for name, cases, at in rows]
    return sorted((match for match in matches if len(match.ours)), key=lambda match: -len(match.ours))


def matched_meanings(
    draft: Draft, match: Match, stored: Floats | Ints, names: Sequence[str]
) -> dict[str, str]:
    """What each value means, where the matched patients nearly all agree. `stored` is their column."""
    if len(np.unique(match.theirs)) < _FEWEST_MATCHES:
        return {}
    ours = draft.values.of_spelling[draft.column.codes[match.ours]]
    theirs = stored[match.theirs]
    both = (ours >= 0) & ~np.isnan(theirs)
    votes = np.zeros((len(draft.values.keys), len(names)), dtype=np.int64)
    np.add.at(votes, (ours[both], theirs[both].astype(np.int64)), 1)
    if votes.max(axis=1).sum() < _AGREEMENT * votes.sum() or (votes.sum(axis=0) > 0).sum() < 2:
        return {}
    return {
        key: names[int(row.argmax())]
        for key, row in zip(draft.values.keys, votes, strict=True)
        if row.max() >= max(2, _AGREEMENT * row.sum())
    }


def trend(risk: Floats, event: Floats) -> float:
    """How clearly the event rises with the risk, in standard errors."""
    both = ~(np.isnan(risk) | np.isnan(event))
    risk, event = risk[both], event[both]
    if not len(risk) or not np.ptp(risk) or not np.ptp(event):
        return 0
    return float(np.corrcoef(risk, event)[0, 1] * np.sqrt(len(risk)))


def risk_of(name: str, codes: Floats) -> Floats:
    if name in DIRECTIONS:
        return DIRECTIONS[name] * codes
    return np.array([*RISKS[name], np.nan])[np.nan_to_num(codes, nan=-1).astype(np.int64)]


def disagree(first: Mapping[str, str], second: Mapping[str, str]) -> bool:
    return any(first[key] != second[key] for key in first.keys() & second.keys())


def ask_to_overrule(study: Study, draft: Draft, grounds: str) -> None:
    """Last month's answers, or a slip, would otherwise give a confident and wrong model."""
    study.overruled |= draft is study.label
    study.interview.choose(
        OVERRULE,
        draft.source,
        f"The meanings given for {quoted(draft.source)} {grounds}. Change them, or confirm them.",
        {"keep": "They are right"},
    )
