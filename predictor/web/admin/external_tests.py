"""Tests a version on another dataset, and shows the result."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render

from predictor.models import Dataset, ExternalTest, Version
from predictor.models.reasons import LONGEST_REASON
from predictor.services.evaluation import external_tests
from predictor.services.versions import versions
from predictor.web.access import SignedIn
from predictor.web.facts import charts
from predictor.web.facts.external_test_presenter import ExternalTestPresenter
from predictor.web.forms import Form, form_page, hinted, posted
from predictor.web.idempotency import idempotent
from predictor.web.polling import render_job
from predictor.web.refusals import shown_on


class DatasetForm(Form):
    def __init__(self, data: QueryDict | None, version: Version) -> None:
        super().__init__(data)
        self.offered = {str(dataset.pk): dataset for dataset in external_tests.testable_on(version)}
        self.fields["dataset"] = forms.ChoiceField(
            label="Dataset",
            choices={
                pk: hinted(each.name, f"{each.rows:,} patients · {each.population}")
                for pk, each in self.offered.items()
            },
            widget=forms.RadioSelect,
            error_messages={
                "required": "Choose a dataset.",
                "invalid_choice": "Choose one of these datasets.",
            },
        )

    @property
    def chosen(self) -> Dataset:
        return self.offered[self.cleaned_data["dataset"]]


class TakeDownForm(Form):
    reason = forms.CharField(
        label="Reason",
        help_text="The version's report lists it. Name no patient.",
        max_length=LONGEST_REASON,
        error_messages={"required": "Say why it is taken down."},
    )


@form_page
@idempotent
def start(request: SignedIn, model: str, number: int) -> HttpResponse:
    found = versions.find(user=request.user, model_name=model, number=number)
    form = DatasetForm(posted(request), found)
    if form.is_valid():
        with shown_on(form):
            test = external_tests.start(user=request.user, version=found, dataset=form.chosen)
            return redirect("admin:test_result", model, number, test.pk)
    return render(request, "admin/test_start.html", {"version": found, "form": form})


@form_page
def result(request: SignedIn, model: str, number: int, pk: int) -> HttpResponse:
    """Shows a test's result, and on a POST takes the test down."""
    test, form = find(request, model, number, pk), TakeDownForm(posted(request))
    if form.is_valid():
        with shown_on(form):
            external_tests.take_down(user=request.user, test=test, reason=form.cleaned_data["reason"])
            messages.success(request, "The test is taken down. Clinicians no longer see it.")
            return redirect(request.path)
    context = {"test": test, "version": test.version, "shown": ExternalTestPresenter(test), "form": form}
    return render_job(request, test.job, "admin/test_result.html", context)


@charts.images
def chart(request: SignedIn, model: str, number: int, pk: int) -> list[charts.Chart]:
    evaluation = ExternalTestPresenter(find(request, model, number, pk)).evaluation
    return evaluation.charts if evaluation else []


def find(request: SignedIn, model: str, number: int, pk: int) -> ExternalTest:
    return external_tests.find(versions.find(user=request.user, model_name=model, number=number), pk)
