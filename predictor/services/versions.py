"""Storing versions, and choosing which one is live."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

from django.db import transaction
from django.db.models import F, Q, QuerySet

from predictor import jobs
from predictor.clinical.cases import Incompatible, merged
from predictor.clinical.finding import Finding
from predictor.clinical.known import KNOWN
from predictor.learning.options import TrainingOptions
from predictor.learning.stored import StoredModel
from predictor.learning.validation.verdicts import likely_leak
from predictor.models import Activation, Blob, Dataset, DiagnosticModel, Job, TrainingRun, User, Version
from predictor.models.job import Status
from predictor.services import audit, datasets, serving
from predictor.services.audit import Action
from predictor.services.errors import Conflict, Invalid, NotFound


def models_for(user: User) -> QuerySet[DiagnosticModel]:
    """A clinician sees the models that have a live version."""
    trained = DiagnosticModel.objects.filter(latest_number__gt=0).select_related("live_version__model")
    return trained if user.is_admin else trained.filter(live_version__isnull=False)


def visible_to(user: User) -> QuerySet[Version]:
    """A clinician sees the versions that are or were live, since their own results name those."""
    stored = Version.objects.select_related("model", "trained_by")
    return stored if user.is_admin else stored.filter(pk__in=Activation.objects.values("version"))


def find(*, user: User, model_name: str, number: int) -> Version:
    if version := visible_to(user).filter(model__name=model_name, number=number).first():
        return version
    raise NotFound("There is no such version.")


def columns_with(model: DiagnosticModel, chosen: Sequence[Dataset]) -> list[Finding]:
    """The model's columns once it is trained from these too. Raises Invalid if they do not fit it."""
    if earlier := model.versions.first():
        datasets.check_same_outcome(earlier, chosen[0])
    new = [finding for dataset in chosen for finding in dataset.findings]
    try:
        return merged([*model.findings, *new])
    except Incompatible as error:
        raise Invalid(
            f"These cases do not fit the earlier versions of {model}. {error} Clients would send the wrong "
            "values, so upload the file again with that column changed or left out, or train a new model.",
            field="dataset",
        ) from error


def add(
    *,
    user: User | None,
    model: DiagnosticModel,
    chosen: Sequence[Dataset],
    options: TrainingOptions,
    trained: StoredModel,
    report: dict[str, Any],
) -> Version:
    """Call inside a transaction. The new version is not live."""
    model = DiagnosticModel.objects.select_for_update().get(pk=model.pk)
    if datasets.ready().filter(pk__in=[dataset.pk for dataset in chosen]).count() < len(chosen):
        raise Conflict("One of the datasets was withdrawn.")
    columns_with(model, chosen)
    model.latest_number += 1
    model.save()
    version = Version(
        model=model,
        number=model.latest_number,
        options=asdict(options),
        trained_by=user,
        coronary=chosen[0].coronary,
        outcome_name=chosen[0].outcome_name,
        report=report,
        population=population_of(chosen),
        stored=Blob.objects.create(content=trained.to_bytes()),
    )
    version.describe(trained.classifier.cases)
    version.save()
    version.datasets.set(chosen)
    audit.record(user, Action.TRAINED, version)
    return version


def concerns(version: Version) -> list[str]:
    """Why making it live needs a reason. A rollback to a version that has been live needs none."""
    if version.activations.exists():
        return []
    auc, interval = version.report["metrics"]["auc"], version.report["intervals"]["auc"]
    if auc is None or not interval or interval[0] <= 0.5:
        return ["It is no better than chance: the interval of its AUC reaches down to 0.5."]
    if likely_leak(version.report, version.outcome):
        return ["Its figures are too good to believe: a column probably gives the outcome away."]
    live = version.model.live_version
    if live and round(auc, 3) < round(live_auc := live.report["metrics"]["auc"] or 0, 3):
        return [f"It is worse than the live version: its AUC is {auc:.3f}, against {live_auc:.3f}."]
    return []


def activate(*, user: User | None, version: Version, reason: str = "") -> None:
    withdrawn = Conflict(f"{version} holds cases that were withdrawn, so it can never go live again.")
    if version.withdrawn:
        raise withdrawn
    serving.load(version)  # a damaged one is refused here, not at the bedside
    with transaction.atomic():
        version.model = DiagnosticModel.objects.select_for_update().get(pk=version.model_id)
        if not Version.objects.filter(pk=version.pk, stored__isnull=False).exists():
            raise withdrawn
        if version.is_live:
            return
        if not reason.strip() and (found := concerns(version)):
            raise Invalid(f"{' '.join(found)} Give a reason for making it live.", field="reason")
        columns_with(version.model, version.datasets.all())
        version.model.live_version = version
        version.model.revision += 1
        version.model.save()
        Activation.objects.create(version=version, user=user, reason=reason.strip())
        audit.record(user, Action.ACTIVATED, version)


def population_of(chosen: Iterable[Dataset]) -> str:
    return "; ".join(dict.fromkeys(dataset.population for dataset in chosen))


def revise(dataset: Dataset) -> None:
    """Has every process read again what this dataset adds to its models' findings."""
    DiagnosticModel.objects.filter(versions__datasets=dataset).update(revision=F("revision") + 1)


def erase(dataset: Dataset) -> None:
    """Erases what versions and runs hold of a dataset. Call it inside the transaction that withdraws it."""
    # Ending the runs and locking the models keeps a version from being stored or made live meanwhile.
    runs = TrainingRun.objects.filter(Q(datasets=dataset) | Q(calibration_dataset=dataset))
    for job in Job.objects.filter(trainingrun__in=runs).order_by("pk"):
        jobs.end(job, Status.FAILED, "One of its datasets was withdrawn.")
    live = [model.live_version_id for model in DiagnosticModel.objects.select_for_update()]
    if version := dataset.versions.filter(pk__in=[pk for pk in live if pk]).first():
        raise Conflict(
            f"{version} is live and uses this dataset. Make another version live first, or retire the model."
        )
    revise(dataset)
    # A recalibration keeps two numbers, which say nothing of any patient. Only its patients' scores must go.
    Blob.erase(*Version.objects.filter(calibration_dataset=dataset).values_list("held_out", flat=True))
    for version in dataset.versions.all():
        Blob.erase(version.stored_id, version.held_out_id)
        Version.objects.filter(pk=version.pk).update(
            columns=[column for column in version.columns if column["name"] in KNOWN],
            missing=_known(version.missing),
            report=version.report | {"chosen": _known(version.report["chosen"])},
            options=_with_known_names(version.options),
        )
    for run in dataset.runs.all():
        TrainingRun.objects.filter(pk=run.pk).update(options=_with_known_names(run.options))
    Job.objects.filter(trainingrun__in=runs, status=Status.FAILED).update(
        error="One of its datasets was withdrawn."
    )


def _known(by_finding: dict[str, int]) -> dict[str, int]:
    return {name: count for name, count in by_finding.items() if name in KNOWN}


def _with_known_names(options: dict[str, Any]) -> dict[str, Any]:
    return options | {
        key: [name for name in options[key] if name in KNOWN] for key in ("required", "excluded")
    }


def activations(model: DiagnosticModel) -> QuerySet[Activation]:
    return Activation.objects.filter(version__model=model).select_related("version", "user")
