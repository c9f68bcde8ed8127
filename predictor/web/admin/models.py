"""Lists models and versions, makes a version live, and retires a model."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from predictor.models.reasons import LONGEST_REASON
from predictor.services.errors import Conflict
from predictor.services.lifecycle import activation
from predictor.services.versions import versions
from predictor.services.work_ups import confirmed_cases
from predictor.web.access import SignedIn
from predictor.web.admin.version_presenter import VersionPresenter
from predictor.web.facts import figures
from predictor.web.forms import Form, form_page, posted
from predictor.web.pagination import paginate
from predictor.web.refusals import shown_on


class ActivationForm(Form):
    reason = forms.CharField(
        label="Reason",
        help_text="Such as who approved it. Concerns need one. The facts page and the report show it.",
        required=False,
        max_length=LONGEST_REASON,
    )


class RetirementForm(Form):
    version = forms.IntegerField(widget=forms.HiddenInput)
    reason = forms.CharField(
        label="Reason (optional)",
        help_text="It is kept in the history.",
        required=False,
        max_length=LONGEST_REASON,
    )


@require_safe
def index(request: SignedIn) -> HttpResponse:
    page = paginate(request, versions.models_for(request.user))
    rows = [(model, model.live_version and figures.headline(model.live_version.report)) for model in page]
    return render(request, "admin/models.html", {"page": page, "rows": rows})


@require_safe
def detail(request: SignedIn, model: str) -> HttpResponse:
    found = get_object_or_404(versions.models_for(request.user), name=model)
    page = paginate(request, found.versions.prefetch_related("datasets"))
    history = list(activation.history(found).defer("version__report", "version__columns"))
    earlier = (each.version for each in history if each.version_id != found.live_version_id)
    successions = zip(history, [None, *(each.at for each in history)], strict=False)
    context = {
        "model": found,
        "page": page,
        "versions": [(version, figures.headline(version.report)) for version in page],
        "history": [(each, each.retired_at or replaced_at) for each, replaced_at in successions],
        "previous": next((version for version in earlier if not version.barred), None),
        "retrain": VersionPresenter(found.current_version).retrain,
        "confirmed": confirmed_cases.outcomes(found).count(),
        "retirement_form": found.live_version
        and RetirementForm(initial={"version": found.live_version.number}),
    }
    return render(request, "admin/model.html", context)


@require_POST
def retire(request: SignedIn, model: str) -> HttpResponse:
    found = get_object_or_404(versions.models_for(request.user), name=model)
    form = RetirementForm(request.POST)
    try:
        if not form.is_valid():
            raise Conflict(f"The reason can have at most {LONGEST_REASON} characters.")
        given = form.cleaned_data
        if not activation.retire(
            user=request.user, model=found, reason=given["reason"], only=given["version"]
        ):
            raise Conflict(f"{found} had already been retired, so nothing was changed or recorded.")
        messages.success(request, f"{found} is out of service. Its earlier results can still be read.")
    except Conflict as refusal:
        messages.error(request, str(refusal))
    return redirect("admin:model", model)


@form_page
def version(request: SignedIn, model: str, number: int) -> HttpResponse:
    """Shows a version beside the live one, and on a POST makes it live."""
    found = versions.find(user=request.user, model_name=model, number=number)
    form = ActivationForm(posted(request))
    if form.is_valid():
        with shown_on(form):
            if activation.activate(user=request.user, version=found, reason=form.cleaned_data["reason"]):
                messages.success(request, f"Version {number} is live. New assessments use it from now on.")
            else:
                messages.info(request, f"Version {number} was already live, so nothing was recorded.")
            return redirect("admin:model", model)
    return render(
        request, "admin/version.html", {"version": found, "form": form, "shown": VersionPresenter(found)}
    )
