"""Stores, opens and combines the cases of confirmed datasets."""

from collections.abc import Iterable, Sequence

import numpy as np
from django.db.models import QuerySet
from django.utils import timezone

from predictor.clinical import statlog
from predictor.clinical.archive import Unreadable
from predictor.clinical.cases import Cases, Incompatible, Ints, combine
from predictor.clinical.diagnosis import CORONARY_NAME
from predictor.models import Blob, Dataset, User
from predictor.models.described_cases import DescribedCases
from predictor.services import audit
from predictor.services.audit import Action
from predictor.services.errors import Conflict, Invalid, Unavailable
from predictor.tables.codebook.record import Codebook
from predictor.tables.overlap import find_repeats

LONGEST_NAME = 100


def ready() -> QuerySet[Dataset]:
    return Dataset.objects.filter(cases__isnull=False).defer("reading", "answers", "request", "form_data")


def confirm(*, user: User | None, dataset: Dataset, cases: Cases) -> Dataset:
    """Stores a dataset's cases. Call it in a transaction, once the outcome and the population are set."""
    dataset.describe(cases)
    dataset.untested = len(cases.untested)
    dataset.name = distinct_name(dataset.name, dataset)
    dataset.cases = Blob.objects.create(content=cases.to_bytes())
    dataset.confirmed_at = timezone.now()
    dataset.save()
    audit.record(user, Action.CONFIRMED, audit_name(dataset))
    return dataset


def distinct_name(name: str, dataset: Dataset | None = None) -> str:
    """Returns the name, with a number after it if another dataset has it."""
    others = Dataset.objects.exclude(pk__in=[dataset.pk] if dataset and dataset.pk else [])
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


def require_ready(dataset: Dataset) -> None:
    if dataset.status != Dataset.Status.READY:
        raise _not_ready(dataset)


def _not_ready(dataset: Dataset) -> Conflict:
    return Conflict(f"“{dataset}” is not confirmed, or has been withdrawn.", field="dataset")


def cases_of(dataset: Dataset) -> Cases:
    stored = Blob.read(dataset.cases_id)
    if stored is None:  # also where it was withdrawn after its row was read
        raise _not_ready(dataset)
    try:
        return Cases.from_bytes(stored)
    except Unreadable as error:
        raise Unavailable(f"“{dataset}” cannot be opened. {error}") from error


def same_outcome(first: DescribedCases, second: DescribedCases) -> bool:
    return first.outcome.is_same_as(second.outcome)


def check_same_outcome(first: DescribedCases, second: DescribedCases) -> None:
    if not same_outcome(first, second):
        raise Invalid(
            f"“{first}” is about {first.outcome_name}, but “{second}” is about {second.outcome_name}.",
            field="dataset",
        )


def hidden_columns(chosen: Iterable[Dataset]) -> set[str]:
    """Returns these datasets' findings that may identify a patient, which clinicians are not shown."""
    return {name for dataset in chosen for name in hidden_in(dataset)}


def hidden_in(dataset: Dataset) -> list[str]:
    """Returns a dataset's hidden findings. Until it has been screened, those are all of its own columns."""
    if dataset.hidden is None:
        return [finding.name for finding in dataset.findings if not finding.known]
    return list(dataset.hidden)


def awaiting_a_look() -> list[Dataset]:
    """Returns the datasets with hidden findings that no admin has checked."""
    return [dataset for dataset in ready().filter(hidden_confirmed=False) if hidden_in(dataset)]


def combined(chosen: Sequence[Dataset]) -> Cases:
    return pooled(chosen)[0]


def pooled(chosen: Sequence[Dataset]) -> tuple[Cases, Ints, Ints]:
    """Combines datasets without their hidden findings, and gives each case's dataset id and its row there.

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
        cases = combine([_with_new_untested(part, parts) for part in parts])
    except Incompatible as error:
        raise Invalid(f"These datasets cannot be combined. {error}", field="dataset") from error
    if hidden := hidden_columns(chosen):
        cases = cases.columns(name for name in cases.names if name not in hidden)
    ids = np.repeat([dataset.pk for dataset in chosen], [len(part) for part in parts])
    return cases, ids, np.concatenate(rows)


def without_known_untested(cases: Cases, known: Iterable[Cases]) -> Cases:
    """Drops the untested patients who are among the cases of any of the `known` tables."""
    if not len(cases.untested):
        return cases
    ours, new = cases.untested_as_cases(), np.ones(len(cases.untested), dtype=bool)
    for other in known:
        new &= ~find_repeats(ours, other).repeated
    return cases.with_untested(new)


def _with_new_untested(part: Cases, parts: list[Cases]) -> Cases:
    """Drops a part's untested patients whom an earlier part has, or any other has tested."""
    earlier = map(Cases.untested_as_cases, parts[: parts.index(part)])
    return without_known_untested(part, [*earlier, *(each for each in parts if each is not part)])


def _check_compatible(first: Dataset, second: Dataset) -> None:
    classes = set(first.outcome.classes), set(second.outcome.classes)
    if not (classes[0] <= classes[1] or classes[1] <= classes[0]):
        raise Invalid(f"“{first}” and “{second}” name their outcomes differently.", field="dataset")
    if not first.missing.keys() & second.missing.keys():
        raise Invalid(f"“{first}” and “{second}” have no finding in common.", field="dataset")


def audit_name(dataset: Dataset) -> str:
    """Names a dataset for the audit trail by its id, as a file's name could never be erased from there."""
    return f"dataset {dataset.pk}"
