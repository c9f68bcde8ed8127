"""A dataset from release 0.1.0 is screened at the upgrade, and then checked by an admin.

That release kept columns without screening them for identifiers, and guessed parts of each codebook.
"""

from collections.abc import Collection
from contextlib import suppress

from django.db import transaction

from predictor.models import Dataset, User
from predictor.services import audit
from predictor.services.audit import Action
from predictor.services.datasets import datasets
from predictor.services.errors import Conflict, Refused
from predictor.services.versions import versions


def screen_all() -> None:
    """Screens each dataset that never was, and hides its columns that may identify a patient."""
    for dataset in datasets.ready().filter(hidden__isnull=True):
        from predictor.tables.review.identifiers import may_identify  # which is slow to import

        with suppress(Refused):  # one that cannot be opened keeps all its own columns hidden
            cases = datasets.cases_of(dataset)
            columns = zip(cases.findings, cases.values.T, strict=True)
            hidden = [finding.name for finding, codes in columns if may_identify(finding, codes)]
            Dataset.objects.filter(pk=dataset.pk, hidden__isnull=True).update(hidden=hidden)


@transaction.atomic
def settle(*, user: User, dataset: Dataset, shown: Collection[str], codebook_is_right: bool) -> None:
    """Records an admin's check. `shown` names those of the hidden findings that identify nobody."""
    current = datasets.ready().select_for_update(of=["self"]).filter(pk=dataset.pk).first()
    if current is None:
        raise Conflict("This dataset has been withdrawn.")
    current.hidden = [name for name in datasets.hidden_in(current) if name not in shown]
    current.hidden_confirmed = True
    current.codebook_confirmed |= codebook_is_right
    current.save(update_fields=["hidden", "hidden_confirmed", "codebook_confirmed"])
    versions.invalidate_findings(current)
    audit.record(user, Action.HIDDEN_COLUMN_REVIEWED, datasets.audit_name(current))
