"""Scores many patients at once. They are audited as one event, and are not kept as assessments."""

import zlib
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import PurePath
from typing import Annotated, TypedDict, cast
from uuid import UUID

import numpy as np
from django.conf import settings
from django.core.files import File
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from predictor import jobs
from predictor.models import Batch, Blob, Dataset, Job, User
from predictor.models.job import JobStatus
from predictor.services import audit, storage
from predictor.services.assessment import file_scoring, scoring
from predictor.services.assessment.answer_types import PatientResult
from predictor.services.assessment.file_scoring import ScoredFile
from predictor.services.audit import Action
from predictor.services.datasets import codebooks, received_files
from predictor.services.errors import Conflict, FieldError, Invalid, NotFound
from predictor.services.versions import serving
from predictor.services.versions.serving import LoadedVersion
from predictor.tables.table import Table

MOST_PATIENTS = 10_000  # in one request; a file may have more
WITHDRAWN = "A dataset that this batch needs has just been withdrawn. Send the file again."


class PatientError(TypedDict):
    field: Annotated[str | None, "A path, such as `findings.max_heart_rate`."]
    message: str


class Unscored(TypedDict):
    errors: list[PatientError]


def score_patients(
    *, user: User, model: LoadedVersion, patients: Sequence[object]
) -> list[PatientResult | Unscored]:
    """Returns a result, or the errors, for each patient's findings, in order."""
    if len(patients) > MOST_PATIENTS:
        raise Invalid(f"Send at most {MOST_PATIENTS:,} patients at a time, or a file.", field="patients")
    codes = np.zeros((len(patients), len(model.accepted)))
    errors: dict[int, Sequence[FieldError]] = {}
    for row, findings in enumerate(patients):
        try:
            if not isinstance(findings, dict):
                raise Invalid("Must be an object of findings.", field="findings")
            codes[row] = scoring.encode(model, findings)
        except Invalid as invalid:
            errors[row] = invalid.errors
    for row, error in scoring.refusals(model, codes):
        errors.setdefault(row, [error])
    unscored: dict[int, Unscored] = {
        row: {"errors": [{"field": each.field, "message": each.message} for each in found]}
        for row, found in errors.items()
    }
    valid = np.delete(codes, list(errors), axis=0)
    results = iter(scoring.results(model, valid, model.scorer.score(valid)) if len(valid) else ())
    _audit_scoring(user, len(patients), model)
    return [unscored.get(row) or next(results) for row in range(len(codes))]


def score_file(
    *, user: User | None, model: LoadedVersion, content: bytes, codebook: int | None = None
) -> ScoredFile:
    """Scores a file in this process, and keeps nothing of it. `codebook` is a dataset's id."""
    scored = file_scoring.score(model, content, _dataset_with_codebook(codebook))
    _audit_scoring(user, scored.summary["rows"], model)
    return scored


def submit(*, user: User, model: LoadedVersion, file: File, codebook: int | None = None) -> Batch:
    """Stores a file to score. A small one is scored on return, and a large one by a worker."""
    dataset = _dataset_with_codebook(codebook)
    content = received_files.content_of(file)
    here, table = received_files.read_if_small(content, every_row=True)
    with transaction.atomic():
        job = jobs.submit(user=user, kind=Job.Kind.BATCH, here=here)
        batch = Batch.objects.create(
            job=job,
            version=model.version,
            file_name=PurePath(file.name or "").name,
            codebook=dataset,
            upload=storage.store_file(user=user, content=content),
        )
    if here:
        jobs.run_here(job, partial(work, table=table))
    with suppress(NotFound):
        return find(user=user, key=batch.pk)
    raise Conflict(WITHDRAWN)


def work(claim: jobs.Claim, table: Table | None = None) -> jobs.Store:
    batch = Batch.objects.filter(job=claim.step.job).first()
    content = Blob.read(batch.upload_id) if batch else None
    if batch is None or content is None:
        raise jobs.Superseded
    _require_not_withdrawn(batch)
    model = serving.load(batch.version)
    scored = file_scoring.score(model, content, batch.codebook, claim.report, table)
    # The rows repeat long sentences. On SQLite, every assessment waits for as long as storing them takes.
    results = zlib.compress(scored.csv, 1)

    def store() -> None:
        batch.summary, batch.codebook = scored.summary, scored.codebook
        _require_not_withdrawn(batch)
        Blob.erase(batch.upload_id)
        batch.upload = None
        batch.results = storage.store_file(user=cast(User, batch.job.user), content=results)
        batch.save()
        _audit_scoring(claim.step.job.user, scored.summary["rows"], model)

    return store


def own(user: User) -> QuerySet[Batch]:
    return (
        Batch.objects.filter(job__user=user)
        .select_related("job", "version__model")
        .prefetch_related("job__steps")
    )


def find(*, user: User, key: UUID | str) -> Batch:
    if batch := own(user).filter(pk=key).first():
        return batch
    raise NotFound("There is no such batch, or it has expired.")


def results_of(batch: Batch) -> bytes | None:
    """Returns a batch's results as CSV, or None if it has none."""
    stored = Blob.read(batch.results_id)
    return stored and zlib.decompress(stored)


def download(*, user: User, batch: Batch) -> bytes:
    results = results_of(batch)
    if results is None:
        raise Conflict(batch.job.error or "The results are not ready yet.")
    audit.record(user, Action.BATCH_DOWNLOADED, batch)
    return results


def delete(*, user: User, key: UUID | str) -> None:
    """Erases one of the user's batches ahead of its expiry, which frees its share of their quota."""
    erase(Batch.objects.filter(pk=find(user=user, key=key).pk))
    storage.purge_deleted_rows()


def expire() -> None:
    Blob.erase(*Batch.objects.filter(job__status=JobStatus.FAILED).values_list("upload_id", flat=True))
    erase(Batch.objects.filter(job__created_at__lt=timezone.now() - settings.KEEP_UPLOADS))


def quoting(dataset: Dataset) -> QuerySet[Batch]:
    """Returns the batches whose results, notes or errors may name a dataset, or its categories."""
    named = Q(job__error__contains=f"“{dataset}”") | Q(summary__notes__icontains=f"(dataset {dataset.pk})")
    return Batch.objects.filter(Q(codebook=dataset) | Q(version__datasets=dataset) | named).distinct()


def erase(batches: QuerySet[Batch]) -> None:
    for batch in batches.select_related("job"):
        with transaction.atomic():
            job = batch.job
            jobs.end(job, JobStatus.CANCELLED)
            # Read again, as its worker may have stored the results just before the job ended.
            for blobs in Batch.objects.filter(job=job).values_list("upload_id", "results_id"):
                Blob.erase(*blobs)
            batch.delete()
            job.delete()  # its error may quote the file


def _require_not_withdrawn(batch: Batch) -> None:
    needed = Dataset.objects.filter(Q(versions=batch.version_id) | Q(pk=batch.codebook_id))
    if needed.filter(withdrawn_at__isnull=False).exists():
        raise Conflict(WITHDRAWN)


def _dataset_with_codebook(key: int | None) -> Dataset | None:
    dataset = None if key is None else codebooks.offered().filter(pk=key).first()
    if key is not None and dataset is None:
        raise Invalid(f"No confirmed dataset has the id {key}.", field="codebook")
    return dataset


def _audit_scoring(user: User | None, patients: int, model: LoadedVersion) -> None:
    audit.record(user, Action.BATCH_SCORED, f"{patients:,} patients with {model.version}")
