"""Serves a version's facts page, which follows TRIPOD+AI and the Model Facts label."""

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from predictor.services.versions import versions
from predictor.web.access import SignedIn
from predictor.web.facts import charts
from predictor.web.facts.overview import overview
from predictor.web.facts.presenter import FactsPresenter


@require_safe
def facts(request: SignedIn, model: str, number: int) -> HttpResponse:
    version = versions.find(user=request.user, model_name=model, number=number)
    shown = FactsPresenter(version)
    context = {"version": version, "facts": shown, "overview": overview(shown)}
    return render(request, "facts/facts.html", context)


@charts.images
def chart(request: SignedIn, model: str, number: int) -> list[charts.Chart]:
    return FactsPresenter(versions.find(user=request.user, model_name=model, number=number)).charts
