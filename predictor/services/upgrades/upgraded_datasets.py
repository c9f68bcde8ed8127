"""An admin's look at a dataset from release 0.1.0, which guessed where this one asks."""

from collections.abc import Collection

from django.db import transaction

from predictor.models import Dataset, User
from predictor.services import audit
from predictor.services.audit import Action
from predictor.services.datasets import datasets
from predictor.services.errors import Conflict
from predictor.services.versions import versions


@transaction.atomic
def settle(*, user: User, dataset: Dataset, shown: Collection[str], codebook_is_right: bool) -> None:
    """`shown` names those of its hidden findings that identify nobody."""
    current = datasets.ready().select_for_update(of=["self"]).filter(pk=dataset.pk).first()
    if current is None:
        raise Conflict("This dataset has been withdrawn.")
    current.hidden = [name for name in datasets.hidden_in(current) if name not in shown]
    current.hidden_confirmed = True
    current.codebook_confirmed |= codebook_is_right
    current.save(update_fields=["hidden", "hidden_confirmed", "codebook_confirmed"])
    versions.revise(current)
    audit.record(user, Action.HIDDEN_COLUMN_REVIEWED, datasets.audit_name(current))
