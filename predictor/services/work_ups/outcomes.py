"""What the assessed patients turned out to have, and the dataset that they make."""

from contextlib import suppress

import numpy as np
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from predictor.clinical.cases import Cases
from predictor.clinical.finding import InvalidValue
from predictor.clinical.known import KNOWN
from predictor.models import ConfirmedOutcome, Dataset, DiagnosticModel, Prediction, User, WorkUp
from predictor.services import audit
from predictor.services.audit import Action
from predictor.services.datasets import datasets
from predictor.services.errors import Conflict, Invalid
from predictor.services.work_ups import work_ups

METHOD_WORDS = {
    ConfirmedOutcome.Method.CT: "CT coronary angiography",
    ConfirmedOutcome.Method.INVASIVE: "invasive angiography",
}


@transaction.atomic
def record(*, user: User, prediction: Prediction, outcome: str, confirmed_by: str = "") -> None:
    """It holds for the assessment's whole work-up. Recording it again corrects it."""
    work_up = work_ups.locked(user=user, key=prediction.work_up_id)
    work_ups.require_one_patient(work_up)
    described = prediction.version.outcome
    if outcome not in described.classes:
        raise Invalid(f"Must be one of: {', '.join(described.classes)}.", field="outcome")
    if confirmed_by and not described.coronary:
        raise Invalid("Only coronary disease is confirmed by angiography.", field="confirmed_by")
    stated = ConfirmedOutcome.objects.filter(work_up=work_up).first()
    if stated is None:
        stated = ConfirmedOutcome(work_up=work_up)
        stated.set_prediction(work_up.latest)
    elif (stated.outcome, stated.method) == (outcome, confirmed_by):
        return
    stated.outcome, stated.method, stated.user, stated.recorded_at = (
        outcome,
        confirmed_by,
        user,
        timezone.now(),
    )
    stated.save()
    work_ups.save(work_up)
    audit.record(user, Action.OUTCOME_RECORDED, work_up.pk)


@transaction.atomic
def remove(*, user: User, prediction: Prediction) -> None:
    """For an outcome that was entered on the wrong patient. Datasets already made keep it."""
    work_up = work_ups.locked(user=user, key=prediction.work_up_id)
    if ConfirmedOutcome.objects.filter(work_up=work_up).delete()[0]:
        work_ups.save(work_up)
        audit.record(user, Action.OUTCOME_REMOVED, work_up.pk)


def in_words(work_up: WorkUp) -> str:
    """Such as “Disease, by invasive angiography”. Empty while there is no outcome."""
    stated = getattr(work_up, "confirmed", None)
    if stated is None:
        return ""
    words = work_up.version.outcome.words(stated.outcome)
    return f"{words}, by {METHOD_WORDS[stated.method]}" if stated.method else words


def confirmed(model: DiagnosticModel) -> QuerySet[ConfirmedOutcome]:
    """One for each of the model's work-ups that can be learned from."""
    return ConfirmedOutcome.objects.counted().filter(version__in=model.versions.values("pk"))


def make_dataset(*, user: User, model: DiagnosticModel) -> Dataset:
    """One case for each work-up with an outcome, with every finding that it had before that was known."""
    rows = list(confirmed(model).order_by("pk").values_list("pk", "prediction__findings", "outcome"))
    if not rows:
        raise Conflict(
            "No outcome has been recorded for this model yet. Examples and void work-ups do not count."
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
    # A later dataset will hold these patients again. Findings are too coarse to recognise them by, so each
    # gets a number from their work-up's id.
    identities = np.array([key.int % 2**62 for key in keys])
    cases = Cases(columns, values, classes, np.array(list(map(classes.index, outcomes))), identities)
    dataset = Dataset(
        name=f"Confirmed {model.name} cases, {timezone.localdate()}",
        source="Assessments made here",
        population="This site's patients who were assessed and whose outcome was then confirmed",
        coronary=version.outcome.coronary,
        outcome_name=version.outcome.name,
        created_by=user,
    )
    with transaction.atomic():
        return datasets.confirm(user=user, dataset=dataset, cases=cases)
