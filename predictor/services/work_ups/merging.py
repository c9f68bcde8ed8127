"""Merges a duplicate work-up into the same patient's other one."""

from collections.abc import Sequence
from copy import copy

from django.db import transaction
from django.utils import timezone

from predictor.models import Result, User, WorkUp
from predictor.services import audit
from predictor.services.audit import Action
from predictor.services.errors import Conflict, FieldError, Invalid
from predictor.services.work_ups import amendments, plans, record_links, results, work_ups
from predictor.services.work_ups.amendments import EditConflict

VOID_REASON = "Merged into work-up {}"


class MergeConflict(Conflict):
    """The work-up that is kept holds findings or results that the merge would overwrite."""

    def __init__(self, findings: Sequence[EditConflict], replaced: Sequence[tuple[Result, str]]) -> None:
        self.findings, self.results = findings, replaced
        fields = [*(f"findings.{each.finding}" for each in findings), *(["outcome"] if replaced else [])]
        message = "The two work-ups disagree. To keep this one's value, send `replace` as true."
        super().__init__(errors=[FieldError(field, message) for field in fields])


def merge(*, user: User, work_up: WorkUp, into: WorkUp, replace: bool = False) -> WorkUp:
    """Adds a work-up's findings and results to another, voids it, and returns the one that is kept."""
    model = amendments.live_model(into)
    with transaction.atomic():
        # Locking in a fixed order keeps two opposite merges from deadlocking.
        rows = {
            key: work_ups.locked(user=user, key=key, even_if_void=True)
            for key in sorted([work_up.pk, into.pk])
        }
        duplicate, kept = rows[work_up.pk], rows[into.pk]
        if duplicate.void_reason == VOID_REASON.format(kept.pk):
            return kept
        _require_mergeable(duplicate, kept)
        findings = amendments.carried(model, amendments.latest_findings(duplicate))
        conflicts = amendments.conflicts_with(kept, seen={}, changed=findings)
        moving = _results_to_move(duplicate, kept)
        replaced = [(old, results.in_words(new)) for new, old in moving if old]
        if (conflicts or replaced) and not replace:
            raise MergeConflict(conflicts, replaced)

        record_links.hand_over(duplicate, kept, user=user)

        # Findings that were entered after the outcome was known are added after it here too.
        hindsight = (
            hasattr(duplicate, "confirmed") and duplicate.confirmed.prediction_id != duplicate.latest_id
        )
        if hindsight:
            _move_results(user, moving, kept)
        merged = {**amendments.carried(model, amendments.latest_findings(kept)), **findings}
        amendments.append(user=user, work_up=kept, model=model, findings=merged)
        if not hindsight:
            _move_results(user, moving, kept)
        work_ups.save(kept)
        if (plan := duplicate.plan_in_force) and not kept.plan:
            plans.record(user=user, work_up=kept, code=plan.code, due=plan.due, note=plan.note)
        work_ups.void(user=user, work_up=duplicate, reason=VOID_REASON.format(kept.pk))
        audit.record(user, Action.MERGED, kept.pk)
        return kept


def _require_mergeable(duplicate: WorkUp, kept: WorkUp) -> None:
    if duplicate == kept or duplicate.version.model_id != kept.version.model_id:
        raise Invalid("Name another work-up of the same model.", field="into")
    for each in (duplicate, kept):
        work_ups.require_not_void(each)
        work_ups.require_one_patient(each)
        if each.is_example:
            raise Conflict("An example cannot be merged.")


def _results_to_move(duplicate: WorkUp, kept: WorkUp) -> list[tuple[Result, Result | None]]:
    """Pairs each result that the kept work-up lacks with the one of its own that it would replace."""
    standing = kept.results.in_force()
    pairs = [(new, results.displaced_by(new, standing)) for new in duplicate.results.in_force()]
    return [(new, old) for new, old in pairs if not (old and results.says_the_same(old, new))]


def _move_results(user: User, moving: Sequence[tuple[Result, Result | None]], kept: WorkUp) -> None:
    """Moves the results to the kept work-up. Each keeps its author and its dates."""
    replaced = [old.pk for _, old in moving if old]
    Result.objects.filter(pk__in=replaced).update(ended_by=user, ended_at=timezone.now())
    for original, _ in moving:
        moved = copy(original)
        moved.pk, moved.work_up = None, kept
        moved.save(force_insert=True)
    results.settle_outcome(kept)
