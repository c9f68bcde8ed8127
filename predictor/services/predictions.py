"""Assessing a patient, and looking assessments up again."""

from collections.abc import Mapping
from datetime import date
from typing import Any
from uuid import UUID, uuid4

from django.db import transaction
from django.db.models import OuterRef, QuerySet, Subquery

from predictor.models import ConfirmedOutcome, Prediction, User
from predictor.services import answers, audit
from predictor.services.audit import Action
from predictor.services.errors import Invalid, NotFound
from predictor.services.periods import between
from predictor.services.serving import LoadedVersion


def assess(
    *,
    user: User,
    model: LoadedVersion,
    findings: Mapping[str, object],
    reference: str = "",
    previous: Prediction | None = None,
) -> Prediction:
    """`findings` are JSON values by name. With `previous`, they are the whole of the amended patient."""
    if previous and previous.version.model_id != model.version.model_id:
        raise Invalid("That assessment was made with another model.", field="previous")
    assessed = answers.work_out(model, findings)
    key = uuid4()
    prediction = Prediction(
        id=key,
        chain=previous.chain if previous else key,
        previous=previous,
        version=model.version,
        user=user,
        reference=" ".join(reference.split()),
        findings={name: value for name, value in findings.items() if value is not None},
        **assessed._asdict(),
    )
    with transaction.atomic():
        prediction.save(force_insert=True)
        audit.record(user, Action.ASSESSED, key)
    return prediction


def visible_to(user: User) -> QuerySet[Prediction]:
    """Each has `confirmed`: its chain's recorded outcome, or None."""
    outcome = ConfirmedOutcome.objects.filter(chain=OuterRef("chain")).values("outcome")
    found = Prediction.objects.annotate(confirmed=Subquery(outcome))
    return (found if user.is_admin else found.filter(user=user)).prefetch_related("version__model", "user")


def find(*, user: User, key: UUID) -> Prediction:
    if prediction := visible_to(user).filter(pk=key).first():
        return prediction
    raise NotFound("There is no such assessment.")


def view(*, user: User, key: UUID) -> Prediction:
    prediction = find(user=user, key=key)
    audit.record(user, Action.VIEWED, key)
    return prediction


def history(
    *,
    user: User,
    since: date | None = None,
    until: date | None = None,
    diagnosis: str = "",
    reference: str = "",
) -> QuerySet[Prediction]:
    """Newest first. The rows come without their `answer`."""
    audit.record(user, Action.LISTED)
    wanted = {"diagnosis": diagnosis, "reference__icontains": reference}
    return (
        visible_to(user)
        .defer("answer")
        .filter(
            between("created_at", since, until),
            **{lookup: value for lookup, value in wanted.items() if value},
        )
    )


def summary(prediction: Prediction) -> dict[str, Any]:
    version = prediction.version
    return {
        "id": prediction.id,
        "model": version.identity,
        "created_at": prediction.created_at,
        "user": prediction.user.username,
        "reference": prediction.reference,
        "previous": prediction.previous_id,
        "findings": prediction.findings,
        "diagnosis": prediction.diagnosis,
        "headline": version.outcome.headline(prediction.diagnosis),
        "probability": prediction.probability,
        "outcome": getattr(prediction, "confirmed", None),
    }


def document(prediction: Prediction) -> dict[str, Any]:
    """The whole answer, as REST gives it and the result page shows it. A withdrawn case has no findings."""
    return {**summary(prediction), **answers.read(prediction)}
