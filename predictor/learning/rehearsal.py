"""Cross-validation kept with a model, so that it can be repeated for patients who lack some findings.

Each fold has its own small model, which never saw that fold. It may use a finding only if the fold's own
search chose it and the patient has it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from predictor.clinical.archive import Arrays
from predictor.clinical.cases import Bools, Cases, Ints
from predictor.learning.answers import Performance
from predictor.learning.classifier import Classifier
from predictor.learning.folds import stratified_sample
from predictor.learning.metrics import headline
from predictor.learning.options import TrainingOptions

MOST_CASES = 1000


@dataclass(frozen=True)
class Rehearsal:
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
        options: TrainingOptions,
        figures: Mapping[str, Any],
    ) -> Self:
        rows = stratified_sample(cases.outcomes, MOST_CASES, options.seed, least=2)
        cases, folds = cases.rows(rows), folds[rows]
        classifiers = tuple(
            Classifier.fit(cases.rows(folds != fold).columns(n for n in cases.names if n in chosen), options)
            for fold, chosen in enumerate(selections)
        )
        return cls(
            cases, folds, classifiers, Performance(figures["accuracy"], figures["auc"], figures["brier"])
        )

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

    def state(self) -> tuple[dict[str, Any], Arrays]:
        arrays: Arrays = {"values": self.cases.values, "outcomes": self.cases.outcomes, "folds": self.folds}
        headers = []
        for fold, classifier in enumerate(self.classifiers):
            header, own = classifier.state()
            headers.append({"names": classifier.cases.names, "state": header})
            arrays |= in_folder(str(fold), own)
        return {"folds": headers, "complete": vars(self.complete)}, arrays

    @classmethod
    def from_state(cls, like: Cases, header: Mapping[str, Any], arrays: Arrays) -> Self:
        cases, folds = (
            Cases(like.findings, arrays["values"], like.classes, arrays["outcomes"]),
            arrays["folds"],
        )
        classifiers = tuple(
            Classifier.from_state(
                cases.rows(folds != fold).columns(own["names"]), own["state"], from_folder(str(fold), arrays)
            )
            for fold, own in enumerate(header["folds"])
        )
        return cls(cases, folds, classifiers, Performance(**header["complete"]))


def in_folder(folder: str, arrays: Arrays) -> Arrays:
    return {f"{folder}/{name}": array for name, array in arrays.items()}


def from_folder(folder: str, arrays: Arrays) -> Arrays:
    return {name.partition("/")[2]: array for name, array in arrays.items() if name.startswith(f"{folder}/")}
