"""Explains one patient's result by its steps, nearest cases, findings' contributions and next tests."""

import math
from itertools import accumulate, compress

import numpy as np

from predictor.clinical import chain, guideline
from predictor.clinical.cases import Floats
from predictor.clinical.investigations import INVESTIGATIONS
from predictor.clinical.log_odds import probability
from predictor.learning.chain_scorer import ChainScorer
from predictor.learning.outputs import Evidence
from predictor.learning.scorers import Explained, Prospect, Results
from predictor.services.assessment.answer_types import CaseNumber, Explanation, Influence, Step, SuggestedTest
from predictor.services.versions.serving import LoadedVersion

# A test's range covers this middle share of its likely results.
RANGE_SHARE = 0.9


def explain(model: LoadedVersion, patient: Floats, explained: Explained) -> Explanation:
    """Explains a `patient` given as codes, in the order of `model.accepted`. Cases are numbered from 1."""
    results, evidence, prospects = explained
    classes = model.outcome.classes
    measured = model.stored.performance(np.isnan(patient[model.validated_columns]))
    return {
        "steps": _steps(model, patient, results),
        "vote": dict(zip(classes, evidence.vote.tolist(), strict=True)),
        "weighted_vote": dict(zip(classes, evidence.weighted_vote.tolist(), strict=True)),
        "neighbours": {
            "cases": (evidence.cases + 1).tolist(),
            "distances": evidence.distances.round(4).tolist(),
            "weights": evidence.weights.round(6).tolist(),
        },
        "nearest_other": _nearest_other(evidence, results),
        "influences": _influences(model, evidence, results),
        "next_tests": [
            _suggested(model, each, results) for each in prospects if each.test.test not in model.hidden
        ],
        "performance": {"accuracy": measured.accuracy, "auc": measured.auc, "brier": measured.brier}
        if measured
        else None,
        "notes": _notes(model, patient, results),
    }


def _steps(model: LoadedVersion, patient: Floats, results: Results) -> list[Step]:
    final, estimates = float(results.scores.probabilities[0, -1]), results.estimates
    if not results.decisions:
        return []
    if not (estimates and isinstance(model.scorer, ChainScorer)):
        voted = [
            each.name for each, code in zip(model.findings, patient.tolist(), strict=False) if code == code
        ]
        return [{"step": "vote", "source": "cases", "findings": voted, "probability": final, "note": None}]
    after_each = dict(zip(chain.STEPS, probability(estimates.figures[0].cumsum()).tolist(), strict=False))
    steps: list[Step] = [
        {"step": name, "source": source, "findings": findings, "probability": after_each[name], "note": note}
        for name, source, findings, note in model.scorer.steps(results)
    ]
    steps[-1]["probability"] = final  # the same figure, but for rounding
    return steps


def _nearest_other(evidence: Evidence, results: Results) -> CaseNumber | None:
    """Returns the nearest case whose outcome is not the likeliest one."""
    probabilities, reported = results.scores.probabilities[0].tolist(), results.reported[0]
    likeliest = max(range(len(probabilities)), key=lambda at: (probabilities[at], at == reported))
    nearest = zip(evidence.distance_by_class.tolist(), evidence.nearest_by_class.tolist(), strict=True)
    others = [(distance, row) for at, (distance, row) in enumerate(nearest) if at != likeliest and row >= 0]
    if not others:
        return None
    distance, row = min(others)
    return {"case": row + 1, "distance": round(distance, 4)}


def _influences(model: LoadedVersion, evidence: Evidence, results: Results) -> list[Influence]:
    reported = results.reported[0]
    estimate = float(results.scores.probabilities[0, reported])
    others = (evidence.without[:, reported].tolist(), evidence.at_normal[:, reported].tolist())
    influences: list[Influence] = [
        {
            "finding": name,
            "effect": estimate - without,
            "probability_without": without,
            "against_normal": None if math.isnan(if_normal) else estimate - if_normal,
        }
        for name, without, if_normal in zip(model.accepted, *others, strict=False)
        if not math.isnan(without)
    ]
    return sorted(influences, key=lambda influence: -abs(influence["effect"]))


def _suggested(model: LoadedVersion, prospect: Prospect, results: Results) -> SuggestedTest:
    test, tail = prospect.test, (1 - RANGE_SHARE) / 2
    estimates, chances = test.probabilities[:, results.reported[0]].tolist(), test.chances.tolist()
    ordered = sorted(zip(estimates, chances, strict=True))
    reached = list(zip(ordered, accumulate(chance for _, chance in ordered), strict=True))
    middle = [next(estimate for (estimate, _), share in reached if share >= end) for end in (tail, 1 - tail)]
    changes = (prospect.diagnoses != results.diagnoses[0]).tolist()
    findings = [model.scorer.findings[position] for position in test.findings.tolist()]
    return {
        "test": test.test,
        "label": INVESTIGATIONS[test.test].label if test.test in INVESTIGATIONS else findings[0].label,
        "findings": [finding.name for finding in findings],
        "range": sorted(estimates) if prospect.normal_and_abnormal else middle,
        "normal_and_abnormal": estimates if prospect.normal_and_abnormal else None,
        "chance_of_change": min(math.fsum(compress(chances, changes)), 1.0),
        "information": float(test.information),
    }


def _notes(model: LoadedVersion, patient: Floats, results: Results) -> list[str]:
    notes = []
    if results.estimates and results.estimates.from_guideline[0]:
        assert results.decisions
        counted = results.decisions.cohort.patients[0]
        if counted.age < guideline.YOUNGEST:
            notes.append(f"The guideline starts at {guideline.YOUNGEST}, so the age was taken as that.")
        if guideline.beyond_oldest(counted):
            notes.append(f"The guideline ends at {guideline.OLDEST}, so the age was taken as that.")
    elif results.decisions:
        codes = dict(zip(model.version.features, patient.tolist(), strict=False))
        if model.version.start == "guideline":
            notes.append("The guideline needs age, sex and a symptom, so the past cases give the start.")
        if unused := [name for name in ("age", "sex") if name not in codes]:
            notes.append(f"This model does not use {' or '.join(unused)}.")
        if unknown := [name for name in ("age", "sex") if math.isnan(codes.get(name, 0))]:
            notes.append(f"{' and '.join(unknown).capitalize()}, not being recorded, played no part.")
    if not model.version.calibrated:
        notes.append("This version is the paper's KNN, whose figure is not a calibrated chance.")
    return notes
