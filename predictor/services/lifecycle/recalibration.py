"""Recalibration fits a version's estimates to other patients, and keeps its cases and findings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from predictor.clinical.cases import Bools, Cases
from predictor.clinical.chain import ChainSettings, Start
from predictor.learning import chain_fitting
from predictor.learning import recalibration as log_odds
from predictor.learning import training as pipeline
from predictor.learning.chain_scorer import ChainScorer
from predictor.learning.folds import duplicate_groups, stratified_folds
from predictor.learning.options import TrainingError
from predictor.learning.scorers import Scorer
from predictor.learning.stored import StoredModel
from predictor.learning.validation.evaluation import (
    Scored,
    evaluate,
    in_row_order,
    predict,
    why_inconclusive_on,
)
from predictor.models import Dataset, Version
from predictor.services.datasets import datasets
from predictor.services.errors import Conflict, Invalid
from predictor.services.evaluation import unseen_patients
from predictor.services.versions import serving, versions
from predictor.services.versions.held_out import HeldOutScores
from predictor.services.versions.versions import NewVersion

PREVALENCES = (0.005, 0.95)
LONGEST_POPULATION = 500
CLINIC_POPULATION = "Patients of a chest-pain clinic"

OnProgress = Callable[[float], None]


@dataclass(frozen=True)
class Target:
    """A target is what a version is recalibrated to: a prevalence, a dataset, or the guideline's start."""

    prevalence: float | None = None
    dataset: Dataset | None = None
    population: str = ""  # by default the dataset's own, a chest-pain clinic, or else just the prevalence
    start: str = ""  # "guideline", or empty

    def __bool__(self) -> bool:
        return bool(self.prevalence or self.dataset or self.start)


CHEST_PAIN_CLINIC = Target(start="guideline", population=CLINIC_POPULATION)


def check(version: Version, target: Target) -> None:
    """Refuses a recalibration that cannot succeed, before any run is stored for it."""
    versions.require_usable(version)
    if len(version.outcome.classes) != 2:
        raise Conflict("Only a model of two outcomes can be recalibrated.")
    if sum(map(bool, (target.prevalence, target.dataset, target.start))) != 1:
        raise Invalid("Give one of a prevalence, a dataset or a start.", field="prevalence")
    if target.start and not version.takes_chain:
        raise Invalid("Only a clinical KNN of coronary disease can start from the guideline.", field="start")
    if target.dataset:
        datasets.require_ready(target.dataset)
        datasets.check_same_outcome(version, target.dataset)
        scorer, seen = serving.load(version).scorer, list(version.datasets.all())
        _patients_to_fit(scorer, seen, target.dataset, chained=version.takes_chain)


def target_of(version: Version) -> Target:
    """Returns the target that a version was recalibrated to, which retraining on its datasets keeps."""
    if version.calibration_dataset and not version.calibration_dataset.withdrawn_at:
        return Target(dataset=version.calibration_dataset, population=version.population)
    if version.prevalence:
        return Target(version.prevalence, population=version.population)
    return replace(CHEST_PAIN_CLINIC, population=version.population) if version.shifted else Target()


def apply(new: NewVersion, target: Target, on_progress: OnProgress) -> NewVersion:
    """Recalibrates a version in place of any earlier calibration. `new` has its own cases' validation."""
    chained = new.datasets[0].coronary and new.options.classifier != "paper_knn"
    if target.dataset:
        if chained and not new.stored.chain:
            new = with_start(new, "cases", on_progress)
        return _to_dataset(new, target.dataset, target.population, on_progress)
    if target.start:
        new = with_start(new, "guideline", on_progress)
        return replace(new, population=target.population or CLINIC_POPULATION)
    assert target.prevalence is not None
    if chained:
        new = with_start(new, "cases", on_progress)
        stored = new.stored.with_chain(ChainSettings("cases", target.prevalence))
    else:
        stored = new.stored.recalibrated(
            log_odds.for_prevalence(new.stored.classifier.prevalence, target.prevalence)
        )
    population = target.population or f"Patients of whom {target.prevalence * 100:.3g}% have the outcome"
    held_out = new.held_out and replace(new.held_out, bands=None)  # they were the diagnoses before the shift
    return replace(new, stored=stored, held_out=held_out, prevalence=target.prevalence, population=population)


def with_start(new: NewVersion, start: Start, on_progress: OnProgress) -> NewVersion:
    """Puts the same coronary cases in the published chain with this start, and validates it if new."""
    if (chain := new.stored.chain) and chain.start == start and not chain.recalibration:
        return new
    cases, dataset_ids, rows = datasets.pooled(tuple(new.datasets))
    try:
        trained = pipeline.restart(new.stored.classifier, cases, new.options, start, lambda: on_progress(0))
    except TrainingError as error:
        raise Invalid(str(error), field="dataset") from error
    validated, _, probabilities, bands = trained.held_out
    return replace(
        new,
        stored=trained.model,
        report={**trained.report, "baselines": new.report["baselines"], "history": new.report["history"]},
        held_out=HeldOutScores(dataset_ids[validated], rows[validated], probabilities, bands),
    )


def _to_dataset(new: NewVersion, dataset: Dataset, population: str, on_progress: OnProgress) -> NewVersion:
    stored = new.stored if new.stored.chain else new.stored.recalibrated(None)
    scorer = stored.scorer(coronary=dataset.coronary)
    patients = _patients_to_fit(scorer, new.datasets, dataset, chained=bool(stored.chain))
    cases = patients.cases
    if stored.chain:
        fit = _chain_fitter(new, cases)
    else:
        fit = _line_fitter(stored, unseen_patients.score(scorer, cases, on_progress))

    # Each patient is judged by a recalibration that was fitted to the other folds.
    folds = stratified_folds(cases.outcomes, duplicate_groups(cases.values), log_odds.FOLDS, seed=1)
    by_fold = []
    for fold in np.unique(folds):
        on_progress(fold / log_odds.FOLDS)
        scorer = fit(folds != fold).scorer(coronary=dataset.coronary)
        by_fold.append(predict(scorer, cases.rows(folds == fold)))
    scored = Scored(cases, stored.classifier.cases.findings, **in_row_order(by_fold, folds))
    return replace(
        new,
        stored=fit(np.ones(len(cases), bool)),
        # The baselines were scored on the version's own cases, so they cannot stand beside these figures.
        report={**new.report, **evaluate(scored), "baselines": {}, "sample": None},
        held_out=HeldOutScores(
            np.full(len(cases), dataset.pk), patients.rows, scored.probabilities, scored.bands
        ),
        calibration_dataset=dataset,
        population=population or dataset.population,
    )


def _patients_to_fit(
    scorer: Scorer, seen: Sequence[Dataset], dataset: Dataset, *, chained: bool
) -> unseen_patients.Unseen:
    """Returns the dataset's new patients. Raises Invalid if they are too few, or too little is recorded."""
    patients = unseen_patients.select(scorer, seen, dataset)
    if reasons := why_inconclusive_on(patients.cases, scorer.classifier.cases.findings, chained=chained):
        raise Invalid(f"This dataset cannot recalibrate the version. {' '.join(reasons)}", field="dataset")
    return patients


def _chain_fitter(new: NewVersion, cases: Cases) -> Callable[[Bools], StoredModel]:
    """Returns a function that fits the chain to the chosen cases, starting from its published figures."""
    stored, classifier = new.stored, new.stored.classifier
    assert stored.chain
    published = ChainSettings(stored.chain.start, overlap=stored.chain.overlap)
    if published.start == "cases" and chain_fitting.choose_start(cases) == "guideline":
        published = chain_fitting.beside_guideline(classifier, datasets.pooled(tuple(new.datasets))[0])
    scorer = ChainScorer(classifier, replace(published, recalibration=None))
    return lambda chosen: stored.with_chain(chain_fitting.to_other_patients(scorer, cases.rows(chosen)))


def _line_fitter(stored: StoredModel, scored: Scored) -> Callable[[Bools], StoredModel]:
    """Returns a function that fits an intercept and a slope to the chosen cases."""
    outcomes, probabilities = scored.cases.outcomes, scored.probabilities
    with_slope = log_odds.allows_slope(outcomes)
    return lambda chosen: stored.recalibrated(
        log_odds.fit(outcomes[chosen], probabilities[chosen], with_slope)
    )
