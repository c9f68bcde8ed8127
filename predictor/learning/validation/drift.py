"""Drift is a change in patients' findings that is too large to be either chance or unimportant."""

from collections.abc import Sequence
from statistics import NormalDist
from typing import Literal, TypedDict

import numpy as np

from predictor.clinical.cases import Floats
from predictor.clinical.finding import Finding
from predictor.learning.validation.verdicts import FEWEST_TO_TELL

# The chance of any flag where nothing has moved. It is half of the 5% that is promised, because the test's
# distribution is only approximate where an option is rare.
FALSE_ALARMS = 0.025
# The usual reading of the population stability index: below 0.1 little has changed, above 0.25 much.
SOME, MARKED = 0.1, 0.25
QUINTILES = (0.2, 0.4, 0.6, 0.8)


class Drift(TypedDict):
    index: float  # the population stability index, less what chance adds on average
    level: Literal["stable", "some", "marked"]


def measure(findings: Sequence[Finding], training: Floats, seen: Floats) -> list[Drift | None]:
    """Returns each finding's drift, or None where too few have it. Both arrays are patient by finding."""
    tables = [_counts(*each) for each in zip(findings, training.T, seen.T, strict=True)]
    tested = sum(table is not None for table in tables)
    return [None if table is None else _drift(table, FALSE_ALARMS / tested) for table in tables]


def _counts(finding: Finding, training: Floats, seen: Floats) -> Floats | None:
    """Builds a contingency table with a row for each sample, and a column for each option or quintile."""
    training, seen = training[~np.isnan(training)], seen[~np.isnan(seen)]
    if min(len(training), len(seen)) < FEWEST_TO_TELL:
        return None
    # Quintiles of both samples together favour neither, which the test assumes.
    edges = (
        np.arange(len(finding.options) - 1)
        if finding.options
        else np.unique(np.quantile(np.concatenate([training, seen]), QUINTILES))
    )
    counts = np.array(
        [np.bincount(np.searchsorted(edges, codes), minlength=len(edges) + 1) for codes in (training, seen)]
    )
    return counts[:, counts.any(axis=0)].astype(float)


def _drift(counts: Floats, false_alarms: float) -> Drift:
    sizes, freedom = counts.sum(axis=1), counts.shape[1] - 1
    before, now = (counts + 0.5) / (sizes[:, None] + counts.shape[1] / 2)
    by_chance = freedom * (1 / sizes).sum()
    index = max(float(((now - before) * np.log(now / before)).sum() - by_chance), 0.0)
    if index < SOME or not freedom or _g_statistic(counts) <= _chi_square_above(false_alarms, freedom):
        return {"index": index, "level": "stable"}
    return {"index": index, "level": "some" if index < MARKED else "marked"}


def _g_statistic(counts: Floats) -> float:
    """Returns the statistic of the likelihood-ratio test that both rows have the same shares."""
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    filled = counts > 0
    return float(2 * counts[filled] @ np.log(counts[filled] / expected[filled]))


def _chi_square_above(chance: float, freedom: int) -> float:
    """Returns chi-square's critical value by Wilson and Hilferty's formula, which needs no SciPy."""
    spread = (2 / (9 * freedom)) ** 0.5
    return float(freedom * (1 - spread**2 + spread * NormalDist().inv_cdf(1 - chance)) ** 3)
