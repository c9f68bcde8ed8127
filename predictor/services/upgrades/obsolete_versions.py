"""After an upgrade or a restore, replacing each live version whose vote could run backwards."""

from collections.abc import Callable

from django.db import transaction
from django.db.models import F

from predictor.models import Version
from predictor.services.errors import Refused

FAULT = "whose estimate could fall as a finding got worse"


def awaited() -> list[Version]:
    return list(Version.objects.filter(obsolete=True, model__live_version=F("pk")))


def make_all(say: Callable[[str], object]) -> None:
    """Call it outside a transaction. If it is cut short, the next call does what is left."""
    for old in awaited():
        say(f"Retraining {old}, {FAULT}.")
        say(_replace(old))


def _replace(old: Version) -> str:
    # These are slow to import, and every start comes through this module.
    from predictor.services.lifecycle import activation, training
    from predictor.services.versions import versions

    def take_out(why: str) -> str:
        reason = f"An upgrade took out version {old.number}, {FAULT}. {why}"
        activation.retire(user=None, model=old.model, reason=reason)
        return f"{old.model} is out of service. {why}"

    try:
        new = training.repeat(old)
        with transaction.atomic():
            successor = versions.add(user=None, model=old.model, new=new)
            if concerns := " ".join(activation.concerns(successor)):
                return take_out(f"Its successor, version {successor.number}, is not live. {concerns}")
            activation.activate(
                user=None, version=successor, reason=f"It replaces version {old.number}, {FAULT}."
            )
            return f"{successor} is live."
    except Refused as refusal:
        return take_out(f"No successor could be trained. {refusal}")
