"""A training run's design says which findings, which cases and which folds it uses.

It follows from the cases and the options alone, so every worker arrives at the same one.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np

from predictor.clinical.cases import Cases, Ints
from predictor.learning.folds import duplicate_groups, stratified_folds, stratified_sample
from predictor.learning.options import TrainingError, TrainingOptions

LEAST_CASES = 20
# The most cases that the search and the validation use. The KNN fitness costs their square.
MOST_CASES, MOST_WITH_KNN_FITNESS = 100_000, 3_000
# A wide table is sampled further, to this many values.
MOST_VALUES = 3_000_000
# Cosine distance gives every option of a category a column of its own, in every case.
MOST_COSINE_CELLS = 50_000_000
# A rare class keeps this many of its cases in a sample, if it has them.
LEAST_OF_A_CLASS = 20


@dataclass(frozen=True)
class Design:
    rows: Ints  # of the cases that the search and the validation use
    candidates: list[str]  # the findings that may be chosen
    folds: Ints  # by row

    @property
    def fold_count(self) -> int:
        return int(self.folds.max()) + 1

    @classmethod
    def of(cls, cases: Cases, options: TrainingOptions, kept: Collection[str] = ()) -> Self:
        """Designs a run. A finding that is the same in every case is a candidate only if `kept` names it."""
        options.check(cases.names)
        check_trainable(cases)
        size = MOST_WITH_KNN_FITNESS if options.fitness == "knn" and options.search != "none" else MOST_CASES
        size = min(size, MOST_VALUES // max(len(cases.findings), 1))
        rows = stratified_sample(cases.outcomes, size, options.seed, least=LEAST_OF_A_CLASS)
        sample = cases.rows(rows)
        names = _usable(cases, sample, options, kept)
        cosine = options.classifier == "paper_knn" and options.distance == "cosine"
        if cosine and len(cases) * int(sample.columns(names).levels.clip(1).sum()) > MOST_COSINE_CELLS:
            raise TrainingError(
                f"Cosine distance takes at most {MOST_COSINE_CELLS:,} values, counting each option of a "
                "category as one. Use Euclidean distance, or exclude some findings."
            )
        groups = duplicate_groups(sample.values)
        if groups.max() + 1 < (needed := max(options.folds, 4)):
            raise TrainingError(
                f"There are only {groups.max() + 1} different rows. Identical rows are validated together, "
                f"so {options.folds} folds need at least {needed}."
            )
        folds = stratified_folds(sample.outcomes, groups, options.folds, options.seed)
        return cls(rows, names, folds)


def check_trainable(cases: Cases) -> None:
    if len(cases) < LEAST_CASES:
        raise TrainingError(f"Training needs at least {LEAST_CASES} cases, and there are {len(cases)}.")
    if cases.outcomes.min() == cases.outcomes.max():
        raise TrainingError(
            f"Every case has the outcome “{cases.classes[cases.outcomes[0]]}”. "
            "Training needs cases of at least two outcomes."
        )


def _usable(cases: Cases, sample: Cases, options: TrainingOptions, kept: Collection[str]) -> list[str]:
    names, any_varies = [], False
    for at, finding in enumerate(cases.findings):
        required = finding.name in options.required
        if not finding.learnable:
            if required:
                raise TrainingError(
                    f"“{finding.label}” only steers the rules, so no model can learn from it."
                )
            continue
        column = (cases if required else sample).values[:, at].copy()
        low, high = np.fmin.reduce(column), np.fmax.reduce(column)
        if required and not low < high:
            raise TrainingError(f"“{finding.label}” is required, but it does not vary among these cases.")
        if finding.name not in options.excluded and (low < high or (low == high and finding.name in kept)):
            names.append(finding.name)
            any_varies |= low < high
    if not any_varies:
        raise TrainingError("No finding is usable: each is excluded, empty, or the same in every case.")
    return names
