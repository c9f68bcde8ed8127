"""Assessing a patient, and looking assessments up again."""

from collections.abc import Mapping
from datetime import date
from typing import Any
from uuid import UUID, uuid4

import numpy as np
from django.db import transaction
from django.db.models import OuterRef, QuerySet, Subquery

from predictor.models import ConfirmedOutcome, Prediction, User
from predictor.services import audit, explanations, scoring, serving
from predictor.services.audit import Action
from predictor.services.errors import Invalid, NotFound
from predictor.services.periods import between
from predictor.services.serving import LoadedVersion

WITHDRAWN_CASE = {"outcome": None, "findings": None}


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
    patient = np.array([scoring.encode(model, findings)])
    evidence = model.stored.classifier.assess(scoring.used(model, patient)[0])
    answer = scoring.results(model, patient, evidence.scores)[0]
    key = uuid4()
    prediction = Prediction(
        id=key,
        chain=previous.chain if previous else key,
        previous=previous,
        version=model.version,
        user=user,
        reference=" ".join(reference.split()),
        findings={name: value for name, value in findings.items() if value is not None},
        diagnosis=answer.pop("diagnosis"),
        probability=answer.pop("probability"),
        answer=answer | explanations.explain(model, patient, evidence),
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
    version, answer = prediction.version, prediction.answer
    case = (lambda row: WITHDRAWN_CASE) if version.withdrawn else serving.load(version).case
    voters, other = answer["neighbours"], answer["nearest_other"]
    neighbours = zip(voters["cases"], voters["distances"], voters["weights"], strict=True)
    return {
        **summary(prediction),
        **answer,
        "neighbours": [
            {"case": number, "distance": distance, "weight": weight, **case(number - 1)}
            for number, distance, weight in neighbours
        ],
        "nearest_other": other and other | case(other["case"] - 1),
    }
