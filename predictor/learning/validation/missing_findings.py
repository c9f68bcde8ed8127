"""Cross-validation kept with a model, so that it can be repeated for patients who lack some findings.

Each fold has its own small model, which never saw that fold. It may use a finding only if the fold's own
search chose it and the patient has it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from predictor.clinical.cases import Bools, Cases, Ints
from predictor.learning.answers import Performance
from predictor.learning.folds import stratified_sample
from predictor.learning.knn.classifier import Classifier
from predictor.learning.validation.metrics import headline

# A new pattern is validated while a clinician waits, so the cases are bounded, and further if they are wide.
MOST_CASES, MOST_VALUES = 1000, 50_000


@dataclass(frozen=True)
class FoldModels:
    cases: Cases
    folds: Ints
    classifiers: tuple[Classifier, ...]  # by fold
    complete: Performance  # the nested validation's own figures

    @classmethod
    def prepare(
        cls,
        cases: Cases,
        folds: Ints,
        selections: Sequence[Sequence[str]],
        fit: Callable[[Cases], Classifier],
        complete: Performance,
    ) -> Self:
        """`selections` are the findings that each fold's search chose."""
        size = min(MOST_CASES, MOST_VALUES // len(cases.findings))
        one_of_each_fold = np.unique(folds, return_index=True)[1]
        rows = np.union1d(stratified_sample(cases.outcomes, size, seed=0, least=2), one_of_each_fold)
        cases, folds = cases.rows(rows), folds[rows]
        classifiers = tuple(
            fit(cases.rows(folds != fold).columns(name for name in cases.names if name in chosen))
            for fold, chosen in enumerate(selections)
        )
        return cls(cases, folds, classifiers, complete)

    def without(self, missing: Bools) -> Performance:
        patients = np.where(missing, np.nan, self.cases.values)
        probabilities = np.empty((len(patients), len(self.cases.classes)))
        for fold, classifier in enumerate(self.classifiers):
            unseen, used = self.folds == fold, np.isin(self.cases.names, classifier.cases.names)
            probabilities[unseen] = classifier.probabilities(patients[np.ix_(unseen, used)])
        accuracy, auc, brier = (
            value or 0 for value, _ in headline(self.cases.outcomes, probabilities).values()
        )
        # The findings on offer were chosen from all the cases, which can flatter them. The nested figures
        # have no such bias, and knowing less is never claimed to beat them.
        best = self.complete
        return Performance(min(accuracy, best.accuracy), min(auc, best.auc), max(brier, best.brier))
