"""Entering a patient, afresh or from an earlier assessment."""

from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import redirect, render

from predictor.clinical.diagnosis import INTENDED_USE
from predictor.models import Prediction
from predictor.services import predictions, serving
from predictor.services.examples import suited_to
from predictor.web.access import SignedIn
from predictor.web.clinic.live_models import chosen_model, live_models
from predictor.web.clinic.patient_form import PatientForm
from predictor.web.forms import form_page, posted
from predictor.web.refusals import shown_on


@form_page
def new(request: SignedIn) -> HttpResponse:
    if not (live := live_models(request.user)):
        return render(request, "clinic/no_model.html")
    model = chosen_model(request, live)
    examples = suited_to(model)
    example = request.GET.get("example", "")
    reference = f"Example: {example}" if example in examples else ""
    form = PatientForm(model, posted(request), examples.get(example, {}), reference)
    return _assess(request, form, None, live_models=live, examples=examples, is_example=bool(reference))


@form_page
def amend(request: SignedIn, key: UUID) -> HttpResponse:
    look_up = predictions.find if request.method == "POST" else predictions.view
    previous = look_up(user=request.user, key=key)
    model = serving.live(previous.version.model.name)
    form = PatientForm(model, posted(request), previous.findings, previous.reference)
    return _assess(request, form, previous)


def _assess(
    request: SignedIn, form: PatientForm, previous: Prediction | None, **context: Any
) -> HttpResponse:
    if form.is_valid():
        with shown_on(form):
            prediction = predictions.assess(
                user=request.user,
                model=form.model,
                findings=form.findings,
                reference=form.cleaned_data["reference"],
                previous=previous,
            )
            return redirect("result", prediction.pk)
    context |= {
        "form": form,
        "version": form.model.version,
        "previous": previous,
        "intended_use": INTENDED_USE,
    }
    return render(request, "clinic/assess.html", context)
