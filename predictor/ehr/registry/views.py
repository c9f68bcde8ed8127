"""Lets an admin list, register, change, test and remove record systems."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from predictor.ehr import oauth
from predictor.ehr.cds_hooks import callers
from predictor.ehr.registry.form import SystemForm
from predictor.ehr.smart.authorisation import Authorisation
from predictor.models import RecordSystem, Team
from predictor.models.record_link import DOCUMENT_REFERENCE, RISK_ASSESSMENT
from predictor.services.accounts import record_systems
from predictor.services.errors import Unavailable
from predictor.web.access import SignedIn
from predictor.web.forms import form_page, posted
from predictor.web.idempotency import idempotent
from predictor.web.refusals import shown_on

OUR_ADDRESSES = {
    "Launch address": "smart:launch",
    "Redirect address": "smart:callback",
    "CDS Hooks discovery": "cds_hooks:discovery",
}


@require_safe
def systems(request: SignedIn) -> HttpResponse:
    context = {
        "systems": RecordSystem.objects.select_related("team"),
        "addresses": {label: oauth.public_address(request, name) for label, name in OUR_ADDRESSES.items()},
    }
    return render(request, "record_systems/list.html", context)


@form_page
@idempotent
def configure(request: SignedIn, pk: int | None = None) -> HttpResponse:
    form = SystemForm(
        posted(request), instance=None if pk is None else get_object_or_404(RecordSystem, pk=pk)
    )
    if form.is_valid():
        with shown_on(form):
            record_systems.save(user=request.user, system=form.changed_system())
            messages.success(request, f"{form.instance} is saved.")
            return test_connection(request, form.instance.pk)
    return render(request, "record_systems/form.html", {"form": form, "has_teams": Team.objects.exists()})


@require_POST
def test_connection(request: SignedIn, pk: int) -> HttpResponse:
    system = get_object_or_404(RecordSystem, pk=pk)
    try:
        authorisation = Authorisation(system, request.user)
        oauth.check_keys(authorisation.server, authorisation.client)
        if system.cds_keys_address and not system.cds_keys:
            callers.published_keys(system, fresh=True)
    except Unavailable as failure:
        messages.error(request, f"The connection to {system} does not work. {failure}")
    else:
        messages.success(
            request, f"{system} answers, with its keys. Only a launch tests the client ID and secret."
        )
        messages.info(request, _how_it_saves(authorisation))
    return redirect("record_systems:list")


def _how_it_saves(authorisation: Authorisation) -> str:
    try:
        creatable = authorisation.creatable_types()
    except Unavailable as failure:
        return f"Its capabilities could not be read, so saving will try a RiskAssessment. {failure}"
    if RISK_ASSESSMENT in creatable:
        return "Results will be saved as a RiskAssessment."
    if DOCUMENT_REFERENCE in creatable:
        return "It has no RiskAssessment, so the letter will be saved as a DocumentReference."
    return "It can create neither a RiskAssessment nor a DocumentReference, so saving will fail."


@form_page
def remove(request: SignedIn, pk: int) -> HttpResponse:
    system = RecordSystem.objects.filter(pk=pk).first()
    if system and request.method != "POST":
        return render(request, "record_systems/remove.html", {"system": system})
    if system:
        record_systems.remove(user=request.user, system=system)
        messages.success(request, f"{system} is removed.")
    return redirect("record_systems:list")
