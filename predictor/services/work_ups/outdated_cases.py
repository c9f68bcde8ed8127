"""Finds the patients in a dataset of this site's work-ups who were since voided, corrected or erased.

A dataset never changes, so these are found by comparing it with the work-ups as they stand now.
"""

from collections.abc import Sequence
from uuid import UUID

from predictor.models import ConfirmedOutcome, Dataset, WorkUp
from predictor.services.datasets import datasets
from predictor.services.errors import Refused
from predictor.services.work_ups.confirmed_cases import SOURCE, identity


def count_in(chosen: Sequence[Dataset]) -> dict[Dataset, int]:
    """Returns the number of outdated patients in each of these datasets that has any.

    An untested patient who has since had an angiogram is not outdated: the dataset was right at the time.
    """
    kept = {dataset: outcomes for dataset in chosen if (outcomes := _outcomes_in(dataset))}
    if not kept:
        return {}
    standing = ConfirmedOutcome.objects.counted().values_list("pk", "outcome")
    now: set[tuple[int, str | None]] = {(identity(key), outcome) for key, outcome in standing}
    if any(dataset.untested for dataset in kept):
        real = WorkUp.objects.counted().order_by().values_list("pk", flat=True)
        now |= {(identity(key), None) for key in real}
    return {dataset: count for dataset, outcomes in kept.items() if (count := len(outcomes.items() - now))}


def datasets_holding(work_up_ids: Sequence[UUID]) -> list[Dataset]:
    """Returns the datasets that hold any of these work-ups, as a case or as an untested patient."""
    wanted = set(map(identity, work_up_ids))
    return [each for each in datasets.ready().filter(source=SOURCE) if wanted & _outcomes_in(each).keys()]


def _outcomes_in(dataset: Dataset) -> dict[int, str | None]:
    """Returns each patient's outcome, or None, by their identity. It is empty for a dataset from a file."""
    if dataset.source != SOURCE:
        return {}
    try:
        cases = datasets.cases_of(dataset)
    except Refused:  # it is withdrawn or damaged
        return {}
    if cases.identities is None:
        return {}
    untested = [] if cases.untested_identities is None else cases.untested_identities.tolist()
    tested = zip(cases.identities.tolist(), (cases.classes[at] for at in cases.outcomes), strict=True)
    return {**dict.fromkeys(untested), **dict(tested)}
