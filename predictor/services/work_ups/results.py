"""Records, corrects and removes a work-up's results, and keeps its confirmed outcome in step.

A coronary work-up can hold a CT angiogram and an invasive one. Any other work-up holds one result.
"""

from collections.abc import Collection, Sequence
from datetime import date

from django.db import transaction
from django.utils import timezone

from predictor.clinical import cad_rads as grading
from predictor.models import ConfirmedOutcome, Result, User, WorkUp
from predictor.models.result import Method
from predictor.services import audit
from predictor.services.audit import Action
from predictor.services.errors import Conflict, Invalid
from predictor.services.work_ups import work_ups
from predictor.services.work_ups.documents import day_words


class ResultConflict(Conflict):
    """A change would overwrite a result that its sender may not have seen."""

    def __init__(self, standing: Result) -> None:
        self.standing = standing
        super().__init__(
            f"{standing.user.username} has recorded a result of this kind. {in_words(standing)}. "
            "To change or remove it, send `replace` as true.",
            field="replace",
        )


@transaction.atomic
def record(
    *,
    user: User,
    work_up: WorkUp,
    outcome: str = "",
    confirmed_by: str = "",
    cad_rads: str = "",
    performed_on: date | None = None,
    replace: bool = False,
    seen: Collection[int] | None = None,
) -> None:
    """Adds a result, in place of any standing result of the same kind.

    A form gives the ids of the results that it showed as `seen`, and can replace only those. A program can
    replace its user's own result, and needs `replace` for anyone else's. Otherwise it is a ResultConflict.
    """
    work_up = work_ups.locked(user=user, key=work_up.pk)
    work_ups.require_one_patient(work_up)
    if performed_on and performed_on > timezone.localdate():
        raise Invalid("Must not be in the future.", field="performed_on")
    new = Result(
        work_up=work_up,
        user=user,
        method=confirmed_by,
        outcome=_checked_outcome(work_up, outcome, confirmed_by, cad_rads),
        cad_rads=cad_rads,
        performed_on=performed_on,
    )
    if old := displaced_by(new, work_up.results.in_force()):
        if old.method == new.method and not performed_on:
            new.performed_on = old.performed_on
        if says_the_same(old, new):
            return
        _require_consent(user, old, replace, seen)
        _end(old, user)
    new.save()
    settle_outcome(work_up)
    work_ups.save(work_up)
    audit.record(user, Action.OUTCOME_RECORDED, work_up.pk)


@transaction.atomic
def remove(
    *,
    user: User,
    work_up: WorkUp,
    confirmed_by: str | None = None,
    replace: bool = False,
    seen: Collection[int] | None = None,
) -> None:
    """Removes a result, but keeps it in the history. `replace` and `seen` are as in `record`."""
    work_up = work_ups.locked(user=user, key=work_up.pk)
    results = {each.method: each for each in work_up.results.in_force()}
    if confirmed_by is None and len(results) > 1 and "" not in results:
        raise Invalid("There are two results. Name the one to remove: ct or invasive.", field="confirmed_by")
    if old := results.get(min(results, default="") if confirmed_by is None else confirmed_by):
        _require_consent(user, old, replace, seen)
        _end(old, user)
        settle_outcome(work_up)
        work_ups.save(work_up)
        audit.record(user, Action.OUTCOME_REMOVED, work_up.pk)


def displaced_by(new: Result, results: Sequence[Result]) -> Result | None:
    """Finds the result in force that `new` would replace. One with no stated method may be of either kind."""
    with_outcome = [each for each in results if each.outcome]
    if not new.method:
        return with_outcome[-1] if with_outcome else None
    by_method = {each.method: each for each in results}
    return by_method.get(new.method) or (by_method.get("") if new.outcome else None)


def says_the_same(one: Result, other: Result) -> bool:
    fields = ("method", "outcome", "cad_rads", "performed_on")
    return all(getattr(one, name) == getattr(other, name) for name in fields)


def settle_outcome(work_up: WorkUp) -> None:
    """Makes a locked work-up's confirmed outcome agree with its standing results.

    The outcome stays tied to the last assessment before it was first known, whatever is recorded later.
    """
    results = work_up.results.in_force()
    if not results or not (deciding := results[-1]).outcome:
        ConfirmedOutcome.objects.filter(work_up=work_up).delete()
        return
    confirmed = ConfirmedOutcome.objects.filter(work_up=work_up).first()
    if confirmed is None:
        confirmed = ConfirmedOutcome(work_up=work_up)
        confirmed.set_prediction(work_up.latest)
    confirmed.outcome, confirmed.method = deciding.outcome, deciding.method
    confirmed.user, confirmed.recorded_at = deciding.user, deciding.recorded_at
    confirmed.save()


def in_words(result: Result) -> str:
    """Words a result, such as “CT coronary angiography: CAD-RADS 3, narrowing of 50 to 69%”."""
    described = result.work_up.version.outcome
    if not described.angiograms:
        return f"{described.name}: {result.outcome}"
    test = result.get_method_display() or "Angiography, method not stated"
    if result.cad_rads:
        return f"{test}: {grading.label(result.cad_rads)}, {grading.GRADES[result.cad_rads].meaning}"
    return f"{test}: {'obstructive disease' if result.outcome == 'present' else 'no obstructive disease'}"


def day_in_words(result: Result) -> str:
    return f"{'Done' if result.performed_on else 'Recorded'} on {day_words(result.day)}"


def _checked_outcome(work_up: WorkUp, outcome: str, method: str, cad_rads: str) -> str:
    """Returns the outcome that was given, or that follows from the grade."""
    described = work_up.version.outcome
    if method and method not in described.angiograms:
        raise Invalid("Only coronary disease is confirmed by angiography.", field="confirmed_by")
    if not cad_rads:
        if outcome not in described.classes:
            raise Invalid(f"Must be one of: {', '.join(described.classes)}.", field="outcome")
        return outcome
    if method != Method.CT:
        raise Invalid("Only a CT angiogram has a grade, so `confirmed_by` must be `ct`.", field="cad_rads")
    follows = grading.GRADES[cad_rads].outcome
    if outcome and outcome != follows:
        raise Invalid(f"That contradicts {grading.label(cad_rads)}. Send the grade alone.", field="outcome")
    return follows


def _require_consent(user: User, old: Result, replace: bool, seen: Collection[int] | None) -> None:
    if not (replace or (old.user_id == user.pk if seen is None else old.pk in seen)):
        raise ResultConflict(old)


def _end(result: Result, user: User) -> None:
    result.ended_by, result.ended_at = user, timezone.now()
    result.save()
