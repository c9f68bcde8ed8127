"""Takes an uploaded file through its review to a confirmed dataset.

Each change to the answers reads the file again, as a job. A small file's job is done on return. For a large
one, the dataset's status is `reading` until a worker has finished it.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import PurePath
from typing import TypedDict

from django.conf import settings
from django.core.files import File
from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Length
from django.utils import timezone

from predictor import jobs
from predictor.clinical import statlog
from predictor.clinical.cases import Cases
from predictor.clinical.diagnosis import CORONARY_NAME
from predictor.models import Blob, Dataset, Job, User
from predictor.models.job import JobStatus
from predictor.services import audit, storage
from predictor.services.audit import Action
from predictor.services.datasets import codebooks, datasets, earlier_exports, received_files
from predictor.services.errors import Conflict, FieldError, Invalid, Refused
from predictor.tables.formats.files import read_table
from predictor.tables.problems import Problem, Refusal
from predictor.tables.review.answers import Answers, InvalidAnswers
from predictor.tables.review.reading import Reading
from predictor.tables.review.steps import accepting_proposals, review_table
from predictor.tables.review.stored_patients import StoredDataset
from predictor.tables.review.summary import Review
from predictor.tables.table import Table

CORONARY_SHORT = "coronary"
_WITHDRAWN = (
    "The dataset whose codebook read this file has been withdrawn. The answers taken from it still stand, "
    "but the labels that it gave to columns are erased."
)
_CHANGED = "This upload has just been confirmed, changed or discarded. Open it again."


@dataclass(frozen=True)
class Statement:
    """Holds the admin's description of a dataset. Whether its outcome is coronary is among the answers."""

    name: str
    outcome_name: str = ""
    population: str = ""


class ReadingRequest(TypedDict, total=False):
    """Says what a reading job is to do. It is empty for an upload's first reading."""

    answers: Mapping[str, object]
    accept_proposals: bool
    confirm: bool
    note: str  # to be shown first among the reading's notes


def listed() -> QuerySet[Dataset]:
    return Dataset.objects.select_related("job", "created_by").prefetch_related("job__steps")


def upload(*, user: User, file: File, name: str = "") -> Dataset:
    """Stores a file and starts its review. A small file that is refused raises Invalid, and is not kept."""
    content = received_files.content_of(file)
    path = PurePath(file.name or "upload")
    with transaction.atomic():
        dataset = Dataset.objects.create(
            name=datasets.distinct_name(name or path.stem[: datasets.LONGEST_NAME]),
            source=path.name,
            created_by=user,
            upload=storage.store_file(user=user, content=content),
        )
        audit.record(user, Action.UPLOADED, datasets.audit_name(dataset))
    dataset = _read(user, dataset, {})
    if dataset.status == Dataset.Status.REFUSED:
        reading, error = dataset.read_as, dataset.job.error if dataset.job else ""
        _delete(dataset)
        storage.purge_deleted_rows()
        raise received_files.refused(Refusal(reading.problems)) if reading else Invalid(error, field="file")
    return dataset


def answer(
    *,
    user: User,
    dataset: Dataset,
    answers: Answers,
    accept_proposals: bool = False,
    statement: Statement | None = None,
    form_data: Mapping[str, str] | None = None,
) -> Dataset:
    """Reviews the file again with new answers. `form_data` is kept for the page that shows the result."""
    request = ReadingRequest(answers=answers.to_json(), accept_proposals=accept_proposals)
    return _raise_on_errors(_read(user, dataset, request, statement, form_data))


def confirm(
    *,
    user: User,
    dataset: Dataset,
    answers: Answers,
    outcome_name: str,
    population: str,
    coronary: bool = False,
    name: str = "",
    accept_proposals: bool = False,
    form_data: Mapping[str, str] | None = None,
) -> Dataset:
    """Confirms an upload as a dataset. If a question stays open, it saves the answers and raises Invalid."""
    coronary = coronary or outcome_name.casefold() in (CORONARY_SHORT, CORONARY_NAME.casefold())
    if not coronary and not outcome_name:
        raise Invalid("Name the outcome.", field="outcome")
    statement = Statement(name or dataset.name, CORONARY_NAME if coronary else outcome_name, population)
    stated = replace(answers, coronary=coronary).to_json()
    request = ReadingRequest(answers=stated, accept_proposals=accept_proposals, confirm=True)
    dataset = _raise_on_errors(_read(user, dataset, request, statement, form_data))
    if dataset.status == Dataset.Status.NEEDS_REVIEW and (reading := dataset.read_as):
        unsettled = [FieldError("file", str(problem)) for problem in reading.problems]
        unsettled += [FieldError(f"answers.replies.{each.id}", each.message) for each in reading.questions]
        raise Invalid(errors=unsettled) if unsettled else Conflict(_CHANGED)
    return dataset


def read_without(*, user: User, dataset: Dataset, withdrawn: Dataset) -> None:
    """Repeats an upload's review after a withdrawal. Give `withdrawn` as it was before it was erased.

    The upload keeps its answers, which are about its own columns and values. It loses only the labels that
    were written for the withdrawn dataset, unless another export supplies them too.
    """
    request: ReadingRequest = dataset.request
    request.setdefault("answers", dataset.answers)
    answers, labels = Answers.from_json(request["answers"]), {each.label for each in withdrawn.findings}
    columns = {
        source: replace(column, label=None) if column.label in labels else column
        for source, column in answers.columns.items()
    }
    request["answers"] = replace(answers, columns=columns).to_json()
    if dataset.answers_from_id == withdrawn.pk:
        request["note"] = _WITHDRAWN
    _read(user, dataset, request, form_data=dataset.form_data)


def discard(*, user: User | None, dataset: Dataset) -> None:
    with transaction.atomic():
        dataset = _lock_and_cancel_reading(dataset)
        audit.record(user, Action.DISCARDED, datasets.audit_name(dataset))
        _delete(dataset)
    storage.purge_deleted_rows()


def expire() -> None:
    """Discards the uploads that nobody confirmed in time."""
    for dataset in listed().filter(confirmed_at=None, created_at__lt=timezone.now() - settings.KEEP_UPLOADS):
        with suppress(Conflict):  # it has just been confirmed
            discard(user=None, dataset=dataset)


def errors_of(dataset: Dataset) -> list[FieldError]:
    """Returns why an upload's latest reading failed, if it did."""
    if dataset.errors:
        return [FieldError(field, message) for field, message in dataset.errors]
    return [FieldError("answers", dataset.job.error)] if dataset.job and dataset.job.error else []


def inspect(content: bytes, label: str | None, encoding: str = "") -> Reading:
    """Reads a file as a new site would. Nothing is stored, and no database is needed."""
    bundled = statlog.load()
    stored = [StoredDataset(statlog.NAME, bundled.names, lambda: bundled)]
    answers = Answers(label, replies={"encoding": encoding} if encoding else {})
    try:
        return review_table(read_table(content, encoding=encoding), answers, stored).reading
    except Refusal as refusal:
        return Reading.of_refusal(refusal)
    except InvalidAnswers as error:
        raise Invalid(error.message, field=error.field) from error


def work(claim: jobs.Claim, table: Table | None = None) -> jobs.Store:
    """Does a reading job, and returns the function that stores its result."""
    dataset = Dataset.objects.filter(job=claim.step.job).first()
    content = Blob.read(dataset.upload_id) if dataset else None
    if dataset is None or content is None:
        raise jobs.Superseded
    request: ReadingRequest = dataset.request
    dataset.request = {}

    @cache
    def read(encoding: str) -> Table:
        return table or read_table(content, lambda share: claim.report(0.7 * share), encoding=encoding)

    try:
        review = _review(dataset, read, request) if request else _first_review(dataset, read)
    except InvalidAnswers as error:
        return partial(_refuse, claim, dataset, FieldError(f"answers.{error.field}", error.message))
    except Refusal as refusal:
        if dataset.signature:  # it was read before, so only the encoding can be at fault
            return partial(_refuse, claim, dataset, FieldError("answers.replies.encoding", str(refusal)))
        dataset.reading = Reading.of_refusal(refusal).to_json()
        return partial(_erase_upload, dataset)
    notes = [Problem(None, None, request["note"])] if "note" in request else []
    reading = replace(review.reading, notes=(*notes, *review.reading.notes))
    dataset.reading, dataset.answers = reading.to_json(), review.answers.to_json()
    dataset.signature = review.reading.signature
    if not (request.get("confirm") and review.reading.ready):
        return dataset.save
    cases, dataset.codebook, dataset.form_data = review.cases(), review.codebook.to_json(), {}
    dataset.answers = review.answers.without_values_of(review.codebook.left_out).to_json()

    def store() -> None:
        _erase_upload(dataset)
        datasets.confirm(user=claim.step.job.user, dataset=dataset, cases=cases)

    return store


def _first_review(dataset: Dataset, read: codebooks.Read) -> Review:
    """Reviews a new upload, and gives it the outcome and population of the earlier export that it matches."""
    try:
        review = _review(dataset, read, ReadingRequest(answers={}))
    except InvalidAnswers:  # the admin has given none, so what was confirmed before does not fit this file
        review = _review(dataset, read, ReadingRequest(answers=Answers(afresh=True).to_json()))
    if earlier := dataset.answers_from:
        dataset.coronary, dataset.outcome_name = earlier.coronary, earlier.outcome_name
        dataset.population = earlier.population
    return review


def _review(dataset: Dataset, read: codebooks.Read, request: ReadingRequest) -> Review:
    """Reviews the file with the answers given, and for the rest with what its earlier exports confirmed."""
    answers = Answers.from_json(request["answers"])
    exports = [] if answers.afresh else earlier_exports.of(lambda named: read(answers.encoding or named))
    earlier = [earlier_exports.as_confirmed_file(export) for export in exports]
    table = read(answers.encoding)
    if answers.encoding != Answers.from_json(dataset.answers).encoding and answers.encoding:
        answers = answers.fitting(table)  # its headers and values may now be spelt otherwise
    elif earlier and not answers.encoding:
        table = codebooks.table_for(read, earlier[0].codebook)
    dataset.answers_from = exports[0] if exports else None
    review = accepting_proposals if request.get("accept_proposals") else review_table
    return review(table, answers, _stored_datasets(), earlier)


def _stored_datasets() -> list[StoredDataset]:
    """Lists the datasets to search for the same patients: the bundled one, and then the newest."""
    ready = sorted(
        datasets.ready().only("name", "missing", "cases", "created_by"), key=lambda each: not each.bundled
    )
    return [
        StoredDataset(each.name, each.missing.keys(), partial(_cases_if_readable, each)) for each in ready
    ]


def _cases_if_readable(dataset: Dataset) -> Cases | None:
    try:
        return datasets.cases_of(dataset)
    except Refused:
        return None


def _refuse(claim: jobs.Claim, dataset: Dataset, error: FieldError) -> None:
    Dataset.objects.filter(pk=dataset.pk).update(request={}, errors=[[error.field, error.message]])
    jobs.end(claim.step.job, JobStatus.FAILED, f"{error.field}: {error.message}")


def _lock_and_cancel_reading(dataset: Dataset) -> Dataset:
    """Locks an unconfirmed upload's row, and cancels any reading of it. Call it in a transaction."""
    row = Dataset.objects.filter(pk=dataset.pk, confirmed_at=None)
    job = Job.objects.filter(dataset__pk=dataset.pk).first()
    if job:
        jobs.end(job, JobStatus.CANCELLED)
        Job.objects.filter(pk=job.pk).update(error="")  # it may quote the file
    if current := row.select_for_update().filter(job=job).first():
        return current
    raise Conflict(_CHANGED)


def _read(
    user: User,
    dataset: Dataset,
    request: ReadingRequest,
    statement: Statement | None = None,
    form_data: Mapping[str, str] | None = None,
) -> Dataset:
    """Submits a reading job in place of any earlier one, and runs it at once if the file is small."""
    here, table = _read_if_small(dataset.upload_id)
    with transaction.atomic():
        dataset = _lock_and_cancel_reading(dataset)
        if dataset.upload_id is None:
            raise Conflict("This file was refused. Correct it, and upload it again.")
        dataset.job = job = jobs.submit(user=user, kind=Job.Kind.READING, here=here)
        dataset.request, dataset.form_data, dataset.errors = request, dict(form_data or {}), []
        if statement:
            dataset.name = datasets.distinct_name(statement.name or dataset.name, dataset)
            dataset.outcome_name, dataset.population = statement.outcome_name, statement.population
            dataset.coronary = bool(request["answers"]["coronary"])
        dataset.save()
    if here:
        jobs.run_here(job, partial(work, table=table))
    if current := listed().filter(pk=dataset.pk).first():
        return current
    raise Conflict(_CHANGED)


def _read_if_small(upload: int | None) -> tuple[bool, Table | None]:
    size = Blob.objects.filter(pk=upload or 0).values_list(Length("content"), flat=True).first() or 0
    if size > received_files.MOST_BYTES_HERE:
        return False, None
    return received_files.read_if_small(Blob.read(upload) or b"")


def _raise_on_errors(dataset: Dataset) -> Dataset:
    if errors := errors_of(dataset):
        raise Invalid(errors=errors)
    return dataset


def _erase_upload(dataset: Dataset) -> None:
    Blob.erase(dataset.upload_id)
    dataset.upload = None
    dataset.save()


@transaction.atomic
def _delete(dataset: Dataset) -> None:
    Blob.erase(dataset.upload_id)
    dataset.delete()
