"""Decides whether an evaluation can judge a model, and whether the model failed it."""

from collections.abc import Iterator, Mapping

import numpy as np

from predictor.clinical.cases import Ints
from predictor.clinical.diagnosis import BAND_EDGES, Outcome
from predictor.learning.validation.auc import FEWEST_OF_A_CLASS, minority_size
from predictor.learning.validation.report import Evaluation, Summary

FEWEST_TO_TELL = 30  # patients
# Below this share of a model's findings, a test is of some other, poorer model.
LEAST_RECORDED = 0.5
# Honest models of narrowing on angiography reach an AUC of 0.90 to 0.93 on the public datasets.
BEST_HONEST_AUC = 0.93
# A model fails only where a figure's whole interval is this far out, so that neither chance nor a trifle in a
# large sample raises the alarm.
AUC_TOLERANCE, RATE_TOLERANCE = 0.1, 0.05


def no_better_than_chance(report: Summary) -> bool:
    interval = report["intervals"]["auc"]
    return not interval or interval[0] <= 0.5


def likely_leak(report: Summary, outcome: Outcome) -> bool:
    """Says whether the figures suggest data leakage. The AUC's whole interval must be too good."""
    interval = report["intervals"]["auc"]
    return perfect(report) or bool(outcome.coronary and interval and interval[0] > BEST_HONEST_AUC)


def perfect(report: Summary) -> bool:
    """Says whether both accuracy and AUC round to 1. Accuracy alone can do so for a rare outcome."""
    return all(round(report["metrics"][name] or 0, 2) == 1 for name in ("accuracy", "auc"))


def enough_patients(sizes: Ints) -> bool:
    """Says whether there are enough patients to judge a model. `sizes` counts each class."""
    return int(sizes.sum()) >= FEWEST_TO_TELL and minority_size(sizes) >= FEWEST_OF_A_CLASS


def too_few_patients(report: Evaluation) -> bool:
    return not enough_patients(np.sum(report["confusion"], axis=1))


def lacked_findings(report: Evaluation, *, chained: bool) -> bool:
    """Says whether too little was recorded of its patients to judge a model. `chained` is for the chain."""
    return _lacked_findings(report["missing"], _history_share(report) if chained else 0)


def why_inconclusive(report: Evaluation, *, chained: bool = False) -> list[str]:
    """Says why a test's figures are no measure of the model. The list is empty if they are."""
    sizes = np.sum(report["confusion"], axis=1)
    return why_too_little(sizes, report["missing"], _history_share(report) if chained else 0)


def why_too_little(sizes: Ints, missing: Mapping[str, float], with_history: float) -> list[str]:
    """Says why some patients cannot judge a model.

    `sizes` counts those of each class, and `missing` is the share without each of the model's findings.
    `with_history` is the share for whom the chain has a start, or 0 for a model without the chain.
    """
    reasons = []
    if not enough_patients(sizes):
        reasons.append(
            f"It has too few patients. Judging takes at least {FEWEST_TO_TELL}, with {FEWEST_OF_A_CLASS} who "
            f"had the outcome and {FEWEST_OF_A_CLASS} who did not."
        )
    if _lacked_findings(missing, with_history):
        reasons.append(
            f"Its patients had, on average, only {len(missing) - sum(missing.values()):.2g} of the "
            f"{len(missing)} findings that the version uses."
        )
    return reasons


def failures(report: Evaluation, expected_auc: float | None) -> list[str]:
    """Returns each way in which the model clearly failed. `expected_auc` is from its own validation."""
    return [*ranking_failures(report, expected_auc), *_estimate_failures(report)]


def ranking_failures(report: Evaluation, expected_auc: float | None) -> list[str]:
    """Returns the failures of discrimination, which moving the estimates up or down cannot mend."""
    interval, expected = report["intervals"]["auc"], expected_auc or 0.5
    if not interval or too_few_patients(report):
        return []
    auc = f"its AUC was {report['metrics']['auc']:.2f} ({interval[0]:.2f} to {interval[1]:.2f})"
    auc += _among_tested(report)
    # An interval that holds both chance and the expected figure says only that the patients were few.
    if no_better_than_chance(report) and interval[1] < expected:
        return [f"It was no better than chance: {auc}."]
    benchmark = "in its validation"
    if _lacked_findings(report["missing"]) and (beside := report["guideline"]):
        # Its validation had tests that these patients lacked, so the guideline is the fairer benchmark.
        benchmark, expected = "the guideline", min(expected, beside["guideline"]["metrics"]["auc"] or 0.5)
    if interval[1] < expected - AUC_TOLERANCE:
        return [f"It did much worse than {benchmark}: {auc}, against {expected:.2f}."]
    return []


def _estimate_failures(report: Evaluation) -> Iterator[str]:
    """Yields the failures of calibration. These need enough patients, but not patients of each outcome."""
    if report["cases"] < FEWEST_TO_TELL:
        return
    ruled_out = report["ruled_out"]
    if ruled_out and ruled_out["interval"] and ruled_out["interval"][0] > BAND_EDGES[0]:
        called, missed = ruled_out["cases"], ruled_out["with_disease"]
        tested = " and tested all the same" if report.get("untested") else ""
        yield f"Of {called:,} patients called “unlikely”{tested}, {missed:,} had disease."
    rates = report["rates"]
    predicted, observed = rates["predicted"], rates["observed_interval"]
    if predicted is not None and observed:
        too_low, too_high = predicted < observed[0] - RATE_TOLERANCE, predicted > observed[1] + RATE_TOLERANCE
        if too_low or too_high:
            yield (
                f"Its estimates were too {'low' if too_low else 'high'}{_among_tested(report)}: they "
                f"averaged {predicted:.0%}, and {rates['observed']:.0%} had the outcome."
            )


def _lacked_findings(missing: Mapping[str, float], with_history: float = 0) -> bool:
    """Says whether most findings were missing. The chain needs only a history, as it counts any test."""
    return with_history < LEAST_RECORDED and sum(missing.values()) > (1 - LEAST_RECORDED) * len(missing)


def _history_share(report: Evaluation) -> float:
    """Returns the share of the patients who had age, sex and symptoms recorded."""
    return report["guideline"]["guideline"]["cases"] / report["cases"] if report["guideline"] else 0


def _among_tested(report: Evaluation) -> str:
    tested, untested = report["cases"], report.get("untested", 0)
    return f" in the {tested:,} tested patients of {tested + untested:,}" if untested else ""
