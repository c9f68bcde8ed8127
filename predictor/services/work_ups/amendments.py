"""Amends a work-up. An amendment builds on the latest findings, whichever assessment it started from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from django.db import transaction

from predictor.clinical.finding import Value
from predictor.models import Prediction, User, WorkUp
from predictor.services.errors import Conflict, FieldError
from predictor.services.versions import serving
from predictor.services.versions.serving import LoadedVersion
from predictor.services.work_ups import predictions, work_ups

Findings = Mapping[str, Value]  # by name; among changes, None takes one away


@dataclass(frozen=True)
class EditConflict:
    """A change would overwrite a value that its sender had not seen."""

    finding: str
    newer: Value
    sent: Value
    entered_in: Prediction


class EditConflicts(Conflict):
    def __init__(self, conflicts: Sequence[EditConflict]) -> None:
        self.conflicts = conflicts
        super().__init__(
            errors=[
                FieldError(
                    f"findings.{conflict.finding}",
                    f"{conflict.entered_in.user.username} has changed this since. To replace their value, "
                    f"amend the latest assessment, {conflict.entered_in.work_up.latest_id}.",
                )
                for conflict in conflicts
            ]
        )


def history(work_up: WorkUp) -> list[Prediction]:
    """Returns the work-up's assessments, oldest first, without their `answer`."""
    return list(
        work_up.assessments.defer("answer").order_by("created_at").prefetch_related("user", "version")
    )


def difference(before: Findings, after: Findings) -> dict[str, Value]:
    return {name: after.get(name) for name in {**before, **after} if before.get(name) != after.get(name)}


def changes(assessments: Sequence[Prediction]) -> list[dict[str, Value]]:
    """Finds how each assessment of a `history` differs in its findings from the one that it amends."""
    findings = {each.pk: each.findings for each in assessments}
    found: list[dict[str, Value]] = []
    preceding: Findings = {}
    for each in assessments:
        # After a split, the one that it amends may be another work-up's.
        found.append(
            difference(findings.get(each.previous_id or each.pk, preceding) if found else {}, each.findings)
        )
        preceding = each.findings
    return found


def latest_findings(work_up: WorkUp) -> dict[str, Value]:
    """Returns the findings that the work-up's next assessment starts from."""
    return work_up.latest.findings if work_up.gathered_findings is None else work_up.gathered_findings


def findings_shown(assessment: Prediction) -> dict[str, Value]:
    """Returns the findings that a user who amends this assessment is taken to have seen."""
    return assessment.findings if assessment.superseded_by else latest_findings(assessment.work_up)


def live_model(work_up: WorkUp) -> LoadedVersion:
    return serving.live(work_up.version.model.name)


def amend(
    *,
    user: User,
    work_up: WorkUp,
    seen: Findings,
    changed: Findings,
    model: LoadedVersion | None = None,
    knows_own_changes: bool = False,
) -> Prediction:
    """Assesses the latest findings with `changed` applied. `seen` is what the user was looking at.

    Raises EditConflicts if that would overwrite a value that has changed since.

    REST sets `knows_own_changes`, as a program may amend one id again and again: the same user's newer value
    is then no conflict, unless the old one is sent back, which suggests a stale copy. The form does not set
    it, since a person with two tabs open may not have seen their own change.
    """
    model = model or live_model(work_up)
    with transaction.atomic():
        work_up = work_ups.locked(user=user, key=work_up.pk)
        work_ups.require_one_patient(work_up)
        conflicts = conflicts_with(work_up, seen=seen, changed=changed)
        if knows_own_changes:
            conflicts = [
                it for it in conflicts if it.entered_in.user != user or it.sent == seen.get(it.finding)
            ]
        if conflicts:
            raise EditConflicts(conflicts)
        findings = {**carried(model, latest_findings(work_up)), **changed}
        return append(user=user, work_up=work_up, model=model, findings=findings)


def conflicts_with(work_up: WorkUp, *, seen: Findings, changed: Findings) -> list[EditConflict]:
    """Returns the changes that would overwrite a value which is not the one in `seen`."""
    unseen = difference(seen, latest_findings(work_up))
    return [
        EditConflict(name, unseen[name], sent, _last_to_change(work_up, name))
        for name, sent in changed.items()
        if name in unseen and unseen[name] != sent
    ]


def carried(model: LoadedVersion, findings: Findings) -> dict[str, Value]:
    """Returns the findings that the model still accepts.

    One of a withdrawn dataset is not carried forward.
    """
    return {name: value for name, value in findings.items() if name in model.accepted}


def append(*, user: User, work_up: WorkUp, model: LoadedVersion, findings: Findings) -> Prediction:
    """Makes a locked work-up's next assessment."""
    assessment = predictions.score(
        user=user, model=model, findings=findings, known_disease=work_up.known_disease
    )
    assessment.previous_id = work_up.latest_id
    # The clocks of two web servers may differ, and a history is read in the order of time.
    assessment.created_at = max(assessment.created_at, work_up.updated_at + work_up.updated_at.resolution)
    predictions.store(assessment, work_up)
    return assessment


def _last_to_change(work_up: WorkUp, finding: str) -> Prediction:
    assessments = history(work_up)
    changers = [
        each for each, change in zip(assessments, changes(assessments), strict=True) if finding in change
    ]
    return (changers or assessments)[-1]
