"""The reasons for one patient's result: the neighbours, each finding's pull, and what to test next."""

import math

import numpy as np

from predictor.clinical.cases import Floats
from predictor.clinical.known import TESTS
from predictor.learning.answers import Evidence
from predictor.services.assessment import scoring
from predictor.services.assessment.answer_types import CaseNumber, Explanation, Influence, SuggestedTest
from predictor.services.versions.serving import LoadedVersion

# A test's range covers this middle share of its likely results.
RANGE_SHARE = 0.9


def verdicts_now_and_after(model: LoadedVersion, patient: Floats, evidence: Evidence) -> scoring.Verdicts:
    """The patient's own verdict first, and then one for each possible result of each next test."""
    tests, scores = evidence.next_tests, evidence.scores
    values = np.concatenate([scoring.used(model, patient), *(test.values for test in tests)])
    completed = patient.repeat(len(values), axis=0)
    completed[:, : len(model.findings)] = values
    probabilities = np.concatenate([scores.probabilities, *(test.probabilities for test in tests)])
    far = np.concatenate([scores.far, *(test.far for test in tests)])
    return scoring.Verdicts(model, completed, probabilities, far)


def explain(
    model: LoadedVersion, patient: Floats, evidence: Evidence, verdicts: scoring.Verdicts
) -> Explanation:
    """`patient` is one row of codes, in the order of `model.accepted`. Cases are numbered from 1."""
    classes, reported = model.outcome.classes, int(verdicts.classes[0])
    measured = model.stored.performance(np.isnan(scoring.used(model, patient)[0]))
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
        "next_tests": _next_tests(model, evidence, verdicts),
        "performance": {"accuracy": measured.accuracy, "auc": measured.auc, "brier": measured.brier}
        if measured
        else None,
        "notes": _notes(model, patient),
    }


def _nearest_other(evidence: Evidence, reported: int) -> CaseNumber | None:
    """The nearest case whose outcome is not the likeliest one."""
    probabilities = evidence.scores.probabilities[0].tolist()
    likeliest = max(range(len(probabilities)), key=lambda at: (probabilities[at], at == reported))
    nearest = zip(evidence.distance_by_class.tolist(), evidence.nearest_by_class.tolist(), strict=True)
    others = [(distance, row) for at, (distance, row) in enumerate(nearest) if at != likeliest and row >= 0]
    if not others:
        return None
    distance, row = min(others)
    return {"case": row + 1, "distance": round(distance, 4)}


def _influences(model: LoadedVersion, evidence: Evidence, reported: int) -> list[Influence]:
    probability = float(evidence.scores.probabilities[0, reported])
    others = (evidence.without[:, reported].tolist(), evidence.at_normal[:, reported].tolist())
    influences: list[Influence] = [
        {
            "finding": finding.name,
            "effect": probability - without,
            "probability_without": without,
            "against_normal": None if math.isnan(if_normal) else probability - if_normal,
        }
        for finding, without, if_normal in zip(model.findings, *others, strict=True)
        if not math.isnan(without)
    ]
    return sorted(influences, key=lambda influence: -abs(influence["effect"]))


def _next_tests(model: LoadedVersion, evidence: Evidence, verdicts: scoring.Verdicts) -> list[SuggestedTest]:
    changed = verdicts.diagnoses[1:] != verdicts.diagnoses[0]
    tail = (1 - RANGE_SHARE) / 2
    described: list[SuggestedTest] = []
    for test in evidence.next_tests:
        changes, changed = changed[: len(test.chances)], changed[len(test.chances) :]
        if test.test in model.hidden:
            continue
        reported = test.probabilities[:, verdicts.classes[0]]
        order = reported.argsort()
        ends = order[test.chances[order].cumsum().searchsorted([tail, 1 - tail])]
        findings = [model.findings[position] for position in test.findings]
        described.append(
            {
                "test": test.test,
                "label": TESTS.get(test.test, findings[0].label),
                "findings": [finding.name for finding in findings],
                "range": reported[ends].tolist(),
                "chance_of_change": min(float(test.chances[changes].sum()), 1.0),
                "information": float(test.information),
            }
        )
    return described


def _notes(model: LoadedVersion, patient: Floats) -> list[str]:
    codes = dict(zip((finding.name for finding in model.findings), patient[0].tolist(), strict=False))
    notes = []
    if model.outcome.coronary:
        if unused := [name for name in ("age", "sex") if name not in codes]:
            notes.append(f"This model does not use {' or '.join(unused)}.")
        if unknown := [name for name in ("age", "sex") if math.isnan(codes.get(name, 0))]:
            notes.append(f"{' and '.join(unknown).capitalize()}, not being recorded, played no part.")
    if not model.version.calibrated:
        notes.append(
            "This version is the paper's KNN: its figure is a share of votes, not a calibrated chance."
        )
    return notes
