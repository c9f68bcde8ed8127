"""From an uploaded file, through its review, to a confirmed dataset.

Each change to the answers reads the file again, as a job. A small file's job is done on return. For a large
one, the dataset's status is `reading` until a worker has finished it.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from django.conf import settings
from django.core.files import File
from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Length
from django.utils import timezone

from predictor import jobs, tables
from predictor.clinical import statlog
from predictor.clinical.cases import Cases
from predictor.clinical.diagnosis import CORONARY_NAME
from predictor.models import Blob, Dataset, Job, User
from predictor.models.job import Status
from predictor.services import audit, datasets, received_files
from predictor.services.audit import Action
from predictor.services.errors import Conflict, FieldError, Invalid
from predictor.tables.answers import Answers, InvalidAnswers
from predictor.tables.problems import Problem, Refusal

CORONARY_SHORT = "coronary"


def listed() -> QuerySet[Dataset]:
    return Dataset.objects.select_related("job", "created_by").prefetch_related("job__steps")


def upload(*, user: User, file: File, name: str = "") -> Dataset:
    """Raises Invalid, and keeps nothing, if a small file is refused."""
    content = received_files.content_of(file)
    path = PurePath(file.name or "upload")
    with transaction.atomic():
        dataset = Dataset.objects.create(
            name=name or path.stem[:100],
            source=path.name,
            created_by=user,
            upload=Blob.objects.create(content=content),
        )
        audit.record(user, Action.UPLOADED, datasets.audit_name(dataset))
    dataset = _read(user, dataset, {})
    if dataset.status == Dataset.Status.REFUSED:
        _delete(dataset)
        if dataset.reading:
            raise received_files.refused(Refusal(Problem(**each) for each in dataset.reading["problems"]))
        raise Invalid(_error(dataset), field="file")
    return dataset


def answer(*, user: User, dataset: Dataset, answers: Answers, accept_proposals: bool = False) -> Dataset:
    """`answers` replace the earlier ones."""
    return _checked(
        _read(user, dataset, {"answers": answers.to_json(), "accept_proposals": accept_proposals})
    )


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
) -> Dataset:
    """The answers are kept even where a question stays open, which raises Invalid."""
    coronary = coronary or outcome_name.casefold() in (CORONARY_SHORT, CORONARY_NAME.casefold())
    if not coronary and not outcome_name:
        raise Invalid("Name the outcome.", field="outcome")
    statement = {
        "name": name or dataset.name,
        "coronary": coronary,
        "outcome_name": CORONARY_NAME if coronary else outcome_name,
        "population": population,
    }
    request = {"answers": replace(answers, coronary=coronary).to_json(), "accept_proposals": accept_proposals}
    dataset = _checked(_read(user, dataset, request | {"statement": statement}))
    if dataset.status == Dataset.Status.NEEDS_REVIEW:
        reading: dict[str, Any] = dataset.reading or {}
        unsettled = [FieldError("file", str(Problem(**problem))) for problem in reading["problems"]]
        unsettled += [FieldError(f"answers.replies.{q['id']}", q["message"]) for q in reading["questions"]]
        raise Invalid(errors=unsettled)
    return dataset


@transaction.atomic
def discard(*, user: User | None, dataset: Dataset) -> None:
    dataset = _taken_from_its_job(dataset)
    audit.record(user, Action.DISCARDED, datasets.audit_name(dataset))
    _delete(dataset)


def expire() -> None:
    for dataset in listed().filter(confirmed_at=None, created_at__lt=timezone.now() - settings.KEEP_UPLOADS):
        discard(user=None, dataset=dataset)


def inspect(content: bytes, label: str | None) -> dict[str, Any]:
    """How a new site would read the file. Nothing is stored, and no database is needed."""
    try:
        return tables.review(
            tables.read_table(content), Answers(label), [(statlog.NAME, statlog.load())]
        ).to_json()
    except Refusal as refusal:
        return _unreadable(refusal)
    except InvalidAnswers as error:
        raise Invalid(error.message, field=error.field) from error


def work(claim: jobs.Claim) -> jobs.Store:
    dataset = Dataset.objects.filter(job=claim.step.job).first()
    content = Blob.read(dataset.upload_id) if dataset else None
    if dataset is None or content is None:
        raise jobs.Superseded
    request, dataset.request = dataset.request, {}
    try:
        reading = _review(dataset, content, request, lambda fraction: claim.report(0.7 * fraction))
        cases = reading.cases() if "statement" in request and reading.ready else None
    except InvalidAnswers as error:
        raise Invalid(f"{error.field}: {error.message}") from error
    except Refusal as refusal:
        if dataset.signature:
            raise received_files.refused(refusal) from refusal
        dataset.reading = _unreadable(refusal)
        return lambda: _erase_upload(dataset)
    dataset.reading, dataset.answers = reading.to_json(), reading.answers.to_json()
    dataset.signature, dataset.aliases = reading.signature, reading.aliases
    for field, stated in request.get("statement", {}).items():
        setattr(dataset, field, stated)

    def store() -> None:
        if cases is None:
            dataset.save()
        else:
            _erase_upload(dataset)
            datasets.confirm(user=claim.step.job.user, dataset=dataset, cases=cases)

    return store


def _review(
    dataset: Dataset, content: bytes, request: dict[str, Any], on_progress: Callable[[float], None]
) -> "tables.Reading":
    table = tables.read_table(content, on_progress)
    stored = list(_stored_patients())
    reading = tables.review(table, Answers.from_json(request.get("answers")), stored)
    if not request and (earlier := datasets.ready().filter(signature=reading.signature).first()):
        dataset.answers_from = earlier
        dataset.coronary, dataset.outcome_name = earlier.coronary, earlier.outcome_name
        dataset.population = earlier.population
        reading = tables.review(table, Answers.from_json(earlier.answers).fitting(table), stored)
    # One answer can raise the next question, as the outcome's column raises that of its values.
    while request.get("accept_proposals") and (proposed := reading.proposed_answers()) != reading.answers:
        before, reading = reading, tables.review(table, proposed, stored)
        if reading.questions == before.questions:
            break
    return reading


def _stored_patients() -> Iterable[tuple[str, Cases]]:
    return ((dataset.name, datasets.cases_of(dataset)) for dataset in datasets.ready().order_by("pk"))


def _taken_from_its_job(dataset: Dataset) -> Dataset:
    """Call inside a transaction. It locks the row and ends its reading, whatever the caller last saw."""
    row = Dataset.objects.filter(pk=dataset.pk, confirmed_at=None)
    job = Job.objects.filter(dataset__pk=dataset.pk).first()
    if job:
        jobs.end(job, Status.CANCELLED)
    if current := row.select_for_update().filter(job=job).first():
        return current
    raise Conflict("This dataset has just been confirmed or changed. Open it again.")


def _read(user: User, dataset: Dataset, request: dict[str, Any]) -> Dataset:
    with transaction.atomic():
        dataset = _taken_from_its_job(dataset)
        if dataset.upload_id is None:
            raise Conflict("This file was refused. Correct it, and upload it again.")
        size = Blob.objects.values_list(Length("content"), flat=True).get(pk=dataset.upload_id)
        here = size <= received_files.MOST_BYTES_HERE
        dataset.job = job = jobs.submit(user=user, kind=Job.Kind.READING, here=here)
        dataset.request = request
        dataset.save(update_fields=["job", "request"])
    if here:
        jobs.run_here(job)
    return listed().get(pk=dataset.pk)


def _checked(dataset: Dataset) -> Dataset:
    if error := _error(dataset):
        raise Invalid(error, field="answers")
    return dataset


def _error(dataset: Dataset) -> str:
    return dataset.job.error if dataset.job else ""


def _unreadable(refusal: Refusal) -> dict[str, Any]:
    return {
        "ready": False,
        "rows": 0,
        "label": {"column": None, "counts": {}},
        "columns": [],
        "questions": [],
        "problems": [problem.to_json() for problem in refusal.problems],
        "fingerprint": None,
    }


def _erase_upload(dataset: Dataset) -> None:
    Blob.erase(dataset.upload_id)
    dataset.upload = None
    dataset.save()


@transaction.atomic
def _delete(dataset: Dataset) -> None:
    Blob.erase(dataset.upload_id)
    dataset.delete()
