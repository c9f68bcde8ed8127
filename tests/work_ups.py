"""Many work-ups at little cost, for tests and benchmarks."""

from copy import copy as shallow_copy
from uuid import uuid4

from django.db import transaction

from predictor.models import ConfirmedOutcome, Prediction, WorkUp


@transaction.atomic
def copy(assessments, *, reference=None, outcome=lambda number: None, **changes):
    """A new work-up like each of `assessments`, whose fields `changes` replaces. Returns their assessments.

    `reference` and `outcome` give each one's from its position.
    """
    copies, work_ups, outcomes = [], [], []
    for number, original in enumerate(assessments):
        made = shallow_copy(original)
        for name, value in {"id": uuid4(), "previous_id": None, **changes}.items():
            setattr(made, name, value)
        work_up = WorkUp(id=made.id, user_id=made.user_id, created_at=made.created_at)
        work_up.set_reference(reference(number) if reference else original.reference)
        work_up.set_status(confirmed=bool(outcome(number)))
        work_up.set_latest(made)
        made.work_up = work_up
        if outcome(number):
            outcomes.append(ConfirmedOutcome(work_up=work_up, outcome=outcome(number), user_id=made.user_id))
            outcomes[-1].set_prediction(made)
        copies.append(made)
        work_ups.append(work_up)
    for table, rows in (WorkUp, work_ups), (Prediction, copies), (ConfirmedOutcome, outcomes):
        table.objects.bulk_create(rows)
    return copies
