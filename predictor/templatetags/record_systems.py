"""Template tags for what the form and the result show of a patient's chart."""

from django import template
from django.template import RequestContext
from django.utils.html import format_html, format_html_join

from predictor.ehr.smart.saving import RecordPresenter
from predictor.models import Prediction
from predictor.services.work_ups import record_links

register = template.Library()


@register.simple_tag(takes_context=True)
def record_of(context: RequestContext, assessment: Prediction) -> RecordPresenter | None:
    link = record_links.link_of(assessment.work_up)
    return RecordPresenter(context["request"], assessment, link) if link else None


@register.simple_tag(takes_context=True)
def record_source(context: RequestContext, name: str) -> str:
    prefill = context["prefill"]
    lines = ("From the record", prefill.sources.get(name)), ("Passed over", prefill.not_used.get(name))
    said = format_html_join("", "<span><strong>{}:</strong> {}</span>", (it for it in lines if it[1]))
    return said and format_html('<p class="source">{}</p>', said)
