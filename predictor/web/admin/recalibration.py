"""Recalibrating a version: to a dataset, the outcomes confirmed here, the guideline, or a prevalence."""

from django import forms
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render

from predictor.models import Version
from predictor.services.datasets import datasets
from predictor.services.lifecycle import recalibration, training
from predictor.services.lifecycle.recalibration import Target
from predictor.services.versions import versions
from predictor.services.work_ups import outcomes
from predictor.web.access import SignedIn
from predictor.web.forms import Form, form_page, hinted, posted, set_choices
from predictor.web.idempotency import idempotent
from predictor.web.refusals import shown_on

STATED, CONFIRMED, GUIDELINE = "stated", "confirmed", "guideline"


class RecalibrationForm(Form):
    source = forms.ChoiceField(
        label="Recalibrate to",
        widget=forms.RadioSelect,
        error_messages={
            "required": "Choose what to recalibrate to.",
            "invalid_choice": "That dataset was withdrawn.",
        },
    )
    prevalence = forms.FloatField(
        label="Patients with the outcome, in 100",
        required=False,
        min_value=recalibration.PREVALENCES[0] * 100,
        max_value=recalibration.PREVALENCES[1] * 100,
    )
    population = forms.CharField(
        label="Who are these patients?",
        help_text="Clinicians read this beside every estimate. For example: Patients of a chest-pain clinic.",
        required=False,
        max_length=recalibration.LONGEST_POPULATION,
    )

    def __init__(self, data: QueryDict | None, query: QueryDict, version: Version) -> None:
        super().__init__(data, initial={"source": query.get("dataset")})
        self.offered = {
            str(dataset.pk): dataset
            for dataset in datasets.ready().exclude(versions=version)
            if datasets.same_outcome(version, dataset)
        }
        choices = {pk: hinted(each.name, f"{each.rows:,} patients") for pk, each in self.offered.items()}
        if confirmed := outcomes.confirmed(version.model).count():
            choices[CONFIRMED] = hinted("The outcomes confirmed here", f"{confirmed:,} patients")
        if version.coronary and version.calibrated:
            choices[GUIDELINE] = hinted(
                "The guideline's likelihood", "For a chest-pain clinic with no outcomes yet"
            )
        # The last choice reveals the two fields below it.
        choices[STATED] = hinted("A stated prevalence", "Where you have no outcomes yet")
        set_choices(self, "source", choices)

    def clean(self) -> None:
        given = self.cleaned_data
        if given.get("source") == STATED:
            for name, message in {"prevalence": "Give the prevalence.", "population": "Name them."}.items():
                if name in given and not given[name]:
                    self.add_error(name, message)


@form_page
@idempotent
def recalibrate(request: SignedIn, model: str, number: int) -> HttpResponse:
    version = versions.find(user=request.user, model_name=model, number=number)
    form = RecalibrationForm(posted(request), request.GET, version)
    if form.is_valid():
        given = form.cleaned_data
        with shown_on(form, dataset="source"):
            if given["source"] == STATED:
                target = Target(prevalence=given["prevalence"] / 100, population=given["population"])
            elif given["source"] == GUIDELINE:
                target = recalibration.CHEST_PAIN_CLINIC
            elif given["source"] == CONFIRMED:
                target = Target(dataset=outcomes.make_dataset(user=request.user, model=version.model))
            else:
                target = Target(dataset=form.offered[given["source"]])
            run = training.recalibrate(user=request.user, version=version, target=target)
            return redirect("admin:run", run.pk)
    return render(request, "admin/recalibrate.html", {"version": version, "form": form})
