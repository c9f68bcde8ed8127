"""A user settles or splits each work-up that release 0.1.0 stored with branches or several references."""

from collections.abc import Collection, Sequence
from enum import StrEnum
from itertools import pairwise
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from predictor.clinical import references
from predictor.clinical.finding import Value
from predictor.models import ConfirmedOutcome, Prediction, User, WorkUp
from predictor.models.work_up import Closed, Unsettled
from predictor.services import audit
from predictor.services.audit import Action
from predictor.services.errors import Conflict, Invalid
from predictor.services.work_ups import amendments, work_ups


class OutcomeGoes(StrEnum):
    """Says which part of a split work-up gets its outcome."""

    STAYS = "stays"
    MOVES = "moves"
    NOWHERE = "nowhere"


def references_of(assessments: Sequence[Prediction]) -> dict[str, str]:
    """Returns each reference that the assessments were entered with, by its search key, oldest first."""
    entered = {references.search_key(each.entered_reference): each.entered_reference for each in assessments}
    return {key: reference for key, reference in entered.items() if key}


def disputed(work_up: WorkUp) -> dict[str, list[Value]]:
    """Returns the findings on which the work-up's branches disagree, each with the values to choose from."""
    assessments = amendments.history(work_up)
    amended = {each.previous_id for each in assessments}
    ends = [each.findings for each in assessments if each.pk not in amended]
    latest = amendments.latest_findings(work_up)
    values = {
        name: list(dict.fromkeys([*(end[name] for end in ends if name in end), latest.get(name)]))
        for name in {name: None for end in ends for name in end}
    }
    return {name: each for name, each in values.items() if len(each) > 1}


@transaction.atomic
def settle(*, user: User, work_up: WorkUp, reference: str, chosen: amendments.Findings) -> WorkUp:
    """Keeps the work-up as one patient's, with every branch's findings. `chosen` decides disputed ones."""
    work_up = _locked(user, work_up)
    findings = {**amendments.latest_findings(work_up), **chosen}
    work_up.unsettled, work_up.marked_at, work_up.gathered_findings = "", None, None
    work_up.set_reference(reference)
    work_up.assessments.update(entered_reference="")
    if amendments.difference(work_up.latest.findings, findings):
        outcome = ConfirmedOutcome.objects.filter(work_up=work_up, prediction=work_up.latest_id).first()
        model = amendments.live_model(work_up)
        whole = amendments.append(
            user=user, work_up=work_up, model=model, findings=amendments.carried(model, findings)
        )
        if outcome:  # every finding was entered before it was known, so the whole has no hindsight
            outcome.set_prediction(whole)
            outcome.save()
    work_ups.save(work_up)
    audit.record(user, Action.SETTLED, work_up.pk)
    return work_up


@transaction.atomic
def split(*, user: User, work_up: WorkUp, moved: Collection[UUID], outcome_goes: str = "") -> WorkUp:
    """Gives the `moved` assessments, which are another patient's, a work-up with the same maker and team."""
    work_up = _locked(user, work_up)
    first, *later = amendments.history(work_up)
    leaving = [each for each in later if each.pk in moved]
    if not leaving or len(leaving) != len(set(moved)):
        raise Invalid("Choose among the assessments after the first.", field="moved")
    outcome = ConfirmedOutcome.objects.filter(work_up=work_up).first()
    if outcome and outcome_goes not in list(OutcomeGoes):
        raise Invalid("Say whose the outcome is.", field="outcome_goes")
    ConfirmedOutcome.objects.filter(work_up=work_up).delete()
    if outcome_goes == OutcomeGoes.NOWHERE:
        work_up.results.standing().update(ended_by=user, ended_at=timezone.now())

    shared = ("user", "team", "unsettled", "reference", "search_key", "closed", "closed_at", "closed_by")
    other = WorkUp(id=leaving[0].pk, created_at=leaving[0].created_at)
    for name in shared:
        setattr(other, name, getattr(work_up, name))
    Prediction.objects.filter(pk__in=moved).update(work_up=other.pk)
    if outcome_goes == OutcomeGoes.MOVES:
        work_up.results.update(work_up=other.pk)
    staying = [first, *(each for each in later if each.pk not in moved)]
    for part, assessments, goes in (work_up, staying, OutcomeGoes.STAYS), (other, leaving, OutcomeGoes.MOVES):
        _describe(part, assessments)
        if outcome and outcome_goes == goes:
            before = [each for each in assessments if each.created_at <= outcome.recorded_at]
            outcome.work_up = part
            outcome.set_prediction(before[-1] if before else assessments[0])
            outcome.save(force_insert=True)
        elif part.closed == Closed.COMPLETED:  # only the outcome, which is not this patient's, had closed it
            part.closed, part.closed_at, part.closed_by = "", None, None
        if part.unsettled != Unsettled.REFERENCES:
            Prediction.objects.filter(work_up=part.pk).update(entered_reference="")
        work_ups.save(part)
        audit.record(user, Action.SPLIT, part.pk)
    if outcome and outcome_goes == OutcomeGoes.NOWHERE:
        audit.record(user, Action.OUTCOME_REMOVED, work_up.pk)
    return other


def _locked(user: User, seen: WorkUp) -> WorkUp:
    """Locks the work-up, and refuses if it has changed since the user saw it."""
    work_up = work_ups.locked(user=user, key=seen.pk)
    if not work_up.unsettled:
        raise Conflict("This work-up is already settled.")
    if (work_up.latest_id, work_up.marked_at) != (seen.latest_id, seen.marked_at):
        raise Conflict("This work-up has just been changed. Look at it again.")
    return work_up


def _describe(work_up: WorkUp, assessments: Sequence[Prediction]) -> None:
    """Sets one part of a split from its assessments, and marks it if it still needs settling."""
    entered = references_of(assessments)
    work_up.set_latest(assessments[-1])
    work_up.assessment_count = len(assessments)
    if work_up.unsettled == Unsettled.REFERENCES:  # only then does each assessment keep its own
        work_up.reference, work_up.search_key = next(iter(entered.values()), ""), "\n".join(entered)
    if len(entered) > 1:
        work_up.unsettled = Unsettled.REFERENCES
    elif any(later.previous_id != earlier.pk for earlier, later in pairwise(assessments)):
        work_up.unsettled = Unsettled.BRANCHES
    else:
        work_up.unsettled = ""
    work_up.marked_at = timezone.now() if work_up.unsettled else None
    work_up.gathered_findings = gathered_findings(assessments) if work_up.unsettled else None


def gathered_findings(assessments: Sequence[Prediction]) -> dict[str, Value]:
    """Returns the findings of all the branches together, by applying their changes in the order of time."""
    gathered = {name: value for change in amendments.changes(assessments) for name, value in change.items()}
    return {name: value for name, value in gathered.items() if value is not None}
