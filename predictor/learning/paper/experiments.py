"""Runs Jabbar's (2017) experiments as it did: on WEKA's folds, after selecting on all rows."""

from dataclasses import replace

import numpy as np

from predictor.clinical import statlog
from predictor.clinical.cases import Cases, Floats
from predictor.clinical.finding import NO_YES, Finding, Option
from predictor.clinical.known import UCI_CODES
from predictor.learning import preparation
from predictor.learning.knn.classifier import Classifier
from predictor.learning.options import TrainingOptions
from predictor.learning.paper.weka_folds import weka_folds
from predictor.learning.selection.cfs import CFS
from predictor.learning.selection.search import select

PAPER = TrainingOptions(fitness="cfs", classifier="paper_knn")
# The columns that WEKA's IQR filter appends, in its order.
FLAGS = {"Outlier": preparation.OUTLIER_FACTOR, "ExtremeValue": preparation.EXTREME_FACTOR}


def statlog_as_numbers() -> Cases:
    """Returns the Statlog cases as the paper's file has them, with every finding a number in UCI's codes."""
    cases = statlog.load()
    for name, codes in UCI_CODES.items():
        column = cases.values[:, cases.names.index(name)]
        column[:] = np.take(codes, column.astype(np.int64))
    return replace(cases, findings=tuple(Finding(finding.name, finding.label) for finding in cases.findings))


def filled(cases: Cases) -> Cases:
    return replace(
        cases, values=preparation.fill(cases.values, preparation.fill_values(cases.values, cases.levels))
    )


def normalised(cases: Cases) -> Cases:
    return replace(
        cases, values=preparation.normalise(cases.values, cases.levels, *preparation.ranges(cases.values))
    )


def selected(cases: Cases, search: str = "pso") -> Cases:
    fitness = CFS(cases.values, cases.levels, cases.outcomes)
    subset = select(fitness, np.zeros(len(cases.findings), bool), replace(PAPER, search=search)).subsets[0]
    return cases.columns(name for name, chosen in zip(cases.names, subset, strict=True) if chosen)


def with_flag_as_class(cases: Cases, flag: str = "ExtremeValue") -> Cases:
    """Returns the IQR filter's output with one of its flags as the class, and the real class as a finding."""
    flags = {
        name: preparation.outlying_rows(
            cases.values, preparation.iqr_fences(cases.values, cases.levels, factor)
        )
        for name, factor in FLAGS.items()
    }
    outcomes = np.array(flags.pop(flag), np.int64)
    findings = (
        *cases.findings,
        Finding("class", "Class", "category", tuple(Option(name, name) for name in cases.classes)),
        *(Finding(name, name, "boolean", NO_YES) for name in flags),
    )
    values = np.column_stack([cases.values, cases.outcomes, *flags.values()]).astype(np.float64)
    return Cases(findings, values, tuple(option.name for option in NO_YES), outcomes)


def cross_validated(cases: Cases, most_k: int, options: TrainingOptions = PAPER) -> Floats:
    """Returns cross-validated probabilities, case by class.

    As with IBk's `crossValidate`, each fold picks its k up to `most_k` by leave-one-out.
    """
    folds = weka_folds(cases.outcomes)
    # A tied vote goes to WEKA's first class but to the classifier's last, so it is given them in reverse.
    cases = replace(cases, classes=cases.classes[::-1], outcomes=len(cases.classes) - 1 - cases.outcomes)
    probabilities = np.empty((len(cases), len(cases.classes)))
    for fold in np.unique(folds):
        classifier = Classifier.fit(cases.rows(folds != fold), options, most_k=most_k)
        probabilities[folds == fold] = classifier.probabilities(cases.values[folds == fold])
    return probabilities[:, ::-1]


def accuracy(cases: Cases, most_k: int, options: TrainingOptions = PAPER) -> float:
    """Returns the cross-validated accuracy, as a percentage."""
    return 100 * float(np.mean(cross_validated(cases, most_k, options).argmax(axis=1) == cases.outcomes))
