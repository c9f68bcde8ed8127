"""Storing versions, and choosing which one is live."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from predictor.clinical.cases import Incompatible, merged
from predictor.clinical.finding import Finding
from predictor.clinical.plausibility import likely_leak
from predictor.learning.options import TrainingOptions
from predictor.learning.stored import StoredModel
from predictor.models import Activation, Blob, Dataset, DiagnosticModel, User, Version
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
        return merged([*map(Finding.from_json, model.columns), *new])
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
    model.columns = [finding.to_json() for finding in columns_with(model, chosen)]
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
        version.model.live_version = version
        version.model.save(update_fields=["live_version"])
        Activation.objects.create(version=version, user=user, reason=reason.strip())
        audit.record(user, Action.ACTIVATED, version)


def activations(model: DiagnosticModel) -> QuerySet[Activation]:
    return Activation.objects.filter(version__model=model).select_related("version", "user")
