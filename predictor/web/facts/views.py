"""A version's facts page, after TRIPOD+AI and the Model Facts label."""

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from predictor.clinical import diagnosis
from predictor.learning.validation.verdicts import likely_leak
from predictor.services import versions
from predictor.web.access import SignedIn
from predictor.web.facts import charts, figures
from predictor.web.facts.sheet import Sheet


@require_safe
def facts(request: SignedIn, model: str, number: int) -> HttpResponse:
    version = versions.find(user=request.user, model_name=model, number=number)
    report = version.report
    context = {
        "version": version,
        "sheet": Sheet(version),
        "intended_use": diagnosis.INTENDED_USE,
        "headline": figures.headline(report),
        "leak": likely_leak(report, version.outcome),
        "classes": figures.classes(version),
        "measures": figures.by_metric("Every measure", {"Estimate": report}),
        "confusion": figures.confusion(report, version.outcome),
        "baselines": figures.baselines(report),
        "subgroups": figures.subgroups(report),
    }
    return render(request, "facts/facts.html", context)


@charts.images
def chart(request: SignedIn, model: str, number: int) -> list[charts.Chart]:
    version = versions.find(user=request.user, model_name=model, number=number)
    return Sheet(version).charts
