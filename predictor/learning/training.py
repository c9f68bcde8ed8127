"""A training run with nested validation, as steps that any worker can take in any order.

Step 0 trains the model itself. Each later step repeats all of that without one fold, and scores the fold.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from predictor.clinical import archive
from predictor.clinical.cases import Bools, Cases
from predictor.clinical.known import KNOWN
from predictor.learning.knn.classifier import Classifier
from predictor.learning.options import TrainingError, TrainingOptions
from predictor.learning.selection.search import History, OnGeneration, fitness_of, select
from predictor.learning.stored import StoredModel, packed, unpacked
from predictor.learning.validation import baselines, metrics
from predictor.learning.validation.design import Design
from predictor.learning.validation.missing_findings import FoldModels

FORMAT = 1
BASELINES = ("paper_knn", "logistic")
AGE_BANDS = {"Under 50": (0, 50), "50 to 64": (50, 65), "65 and over": (65, np.inf)}


@cache
def _thread_pools() -> ThreadpoolController:
    import_module("sklearn.linear_model")  # only libraries that are already loaded are found
    return ThreadpoolController()


@contextmanager
def _algebra_on_one_thread() -> Iterator[None]:
    """The matrices are small, and BLAS's spinning threads make them far slower on a busy machine."""
    with _thread_pools().limit(limits=1):
        yield


def plan(cases: Cases, options: TrainingOptions) -> int:
    """The number of validation folds. Raises TrainingError if no model can be trained."""
    return Design.of(cases, options).fold_count


@_algebra_on_one_thread()
def run_step(cases: Cases, options: TrainingOptions, step: int, on_generation: OnGeneration) -> bytes:
    design = Design.of(cases, options)
    held_out = design.folds == step - 1
    known, unseen = design.candidates.rows(~held_out), design.candidates.rows(held_out)
    subsets, history = _search(known, design.required, options, on_generation)
    used = np.flatnonzero(subsets.any(axis=0))
    names = [known.findings[at].name for at in used]
    members = subsets[:, used] if options.classifier == "ensemble" and names else None

    if step == 0:
        if not names:
            raise TrainingError(
                "The search found no finding that is related to the outcome. Check that the right column "
                "is the outcome, or add more cases."
            )
        classifier = Classifier.fit(cases.columns(names), options, members)
        return archive.pack(FORMAT, {"names": names, "history": history}, {"classifier": packed(classifier)})

    chosen, patients = known.columns(names), unseen.values[:, used]
    predictions = {
        "model": Classifier.fit(chosen, options, members).probabilities(patients),
        "paper_knn": baselines.paper_knn(chosen, patients),
        "logistic": baselines.logistic(known, unseen.values),
    }
    return archive.pack(FORMAT, {"names": names}, predictions)


@_algebra_on_one_thread()
def finish(
    cases: Cases, options: TrainingOptions, results: Sequence[bytes]
) -> tuple[StoredModel, dict[str, Any]]:
    """The model and its report, from each step's result in the steps' order."""
    design = Design.of(cases, options)
    (final, arrays), *folds = (archive.unpack(result, FORMAT) for result in results)
    classifier = unpacked(arrays["classifier"])
    outcomes = design.candidates.outcomes
    predicted = {name: np.empty((len(outcomes), len(cases.classes))) for name in ("model", *BASELINES)}
    for fold, (_, predictions) in zip(range(design.fold_count), folds, strict=True):
        for name, probabilities in predictions.items():
            predicted[name][design.folds == fold] = probabilities

    selections = [header["names"] for header, _ in folds]
    report: dict[str, Any] = metrics.evaluate(outcomes, predicted["model"]) | {
        "baselines": {name: metrics.summarise(outcomes, predicted[name]) for name in BASELINES},
        "subgroups": [
            {"name": name, **metrics.summarise(outcomes[members], predicted["model"][members])}
            for name, members in _subgroups(cases.rows(design.rows))
            if members.any()
        ],
        "chosen": {name: sum(name in names for names in selections) for name in design.candidates.names},
        "folds": design.fold_count,
        "history": final["history"],
        "k": classifier.k,
        "outliers": classifier.outliers,
        "sample": len(design.rows) if len(design.rows) < len(cases) else None,
    }
    rehearsal = FoldModels.prepare(
        design.candidates.columns(final["names"]), design.folds, selections, options, report["metrics"]
    )
    return StoredModel(classifier, rehearsal), report


def train(cases: Cases, options: TrainingOptions) -> tuple[StoredModel, dict[str, Any]]:
    """The whole run, in this process."""
    steps = range(plan(cases, options) + 1)
    return finish(cases, options, [run_step(cases, options, step, lambda *_: None) for step in steps])


def _search(
    cases: Cases, required: Bools, options: TrainingOptions, on_generation: OnGeneration
) -> tuple[Bools, History]:
    """The best subset; or for an ensemble, the best few."""
    if options.search == "none":
        on_generation(1, [])
        return np.ones((1, len(required)), bool), []
    fitness = fitness_of(
        options.fitness, cases.values, cases.levels, cases.outcomes, options.seed, required=required
    )
    selection = select(fitness, required, options, on_generation)
    subsets = selection.subsets
    if options.classifier == "ensemble" and subsets[0].any():
        return subsets[subsets.any(axis=1)], selection.history
    return subsets[:1], selection.history


def _subgroups(cases: Cases) -> Iterator[tuple[str, Bools]]:
    for finding, column in zip(cases.findings, cases.values.T, strict=True):
        if finding.name == "sex":
            yield from ((option.label, column == code) for code, option in enumerate(finding.options))
        elif finding.name == "age" and finding.unit == KNOWN["age"].unit:
            yield from ((name, (column >= low) & (column < high)) for name, (low, high) in AGE_BANDS.items())
