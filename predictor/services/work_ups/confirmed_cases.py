"""Finds a model's confirmed and untested work-ups, and makes a dataset of them."""

from contextlib import suppress
from uuid import UUID

import numpy as np
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from predictor.clinical.cases import Cases
from predictor.clinical.finding import InvalidValue
from predictor.clinical.known import KNOWN
from predictor.models import ConfirmedOutcome, Dataset, DiagnosticModel, User, WorkUp
from predictor.models.work_up import WorkUpStatus
from predictor.services.datasets import datasets
from predictor.services.errors import Conflict

SOURCE = "Assessments made here"  # it marks a dataset of confirmed cases
EVERYONE = "This site's patients, whether or not they went on to angiography"
CONFIRMED_ONLY = "This site's patients who were assessed and whose outcome was then confirmed"


def identity(work_up_id: UUID) -> int:
    """Returns the number that marks a work-up's case in every dataset. Findings are too coarse for that."""
    return work_up_id.int % 2**62


def outcomes(model: DiagnosticModel) -> QuerySet[ConfirmedOutcome]:
    """Returns the confirmed outcome of each of the model's work-ups that can be learned from."""
    return ConfirmedOutcome.objects.counted().filter(version__in=model.versions.values("pk"))


def untested() -> QuerySet[WorkUp]:
    """Returns the real, settled and stable work-ups that have no outcome."""
    stable = Q(latest__findings__presentation__isnull=True) | Q(latest__findings__presentation="stable")
    without_outcome = WorkUp.objects.filter(stable, status=WorkUpStatus.OPEN, unsettled="")
    # A record system's flag of known disease is in the advice, and not among the findings.
    return without_outcome.exclude(latest__advice_code="known_disease").order_by()


def make_dataset(*, user: User, model: DiagnosticModel) -> Dataset:
    """Makes a dataset of the confirmed work-ups, each with its findings from before the outcome was known.

    A coronary dataset also holds the untested work-ups, so that learning can correct for who was tested.
    """
    rows = list(outcomes(model).order_by("pk").values_list("pk", "prediction__findings", "outcome"))
    if not rows:
        raise Conflict(
            "No outcome has been recorded for this model yet. "
            "Examples, void work-ups and patients who were not stable do not count."
        )
    # A retired model has no live version, and its confirmed cases may be what trains a better one.
    version = model.current_version
    tested = len(rows)
    if version.coronary:
        others = untested().filter(version__in=model.versions.values("pk")).order_by("pk")
        rows += [(key, findings, "") for key, findings in others.values_list("pk", "latest__findings")]
    keys, patients, labels = zip(*rows, strict=True)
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
    classes = tuple(dict.fromkeys([*version.outcome.classes, *labels[:tested]]))
    identities = np.array(list(map(identity, keys)))
    cases = Cases(
        columns,
        values[:tested],
        classes,
        np.array([classes.index(outcome) for outcome in labels[:tested]]),
        identities[:tested],
        untested=values[tested:],
        untested_identities=identities[tested:],
    )
    dataset = Dataset(
        name=f"Confirmed {model.name} cases, {timezone.localdate()}",
        source=SOURCE,
        population=EVERYONE if len(cases.untested) else CONFIRMED_ONLY,
        coronary=version.outcome.coronary,
        outcome_name=version.outcome.name,
        created_by=user,
    )
    with transaction.atomic():
        return datasets.confirm(user=user, dataset=dataset, cases=cases)
