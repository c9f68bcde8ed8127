"""Moving a version's estimates to other patients, with no new search and the same cases."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from predictor.learning import recalibration as log_odds
from predictor.learning.validation.evaluation import Scored, evaluate, why_inconclusive_on
from predictor.models import Dataset, Version
from predictor.services.datasets import datasets
from predictor.services.errors import Conflict, Invalid
from predictor.services.evaluation import unseen_patients
from predictor.services.versions import versions
from predictor.services.versions.held_out import HeldOutScores
from predictor.services.versions.versions import NewVersion

PREVALENCES = (0.005, 0.95)
LONGEST_POPULATION = 500


@dataclass(frozen=True)
class Target:
    """A stated prevalence, or a dataset whose outcomes show it."""

    prevalence: float | None = None
    dataset: Dataset | None = None
    population: str = ""  # by default the dataset's own, or else just the prevalence


# The prevalence at which the bundled model comes nearest to the ESC 2024 guideline's table.
CHEST_PAIN_CLINIC = Target(prevalence=0.1, population="Patients of a chest-pain clinic")


def check(version: Version, target: Target) -> None:
    versions.require_usable(version)
    if len(version.outcome.classes) != 2:
        raise Conflict("Only a model of two outcomes can be recalibrated.")
    if (target.prevalence is None) == (target.dataset is None):
        raise Invalid("Give either a prevalence or a dataset.", field="prevalence")
    if target.dataset:
        datasets.require_ready(target.dataset)
        datasets.check_same_outcome(version, target.dataset)


def setting_of(version: Version) -> Target | None:
    """What retraining on the same datasets keeps."""
    if version.calibration_dataset and not version.calibration_dataset.withdrawn_at:
        return Target(dataset=version.calibration_dataset, population=version.population)
    return Target(version.prevalence, population=version.population) if version.prevalence else None


def apply(new: NewVersion, target: Target, on_progress: Callable[[float], None]) -> NewVersion:
    """`new` has the validation of its own cases. Any calibration that it has is replaced."""
    if target.dataset:
        return _to_dataset(new, target.dataset, target.population, on_progress)
    assert target.prevalence is not None
    calibration = log_odds.for_prevalence(new.stored.classifier.prevalence, target.prevalence)
    return replace(
        new,
        stored=new.stored.recalibrated(calibration),
        prevalence=target.prevalence,
        population=target.population or f"Patients of whom {target.prevalence * 100:.3g}% have the outcome",
    )


def _to_dataset(
    new: NewVersion, dataset: Dataset, population: str, on_progress: Callable[[float], None]
) -> NewVersion:
    classifier = new.stored.recalibrated(None).classifier
    kind = {"coronary": dataset.coronary, "calibrated": new.options.classifier != "paper_knn"}
    patients = unseen_patients.score(classifier, new.datasets, dataset, **kind, on_progress=on_progress)
    cases, before = patients.scored.cases, patients.scored.probabilities
    if reasons := why_inconclusive_on(patients.scored):
        raise Invalid(f"“{dataset}” cannot recalibrate this version. {' '.join(reasons)}", field="dataset")
    after = log_odds.cross_validated(cases.outcomes, before, cases.values)
    evaluation = evaluate(Scored.of(cases, after, patients.far, used=classifier.cases.findings, **kind))
    return replace(
        new,
        stored=new.stored.recalibrated(log_odds.fit(cases.outcomes, before)),
        # The baselines were scored on the version's own cases, so they cannot stand beside these figures.
        report={**new.report, **evaluation, "baselines": {}, "sample": None},
        held_out=HeldOutScores(np.full(len(cases), dataset.pk), patients.rows, after),
        calibration_dataset=dataset,
        population=population or dataset.population,
    )
