"""Each fold's model is kept, so that cross-validation can be repeated without some findings.

Each fold has its own small model, which never saw that fold. It may use a finding only if the fold's own
search chose it and the patient has it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np

from predictor.clinical.cases import Bools, Cases, Floats, Ints
from predictor.clinical.chain import ChainSettings
from predictor.learning.chain_scorer import scorer_for
from predictor.learning.folds import stratified_sample
from predictor.learning.knn.classifier import Classifier
from predictor.learning.outputs import Performance
from predictor.learning.scorers import Scorer
from predictor.learning.validation.metrics import headline

# A new pattern is validated while a clinician waits, so the cases are bounded, and further if they are wide.
MOST_CASES, MOST_VALUES = 1000, 50_000


@dataclass(frozen=True)
class FoldModels:
    cases: Cases  # with the model's own findings, and then any others that its chain reads
    folds: Ints
    classifiers: tuple[Classifier, ...]  # by fold
    chains: tuple[ChainSettings | None, ...]  # by fold
    complete: Performance  # the nested validation's own figures

    @classmethod
    def prepare(
        cls,
        cases: Cases,
        folds: Ints,
        selections: Sequence[Sequence[str]],
        fit: Callable[[Cases], Classifier],
        chains: Sequence[ChainSettings | None],
        complete: Performance,
    ) -> Self:
        """Fits each fold's model. `selections` are the findings that each fold's search chose."""
        size = min(MOST_CASES, MOST_VALUES // len(cases.findings))
        one_of_each_fold = np.unique(folds, return_index=True)[1]
        rows = np.union1d(stratified_sample(cases.outcomes, size, seed=0, least=2), one_of_each_fold)
        cases, folds = replace(cases.rows(rows), untested=np.empty(0)), folds[rows]
        classifiers = tuple(
            fit(cases.rows(folds != fold).columns(chosen)) for fold, chosen in enumerate(selections)
        )
        return cls(cases, folds, classifiers, tuple(chains), complete)

    @cached_property
    def _scorers(self) -> list[tuple[Scorer, Floats]]:
        """Returns each fold's scorer, with that fold's patients in its columns."""
        # Only the probabilities are wanted, and without a chain those are the same for any outcome.
        scorers = [
            scorer_for(*each, coronary=False) for each in zip(self.classifiers, self.chains, strict=True)
        ]
        return [
            (scorer, scorer.columns(self.cases.findings, self.cases.values[self.folds == fold]))
            for fold, scorer in enumerate(scorers)
        ]

    def without(self, missing: Bools) -> Performance:
        hidden = set(compress(self.cases.names, missing))
        probabilities = np.empty((len(self.cases), len(self.cases.classes)))
        for fold, (scorer, patients) in enumerate(self._scorers):
            lacking = [finding.name in hidden for finding in scorer.findings]
            probabilities[self.folds == fold] = scorer.probabilities(np.where(lacking, np.nan, patients))
        accuracy, auc, brier = (
            value or 0 for value, _ in headline(self.cases.outcomes, probabilities).values()
        )
        # The findings on offer were chosen from all the cases, which can flatter them. The nested figures
        # have no such bias, and knowing less is never claimed to beat them.
        best = self.complete
        return Performance(min(accuracy, best.accuracy), min(auc, best.auc), max(brier, best.brier))
