"""Recalibrates a version to a dataset, this site's work-ups, the guideline, or a prevalence."""

from django import forms
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render

from predictor.clinical import guideline
from predictor.models import Version
from predictor.services.datasets import datasets
from predictor.services.lifecycle import recalibration, training
from predictor.services.lifecycle.recalibration import Target
from predictor.services.versions import versions
from predictor.services.work_ups import confirmed_cases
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
        choices = {}
        if confirmed := confirmed_cases.outcomes(version.model).count():
            untested = ", with those who were not tested" if version.coronary else ""
            choices[CONFIRMED] = hinted(
                "This site's own work-ups", f"{confirmed:,} with an outcome{untested}"
            )
        for pk, each in self.offered.items():
            untested = f", and {each.untested:,} untested" if each.untested else ""
            choices[pk] = hinted(each.name, f"{each.rows:,} with an outcome{untested}")
        if version.takes_chain:
            choices[GUIDELINE] = hinted(
                "A chest-pain clinic, starting from the guideline",
                f"The estimate before tests is the {guideline.CITATION} likelihood. Choose this for a clinic "
                "that has no outcomes yet",
            )
        # The last choice reveals the two fields below it.
        choices[STATED] = hinted(
            "A stated prevalence", "For other patients, where you know how common the outcome is"
        )
        set_choices(self, "source", choices)

    @property
    def target(self) -> Target:
        """Returns the chosen target, for any choice but this site's own work-ups."""
        given = self.cleaned_data
        if given["source"] == STATED:
            return Target(prevalence=given["prevalence"] / 100, population=given["population"])
        if given["source"] == GUIDELINE:
            return recalibration.CHEST_PAIN_CLINIC
        return Target(dataset=self.offered[given["source"]])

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
        with shown_on(form, dataset="source"):
            if form.cleaned_data["source"] == CONFIRMED:
                run = training.recalibrate_to_own_patients(user=request.user, version=version)
            else:
                run = training.recalibrate(user=request.user, version=version, target=form.target)
            return redirect("admin:run", run.pk)
    return render(request, "admin/recalibrate.html", {"version": version, "form": form})
