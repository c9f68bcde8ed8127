"""Alerts say what needs an admin's attention. The overview and REST show the same ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum, auto

from django.db.models import Exists, F, OuterRef
from django.utils import timezone

from predictor import jobs
from predictor.models import Dataset, DiagnosticModel, ExternalTest, TrainingRun, Version
from predictor.models.job import JobStatus
from predictor.services.datasets import datasets, uploads
from predictor.services.errors import Unavailable
from predictor.services.evaluation import external_tests
from predictor.services.evaluation.evidence import Evidence
from predictor.services.evaluation.monitoring import Monitor
from predictor.services.lifecycle import activation, retention
from predictor.services.work_ups import outdated_cases
from predictor.tables.problems import counted, listed

RECENT = timedelta(days=14)  # a failure or a version that is left alone for this long has been decided on


class AlertCode(StrEnum):
    NO_WORKER = auto()
    OUT_OF_SERVICE = auto()
    CANNOT_BE_OPENED = auto()
    FAILED_TEST = auto()
    FAILED_MONITORING = auto()
    DRIFT = auto()
    TEST_AGAIN = auto()
    NOT_RECALIBRATED = auto()
    LACKS_CHAIN = auto()
    OUTDATED_CASES = auto()
    ABOUT_TO_ERASE = auto()
    HIDDEN_COLUMNS = auto()
    NEEDS_REVIEW = auto()
    UPLOAD_REFUSED = auto()
    NOT_LIVE = auto()
    RUN_FAILED = auto()


URGENT = {
    AlertCode.NO_WORKER,
    AlertCode.OUT_OF_SERVICE,
    AlertCode.CANNOT_BE_OPENED,
    AlertCode.FAILED_TEST,
    AlertCode.FAILED_MONITORING,
}


@dataclass(frozen=True)
class Alert:
    code: AlertCode
    message: str
    # Whatever it is about.
    version: Version | None = None
    test: ExternalTest | None = None
    dataset: Dataset | None = None
    run: TrainingRun | None = None

    @property
    def urgent(self) -> bool:
        return self.code in URGENT


@dataclass(frozen=True)
class LiveModel:
    """Holds a live version with its evidence. Drift is measured over all its model's versions."""

    version: Version
    all_versions: Monitor
    evidence: Evidence


def live_models() -> list[LiveModel]:
    return [
        LiveModel(model.live_version, Monitor.of_model(model), Evidence(model.live_version))
        for model in DiagnosticModel.objects.select_related("live_version__model")
        if model.live_version
    ]


def alerts(live: Sequence[LiveModel]) -> list[Alert]:
    """Returns every alert, with the urgent ones first."""
    found = [*_out_of_service(), *(alert for each in live for alert in _of_live(each)), *_waiting()]
    if expiring := retention.due(within=retention.NOTICE).count():
        message = (
            f"The retention period will erase {counted(expiring, 'work-up')} "
            f"within {retention.NOTICE.days} days."
        )
        found.append(Alert(AlertCode.ABOUT_TO_ERASE, message))
    if not jobs.live_workers():
        message = (
            "No worker is running. Assessments go on, but training and large files wait. Tell your IT staff."
        )
        found.insert(0, Alert(AlertCode.NO_WORKER, message))
    return sorted(found, key=lambda alert: not alert.urgent)


def _out_of_service() -> Iterator[Alert]:
    """Yields an alert for each model that an upgrade retired. An admin's retirement needs none."""
    for ended in activation.retirements().filter(retired_by=None):
        message = f"The model “{ended.version.model}” is out of service. {ended.retirement_reason}"
        yield Alert(AlertCode.OUT_OF_SERVICE, message, ended.version)


def _of_live(model: LiveModel) -> Iterator[Alert]:
    version = model.version
    for failure in model.evidence.failures:
        test, message = failure.test, f"{version} is live, and {failure.predicate}"
        if test:
            yield Alert(AlertCode.FAILED_TEST, message, failure.found_in, test, test.dataset)
        else:
            yield Alert(AlertCode.FAILED_MONITORING, message, failure.found_in)
    yield from _of_successor(version)
    if version.takes_chain and not version.chained:
        yield Alert(AlertCode.LACKS_CHAIN, f"{version} is live. {activation.LACKS_THE_CHAIN}", version)
    for dataset, count in outdated_cases.count_in(version.seen_datasets).items():
        message = (
            f"{version} is live, and learned from “{dataset}”, where the work-ups of {count:,} of the "
            "patients have since been voided, corrected or erased."
        )
        yield Alert(AlertCode.OUTDATED_CASES, message, version, dataset=dataset)
    try:
        in_use = zip(version.findings, model.all_versions.findings, strict=True)
    except Unavailable as error:
        yield Alert(AlertCode.CANNOT_BE_OPENED, str(error), version)
        return
    moved = [each.label for each, seen in in_use if seen["drift"] and seen["drift"]["level"] == "marked"]
    if moved and not version.shifted:  # a shifted version is meant for patients who are unlike its cases
        reference = listed([f"“{each}”" for each in model.all_versions.reference_datasets])
        message = f"The patients of {version} differ markedly from those of {reference} in {listed(moved)}."
        yield Alert(AlertCode.DRIFT, message, version)


def _of_successor(version: Version) -> Iterator[Alert]:
    """Yields alerts for an upgrade's successor that lacks a test, or its predecessor's recalibration."""
    if not (old := version.replaces):
        return
    if not external_tests.standing(version):
        message = f"An upgrade made {version} to replace version {old.number}. Test it on your own patients."
        yield Alert(AlertCode.TEST_AGAIN, message, version)
    if old.calibration_dataset_id and not version.calibration_dataset_id:
        message = (
            f"{version} keeps the recalibration of version {old.number}, which could not be fitted again "
            "with every test counted. Recalibrate it."
        )
        yield Alert(AlertCode.NOT_RECALIBRATED, message, version)


def _waiting() -> Iterator[Alert]:
    for dataset in datasets.awaiting_a_look():
        message = f"“{dataset}” has columns that may identify patients. They are hidden until you look."
        yield Alert(AlertCode.HIDDEN_COLUMNS, message, dataset=dataset)
    for dataset in uploads.listed().filter(confirmed_at=None).defer("reading", "answers", "request"):
        if dataset.status == Dataset.Status.NEEDS_REVIEW:
            yield Alert(AlertCode.NEEDS_REVIEW, f"“{dataset}” is waiting for your review.", dataset=dataset)
        elif dataset.status == Dataset.Status.REFUSED:
            yield Alert(AlertCode.UPLOAD_REFUSED, f"“{dataset}” could not be read.", dataset=dataset)
    since = timezone.now() - RECENT
    newest = Version.objects.filter(number=F("model__latest_number"), created_at__gt=since, obsolete=False)
    for version in newest.filter(activations=None, stored__isnull=False).select_related("model"):
        yield Alert(
            AlertCode.NOT_LIVE,
            f"Version {version.number} of {version.model} is trained, and is not live.",
            version,
        )
    later = TrainingRun.objects.filter(model=OuterRef("model"), pk__gt=OuterRef("pk"))
    failed = TrainingRun.objects.filter(
        ~Exists(later), job__status=JobStatus.FAILED, job__finished_at__gt=since
    )
    for run in failed.select_related("model"):
        yield Alert(AlertCode.RUN_FAILED, f"The last training run of {run.model} failed.", run=run)
