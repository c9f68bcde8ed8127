"""What follows from a work-up's assessments, results, plans and closing.

It is worked out at each change and stored on the work-up's row, so that the worklist and the clinic's audit
read one table.
"""

from collections.abc import Sequence
from datetime import date

from django.utils import timezone

from predictor.clinical import plans
from predictor.models import Plan, Result, WorkUp
from predictor.models.result import Method
from predictor.models.work_up import CLOSING_REASONS, WorkUpStatus

_TEST_OF_FINDING = {"calcium_score": plans.CALCIUM, "thallium": plans.SCAN, "stress_imaging": plans.SCAN}


def update(work_up: WorkUp) -> None:
    """Sets the derived fields of a locked work-up, which the caller then saves."""
    results = Result.objects.filter(work_up=work_up.pk).in_force()
    made = list(Plan.objects.filter(work_up=work_up.pk))
    work_up.plan = made[-1] if made else None
    work_up.plan_overtaken = bool(made) and _is_overtaken(made[-1], work_up)
    pending = made and not work_up.plan_overtaken and not work_up.closed
    work_up.due = made[-1].due if pending else None
    if work_up.status == WorkUpStatus.CONFIRMED or work_up.closed:
        work_up.needs_reassessment = False
    _update_audit_figures(work_up, results if work_up.version.coronary else [], made)


def advised_codes(work_up: WorkUp) -> list[str]:
    """The code of the work-up's present advice, and of any alternative that it offers."""
    return []


def tests_done(work_up: WorkUp) -> list[str]:
    """The kinds of test, as `clinical.plans` names them, that the work-up holds."""
    findings = {test for name, test in _TEST_OF_FINDING.items() if name in work_up.latest.findings}
    methods = {each.method for each in Result.objects.filter(work_up=work_up.pk).in_force()}
    return sorted(findings | methods - {""})


def _is_overtaken(plan: Plan, work_up: WorkUp) -> bool:
    """Whether the plan's test has since been done, or the advice has changed to something else."""
    if plans.carried_out(plan.code, set(tests_done(work_up)) - set(plan.tests_done)):
        return True
    advised = advised_codes(work_up)
    return bool(advised) and advised[0] != plan.advice_code and not plans.follows(plan.code, advised)


def _update_audit_figures(work_up: WorkUp, angiograms: Sequence[Result], made: Sequence[Plan]) -> None:
    began = timezone.localdate(work_up.created_at)
    work_up.days_to_angiogram = _days(began, [each.day for each in angiograms])
    closings = [timezone.localdate(work_up.closed_at)] if work_up.closed in CLOSING_REASONS else []
    work_up.days_to_closing = _days(began, closings)
    # Of several plans that answered the same advice, only the last counts: the others were corrected.
    decisions = {(each.advice_code, *each.tests_done): each for each in made if each.advice_code}.values()
    work_up.plans_made = len(decisions)
    work_up.plans_following_advice = sum(bool(each.follows_advice) for each in decisions)
    found = {each.method: each.outcome == "present" for each in angiograms if each.outcome}
    work_up.ct_found_disease, work_up.invasive_found_disease = (
        found.get(Method.CT),
        found.get(Method.INVASIVE),
    )


def _days(began: date, events: Sequence[date]) -> int | None:
    """The wait for the first of these events. One from before the work-up began was not waited for."""
    return min(((day - began).days for day in events if day >= began), default=None)
