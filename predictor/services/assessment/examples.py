"""Provides made-up patients for trying a model's form."""

from weakref import WeakKeyDictionary

import numpy as np

from predictor.clinical.cases import Floats
from predictor.clinical.diagnosis import LIKELY
from predictor.clinical.examples import EXAMPLES, NORMAL_WORK_UP
from predictor.clinical.finding import Finding, Value
from predictor.services.assessment import scoring
from predictor.services.errors import Invalid
from predictor.services.versions.serving import LoadedVersion

Examples = dict[str, dict[str, Value]]

MOST_EXAMPLES = 3
FEWEST_CASES = 20  # the middle of fewer could be one real patient
MOST_CASES_READ = 2_000

_made: WeakKeyDictionary[LoadedVersion, Examples] = WeakKeyDictionary()


def suited_to(model: LoadedVersion) -> Examples:
    """Maps each example's name to its findings. One whose result would contradict its name is left out."""
    if model not in _made:
        written_suit = model.outcome.coronary and all(finding.known for finding in model.findings)
        _made[model] = _written(model) if written_suit else _typical(model)
    return _made[model]


def _written(model: LoadedVersion) -> Examples:
    fitting = [(name, findings, _diagnosis(model, findings)) for name, findings in EXAMPLES.items()]
    return {
        name: findings
        for name, findings, diagnosis in fitting
        if diagnosis is not None and (name, diagnosis) != (NORMAL_WORK_UP, LIKELY)
    }


def _typical(model: LoadedVersion) -> Examples:
    """Makes a patient for each of the commonest outcomes, from the middle of its cases in every finding."""
    cases, made = model.stored.classifier.cases, {}
    counts = np.bincount(cases.outcomes)
    for outcome in (-counts).argsort(kind="stable")[:MOST_EXAMPLES]:
        values = cases.values[np.flatnonzero(cases.outcomes == outcome)[:MOST_CASES_READ]]
        findings = {
            finding.name: _middle(finding, recorded)
            for finding, column in zip(model.findings, values.T, strict=True)
            if len(recorded := column[~np.isnan(column)]) >= FEWEST_CASES and finding.name not in model.hidden
        }
        diagnosis = _diagnosis(model, findings)
        if model.outcome.coronary:
            findings["presentation"] = "stable"
            fits = diagnosis is not None and (outcome == 1 or diagnosis != LIKELY)
        else:
            fits = diagnosis == outcome
        if fits:
            made[f"Typical of “{model.outcome.words(cases.classes[outcome])}”"] = findings
    return made


def _middle(finding: Finding, codes: Floats) -> Value:
    if finding.options:
        return finding.decode(float(np.bincount(codes.astype(int)).argmax()))
    return finding.decode(float(f"{np.quantile(codes, 0.5, method='lower'):.3g}"))


def _diagnosis(model: LoadedVersion, findings: dict[str, Value]) -> int | None:
    """Its position among the outcome's diagnoses, or None if the model cannot score this patient."""
    try:
        patient = np.array(scoring.encode(model, findings))
        scoring.require_scorable(model, patient)
    except Invalid:
        return None
    return int(model.scorer.score(patient[None]).diagnoses[0])
