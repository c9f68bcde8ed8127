"""Models and their versions: comparing them, making one live, and rolling back."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_safe

from predictor.learning.validation.verdicts import likely_leak
from predictor.models import Activation, DiagnosticModel
from predictor.services import datasets, outcomes, versions
from predictor.web.access import SignedIn
from predictor.web.admin import training_form
from predictor.web.admin.comparison import Comparison
from predictor.web.facts import figures, sheet
from predictor.web.forms import Form, form_page, posted
from predictor.web.pagination import paginate
from predictor.web.refusals import shown_on


class ActivationForm(Form):
    reason = forms.CharField(
        label="Reason",
        help_text="It is kept in the history, and shown on the facts page.",
        required=False,
        max_length=Activation._meta.get_field("reason").max_length,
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
    history = list(versions.activations(found).defer("version__report", "version__columns"))
    earlier = (each.version for each in history if each.version_id != found.live_version_id)
    context = {
        "model": found,
        "page": page,
        "versions": [(version, figures.headline(version.report)) for version in page],
        # Each was live until the one listed before it.
        "history": list(zip(history, [None, *(each.at for each in history)], strict=False)),
        "previous": next((version for version in earlier if not version.withdrawn), None),
        "retrain": _retrain(found),
        "confirmed": outcomes.confirmed(found).count(),
    }
    return render(request, "admin/model.html", context)


@form_page
def version(request: SignedIn, model: str, number: int) -> HttpResponse:
    """Posting makes it live."""
    found = versions.find(user=request.user, model_name=model, number=number)
    form = ActivationForm(posted(request))
    if form.is_valid():
        with shown_on(form):
            versions.activate(user=request.user, version=found, reason=form.cleaned_data["reason"])
            messages.success(request, f"Version {number} is live. New assessments use it from now on.")
            return redirect("admin:model", model)
    context = {
        "version": found,
        "form": form,
        "comparison": Comparison(found),
        "concerns": versions.concerns(found),
        "was_live": found.activations.exists(),
        "leak": likely_leak(found.report, found.outcome),
        "tests": [
            (
                test,
                sheet.left_out(test.trained_on, test.unscorable),
                test.report and figures.headline(test.report),
            )
            for test in found.external_tests.select_related("job", "dataset").defer("dataset__reading")
        ],
    }
    return render(request, "admin/version.html", context)


def _retrain(model: DiagnosticModel) -> str:
    like = model.live_version or model.versions.all()[0]
    return training_form.address(model, datasets.ready().filter(versions=like), like.options)
