"""The cases in a dataset of confirmed work-ups that have since been voided, corrected or erased.

A dataset never changes, so these are found by comparing it with the outcomes as they stand now.
"""

from collections.abc import Sequence
from uuid import UUID

from predictor.models import ConfirmedOutcome, Dataset
from predictor.services.datasets import datasets
from predictor.services.errors import Refused
from predictor.services.work_ups.outcomes import SOURCE, identity


def count_in(chosen: Sequence[Dataset]) -> dict[Dataset, int]:
    """Returns the number of outdated cases in each of these datasets that has any."""
    kept = {dataset: outcomes for dataset in chosen if (outcomes := _outcomes_in(dataset))}
    if not kept:
        return {}
    standing = ConfirmedOutcome.objects.counted().values_list("pk", "outcome")
    now = {(identity(key), outcome) for key, outcome in standing}
    return {dataset: count for dataset, outcomes in kept.items() if (count := len(outcomes.items() - now))}


def datasets_holding(work_up_ids: Sequence[UUID]) -> list[Dataset]:
    wanted = set(map(identity, work_up_ids))
    return [each for each in datasets.ready().filter(source=SOURCE) if wanted & _outcomes_in(each).keys()]


def _outcomes_in(dataset: Dataset) -> dict[int, str]:
    """Returns each case's outcome by its identity. It is empty for a dataset that came from a file."""
    if dataset.source != SOURCE:
        return {}
    try:
        cases = datasets.cases_of(dataset)
    except Refused:  # it is withdrawn or damaged
        return {}
    if cases.identities is None:
        return {}
    return dict(zip(cases.identities.tolist(), (cases.classes[at] for at in cases.outcomes), strict=True))
