"""Confirmed datasets: storing, combining and withdrawing their cases."""

from collections.abc import Iterable, Sequence

import numpy as np
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from predictor import jobs
from predictor.clinical import statlog
from predictor.clinical.archive import Unreadable
from predictor.clinical.cases import Bools, Cases, Incompatible, Ints, combine
from predictor.clinical.diagnosis import CORONARY_NAME
from predictor.models import Blob, Dataset, DiagnosticModel, Job, User
from predictor.models.described_cases import DescribedCases
from predictor.models.job import Status
from predictor.services import audit
from predictor.services.audit import Action
from predictor.services.errors import Conflict, Invalid, Unavailable
from predictor.tables.codebook.record import Codebook
from predictor.tables.overlap import find_repeats

LONGEST_NAME = 100


def ready() -> QuerySet[Dataset]:
    return Dataset.objects.filter(cases__isnull=False).defer("reading", "answers", "request", "form_data")


def confirm(*, user: User | None, dataset: Dataset, cases: Cases) -> Dataset:
    """Call inside a transaction, with the dataset's outcome and population set."""
    dataset.describe(cases)
    dataset.name = distinct_name(dataset.name, dataset)
    dataset.cases = Blob.objects.create(content=cases.to_bytes())
    dataset.confirmed_at = timezone.now()
    dataset.save()
    audit.record(user, Action.CONFIRMED, audit_name(dataset))
    return dataset


def distinct_name(name: str, dataset: Dataset | None = None) -> str:
    """The name itself, or with a number after it if another dataset has it."""
    others = Dataset.objects.exclude(pk=dataset.pk if dataset else None)
    taken = {other.casefold() for other in others.values_list("name", flat=True)}
    distinct, repeat = name, 1
    while distinct.casefold() in taken:
        repeat += 1
        distinct = f"{name[: LONGEST_NAME - len(f' ({repeat})')]} ({repeat})"
    return distinct


def add_bundled() -> Dataset:
    dataset = Dataset(
        name=statlog.NAME,
        source=statlog.SOURCE,
        population=statlog.POPULATION,
        coronary=True,
        outcome_name=CORONARY_NAME,
        codebook=Codebook(()).to_json(),  # it is in the product's own names
    )
    return confirm(user=None, dataset=dataset, cases=statlog.load())


def cases_of(dataset: Dataset) -> Cases:
    stored = Blob.read(dataset.cases_id)
    if stored is None:
        raise Conflict(f"“{dataset}” is not confirmed, or has been withdrawn.", field="dataset")
    try:
        return Cases.from_bytes(stored)
    except Unreadable as error:
        raise Unavailable(f"“{dataset}” cannot be opened. {error}") from error


def same_outcome(first: DescribedCases, second: DescribedCases) -> bool:
    return (first.coronary, first.outcome_name.casefold()) == (
        second.coronary,
        second.outcome_name.casefold(),
    )


def check_same_outcome(first: DescribedCases, second: DescribedCases) -> None:
    if not same_outcome(first, second):
        raise Invalid(
            f"“{first}” is about {first.outcome_name}, but “{second}” is about {second.outcome_name}.",
            field="dataset",
        )


def also_in(cases: Cases, others: Cases) -> Bools:
    """Which of `cases` are patients of `others` too."""
    return find_repeats(cases, others).repeated


def hidden_columns(chosen: Iterable[Dataset]) -> set[str]:
    """The findings of these datasets that may identify a patient, and that clinicians are not shown."""
    return {name for dataset in chosen for name in hidden_in(dataset)}


def hidden_in(dataset: Dataset) -> list[str]:
    if dataset.hidden is None:
        return [finding.name for finding in dataset.findings if not finding.known]
    return list(dataset.hidden)


def combined(chosen: Sequence[Dataset]) -> Cases:
    return pooled(chosen)[0]


def pooled(chosen: Sequence[Dataset]) -> tuple[Cases, Ints, Ints]:
    """Their cases as one table without the hidden findings, with each row's dataset id and its row there.

    A patient who is in several of them counts once, or validation would score them against themselves.
    """
    parts: list[Cases] = []
    rows: list[Ints] = []
    for dataset in chosen:
        cases = cases_of(dataset)
        check_same_outcome(chosen[0], dataset)
        if parts:
            _check_compatible(chosen[0], dataset)
        new = np.ones(len(cases), dtype=bool)
        for earlier in parts:
            new &= ~find_repeats(cases, earlier).repeated
        parts.append(cases if new.all() else cases.rows(new))
        rows.append(np.flatnonzero(new))
    try:
        cases = combine(parts)
    except Incompatible as error:
        raise Invalid(f"These datasets cannot be combined. {error}", field="dataset") from error
    if hidden := hidden_columns(chosen):
        cases = cases.columns(name for name in cases.names if name not in hidden)
    ids = np.repeat([dataset.pk for dataset in chosen], [len(part) for part in parts])
    return cases, ids, np.concatenate(rows)


def _check_compatible(first: Dataset, second: Dataset) -> None:
    classes = set(first.outcome.classes), set(second.outcome.classes)
    if not (classes[0] <= classes[1] or classes[1] <= classes[0]):
        raise Invalid(f"“{first}” and “{second}” name their outcomes differently.", field="dataset")
    if not first.missing.keys() & second.missing.keys():
        raise Invalid(f"“{first}” and “{second}” have no finding in common.", field="dataset")


@transaction.atomic
def withdraw(*, user: User, dataset: Dataset) -> None:
    """Erases its cases, and the stored model of every version that holds them."""
    # Ending the jobs and locking the models keeps a version from being stored or made live meanwhile.
    for job in Job.objects.filter(trainingrun__datasets=dataset).order_by("pk"):
        jobs.end(job, Status.FAILED, f"“{dataset}” was withdrawn.")
    live = [model.live_version_id for model in DiagnosticModel.objects.select_for_update()]
    if version := dataset.versions.filter(pk__in=[pk for pk in live if pk]).first():
        raise Conflict(f"{version} is live and uses this dataset. Make another version live first.")
    if not ready().filter(pk=dataset.pk).update(withdrawn_at=timezone.now(), reading=None, answers={}):
        raise Conflict(f"“{dataset}” is not confirmed, or has already been withdrawn.")
    Blob.erase(dataset.cases_id, *dataset.versions.values_list("stored_id", flat=True))
    dataset.refresh_from_db()
    audit.record(user, Action.WITHDRAWN, audit_name(dataset))


def audit_name(dataset: Dataset) -> str:
    """Without its name, which comes from a file's and could never be taken out of the trail again."""
    return f"dataset {dataset.pk}"
