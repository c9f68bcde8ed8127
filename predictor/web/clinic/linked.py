"""The earlier and later assessments of the same patient."""

from dataclasses import dataclass

from django.db.models import Exists, OuterRef

from predictor.clinical.known import KNOWN
from predictor.models import Prediction, User
from predictor.services import predictions


@dataclass(frozen=True)
class Linked:
    prediction: Prediction
    changed: list[str]  # the labels of the findings that differ from the assessment that it amends


def linked_assessments(user: User, prediction: Prediction) -> list[Linked]:
    """Oldest first, and with `prediction` itself."""
    # Given the user and the chain in one condition, SQLite would walk the user's whole history.
    visible = Exists(predictions.visible_to(user).filter(pk=OuterRef("pk")))
    chain = Prediction.objects.filter(visible, chain=prediction.chain).defer("answer").order_by("created_at")
    by_key = {each.pk: each for each in chain.prefetch_related("version")}
    labels = {name: finding.label for name, finding in KNOWN.items()}
    labels |= {column["name"]: column["label"] for column in prediction.version.model.columns}

    def changed(after: Prediction) -> list[str]:
        before = by_key.get(after.previous_id or after.pk, after)
        return [
            label for name, label in labels.items() if before.findings.get(name) != after.findings.get(name)
        ]

    return [Linked(each, changed(each)) for each in by_key.values()]
