"""The reasons for one patient's result: the neighbours, each finding's pull, and what to test next."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np

from predictor.clinical.cases import Floats
from predictor.clinical.known import TESTS
from predictor.learning.answers import Evidence, NextTest
from predictor.services import scoring
from predictor.services.serving import LoadedVersion

# A test's range covers this middle share of its likely results.
RANGE_SHARE = 0.9


def explain(model: LoadedVersion, patient: Floats, evidence: Evidence) -> dict[str, Any]:
    """`patient` is one row of codes, in the order of `model.accepted`. Cases are numbered from 1."""
    scores, classes = evidence.scores, model.outcome.classes
    verdict = scoring.Verdicts(model, patient, scores.probabilities, scores.far)
    reported = int(verdict.classes[0])
    performance = model.stored.performance(np.isnan(scoring.used(model, patient)[0]))
    return {
        "vote": dict(zip(classes, evidence.vote.tolist(), strict=True)),
        "weighted_vote": dict(zip(classes, evidence.weighted_vote.tolist(), strict=True)),
        "neighbours": {
            "cases": (evidence.cases + 1).tolist(),
            "distances": evidence.distances.round(4).tolist(),
            "weights": evidence.weights.round(6).tolist(),
        },
        "nearest_other": _nearest_other(evidence, reported),
        "influences": _influences(model, evidence, reported),
        "next_tests": [_next_test(model, patient, outlook, verdict) for outlook in evidence.next_tests],
        "performance": performance and asdict(performance),
        "notes": _notes(model),
    }


def _nearest_other(evidence: Evidence, reported: int) -> dict[str, Any] | None:
    """The nearest case whose outcome is not the likeliest one."""
    probabilities = evidence.scores.probabilities[0].tolist()
    likeliest = max(range(len(probabilities)), key=lambda at: (probabilities[at], at == reported))
    nearest = zip(evidence.distance_by_class.tolist(), evidence.nearest_by_class.tolist(), strict=True)
    others = [(distance, row) for at, (distance, row) in enumerate(nearest) if at != likeliest and row >= 0]
    if not others:
        return None
    distance, row = min(others)
    return {"case": row + 1, "distance": round(distance, 4)}


def _influences(model: LoadedVersion, evidence: Evidence, reported: int) -> list[dict[str, Any]]:
    probability = float(evidence.scores.probabilities[0, reported])
    influences: list[dict[str, Any]] = [
        {"finding": finding.name, "effect": probability - without, "probability_without": without}
        for finding, without in zip(model.findings, evidence.without[:, reported].tolist(), strict=True)
        if not math.isnan(without)
    ]
    return sorted(influences, key=lambda influence: -abs(influence["effect"]))


def _next_test(
    model: LoadedVersion, patient: Floats, outlook: NextTest, now: scoring.Verdicts
) -> dict[str, Any]:
    completed = patient.repeat(len(outlook.chances), axis=0)
    completed[:, : len(model.findings)] = outlook.values
    then = scoring.Verdicts(model, completed, outlook.probabilities, outlook.far)
    probabilities = outlook.probabilities[:, now.classes[0]]
    order = probabilities.argsort()
    tail = (1 - RANGE_SHARE) / 2
    ends = order[outlook.chances[order].cumsum().searchsorted([tail, 1 - tail])]
    findings = [model.findings[position] for position in outlook.findings]
    return {
        "test": outlook.test,
        "label": TESTS.get(outlook.test, findings[0].label),
        "findings": [finding.name for finding in findings],
        "range": probabilities[ends].tolist(),
        "chance_of_change": min(float(outlook.chances[then.diagnoses != now.diagnoses[0]].sum()), 1.0),
        "information": float(outlook.information),
    }


def _notes(model: LoadedVersion) -> list[str]:
    names = {finding.name for finding in model.findings}
    unused = [name for name in ("age", "sex") if name not in names]
    notes = [f"This model does not use {' or '.join(unused)}."] if unused and model.outcome.coronary else []
    if not model.version.calibrated:
        notes.append(
            "This version is the paper's KNN: its figure is a share of votes, not a calibrated chance."
        )
    return notes
