"""A model's confirmed outcomes, and the training dataset that is made from them."""

from contextlib import suppress
from uuid import UUID

import numpy as np
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from predictor.clinical.cases import Cases
from predictor.clinical.finding import InvalidValue
from predictor.clinical.known import KNOWN
from predictor.models import ConfirmedOutcome, Dataset, DiagnosticModel, User
from predictor.services.datasets import datasets
from predictor.services.errors import Conflict

SOURCE = "Assessments made here"  # it marks a dataset of confirmed cases


def identity(work_up_id: UUID) -> int:
    """Returns the number that marks a work-up's case in every dataset. Findings are too coarse for that."""
    return work_up_id.int % 2**62


def confirmed(model: DiagnosticModel) -> QuerySet[ConfirmedOutcome]:
    """The confirmed outcome of each of the model's work-ups that can be learned from."""
    return ConfirmedOutcome.objects.counted().filter(version__in=model.versions.values("pk"))


def make_dataset(*, user: User, model: DiagnosticModel) -> Dataset:
    """Makes a dataset of the confirmed work-ups, each with its findings from before the outcome was known."""
    rows = list(confirmed(model).order_by("pk").values_list("pk", "prediction__findings", "outcome"))
    if not rows:
        raise Conflict(
            "No outcome has been recorded for this model yet. "
            "Examples, void work-ups and patients who were not stable do not count."
        )
    keys, patients, outcomes = zip(*rows, strict=True)
    # A retired model has no live version, and its confirmed cases may be what trains a better one.
    version = model.current_version
    own = version.findings if version.is_live else ()
    accepted = {finding.name: finding for finding in (*KNOWN.values(), *model.findings, *own)}
    recorded = {name for findings in patients for name in findings}
    columns = tuple(finding for finding in accepted.values() if finding.name in recorded)
    values = np.full((len(rows), len(columns)), np.nan)
    for row, findings in enumerate(patients):
        for position, column in enumerate(columns):
            # An option that only an earlier version had is one that this table cannot express.
            with suppress(InvalidValue):
                values[row, position] = column.encode(findings.get(column.name))
    classes = tuple(dict.fromkeys([*version.outcome.classes, *outcomes]))
    identities = np.array(list(map(identity, keys)))
    cases = Cases(columns, values, classes, np.array(list(map(classes.index, outcomes))), identities)
    dataset = Dataset(
        name=f"Confirmed {model.name} cases, {timezone.localdate()}",
        source=SOURCE,
        population="This site's patients who were assessed and whose outcome was then confirmed",
        coronary=version.outcome.coronary,
        outcome_name=version.outcome.name,
        created_by=user,
    )
    with transaction.atomic():
        return datasets.confirm(user=user, dataset=dataset, cases=cases)
