"""Describes what a model has learned, for an admin to read before it goes live."""

from dataclasses import dataclass

import numpy as np

from predictor.clinical.cases import Cases, Floats
from predictor.learning.folds import stratified_sample
from predictor.learning.knn.classifier import Classifier

MOST_CASES = 5000
# In standard errors. With 21 findings of no effect at all, about 1 dataset in 35 has one this far back.
CLEARLY_BACKWARDS = -3.0
CLEARLY_FORWARDS = 2.0


@dataclass(frozen=True)
class Profile:
    """A profile describes the typical patient in one tenth of a model's own cases."""

    values: Floats  # by finding: the median number or commonest option; NaN if none of them has it
    probability: float  # their mean estimate for the last class, which of two is the event
    observed: float  # the share of them that had it
    rows: int


def extremes(classifier: Classifier) -> tuple[Profile, Profile]:
    """Returns the profiles of the cases that the classifier rates lowest, and of those it rates highest."""
    cases = classifier.cases.rows(stratified_sample(classifier.cases.outcomes, MOST_CASES, seed=0))
    risks = classifier.probabilities(cases.values)[:, -1]
    order, tenth = risks.argsort(kind="stable"), max(len(cases) // 10, 1)
    lowest, highest = (_profile(cases.rows(rows), risks[rows]) for rows in (order[:tenth], order[-tenth:]))
    return lowest, highest


def _profile(cases: Cases, risks: Floats) -> Profile:
    values = np.full(len(cases.findings), np.nan)
    for at, (level, column) in enumerate(zip(cases.levels, cases.values.T, strict=True)):
        if len(recorded := np.sort(column[~np.isnan(column)])):
            values[at] = np.bincount(recorded.astype(int)).argmax() if level else recorded[len(recorded) // 2]
    observed = np.mean(cases.outcomes == len(cases.classes) - 1)
    return Profile(values, float(risks.mean()), float(observed), len(cases))


def against_direction(cases: Cases) -> list[str]:
    """Returns the findings whose worse values clearly go with less disease, as with a swapped outcome."""
    return [name for name, score in _direction_scores(cases).items() if score < CLEARLY_BACKWARDS]


def confirms_direction(cases: Cases) -> bool:
    """Says whether the worse values of any known finding clearly go with more disease, as they should."""
    return any(score > CLEARLY_FORWARDS for score in _direction_scores(cases).values())


def _direction_scores(cases: Cases) -> dict[str, float]:
    """Returns the Mann-Whitney z of each finding that has a direction. It is positive where that holds.

    Each finding is judged alone, with none of the monotone vote's constraints.
    """
    scores = {}
    for finding, column in zip(cases.findings, cases.values.T, strict=True):
        recorded = ~np.isnan(column)
        values, events = np.maximum(column[recorded], finding.lowest_scored), cases.outcomes[recorded] == 1
        worse = (
            np.take(finding.severity, values.astype(int)) if finding.options else finding.direction * values
        )
        _, places, ties = np.unique(worse, return_inverse=True, return_counts=True)
        if len(ties) > 1 and 0 < events.sum() < len(events):
            ranks = (ties.cumsum() - ties / 2)[places]
            scores[finding.name] = float(np.corrcoef(ranks, events)[0, 1] * np.sqrt(len(events) - 1))
    return scores
