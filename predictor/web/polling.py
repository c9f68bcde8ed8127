"""Serves the pages that poll a job, together with templates/parts/progress.html."""

from collections.abc import Mapping

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django_htmx.http import reselect, reswap, retarget

from predictor.models import Job


def is_poll(request: HttpRequest) -> bool:
    return "HX-Request" in request.headers


def render_job(
    request: HttpRequest, job: Job | None, template: str, context: Mapping[str, object]
) -> HttpResponse:
    """Renders a job's page. The last poll replaces the whole content, as a reload would count as activity."""
    response = render(request, template, {"job": job, **context})
    if is_poll(request) and (job is None or job.finished):
        return reswap(reselect(retarget(response, "#main"), "#main"), "outerHTML")
    return response
