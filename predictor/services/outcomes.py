"""What the assessed patients turned out to have, and the dataset that they make."""

from contextlib import suppress

import numpy as np
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from predictor.clinical.cases import Cases
from predictor.clinical.finding import InvalidValue
from predictor.models import ConfirmedOutcome, Dataset, DiagnosticModel, Prediction, User
from predictor.services import audit, datasets, serving
from predictor.services.audit import Action
from predictor.services.errors import Conflict, Invalid


@transaction.atomic
def record(*, user: User, prediction: Prediction, outcome: str) -> None:
    """It holds for the assessment's whole chain. Recording it again corrects it."""
    classes = prediction.version.outcome.classes
    if outcome not in classes:
        raise Invalid(f"Must be one of: {', '.join(classes)}.", field="outcome")
    stated = {"outcome": outcome, "user": user, "recorded_at": timezone.now()}
    last = Prediction.objects.filter(chain=prediction.chain).only("pk").first()
    ConfirmedOutcome.objects.update_or_create(
        chain=prediction.chain, defaults=stated, create_defaults=stated | {"prediction": last}
    )
    audit.record(user, Action.OUTCOME_RECORDED, prediction.pk)


@transaction.atomic
def remove(*, user: User, prediction: Prediction) -> None:
    """For an outcome that was entered on the wrong patient. Datasets already made keep it."""
    if ConfirmedOutcome.objects.filter(chain=prediction.chain).delete()[0]:
        audit.record(user, Action.OUTCOME_REMOVED, prediction.pk)


def confirmed(model: DiagnosticModel) -> QuerySet[ConfirmedOutcome]:
    return ConfirmedOutcome.objects.filter(prediction__version__model=model)


def make_dataset(*, user: User, model: DiagnosticModel) -> Dataset:
    """One case for each chain with an outcome, with every finding that was stored for it."""
    rows = list(confirmed(model).order_by("chain").values_list("chain", "prediction__findings", "outcome"))
    if not rows:
        raise Conflict("No outcome has been recorded for this model yet.")
    chains, patients, outcomes = zip(*rows, strict=True)
    live = serving.live(model.name)
    recorded = {name for findings in patients for name in findings}
    columns = tuple(finding for finding in live.accepted.values() if finding.name in recorded)
    values = np.full((len(rows), len(columns)), np.nan)
    for row, findings in enumerate(patients):
        for position, column in enumerate(columns):
            # An option that only an earlier version had is one that this table cannot express.
            with suppress(InvalidValue):
                values[row, position] = column.encode(findings.get(column.name))
    classes = tuple(dict.fromkeys([*live.outcome.classes, *outcomes]))
    # Next month's dataset holds these patients again, and their findings are too coarse to tell that by.
    identities = np.array([chain.int % 2**62 for chain in chains])
    cases = Cases(columns, values, classes, np.array(list(map(classes.index, outcomes))), identities)
    dataset = Dataset(
        name=f"Confirmed {model.name} cases, {timezone.localdate()}",
        source="Assessments made here",
        population="This site's patients who were assessed and whose outcome was then confirmed",
        coronary=live.outcome.coronary,
        outcome_name=live.outcome.name,
        created_by=user,
    )
    with transaction.atomic():
        return datasets.confirm(user=user, dataset=dataset, cases=cases)
