"""The words for a work-up's results and plans."""

from django import template

from predictor.clinical.plans import PLANS
from predictor.models import Plan
from predictor.services.work_ups import results

register = template.Library()

register.filter("result_words", results.in_words)


@register.filter
def plan_words(plan: Plan) -> str:
    return PLANS[plan.code].label
