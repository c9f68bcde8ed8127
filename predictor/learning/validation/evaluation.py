"""Nested validation, external tests and monitoring all use this one evaluation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from predictor.clinical import diagnosis, guideline
from predictor.clinical.archive import Arrays
from predictor.clinical.cases import Bools, Cases, Floats, Ints
from predictor.clinical.finding import Finding
from predictor.clinical.known import KNOWN, among
from predictor.learning.cohorts import Cohort
from predictor.learning.scorers import CoronaryScorer, Scorer
from predictor.learning.validation import auc, curves, metrics, verdicts
from predictor.learning.validation.intervals import share
from predictor.learning.validation.report import Evaluation, GuidelineBaseline, RuledOut, Subgroup

# Each band's name, label, first age and the age after its last.
AGE_BANDS = (
    ("under_50", "Under 50", 0, 50),
    ("50_to_64", "50 to 64", 50, 65),
    ("65_and_over", "65 and over", 65, np.inf),
)


@dataclass(frozen=True)
class Scored:
    """Holds patients with known outcomes, and the answers of a model that had not seen them."""

    cases: Cases  # with all that was recorded, whether or not the model uses it
    used: Sequence[Finding]  # the model's own findings
    probabilities: Floats  # case by class
    # The rest is for coronary disease alone.
    bands: Ints | None = None  # by case, a position in `diagnosis.BANDS`
    on_guideline_inputs: Floats | None = None  # the probabilities from only what the guideline reads


def predict(scorer: Scorer, cases: Cases) -> Arrays:
    """Returns what a clinician would have been told of these patients, as the arrays of `Scored`."""
    values = scorer.columns(cases.findings, cases.values)
    if not isinstance(scorer, CoronaryScorer):
        return {"probabilities": scorer.probabilities(values)}
    results, read = (
        scorer.score(values),
        among(scorer.findings, guideline.INPUTS),
    )
    return {
        "probabilities": results.scores.probabilities,
        "bands": results.diagnoses,
        "on_guideline_inputs": scorer.probabilities(np.where(read, values, np.nan)),
    }


def in_row_order(by_fold: Sequence[Arrays], folds: Ints) -> Arrays:
    """Joins each fold's predictions, so that they are in the order of the cases."""
    order = folds.argsort(kind="stable").argsort()
    return {name: np.concatenate([fold[name] for fold in by_fold])[order] for name in by_fold[0]}


def evaluate(scored: Scored, untested: int = 0) -> Evaluation:
    """Works out every figure. `untested` counts any patients with no outcome whom `scored` does not hold."""
    untested += len(scored.cases.untested)
    outcomes, probabilities = scored.cases.outcomes, scored.probabilities
    binary = probabilities.shape[1] == 2
    # For many classes, calibration is how often the likeliest was right, against the probability given to it.
    events = outcomes == (1 if binary else probabilities.argmax(axis=1))
    risks = probabilities[:, 1] if binary else probabilities.max(axis=1)
    return {
        **metrics.summarise(outcomes, probabilities),
        "confusion": metrics.confusion(outcomes, probabilities).tolist(),
        "roc": curves.roc(events, risks) if binary else [],
        "calibration": curves.calibration(events, risks),
        "decision_curve": curves.decision_curve(events, risks) if binary else [],
        "rates": metrics.rates(outcomes, probabilities),
        "thresholds": [metrics.at_threshold(events, risks, edge) for edge in diagnosis.BAND_EDGES if binary],
        "subgroups": [
            _subgroup(name, label, scored, members)
            for name, label, members in _groups(scored.cases)
            if members.any()
        ],
        "ruled_out": None if scored.bands is None else ruled_out(events, scored.bands),
        "guideline": _beside_guideline(scored),
        "untested": untested,
        "tested_only": untested > 0,
        "missing": _missing(scored.cases, scored.used),
    }


def why_inconclusive_on(cases: Cases, used: Sequence[Finding], *, chained: bool = False) -> list[str]:
    """Says why these cases cannot judge a model of the `used` findings, before any of them is scored."""
    sizes = np.bincount(cases.outcomes, minlength=len(cases.classes))
    with_history = Cohort.of(cases).likelihoods().given.mean() if chained else 0
    return verdicts.why_too_little(sizes, _missing(cases, used), float(with_history))


def ruled_out(events: Bools, bands: Ints) -> RuledOut:
    unlikely = bands == diagnosis.UNLIKELY
    cases, with_disease = int(unlikely.sum()), int(events[unlikely].sum())
    value, interval = share(with_disease, cases)
    return {"cases": cases, "with_disease": with_disease, "share": value, "interval": interval}


def _groups(cases: Cases) -> Iterator[tuple[str, str, Bools]]:
    columns = {finding.name: (finding, cases.values[:, at]) for at, finding in enumerate(cases.findings)}
    if "sex" in columns:
        sex, codes = columns["sex"]
        yield from ((option.name, option.label, codes == code) for code, option in enumerate(sex.options))
    if "age" in columns and columns["age"][0].unit == KNOWN["age"].unit:
        ages = columns["age"][1]
        yield from ((name, label, (ages >= low) & (ages < high)) for name, label, low, high in AGE_BANDS)


def _subgroup(name: str, label: str, scored: Scored, members: Bools) -> Subgroup:
    outcomes, probabilities = scored.cases.outcomes[members], scored.probabilities[members]
    summary, rates = metrics.summarise(outcomes, probabilities), metrics.rates(outcomes, probabilities)
    group: Subgroup = {
        "name": name,
        "label": label,
        "rows": len(outcomes),
        "auc": summary["metrics"]["auc"],
        "cases": summary["cases"],
        "metrics": summary["metrics"],
        "intervals": summary["intervals"],
        "observed": rates["observed"],
        "observed_interval": rates["observed_interval"],
        "predicted": rates["predicted"],
    }
    if scored.bands is not None:
        group["ruled_out"] = ruled_out(outcomes == 1, scored.bands[members])
    return group


def _beside_guideline(scored: Scored) -> GuidelineBaseline | None:
    if scored.bands is None:
        return None
    likelihoods = Cohort.of(scored.cases).likelihoods()
    if not (given := likelihoods.given).any():
        return None
    compared = scored.probabilities if scored.on_guideline_inputs is None else scored.on_guideline_inputs
    outcomes, ours = scored.cases.outcomes[given], compared[given]
    likelihood = likelihoods.high[given]
    theirs = np.column_stack([1 - likelihood, likelihood])
    return {
        "model": metrics.summarise(outcomes, ours),
        "guideline": metrics.summarise(outcomes, theirs),
        "model_rates": metrics.rates(outcomes, ours),
        "guideline_rates": metrics.rates(outcomes, theirs),
        "auc_difference": auc.difference(outcomes, ours, theirs),
        "same_findings": scored.on_guideline_inputs is not None,
        "ranged": int((likelihoods.low[given] < likelihood).sum()),
    }


def _missing(cases: Cases, used: Sequence[Finding]) -> dict[str, float]:
    shares = dict(
        zip(cases.names, (np.isnan(cases.values).sum(axis=0) / max(len(cases), 1)).tolist(), strict=True)
    )
    return {finding.name: shares.get(finding.name, 1.0) for finding in used}
