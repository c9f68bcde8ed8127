"""Finds the patients of a dataset whom a model has not learned from, and scores them.

Tests, recalibration and comparison all start here, so that none scores a patient against themselves.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from predictor.clinical.cases import Bools, Cases, Incompatible, Ints
from predictor.learning.learner import stable_patients
from predictor.learning.scorers import CoronaryScorer, Scorer
from predictor.learning.validation.evaluation import Scored, predict
from predictor.models import Dataset
from predictor.services.datasets import datasets
from predictor.services.errors import Invalid
from predictor.tables.overlap import find_repeats

ROWS_AT_A_TIME = 20_000


@dataclass(frozen=True)
class Unseen:
    """Holds the patients of a dataset who can fairly be scored, and counts those who cannot."""

    rows: Ints  # of the dataset, for each of `cases`
    cases: Cases
    trained_on: int  # patients left out because the model had learned from them
    unscorable: int  # patients left out for having none of its findings, or symptoms that are not stable
    overlap_known: bool  # False if the model may have learned from some who were not recognised


def new_rows(seen: Sequence[Dataset], dataset: Dataset) -> tuple[Bools, bool]:
    """Marks the dataset's patients who are in none of `seen`, and says whether that is certain."""
    if dataset in seen:
        return np.zeros(dataset.rows, dtype=bool), True
    cases = datasets.cases_of(dataset)
    # Whole datasets are compared, as a version's own findings are too coarse to recognise a patient by.
    found = [find_repeats(cases, datasets.cases_of(each)) for each in seen if each.cases_id]
    new = np.ones(len(cases), dtype=bool)
    for repeats in found:
        new &= ~repeats.repeated
    # However coarse their findings, this site's own work-ups cannot be the bundled patients.
    strangers = cases.identities is not None and all(each.bundled for each in seen)
    return new, strangers or (len(found) == len(seen) and all(repeats.certain for repeats in found))


def select(scorer: Scorer, seen: Sequence[Dataset], dataset: Dataset) -> Unseen:
    """Returns the patients who can be scored. Raises Invalid if the dataset does not fit, or has none."""
    new, overlap_known = new_rows(seen, dataset)
    cases, own = datasets.cases_of(dataset), scorer.classifier.cases
    if dataset.untested:
        earlier = [datasets.cases_of(each) for each in seen if each.cases_id]
        cases = datasets.without_known_untested(cases, [*earlier, *map(Cases.untested_as_cases, earlier)])
    others = [finding for finding in cases.findings if finding.name not in own.names]
    try:
        cases = cases.recode([*own.findings, *others], own.classes)
    except Incompatible as error:
        raise Invalid(str(error), field="dataset") from error
    kept = np.flatnonzero(new & scorer.scorable(scorer.columns(cases.findings, cases.values)))
    cases = cases.rows(kept)
    if isinstance(scorer, CoronaryScorer):
        stable, cases = stable_patients(cases)
        kept = kept[stable]
    trained_on, unscorable = int((~new).sum()), int(new.sum()) - len(kept)
    if not len(kept):
        raise Invalid(
            f"No patient is left to test: the version was trained on {trained_on:,} of them, "
            f"and {unscorable:,} have none of its findings, or are not patients that it is for.",
            field="dataset",
        )
    return Unseen(kept, cases, trained_on, unscorable, overlap_known)


def score(scorer: Scorer, cases: Cases, on_progress: Callable[[float], None]) -> Scored:
    """Gives each case the answer that a clinician would have had."""
    parts = []
    for start in range(0, len(cases), ROWS_AT_A_TIME):
        on_progress(start / len(cases))
        parts.append(predict(scorer, cases.rows(np.arange(start, min(start + ROWS_AT_A_TIME, len(cases))))))
    predicted = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return Scored(cases, scorer.classifier.cases.findings, **predicted)
