"""Chooses which of the live models a page is about."""

from django.http import HttpResponse
from django.shortcuts import render

from predictor.models import DiagnosticModel, User
from predictor.models.diagnostic_model import DEFAULT_MODEL
from predictor.services.errors import NotFound
from predictor.services.versions import serving, versions
from predictor.services.versions.serving import LoadedVersion
from predictor.web.access import SignedIn


def live_models(user: User) -> list[DiagnosticModel]:
    """Lists the live models, with the default one first."""
    live = versions.models_for(user).filter(live_version__isnull=False)
    return sorted(live, key=lambda model: model.name != DEFAULT_MODEL)


def no_model_page(request: SignedIn, live: list[DiagnosticModel]) -> HttpResponse | None:
    """Says that the wanted model is out of service, or that none is live. Another is never swapped in."""
    name = request.GET.get("model") or DEFAULT_MODEL
    if name in [model.name for model in live]:
        return None
    wanted = DiagnosticModel.objects.filter(name=name).first()
    retired = wanted if wanted and wanted.retirement else None
    if live and not retired:
        return None
    return render(request, "clinic/no_model.html", {"retired": retired, "live_models": live})


def chosen_model(request: SignedIn, live: list[DiagnosticModel]) -> LoadedVersion:
    name = request.GET.get("model") or live[0].name
    if name not in [model.name for model in live]:
        raise NotFound("No model of that name has a live version.")
    return serving.live(name)
