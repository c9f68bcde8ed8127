"""Scoring many patients at once. They are audited as one event, and not kept as assessments."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any
from uuid import UUID

import numpy as np
from django.conf import settings
from django.core.files import File
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from predictor import jobs, tables
from predictor.clinical.cases import Floats
from predictor.models import Batch, Blob, Dataset, Job, User
from predictor.models.job import Status
from predictor.services import audit, received_files, scoring, serving
from predictor.services.audit import Action
from predictor.services.errors import Conflict, Invalid, NotFound
from predictor.services.serving import LoadedVersion
from predictor.tables.export import csv_bytes
from predictor.tables.problems import Refusal

MOST_PATIENTS = 10_000  # in one request; a file may have more
ROWS_AT_A_TIME = 20_000


@dataclass(frozen=True)
class ScoredFile:
    csv: bytes
    summary: dict[str, Any]  # rows, unscored, ignored_columns, and notes on how it was read


def score_patients(*, user: User, model: LoadedVersion, patients: Sequence[object]) -> list[dict[str, Any]]:
    """A result for each patient's findings, in order. One that cannot be scored holds its `errors`."""
    if len(patients) > MOST_PATIENTS:
        raise Invalid(f"Send at most {MOST_PATIENTS:,} patients at a time, or a file.", field="patients")
    results: dict[int, dict[str, Any]] = {}
    codes = {}
    for row, findings in enumerate(patients):
        try:
            if not isinstance(findings, dict):
                raise Invalid("Must be an object of findings.", field="findings")
            codes[row] = scoring.encode(model, findings)
        except Invalid as invalid:
            results[row] = {"errors": [asdict(error) for error in invalid.errors]}
    results |= zip(codes, _results(model, np.array(list(codes.values()))), strict=True)
    audit.record(user, Action.BATCH_SCORED, f"{len(patients):,} patients with {model.version}")
    return [results[row] for row in range(len(patients))]


def score_file(
    *,
    user: User | None,
    model: LoadedVersion,
    content: bytes,
    on_progress: Callable[[float], None] = lambda _: None,
) -> ScoredFile:
    sources = Dataset.objects.filter(versions=model.version).values_list("aliases", flat=True)
    aliases = {header: name for source in sources for header, name in source.items()}
    try:
        table = tables.read_table(content, lambda fraction: on_progress(0.3 * fraction), every_row=True)
        patients = tables.read_patients(table, list(model.accepted.values()), aliases)
    except Refusal as refusal:
        raise received_files.refused(refusal) from refusal
    errors = {row: " ".join(map(str, problems)) for row, problems in patients.errors.items()}
    for row in scoring.unscorable(scoring.used(model, patients.values)).nonzero()[0].tolist():
        errors.setdefault(row, scoring.NO_FINDING)
    total = len(patients.values)
    identity = {"line": patients.lines} | (
        {} if patients.references is None else {"reference": patients.references}
    )

    # Another outcome's `probability` is of whichever class is likeliest, so it alone cannot rank the risk.
    classes = () if model.outcome.coronary else model.outcome.classes
    figures = ("diagnosis", "probability", "low", "high", *(f"probability of {name}" for name in classes))
    scored_columns = (*figures, "missing", "warnings")
    unscored = ("",) * len(scored_columns)

    def rows() -> Iterator[tuple[object, ...]]:
        for start in range(0, total, ROWS_AT_A_TIME):
            on_progress(0.3 + 0.7 * start / total)
            chunk = range(start, min(start + ROWS_AT_A_TIME, total))
            results = iter(_results(model, patients.values[[row for row in chunk if row not in errors]]))
            for row in chunk:
                cells = (*unscored, errors[row]) if row in errors else (*_cells(next(results), classes), "")
                yield *(column[row] for column in identity.values()), *cells

    scored = csv_bytes((*identity, *scored_columns, "error"), rows())
    audit.record(user, Action.BATCH_SCORED, f"{total:,} patients with {model.version}")
    return ScoredFile(
        scored,
        {
            "rows": total,
            "unscored": len(errors),
            "ignored_columns": list(patients.ignored),
            "notes": list(map(str, patients.notes)),
        },
    )


def submit(*, user: User, model: LoadedVersion, file: File) -> Batch:
    """A small file is scored on return, and a large one by a worker. Its job says which, or why not."""
    content = received_files.content_of(file)
    here = len(content) <= received_files.MOST_BYTES_HERE
    with transaction.atomic():
        job = jobs.submit(user=user, kind=Job.Kind.BATCH, here=here)
        batch = Batch.objects.create(
            job=job, version=model.version, upload=Blob.objects.create(content=content)
        )
    if here:
        jobs.run_here(job)
    return find(user=user, key=batch.pk)


def work(claim: jobs.Claim) -> jobs.Store:
    batch = Batch.objects.filter(job=claim.step.job).first()
    content = Blob.read(batch.upload_id) if batch else None
    if batch is None or content is None:
        raise jobs.Superseded
    model = serving.load(batch.version)
    scored = score_file(user=claim.step.job.user, model=model, content=content, on_progress=claim.report)

    def store() -> None:
        batch.results, batch.summary = Blob.objects.create(content=scored.csv), scored.summary
        batch.save()
        Blob.erase(batch.upload_id)

    return store


def own(user: User) -> QuerySet[Batch]:
    return (
        Batch.objects.filter(job__user=user)
        .select_related("job", "version__model")
        .prefetch_related("job__steps")
    )


def find(*, user: User, key: UUID) -> Batch:
    if batch := own(user).filter(pk=key).first():
        return batch
    raise NotFound("There is no such batch, or it has expired.")


def download(*, user: User, batch: Batch) -> bytes:
    results = Blob.read(batch.results_id)
    if results is None:
        raise Conflict(batch.job.error or "The results are not ready yet.")
    audit.record(user, Action.BATCH_DOWNLOADED, batch)
    return results


def expire() -> None:
    Blob.erase(*Batch.objects.filter(job__status=Status.FAILED).values_list("upload_id", flat=True))
    for batch in Batch.objects.filter(job__created_at__lt=timezone.now() - settings.KEEP_UPLOADS):
        with transaction.atomic():
            jobs.end(batch.job, Status.CANCELLED)
            batch.refresh_from_db()
            Blob.erase(batch.upload_id, batch.results_id)
            batch.delete()
            batch.job.delete()  # its error may quote the file


def _results(model: LoadedVersion, patients: Floats) -> list[dict[str, Any]]:
    if not len(patients):
        return []
    return scoring.results(model, patients, model.stored.classifier.score(scoring.used(model, patients)))


def _cells(result: dict[str, Any], classes: Sequence[str]) -> tuple[object, ...]:
    warnings = " ".join(warning["message"] for warning in scoring.worth_reading(result))
    by_class = (result["probabilities"][name] for name in classes)
    return (
        result["diagnosis"],
        result["probability"],
        *result["interval"],
        *by_class,
        " ".join(result["missing"]),
        warnings,
    )
