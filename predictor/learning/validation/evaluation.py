"""The one evaluation, which nested validation, a test on another dataset and monitoring all use."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from predictor.clinical import diagnosis, guideline
from predictor.clinical.cases import Bools, Cases, Floats, Ints
from predictor.clinical.finding import Finding
from predictor.clinical.known import KNOWN
from predictor.clinical.patients import Patients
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
    """Patients with known outcomes, and what a model that had not seen them said."""

    cases: Cases  # with all that was recorded, whether or not the model uses it
    probabilities: Floats  # case by class
    used: Sequence[Finding]  # the model's own findings
    bands: Ints | None  # by case, a position in `diagnosis.BANDS`; None unless the outcome is coronary

    @classmethod
    def of(
        cls,
        cases: Cases,
        probabilities: Floats,
        far: Bools,
        *,
        used: Sequence[Finding],
        coronary: bool,
        calibrated: bool,
    ) -> Self:
        """With the diagnoses that a clinician would have been given."""
        if not coronary:
            return cls(cases, probabilities, used, None)
        diagnoses = diagnosis.diagnose(
            cases.findings, cases.values, probabilities[:, 1], far, used=used, calibrated=calibrated
        )
        return cls(cases, probabilities, used, diagnoses.bands)


def evaluate(scored: Scored) -> Evaluation:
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
        "guideline": None if scored.bands is None else _beside_guideline(scored),
        "missing": _missing(scored),
    }


def why_inconclusive_on(scored: Scored) -> list[str]:
    """What `verdicts.why_inconclusive` would say of their evaluation, without the work of making one."""
    sizes = np.bincount(scored.cases.outcomes, minlength=scored.probabilities.shape[1])
    return verdicts.why_too_little(sizes, _missing(scored))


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
    likelihoods = guideline.likelihoods(Patients(scored.cases.findings, scored.cases.values))
    given = ~np.isnan(likelihoods.high)
    if not given.any():
        return None
    outcomes, ours, likelihood = (
        scored.cases.outcomes[given],
        scored.probabilities[given],
        likelihoods.high[given],
    )
    theirs = np.column_stack([1 - likelihood, likelihood])
    return {
        "model": metrics.summarise(outcomes, ours),
        "guideline": metrics.summarise(outcomes, theirs),
        "model_rates": metrics.rates(outcomes, ours),
        "guideline_rates": metrics.rates(outcomes, theirs),
        "auc_difference": auc.difference(outcomes, ours, theirs),
        "ranged": int((likelihoods.low[given] < likelihood).sum()),
    }


def _missing(scored: Scored) -> dict[str, float]:
    cases = scored.cases
    shares = dict(
        zip(cases.names, (np.isnan(cases.values).sum(axis=0) / max(len(cases), 1)).tolist(), strict=True)
    )
    return {finding.name: shares.get(finding.name, 1.0) for finding in scored.used}
