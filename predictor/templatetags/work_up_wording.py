"""Puts a work-up's conclusion, results and plans into words."""

from django import template

from predictor.clinical.plans import PLANS
from predictor.models import Plan, WorkUp
from predictor.services.work_ups import results
from predictor.services.work_ups.conclusions import Conclusion

register = template.Library()

register.filter("result_words", results.in_words)
register.filter("result_day", results.day_in_words)


@register.filter
def conclusion(work_up: WorkUp) -> Conclusion:
    return Conclusion.of(work_up)


@register.filter
def plan_words(plan: Plan) -> str:
    return PLANS[plan.code].label
