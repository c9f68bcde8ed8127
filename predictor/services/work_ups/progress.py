"""Derives a work-up's state, such as its urgency, from its assessments, results, plans and closing.

It is worked out at each change and stored on the work-up's row, so that the worklist and the clinic's audit
read one table.
"""

from collections.abc import Sequence
from datetime import date, datetime
from itertools import pairwise

from django.db.models import Q
from django.utils import timezone

from predictor.clinical import angiograms, next_step, plans
from predictor.clinical.angiograms import Angiogram, StoredConclusion
from predictor.clinical.next_step import Advice
from predictor.clinical.patients import patient_with
from predictor.models import Plan, Prediction, Result, WorkUp
from predictor.models.result import Method
from predictor.models.work_up import CLOSING_REASONS, Closed, WorkUpStatus
from predictor.services.assessment.result_wording import recorded_values
from predictor.services.work_ups.conclusions import Conclusion

_TEST_OF_FINDING = {"calcium_score": plans.CALCIUM, "thallium": plans.SCAN, "stress_imaging": plans.SCAN}
_NO_ADVICE: Advice = {
    "code": None,
    "urgency": None,
    "text": "This work-up was completed before advice was stored.",
}


def update(work_up: WorkUp) -> None:
    """Sets the derived fields of a locked work-up, which the caller then saves."""
    results = work_up.results.in_force()
    news = _has_news_since_closing(work_up)
    angiography = results if work_up.version.outcome.angiograms else []
    work_up.angiogram_conclusion = concluded = _conclude(work_up, angiography) if angiography else None
    if concluded and work_up.closed == Closed.COMPLETED and not news:  # by an earlier release
        concluded.update({"advice": _NO_ADVICE, "prompts": [], "alternative": None, "rules": None})
    if work_up.status == WorkUpStatus.CONFIRMED or work_up.closed:
        work_up.needs_reassessment = False
    # One that needs reassessment keeps the urgency that it was marked with, until there is more to go on.
    if concluded or work_up.acute_since or not work_up.needs_reassessment:
        work_up.urgency = _urgency(work_up, news=news)
    made = list(Plan.objects.filter(work_up=work_up.pk))
    work_up.plan = made[-1] if made else None
    work_up.plan_overtaken = bool(made) and _is_overtaken(made[-1], work_up)
    pending = work_up.plan_in_force
    work_up.due = pending.due if pending and not work_up.closed else None
    _update_audit_figures(work_up, angiography, made)


def tests_done(work_up: WorkUp) -> list[str]:
    """Returns the kinds of test, as `clinical.plans` names them, that the work-up holds."""
    findings = {test for name, test in _TEST_OF_FINDING.items() if name in work_up.latest.findings}
    methods = {each.method for each in work_up.results.in_force()}
    return sorted(findings | methods - {""})


def _has_news_since_closing(work_up: WorkUp) -> bool:
    if not (closed_at := work_up.closed_at):
        return False
    changed = Q(recorded_at__gt=closed_at) | Q(ended_at__gt=closed_at)
    return work_up.updated_at > closed_at or Result.objects.filter(changed, work_up=work_up.pk).exists()


def _urgency(work_up: WorkUp, *, news: bool) -> str:
    """Returns the urgency. A closed work-up has none, unless something urgent has arrived since."""
    urgency = Conclusion.of(work_up).urgency
    return urgency if not work_up.closed or (news and urgency in ("today", "soon")) else ""


def _conclude(work_up: WorkUp, results: Sequence[Result]) -> StoredConclusion:
    return angiograms.conclude(
        [Angiogram(each.method, each.outcome, each.cad_rads) for each in results],
        patient_with(recorded_values(work_up.latest)),
        work_up.latest.probability,
        emergency=_emergency_stands(work_up, results),
    )


def _emergency_stands(work_up: WorkUp, results: Sequence[Result]) -> bool:
    """Says whether the findings or chart show an emergency, with no closing or invasive angiogram since."""
    emergencies = work_up.acute_events
    if _red_flags(work_up.latest):
        entered = _last_red_flag_at(work_up)
        emergencies.append((entered, timezone.localdate(entered)))
    # An angiogram on the day of onset counts as the later of the two only if it was recorded later.
    invasive = [(each.day, each.recorded_at) for each in results if each.method == Method.INVASIVE]
    return any(
        all(angiogram < (onset, known_at) for angiogram in invasive)
        and not (work_up.closed_at and work_up.closed_at >= known_at)
        for known_at, onset in emergencies
    )


def _red_flags(assessment: Prediction) -> int:
    """Returns a bit set of `next_step.RED_FLAG`."""
    return next_step.red_flags(patient_with(recorded_values(assessment)))


def _last_red_flag_at(work_up: WorkUp) -> datetime:
    """Returns when a red flag was last entered.

    An amendment that only carries one forward does not renew it.
    """
    # The latest may not be stored yet.
    earlier = work_up.assessments.exclude(pk=work_up.latest_id).defer("answer").prefetch_related("version")
    history = [*earlier.order_by("created_at"), work_up.latest]
    flags = pairwise([0, *map(_red_flags, history)])
    return max(each.created_at for each, (was, now) in zip(history, flags, strict=True) if now & ~was)


def _is_overtaken(plan: Plan, work_up: WorkUp) -> bool:
    """Says whether the plan's test has since been done, or an angiogram or new advice has outdated it."""
    new_tests = set(tests_done(work_up)) - set(plan.tests_done)
    if plans.carried_out(plan.code, new_tests):
        return True
    advised = Conclusion.of(work_up).advised_codes
    follows = plans.follows(plan.code, advised)
    if new_tests & {plans.CT, plans.INVASIVE}:  # only a test that is still advised outlasts an angiogram
        return not (follows and plans.PLANS[plan.code].tests)
    return bool(advised) and not follows and (advised[0] != plan.advice_code or bool(plan.follows_advice))


def _update_audit_figures(work_up: WorkUp, results: Sequence[Result], made: Sequence[Plan]) -> None:
    began = timezone.localdate(work_up.created_at)
    work_up.days_to_angiogram = _days(began, [each.day for each in results])
    closings = [timezone.localdate(work_up.closed_at)] if work_up.closed in CLOSING_REASONS else []
    work_up.days_to_closing = _days(began, closings)
    # Of several plans that answered the same advice, only the last counts: the others were corrected.
    decisions = {(each.advice_code, *each.tests_done): each for each in made if each.advice_code}.values()
    work_up.plans_made = len(decisions)
    work_up.plans_following_advice = sum(bool(each.follows_advice) for each in decisions)
    found = {each.method: each.outcome == "present" for each in results if each.outcome}
    work_up.ct_found_disease, work_up.invasive_found_disease = (
        found.get(Method.CT),
        found.get(Method.INVASIVE),
    )


def _days(began: date, events: Sequence[date]) -> int | None:
    """Counts the days until the first of these events. One from before the work-up began does not count."""
    return min(((day - began).days for day in events if day >= began), default=None)
