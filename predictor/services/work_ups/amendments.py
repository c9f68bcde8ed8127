"""One line of history: an amendment builds on the latest findings, whichever assessment it started from."""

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
class Clash:
    """A change that would overwrite a value which its sender had not seen."""

    finding: str
    newer: Value
    sent: Value
    entered_in: Prediction


class Clashes(Conflict):
    def __init__(self, clashes: Sequence[Clash]) -> None:
        self.clashes = clashes
        super().__init__(
            errors=[
                FieldError(
                    f"findings.{clash.finding}",
                    f"{clash.entered_in.user.username} has changed this since. To replace their value, amend "
                    f"the latest assessment, {clash.entered_in.work_up.latest_id}.",
                )
                for clash in clashes
            ]
        )


def history(work_up: WorkUp) -> list[Prediction]:
    """Its assessments, oldest first, without their `answer`."""
    return list(
        work_up.assessments.defer("answer").order_by("created_at").prefetch_related("user", "version")
    )


def difference(before: Findings, after: Findings) -> dict[str, Value]:
    return {name: after.get(name) for name in {**before, **after} if before.get(name) != after.get(name)}


def changes(assessments: Sequence[Prediction]) -> list[dict[str, Value]]:
    """For each of a `history`, how it differs from the assessment that it amends."""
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
    """The latest assessment's findings.

    Release 0.1.0 let a work-up branch, so no one assessment may have them all. Until such a work-up is next
    amended or settled, they are the changes of all its branches, applied in the order that they were made.
    """
    if not work_up.marked_at or work_up.updated_at > work_up.marked_at:
        return work_up.latest.findings
    gathered = {name: value for change in changes(history(work_up)) for name, value in change.items()}
    return {name: value for name, value in gathered.items() if value is not None}


def findings_shown(assessment: Prediction) -> dict[str, Value]:
    """What someone who starts from this assessment is taken to have seen."""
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

    Raises Clashes if that would overwrite a value that has changed since.

    REST sets `knows_own_changes`, as a program may amend one id again and again: the same user's newer value
    is then no clash, unless the old one is sent back, which suggests a stale copy. The form does not set it,
    since a person with two tabs open may not have seen their own change.
    """
    model = model or live_model(work_up)
    with transaction.atomic():
        work_up = work_ups.locked(user=user, key=work_up.pk)
        work_ups.require_one_patient(work_up)
        latest = latest_findings(work_up)
        unseen = difference(seen, latest)
        clashes = [
            Clash(name, unseen[name], sent, _last_to_change(work_up, name))
            for name, sent in changed.items()
            if name in unseen and unseen[name] != sent
        ]
        if knows_own_changes:
            clashes = [it for it in clashes if it.entered_in.user != user or it.sent == seen.get(it.finding)]
        if clashes:
            raise Clashes(clashes)
        return append(user=user, work_up=work_up, model=model, findings={**carried(model, latest), **changed})


def carried(model: LoadedVersion, findings: Findings) -> dict[str, Value]:
    """The findings that the model still accepts. One of a withdrawn dataset is not carried forward."""
    return {name: value for name, value in findings.items() if name in model.accepted}


def append(*, user: User, work_up: WorkUp, model: LoadedVersion, findings: Findings) -> Prediction:
    """Makes a locked work-up's next assessment."""
    assessment = predictions.score(user=user, model=model, findings=findings)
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
