"""What follows from an evaluation: whether it can judge a model, and whether the model failed it."""

from collections.abc import Iterator, Mapping

import numpy as np

from predictor.clinical.cases import Ints
from predictor.clinical.diagnosis import BAND_EDGES, Outcome
from predictor.learning.validation.auc import FEWEST_OF_A_CLASS, smaller_side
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
    """The AUC's whole interval must be too good, or a few lucky patients would raise the alarm."""
    interval = report["intervals"]["auc"]
    return perfect(report) or bool(outcome.coronary and interval and interval[0] > BEST_HONEST_AUC)


def perfect(report: Summary) -> bool:
    """Accuracy alone will not do: for a rare outcome, always saying "no" rounds to 100%."""
    return all(round(report["metrics"][name] or 0, 2) == 1 for name in ("accuracy", "auc"))


def enough_patients(sizes: Ints) -> bool:
    """To judge a model by. `sizes` are the patients of each class."""
    return int(sizes.sum()) >= FEWEST_TO_TELL and smaller_side(sizes) >= FEWEST_OF_A_CLASS


def too_few_patients(report: Evaluation) -> bool:
    return not enough_patients(np.sum(report["confusion"], axis=1))


def why_inconclusive(report: Evaluation) -> list[str]:
    """Why a test's figures are no measure of the model. Empty if they are."""
    return why_too_little(np.sum(report["confusion"], axis=1), report["missing"])


def why_too_little(sizes: Ints, missing: Mapping[str, float]) -> list[str]:
    """The same, from the patients of each class and the share without each of the model's findings."""
    reasons = []
    if not enough_patients(sizes):
        reasons.append(
            f"It has too few patients. Judging takes at least {FEWEST_TO_TELL}, with {FEWEST_OF_A_CLASS} who "
            f"had the outcome and {FEWEST_OF_A_CLASS} who did not."
        )
    findings = len(missing)
    recorded = findings - sum(missing.values())
    if recorded < LEAST_RECORDED * findings:
        reasons.append(
            f"Its patients had, on average, only {recorded:.2g} of the {findings} findings that the "
            "version uses."
        )
    return reasons


def failures(report: Evaluation, expected_auc: float | None, *, ranking_only: bool = False) -> list[str]:
    """Each way in which the model clearly failed these patients. `expected_auc` is from its validation.

    `ranking_only` gives those that no recalibration can mend.
    """
    if too_few_patients(report):
        return []
    return [*_of_ranking(report, expected_auc or 0.5), *(() if ranking_only else _of_estimates(report))]


def _of_ranking(report: Evaluation, expected_auc: float) -> Iterator[str]:
    if interval := report["intervals"]["auc"]:
        auc = f"its AUC was {report['metrics']['auc']:.2f} ({interval[0]:.2f} to {interval[1]:.2f})"
        # An interval that holds both chance and the expected figure says only that the patients were few.
        if no_better_than_chance(report) and interval[1] < expected_auc:
            yield f"It was no better than chance: {auc}."
        elif interval[1] < expected_auc - AUC_TOLERANCE:
            yield f"It did much worse than in its validation: {auc}, against {expected_auc:.2f}."


def _of_estimates(report: Evaluation) -> Iterator[str]:
    ruled_out = report["ruled_out"]
    if ruled_out and ruled_out["interval"] and ruled_out["interval"][0] > BAND_EDGES[0]:
        called, missed = ruled_out["cases"], ruled_out["with_disease"]
        yield f"Of {called:,} patients called “unlikely”, {missed:,} had disease."
    rates = report["rates"]
    predicted, observed = rates["predicted"], rates["observed_interval"]
    if predicted is not None and observed:
        too_low, too_high = predicted < observed[0] - RATE_TOLERANCE, predicted > observed[1] + RATE_TOLERANCE
        if too_low or too_high:
            yield (
                f"Its estimates were too {'low' if too_low else 'high'}: they averaged {predicted:.0%}, and "
                f"{rates['observed']:.0%} had the outcome."
            )
