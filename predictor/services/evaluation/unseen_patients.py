"""The patients of a dataset whom a model has not learned from, and what it says of them.

Tests, recalibration and comparison all start here, so that none scores a patient against themselves.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from predictor.clinical.cases import Bools, Incompatible, Ints
from predictor.learning.knn.classifier import Classifier
from predictor.learning.validation.evaluation import Scored
from predictor.models import Dataset
from predictor.services.assessment import scoring
from predictor.services.datasets import datasets
from predictor.services.errors import Invalid
from predictor.tables.overlap import find_repeats

ROWS_AT_A_TIME = 20_000


@dataclass(frozen=True)
class Unseen:
    rows: Ints  # of the dataset, for each patient who was scored
    scored: Scored
    far: Bools  # by scored patient: no stored case is close
    trained_on: int  # patients left out because the model had learned from them
    unscorable: int  # patients left out for having none of its findings
    overlap_known: bool  # False if the model may have learned from some who were not recognised


def rows(seen: Sequence[Dataset], dataset: Dataset) -> tuple[Bools, bool]:
    """Which of the dataset's patients are in none of `seen`, and whether that could be told for certain."""
    if dataset in seen:
        return np.zeros(dataset.rows, dtype=bool), True
    cases = datasets.cases_of(dataset)
    # Whole datasets are compared, as a version's own findings are too coarse to recognise a patient by.
    found = [find_repeats(cases, datasets.cases_of(each)) for each in seen if each.cases_id]
    new = np.ones(len(cases), dtype=bool)
    for repeats in found:
        new &= ~repeats.repeated
    return new, len(found) == len(seen) and all(repeats.certain for repeats in found)


def score(
    classifier: Classifier,
    seen: Sequence[Dataset],
    dataset: Dataset,
    *,
    coronary: bool,
    calibrated: bool,
    on_progress: Callable[[float], None] | None = None,
) -> Unseen:
    """Raises Invalid if the dataset does not fit the classifier, or if nobody is left to score."""
    new, overlap_known = rows(seen, dataset)
    cases, own = datasets.cases_of(dataset), classifier.cases
    others = [finding for finding in cases.findings if finding.name not in own.names]
    try:
        cases = cases.recode([*own.findings, *others], own.classes)
    except Incompatible as error:
        raise Invalid(str(error), field="dataset") from error
    values = cases.values[:, : len(own.findings)]
    kept = np.flatnonzero(new & ~scoring.unscorable(values))
    trained_on, unscorable = int((~new).sum()), int(new.sum()) - len(kept)
    if not len(kept):
        raise Invalid(
            f"No patient is left to test: the version was trained on {trained_on:,} of them, "
            f"and {unscorable:,} have none of its findings.",
            field="dataset",
        )
    probabilities, far = np.empty((len(kept), len(own.classes))), np.empty(len(kept), dtype=bool)
    for start in range(0, len(kept), ROWS_AT_A_TIME):
        if on_progress:
            on_progress(start / len(kept))
        part = slice(start, start + ROWS_AT_A_TIME)
        scores = classifier.score(values[kept[part]])
        probabilities[part], far[part] = scores.probabilities, scores.far
    scored = Scored.of(
        cases.rows(kept), probabilities, far, used=own.findings, coronary=coronary, calibrated=calibrated
    )
    return Unseen(kept, scored, far, trained_on, unscorable, overlap_known)
