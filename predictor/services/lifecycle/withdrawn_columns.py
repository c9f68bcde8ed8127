"""A withdrawn dataset's own columns are removed from stored assessments, since a header may be private."""

from collections.abc import Collection
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from predictor.models import Dataset, Prediction, Version, WorkUp
from predictor.services.datasets import datasets

AT_A_TIME = 200  # assessments in one transaction, which holds up new ones
# An entry of an answer names the finding that it is about under one of these keys.
ABOUT_ONE_FINDING = ("finding", "test", "message")


def remove_from_assessments(dataset: Dataset) -> None:
    """Removes the columns that only this dataset had from its models' assessments. Their figures stay."""
    elsewhere = {name for other in datasets.ready() for name in other.features}
    labels = {it.name: it.label for it in dataset.findings if not it.known and it.name not in elsewhere}
    remove(Version.objects.filter(model__versions__datasets=dataset), names=labels, labels=labels.values())


def remove(versions: QuerySet[Version], *, names: Collection[str], labels: Collection[str]) -> None:
    """Removes the columns with these names, and the warnings that quote these labels."""
    if not names:
        return
    keys = list(Prediction.objects.filter(version__in=versions).order_by().values_list("pk", flat=True))
    for start in range(0, len(keys), AT_A_TIME):
        page = Prediction.objects.filter(pk__in=keys[start : start + AT_A_TIME])
        with transaction.atomic():
            for key, findings, answer in page.values_list("pk", "findings", "answer"):
                kept = {name: value for name, value in findings.items() if name not in names}
                if (kept, pruned := _without(answer, names, labels)) != (findings, answer):
                    Prediction.objects.filter(pk=key).update(findings=kept, answer=pruned)
    gathering = WorkUp.objects.filter(version__in=versions, gathered_findings__isnull=False)
    with transaction.atomic():
        for key, gathered in gathering.select_for_update().values_list("pk", "gathered_findings"):
            kept = {name: value for name, value in (gathered or {}).items() if name not in names}
            WorkUp.objects.filter(pk=key).update(gathered_findings=kept)


def _without(part: Any, names: Collection[str], labels: Collection[str]) -> Any:
    """Returns a part of an answer without the entries of its lists that name one of the columns."""
    if isinstance(part, dict):
        return {key: _without(value, names, labels) for key, value in part.items()}
    if isinstance(part, list):
        return [_without(entry, names, labels) for entry in part if not _names_one(entry, names, labels)]
    return part


def _names_one(entry: object, names: Collection[str], labels: Collection[str]) -> bool:
    if isinstance(entry, dict):
        return any(_names_one(entry.get(key), names, labels) for key in ABOUT_ONE_FINDING)
    return isinstance(entry, str) and (entry in names or any(f"“{it}”" in entry for it in labels))
