"""A training run with nested validation, as steps that any worker can take in any order.

Step 0 trains the model itself. Each later step repeats all of that without one fold, and scores the fold.
`coronary` says that the outcome is coronary disease, to which the known findings' directions apply.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from predictor.clinical import archive
from predictor.clinical.cases import Bools, Cases, Floats, Ints
from predictor.learning.answers import Performance
from predictor.learning.kernel.threads import begin
from predictor.learning.knn import storage
from predictor.learning.knn.classifier import Classifier
from predictor.learning.options import TrainingError, TrainingOptions
from predictor.learning.selection.search import History, OnGeneration, fitness_of, select
from predictor.learning.stored import StoredModel
from predictor.learning.validation import baselines, metrics
from predictor.learning.validation.design import Design
from predictor.learning.validation.evaluation import Scored, evaluate
from predictor.learning.validation.missing_findings import FoldModels
from predictor.learning.validation.report import Validation

FORMAT = 2  # of a step's result
# A coronary model has these whatever the search finds, unless they are excluded or never recorded. Even one
# that does not vary stays, so that a model of men alone knows that it has no case like a woman.
ALWAYS_KEPT = ("age", "sex", "chest_pain")
BASELINES = ("paper_knn", "logistic")
BASELINE_PASSES = 20  # about how often a baseline reads each value


class HeldOut(NamedTuple):
    """Each validated case, as scored by the fold that did not see it."""

    rows: Ints  # positions in the run's cases
    folds: Ints
    probabilities: Floats  # row by class


class Trained(NamedTuple):
    model: StoredModel
    report: Validation
    held_out: HeldOut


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
def run_step(
    cases: Cases, options: TrainingOptions, step: int, on_generation: OnGeneration, *, coronary: bool = False
) -> bytes:
    """`on_generation` is also called between the fits that follow the search, so that it can cancel them."""
    design = Design.of(cases, options, ALWAYS_KEPT if coronary else ())
    held_out = design.folds == step - 1
    known, unseen = design.candidates.rows(~held_out), design.candidates.rows(held_out)
    # The baselines are fitted on another core meanwhile, as much of the model's own fitting uses only one.
    cost = known.values.size * BASELINE_PASSES if step else 0
    logistic = begin(lambda: baselines.logistic(known, unseen.values), cost)
    subsets, history = _search(known, design.required, options, on_generation)
    if step == 0 and not subsets.any():
        raise TrainingError(
            "The search found no finding that is related to the outcome. Check that the right column "
            "is the outcome, or add more cases."
        )
    subsets = subsets | [coronary and finding.name in ALWAYS_KEPT for finding in known.findings]
    used = np.flatnonzero(subsets.any(axis=0))
    names, members = [known.findings[at].name for at in used], subsets[:, used]

    if step == 0:
        classifier = Classifier.fit(cases.columns(names), options, members, directed=coronary)
        stored = np.frombuffer(storage.to_bytes(classifier), np.uint8)
        return archive.pack(FORMAT, {"names": names, "history": history}, {"classifier": stored})

    chosen, patients = known.columns(names), unseen.values[:, used]
    paper_knn = begin(lambda: baselines.paper_knn(chosen, patients), cost)
    classifier = Classifier.fit(chosen, options, members, directed=coronary)
    if coronary:  # only there is a patient ruled out, which one who is far from every case cannot be
        scores = classifier.score(patients)
        predictions: archive.Arrays = {"model": scores.probabilities, "far": scores.far}
    else:
        predictions = {"model": classifier.probabilities(patients), "far": np.zeros(len(patients), bool)}
    for name, baseline in zip(BASELINES, (paper_knn, logistic), strict=True):
        on_generation(1, history)
        predictions[name] = baseline()
    return archive.pack(FORMAT, {"names": names}, predictions)


@_algebra_on_one_thread()
def finish(
    cases: Cases,
    options: TrainingOptions,
    results: Sequence[bytes],
    *,
    coronary: bool = False,
    checkpoint: Callable[[], None] = lambda: None,
) -> Trained:
    """From each step's result, in the steps' order. `checkpoint` is called between fits, and may cancel."""
    design = Design.of(cases, options, ALWAYS_KEPT if coronary else ())
    (final, arrays), *folds = steps = [archive.unpack(result, FORMAT) for result in results]
    if any(header["format"] < FORMAT for header, _ in steps):
        raise TrainingError("This run began before an upgrade. Start it again.")
    classifier = storage.from_bytes(arrays.pop("classifier").tobytes())
    outcomes, unshuffled = design.candidates.outcomes, design.folds.argsort(kind="stable").argsort()
    predicted = {
        name: np.concatenate([predictions[name] for _, predictions in folds])[unshuffled]
        for name in ("model", "far", *BASELINES)
    }

    selections = [header["names"] for header, _ in folds]
    scored = Scored.of(
        cases.rows(design.rows),
        predicted["model"],
        predicted["far"],
        used=classifier.cases.findings,
        coronary=coronary,
        calibrated=options.classifier != "paper_knn",
    )
    report: Validation = {
        **evaluate(scored),
        "baselines": {name: metrics.summarise(outcomes, predicted[name]) for name in BASELINES},
        "chosen": {name: sum(name in names for names in selections) for name in design.candidates.names},
        "folds": design.fold_count,
        "history": final["history"],
        "k": classifier.k,
        "outliers": classifier.outliers,
        "sample": len(design.rows) if len(design.rows) < len(cases) else None,
    }

    def fit(fold_cases: Cases) -> Classifier:
        checkpoint()
        return Classifier.fit(fold_cases, options, directed=coronary)

    complete = Performance(*(report["metrics"][name] or 0 for name in ("accuracy", "auc", "brier")))
    candidates = design.candidates.columns(final["names"])
    model = StoredModel(classifier, FoldModels.prepare(candidates, design.folds, selections, fit, complete))
    return Trained(model, report, HeldOut(design.rows, design.folds, predicted["model"]))


def train(cases: Cases, options: TrainingOptions, *, coronary: bool = False) -> Trained:
    """The whole run, in this process."""
    steps = range(plan(cases, options) + 1)
    results = [run_step(cases, options, step, lambda *_: None, coronary=coronary) for step in steps]
    return finish(cases, options, results, coronary=coronary)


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
