"""Stores versions, finds them, and erases what they hold of a withdrawn dataset."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import cast

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from predictor import jobs
from predictor.clinical.cases import Incompatible, merged
from predictor.clinical.known import KNOWN
from predictor.learning.options import TrainingOptions
from predictor.learning.recalibration import for_prevalence
from predictor.learning.stored import StoredModel
from predictor.learning.validation.report import Validation
from predictor.models import Activation, Blob, Dataset, DiagnosticModel, Job, TrainingRun, User, Version
from predictor.models.job import JobStatus
from predictor.models.version import LogOddsLine
from predictor.services import audit
from predictor.services.audit import Action
from predictor.services.datasets import datasets
from predictor.services.errors import Conflict, Invalid, NotFound
from predictor.services.versions.held_out import HeldOutScores

WITHDRAWN = "One of its datasets was withdrawn."
MOST_ROWS_HERE = 5000  # a test or recalibration of up to this many patients is done while the admin waits


@dataclass(frozen=True)
class NewVersion:
    """A new version is one that is worked out and not yet stored. `Version` explains its fields."""

    datasets: Sequence[Dataset]
    options: TrainingOptions
    stored: StoredModel
    report: Validation
    held_out: HeldOutScores | None
    backwards: list[str]
    population: str
    prevalence: float | None = None
    calibration_dataset: Dataset | None = None
    replaces: Version | None = None
    direction_checked: bool = True


def models_for(user: User) -> QuerySet[DiagnosticModel]:
    """Returns the models that a user may see. A clinician sees only those with a live version."""
    trained = (
        DiagnosticModel.objects.filter(latest_number__gt=0)
        .select_related("live_version__model")
        .annotate(has_served=Exists(Activation.objects.filter(version__model=OuterRef("pk"))))
    )
    return trained if user.is_admin else trained.filter(live_version__isnull=False)


def without_reports() -> QuerySet[Version]:
    """Returns all versions without their large fields, for lists that only name them."""
    return Version.objects.select_related("model").defer("report", "columns", "comparisons", "options")


def visible_to(user: User) -> QuerySet[Version]:
    """Returns the versions that a user may see. A clinician sees those that are or were live."""
    stored = Version.objects.select_related("model", "trained_by")
    return stored if user.is_admin else stored.filter(pk__in=Activation.objects.values("version"))


def find(*, user: User, model_name: str, number: int) -> Version:
    if version := visible_to(user).filter(model__name=model_name, number=number).first():
        return version
    raise NotFound("There is no such version.")


def with_same_cases(version: Version) -> list[Version]:
    """Returns the version, and then every other with its cases, findings and kind of vote, newest first.

    They may have come from a recalibration, from retraining, or from the same file under another name.
    """
    same = Version.objects.filter(fingerprint=version.fingerprint, outcome_name__iexact=version.outcome_name)
    others = same.filter(coronary=version.coronary).exclude(pk=version.pk)
    return [version, *others.select_related("model").order_by("-pk")]


def identical_to(version: Version) -> list[Version]:
    """Returns the version, and then every other that is the same model under another number."""
    return [each for each in with_same_cases(version) if each.calibrated_like(version)]


def require_usable(version: Version) -> None:
    """Raises Conflict if the version can no longer be made live, tested or built on."""
    if version.barred:
        raise Conflict(version.barred)


def needs_no_worker(version: Version, dataset: Dataset | None) -> bool:
    """Says whether a test or recalibration is small enough to be done within the request."""
    return version.rows + (dataset.rows if dataset else 0) <= MOST_ROWS_HERE


def check_fit(model: DiagnosticModel, chosen: Sequence[Dataset]) -> None:
    """Raises Invalid unless these datasets have the model's outcome, and give its names the same meanings."""
    if earlier := model.versions.first():
        datasets.check_same_outcome(earlier, chosen[0])
    try:
        merged([*model.findings, *(finding for dataset in chosen for finding in dataset.findings)])
    except Incompatible as error:
        raise Invalid(
            f"These cases do not fit the earlier versions of {model}. {error} Clients would send the wrong "
            "values, so upload the file again with that column changed or left out, or train a new model.",
            field="dataset",
        ) from error


def add(
    *, user: User | None, model: DiagnosticModel, new: NewVersion, recalibrated_from: Version | None = None
) -> Version:
    """Stores a model's next version, which is not live. Call it inside a transaction."""
    model = DiagnosticModel.objects.select_for_update().get(pk=model.pk)
    needed = {dataset.pk for dataset in (*new.datasets, new.calibration_dataset) if dataset}
    if datasets.ready().filter(pk__in=needed).count() < len(needed):
        raise Conflict(WITHDRAWN)
    check_fit(model, new.datasets)
    model.latest_number += 1
    model.save()
    version = Version(
        model=model,
        number=model.latest_number,
        options=asdict(new.options),
        trained_by=user,
        coronary=new.datasets[0].coronary,
        outcome_name=new.datasets[0].outcome_name,
        report=new.report,
        stored=Blob.objects.create(content=new.stored.to_bytes()),
        held_out=Blob.objects.create(content=new.held_out.to_bytes()) if new.held_out else None,
        backwards=new.backwards,
        direction_checked=new.direction_checked,
        fingerprint=new.stored.fingerprint(),
        population=new.population,
        prevalence=new.prevalence,
        calibration_dataset=new.calibration_dataset,
        calibration=_calibration(new.stored),
        start=new.stored.chain.start if new.stored.chain else "",
        recalibrated_from=recalibrated_from,
        replaces=new.replaces,
    )
    version.describe(new.stored.classifier.cases)
    version.save()
    version.datasets.set(new.datasets)
    audit.record(user, Action.RECALIBRATED if recalibrated_from else Action.TRAINED, version)
    return version


def add_with_source(
    *, user: User | None, model: DiagnosticModel, new: NewVersion, plain: NewVersion
) -> Version:
    """Stores a version that was recalibrated from `plain`, which is not stored yet.

    If its report is on another dataset, the validation on its own cases needs a version of its own.
    """
    source = add(user=user, model=model, new=plain) if new.calibration_dataset else None
    return add(user=user, model=model, new=new, recalibrated_from=source)


def _calibration(stored: StoredModel) -> LogOddsLine | None:
    """Returns the intercept and weights that move a model from its own vote, or the published chain."""
    line, chain = stored.classifier.calibration, stored.chain
    if chain and chain.recalibration:
        return cast(LogOddsLine, chain.recalibration._asdict())
    if chain and chain.prevalence:
        line = for_prevalence(stored.classifier.prevalence, chain.prevalence)
    return LogOddsLine(intercept=line.intercept, slope=line.slope) if line else None


def invalidate_findings(dataset: Dataset) -> None:
    """Makes every process read again the findings that this dataset adds to its models."""
    DiagnosticModel.objects.filter(versions__datasets=dataset).update(revision=F("revision") + 1)


def erase(dataset: Dataset) -> None:
    """Erases what versions and runs hold of a dataset. Call it inside the transaction that withdraws it."""
    # Ending the runs and locking the models keeps a version from being stored or made live meanwhile.
    runs = TrainingRun.objects.filter(Q(datasets=dataset) | Q(calibration_dataset=dataset))
    for job in Job.objects.filter(trainingrun__in=runs).order_by("pk"):
        jobs.end(job, JobStatus.FAILED, WITHDRAWN)
    Job.objects.filter(trainingrun__in=runs, status=JobStatus.FAILED).update(error=WITHDRAWN)
    live = [model.live_version_id for model in DiagnosticModel.objects.select_for_update()]
    if version := dataset.versions.filter(pk__in=[pk for pk in live if pk]).first():
        raise Conflict(
            f"{version} is live and uses this dataset. Make another version live first, or retire the model."
        )
    invalidate_findings(dataset)
    for activation in Activation.objects.exclude(overridden=[]):  # a concern names the dataset of its test
        renamed = [each.replace(f"“{dataset}”", "a withdrawn dataset") for each in activation.overridden]
        Activation.objects.filter(pk=activation.pk).update(overridden=renamed)
    # A recalibration keeps two numbers, which say nothing of any patient. Only its patients' scores must go.
    Blob.erase(*Version.objects.filter(calibration_dataset=dataset).values_list("held_out", flat=True))
    for version in dataset.versions.all():
        Blob.erase(version.stored_id, version.held_out_id)
        report = version.report
        Version.objects.filter(pk=version.pk).update(
            columns=[finding.to_json() for finding in version.findings if finding.known],
            missing=_known(version.missing),
            report={**report, "chosen": _known(report["chosen"]), "missing": _known(report["missing"])},
            options=_with_known_names(version.options),
            counts=version.counts if version.activations.exists() else _unnamed(version),
        )
    for run in dataset.runs.all():
        kept = [name for name in run.kept if name in KNOWN]
        TrainingRun.objects.filter(pk=run.pk).update(options=_with_known_names(run.options), kept=kept)


def _known(by_finding: Mapping[str, float]) -> dict[str, float]:
    return {name: figure for name, figure in by_finding.items() if name in KNOWN}


def _with_known_names(options: Mapping[str, object]) -> dict[str, object]:
    """Removes a file's own column names from the options that list findings."""
    return {
        option: [name for name in value if name in KNOWN] if isinstance(value, list) else value
        for option, value in options.items()
    }


def _unnamed(version: Version) -> list[list[str | int]]:
    """Returns the class counts without the classes' names, which came from the file unless it is coronary."""
    if version.coronary:
        return version.counts
    return [[f"Outcome {number}", count] for number, (_, count) in enumerate(version.counts, 1)]
