"""Gives the form and the result page what they show of a patient's chart."""

from django import template
from django.template import RequestContext

from predictor.ehr.smart.saving import RecordPresenter
from predictor.models import Prediction
from predictor.services.work_ups import record_links

register = template.Library()


@register.simple_tag(takes_context=True)
def record_of(context: RequestContext, assessment: Prediction) -> RecordPresenter | None:
    link = record_links.link_of(assessment.work_up)
    return RecordPresenter(context["request"], assessment, link) if link else None


@register.inclusion_tag("record_systems/source.html", takes_context=True)
def record_source(context: RequestContext, name: str) -> dict[str, object]:
    """Shows beneath a finding's field what the record says of it."""
    prefill = context["prefill"]
    return {
        "prefill": prefill,
        "name": name,
        "source": prefill.sources.get(name),
        "passed_over": prefill.not_used.get(name),
    }
