"""Records the clinician's plan for a work-up, and closes and reopens the work-up."""

from datetime import date

from django.db import transaction
from django.utils import timezone

from predictor.clinical import plans
from predictor.models import Plan, User, WorkUp
from predictor.services import audit
from predictor.services.audit import Action
from predictor.services.errors import Invalid
from predictor.services.work_ups import progress, work_ups
from predictor.services.work_ups.conclusions import Conclusion


@transaction.atomic
def record(
    *, user: User, work_up: WorkUp, code: str, due: date | None, note: str, revision: int | None = None
) -> None:
    """Puts a plan in force. A form gives the `revision` of the work-up that it showed."""
    work_up = work_ups.locked(user=user, key=work_up.pk)
    work_ups.require_one_patient(work_up)
    note = " ".join(note.split())
    if code not in work_up.version.outcome.plans:
        raise Invalid("This model's outcome is not coronary disease, so the code is `other`.", field="code")
    if code == plans.OTHER and not note:
        raise Invalid("Say what the plan is.", field="note")
    last = work_up.plan_in_force
    if last and (last.code, last.due, last.note) == (code, due, note):
        return
    work_ups.require_unchanged(work_up, revision)
    advised = Conclusion.of(work_up).advised_codes
    Plan.objects.create(
        work_up=work_up,
        code=code,
        due=due,
        note=note,
        user=user,
        advice_code=advised[0] if advised else "",
        tests_done=progress.tests_done(work_up),
        follows_advice=plans.follows(code, advised) if advised else None,
    )
    work_ups.save(work_up)
    audit.record(user, Action.PLANNED, work_up.pk)


@transaction.atomic
def close(*, user: User, work_up: WorkUp, reason: str, revision: int | None = None) -> None:
    """Closes the work-up. Closing it again corrects the reason, or acknowledges a late, urgent result."""
    work_up = work_ups.locked(user=user, key=work_up.pk)
    work_ups.require_one_patient(work_up)
    if work_up.closed == reason and work_up.is_finished:
        return
    work_ups.require_unchanged(work_up, revision)
    if not work_up.is_finished:
        work_up.closed_at = timezone.now()
    work_up.closed, work_up.closed_by = reason, user
    work_ups.save(work_up)
    audit.record(user, Action.CLOSED, work_up.pk)


@transaction.atomic
def reopen(*, user: User, work_up: WorkUp) -> None:
    work_up = work_ups.locked(user=user, key=work_up.pk)
    if work_up.closed:
        work_up.closed, work_up.closed_at, work_up.closed_by = "", None, None
        work_ups.save(work_up)
        audit.record(user, Action.REOPENED, work_up.pk)
