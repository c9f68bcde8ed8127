"""After an upgrade or a restore, each live coronary version is replaced by one that has today's method.

A stored version never changes, so it gets a successor of the same cases. One from release 0.1.0 is retrained,
since its vote could run backwards. One from release 0.2.0 keeps its vote, and gains the chain.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from django.db import transaction

from predictor.clinical.chain import CLINIC_PREVALENCE, ChainSettings, Recalibration
from predictor.models import DiagnosticModel, Version
from predictor.services.errors import Invalid, Refused, Unavailable
from predictor.services.lifecycle import activation, recalibration, training
from predictor.services.upgrades import earlier_withdrawals, reassessment
from predictor.services.versions import versions
from predictor.services.versions.versions import NewVersion

FAULT = "whose estimate could fall as a finding got worse"


def make_all(say: Callable[[str], object]) -> None:
    """Brings each model that awaits it up to date, and reports the progress through `say`.

    Call it outside a transaction. If it is cut short, the next call does what is left.
    """
    for model in list(DiagnosticModel.objects.filter(awaits_upgrade=True)):
        earlier_withdrawals.remove_columns(model)
        old = model.live_version
        if old and old.obsolete:
            say(f"Retraining {old}, {FAULT}.")
            say(_retrain(old))
        elif old and old.takes_chain and not old.chained:
            say(f"Making a successor to {old} that counts every test.")
            say(_add_chain(old))
        has_rules = model.versions.filter(coronary=True).exists()
        if has_rules and (marked := reassessment.mark(DiagnosticModel.objects.get(pk=model.pk))):
            say(f"Work-ups of {model} that the worklist now marks for reassessment: {marked:,}.")
        DiagnosticModel.objects.filter(pk=model.pk).update(awaits_upgrade=False)


def _retrain(old: Version) -> str:
    """Makes a retrained version live, or else retires the model. Returns a sentence that says which."""

    def take_out(why: str) -> str:
        reason = f"An upgrade took out version {old.number}, {FAULT}. {why}"
        activation.retire(user=None, model=old.model, reason=reason)
        return f"{old.model} is out of service. {why}"

    try:
        new = training.repeat(old)
        with transaction.atomic():
            successor = versions.add(user=None, model=old.model, new=replace(new, replaces=old))
            # That nothing can check its outcome's direction was as true of the version that was in use.
            found = [
                each for each in activation.concerns(successor) if each != activation.DIRECTION_UNCHECKED
            ]
            if concerns := " ".join(found):
                return take_out(f"Its successor, version {successor.number}, is not live. {concerns}")
            activation.activate(
                user=None, version=successor, reason=f"It replaces version {old.number}, {FAULT}."
            )
            return f"{successor} is live."
    except Refused as refusal:
        return take_out(f"No successor could be trained. {refusal}")


def _add_chain(old: Version) -> str:
    """Makes a version with the chain live, and returns a sentence that says whether that worked.

    The successor goes live whatever its concerns, because it has the vote that was already in use.
    """
    try:
        plain = recalibration.with_start(training.as_new(old.original), "cases", _ignore_progress)
        new = replace(_recalibrated_like(old, plain), replaces=old)
        with transaction.atomic():
            successor = versions.add_with_source(user=None, model=old.model, new=new, plain=plain)
            reason = f"An upgrade made it to replace version {old.number}, which did not count every test."
            activation.activate(user=None, version=successor, reason=reason)
        return f"{successor} is live."
    except Refused as refusal:
        return f"{old} stays live, as no successor could be made. {refusal}"


def _recalibrated_like(old: Version, plain: NewVersion) -> NewVersion:
    """Returns `plain`, recalibrated to the patients that `old` was meant for."""
    target = recalibration.target_of(old)
    if old.prevalence == CLINIC_PREVALENCE and all(each.bundled for each in old.datasets.all()):
        target = replace(recalibration.CHEST_PAIN_CLINIC, population=old.population)
    if target:
        with suppress(Invalid, Unavailable):  # its dataset can no longer recalibrate it, or is damaged
            return recalibration.apply(plain, target, _ignore_progress)
    if not old.calibration:
        return plain
    # The earlier intercept and slope are the best that is left. "Needs attention" asks for a new fit.
    line = Recalibration(old.calibration["intercept"], old.calibration["slope"])
    stored = plain.stored.with_chain(ChainSettings("cases", recalibration=line))
    return replace(plain, stored=stored, population=old.population)


def _ignore_progress(share: float) -> None:
    pass
