"""Trains a model with nested validation, in steps that any worker can take in any order.

Step 0 trains the model itself. Each later step repeats all of that without one fold, and scores the fold.
`coronary` says that the outcome is coronary disease, to which the chain and the clinical rules apply.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from importlib import import_module
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from predictor.clinical import archive
from predictor.clinical.archive import Arrays
from predictor.clinical.cases import Cases, Floats, Ints
from predictor.clinical.chain import ChainSettings, Start
from predictor.clinical.decision import RULE_INPUTS
from predictor.learning import chain_fitting
from predictor.learning.chain_scorer import ChainScorer, scorer_for
from predictor.learning.kernel.threads import begin
from predictor.learning.knn import storage
from predictor.learning.knn.classifier import Classifier
from predictor.learning.learner import Learner
from predictor.learning.options import TrainingError, TrainingOptions
from predictor.learning.outputs import Performance
from predictor.learning.selection.search import OnGeneration
from predictor.learning.stored import StoredModel
from predictor.learning.validation import baselines, metrics
from predictor.learning.validation.evaluation import Scored, evaluate, in_row_order, predict
from predictor.learning.validation.missing_findings import FoldModels
from predictor.learning.validation.report import Validation

FORMAT = 3  # of a step's result
BASELINES = ("paper_knn", "logistic")
BASELINE_PASSES = 20  # about how often a baseline reads each value


class Fold(NamedTuple):
    """What was learned without one fold, and what that said of the fold's patients."""

    names: list[str]
    chain: ChainSettings | None
    predictions: Arrays


class HeldOut(NamedTuple):
    """Each validated case, as scored by the fold that did not see it."""

    rows: Ints  # positions in the run's cases
    folds: Ints
    probabilities: Floats  # row by class
    bands: Ints | None  # by row, a position in `diagnosis.BANDS`; None unless the outcome is coronary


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
    """Limits BLAS to one thread, as its spinning threads slow small matrices on a busy machine."""
    with _thread_pools().limit(limits=1):
        yield


def plan(cases: Cases, options: TrainingOptions, *, coronary: bool = False) -> int:
    """Returns the number of validation folds. Raises TrainingError if no model can be trained."""
    return Learner(cases, options, coronary=coronary).design.fold_count


@_algebra_on_one_thread()
def run_step(
    cases: Cases, options: TrainingOptions, step: int, on_generation: OnGeneration, *, coronary: bool = False
) -> bytes:
    """Runs one step. `on_generation` is also called between fits, so that it can cancel them."""
    learner = Learner(cases, options, coronary=coronary)
    known, unseen = _split(learner, step - 1)
    candidates = learner.design.candidates
    # The baselines are fitted on another core meanwhile, as much of the model's own fitting uses only one.
    cost = known.values.size * BASELINE_PASSES if step else 0
    logistic = begin(
        lambda: baselines.logistic(known.columns(candidates), unseen.columns(candidates).values), cost
    )
    selected = learner.select(known, on_generation)
    names, history = selected.names, selected.history
    if step == 0 and not selected.found_any and learner.start != "guideline":
        raise TrainingError(
            "The search found no finding that is related to the outcome. Check that the right column "
            "is the outcome, or add more cases."
        )
    paper_knn = begin(lambda: baselines.paper_knn(known.columns(names), unseen.columns(names).values), cost)
    classifier = learner.classifier(known if step else learner.cases, selected)
    chain = learner.chain(known, classifier, lambda *_: on_generation(1, history))
    header = {"names": names, "chain": chain and chain.to_json()}
    if step == 0:
        stored = np.frombuffer(storage.to_bytes(classifier), np.uint8)
        return archive.pack(FORMAT, {**header, "history": history}, {"classifier": stored})

    predictions = predict(scorer_for(classifier, chain, coronary=coronary), unseen)
    for name, baseline in zip(BASELINES, (paper_knn, logistic), strict=True):
        on_generation(1, history)
        predictions[name] = baseline()
    return archive.pack(FORMAT, header, predictions)


@_algebra_on_one_thread()
def finish(
    cases: Cases,
    options: TrainingOptions,
    results: Sequence[bytes],
    *,
    coronary: bool = False,
    checkpoint: Callable[[], None] = lambda: None,
) -> Trained:
    """Builds the model from the steps' results, which are in the steps' order.

    `checkpoint` is called between fits, and may cancel.
    """
    learner = Learner(cases, options, coronary=coronary)
    (final, arrays), *others = steps = [archive.unpack(result, FORMAT) for result in results]
    if any(header["format"] < FORMAT for header, _ in steps):
        raise TrainingError("This run began before an upgrade. Start it again.")
    classifier = storage.from_bytes(arrays.pop("classifier").tobytes())
    folds = [Fold(header["names"], ChainSettings.from_json(header["chain"]), each) for header, each in others]
    trained = _validated(learner, classifier, ChainSettings.from_json(final["chain"]), folds, checkpoint)
    trained.report["history"] = final["history"]
    return trained


def train(cases: Cases, options: TrainingOptions, *, coronary: bool = False) -> Trained:
    """Does the whole run in this process."""
    steps = range(plan(cases, options, coronary=coronary) + 1)
    results = [run_step(cases, options, step, lambda *_: None, coronary=coronary) for step in steps]
    return finish(cases, options, results, coronary=coronary)


@_algebra_on_one_thread()
def restart(
    classifier: Classifier,
    cases: Cases,
    options: TrainingOptions,
    start: Start,
    checkpoint: Callable[[], None] = lambda: None,
) -> Trained:
    """Puts a trained coronary classifier into the published chain with this start, and validates that.

    `cases` and `options` are those that it was trained with. Its report has no baselines or search history,
    which are as they were. The guideline is for a clinic, and these cases may have far more disease. So under
    that start, the report is of the chain moved to their level, by an intercept that each fold fits.
    """
    learner, classifier = Learner(cases, options, coronary=True), classifier.recalibrated(None)

    def settings(fitted: Classifier, known: Cases) -> ChainSettings:
        return chain_fitting.beside_guideline(fitted, known) if start == "guideline" else ChainSettings(start)

    folds, as_given = [], []
    for fold in range(learner.design.fold_count):
        known, unseen = _split(learner, fold)
        selected = learner.select(known, lambda *_: checkpoint())
        fitted = learner.classifier(known, selected)
        scorer = ChainScorer(fitted, chain := settings(fitted, known))
        folds.append(Fold(selected.names, chain, predict(scorer, unseen)))
        unmoved = scorer.with_settings(replace(chain, recalibration=None))
        told = unmoved.score(scorer.columns(unseen.findings, unseen.values))
        as_given.append({"probabilities": told.scores.probabilities, "bands": told.diagnoses})
    chain = replace(settings(classifier, learner.cases), recalibration=None)
    trained = _validated(learner, classifier, chain, folds, checkpoint)
    held_out = trained.held_out._replace(**in_row_order(as_given, learner.design.folds))
    return trained._replace(held_out=held_out)


def _split(learner: Learner, fold: int) -> tuple[Cases, Cases]:
    """Returns the validated cases outside a fold, and those in it."""
    rows, held_out = learner.design.rows, learner.design.folds == fold
    return learner.cases.rows(rows[~held_out]), learner.cases.rows(rows[held_out])


def _validated(
    learner: Learner,
    classifier: Classifier,
    chain: ChainSettings | None,
    folds: Sequence[Fold],
    checkpoint: Callable[[], None],
) -> Trained:
    design, cases = learner.design, learner.cases.rows(learner.design.rows)
    predicted = in_row_order([fold.predictions for fold in folds], design.folds)
    others = {name: predicted.pop(name) for name in BASELINES if name in predicted}
    report: Validation = {
        **evaluate(Scored(cases, classifier.cases.findings, **predicted)),
        "baselines": {name: metrics.summarise(cases.outcomes, each) for name, each in others.items()},
        "chosen": {name: sum(name in fold.names for fold in folds) for name in learner.searched},
        "folds": design.fold_count,
        "history": [],
        "k": classifier.k,
        "outliers": classifier.outliers,
        "sample": len(design.rows) if len(design.rows) < len(learner.cases) else None,
    }

    def fit(fold_cases: Cases) -> Classifier:
        checkpoint()
        return Classifier.fit(fold_cases, learner.options, directed=learner.coronary)

    own = classifier.cases.names
    read = [
        each.name for each in cases.findings if chain and each.known and each.name in RULE_INPUTS - {*own}
    ]
    fold_models = FoldModels.prepare(
        cases.columns([*own, *read]),
        design.folds,
        [[name for name in own if name in fold.names] for fold in folds],
        fit,
        [fold.chain for fold in folds],
        Performance(*(report["metrics"][name] or 0 for name in ("accuracy", "auc", "brier"))),
    )
    held_out = HeldOut(
        learner.rows[design.rows], design.folds, predicted["probabilities"], predicted.get("bands")
    )
    return Trained(StoredModel(classifier, fold_models, chain), report, held_out)
