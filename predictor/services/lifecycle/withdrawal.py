"""Withdrawing a dataset erases everything that came from its file."""

from contextlib import suppress
from copy import copy
from dataclasses import replace

from django.db import transaction
from django.utils import timezone

from predictor.clinical.diagnosis import CORONARY_CLASSES
from predictor.models import Activation, Blob, Dataset, User, Version
from predictor.services import audit, storage
from predictor.services.assessment import batches
from predictor.services.audit import Action
from predictor.services.datasets import datasets, uploads
from predictor.services.errors import Conflict, Refused
from predictor.services.evaluation import external_tests
from predictor.services.lifecycle import withdrawn_columns
from predictor.services.versions import versions
from predictor.tables.review.reading import Reading


def withdraw(*, user: User, dataset: Dataset) -> None:
    """Erases a dataset's cases and description, and the stored model of every version that holds them."""
    with transaction.atomic():
        batches.erase(batches.quoting(dataset))
        versions.erase(dataset)
        if not datasets.ready().filter(pk=dataset.pk).update(withdrawn_at=timezone.now()):
            raise Conflict(f"“{dataset}” is not confirmed, or has already been withdrawn.")
        dataset.refresh_from_db()
        external_tests.erase(dataset)
        _remove_from_other_readings(dataset)
        waiting = list(Dataset.objects.filter(answers_from__isnull=False, confirmed_at=None))
        Dataset.objects.filter(answers_from=dataset).update(answers_from=None)
        withdrawn = copy(dataset)
        _erase(dataset)
        audit.record(user, Action.WITHDRAWN, datasets.audit_name(dataset))
    for upload in waiting:
        with suppress(Refused):  # it has been confirmed or discarded meanwhile
            uploads.read_without(user=user, dataset=upload, withdrawn=withdrawn)
    withdrawn_columns.remove_from_assessments(withdrawn)
    storage.purge_deleted_rows([Activation, Dataset, Version])


def _remove_from_other_readings(dataset: Dataset) -> None:
    others = Dataset.objects.exclude(pk=dataset.pk).filter(reading__isnull=False)
    for pk, stored in others.select_for_update().values_list("pk", "reading"):
        reading = Reading.from_json(stored) if stored else Reading()
        without = replace(
            reading,
            compared=tuple(name for name in reading.compared if name != dataset.name),
            undetermined=tuple(name for name in reading.undetermined if name != dataset.name),
            overlaps=tuple(each for each in reading.overlaps if each.dataset != dataset.name),
        )
        if without != reading:
            others.filter(pk=pk).update(reading=without.to_json())


def _erase(dataset: Dataset) -> None:
    """Blanks the dataset's row, but for what the admin stated, its dates and its number of cases."""
    Blob.erase(dataset.cases_id)
    dataset.cases = dataset.reading = dataset.codebook = None
    if tuple(dataset.class_counts) != CORONARY_CLASSES:
        dataset.counts = [["withdrawn", dataset.rows]]
    dataset.name, dataset.source, dataset.signature = f"Withdrawn dataset {dataset.pk}", "", ""
    dataset.columns, dataset.hidden, dataset.missing, dataset.answers = [], [], {}, {}
    dataset.save()
