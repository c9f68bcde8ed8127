"""Testing a version on another dataset."""

from typing import Any

from django import forms
from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_safe

from predictor.learning.validation.verdicts import likely_leak
from predictor.models import Dataset, ExternalTest, Version
from predictor.services import datasets, external_tests, versions
from predictor.web.access import SignedIn
from predictor.web.facts import charts, figures, sheet
from predictor.web.forms import Form, form_page, hinted, posted
from predictor.web.progress import render_job
from predictor.web.refusals import shown_on


class DatasetForm(Form):
    def __init__(self, data: QueryDict | None, version: Version) -> None:
        super().__init__(data)
        self.offered = {
            str(dataset.pk): dataset
            for dataset in datasets.ready().exclude(versions=version)
            if dataset.coronary == version.coronary
            and dataset.outcome_name.casefold() == version.outcome_name.casefold()
        }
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


@form_page
def start(request: SignedIn, model: str, number: int) -> HttpResponse:
    found = versions.find(user=request.user, model_name=model, number=number)
    form = DatasetForm(posted(request), found)
    if form.is_valid():
        with shown_on(form):
            test = external_tests.start(user=request.user, version=found, dataset=form.chosen)
            return redirect("admin:test_result", model, number, test.pk)
    return render(request, "admin/test_start.html", {"version": found, "form": form})


@require_safe
def result(request: SignedIn, model: str, number: int, pk: int) -> HttpResponse:
    test = _test(model, number, pk)
    context: dict[str, Any] = {"test": test, "version": test.version}
    if report := test.report:
        outcome, compared = (
            test.version.outcome,
            {"This test": report, "Its own validation": test.version.report},
        )
        context |= {
            "leak": likely_leak(report, outcome),
            "headline": figures.headline(report),
            "left_out": sheet.left_out(test.trained_on, test.unscorable),
            "measures": figures.by_metric("Every measure", compared),
            "confusion": figures.confusion(report, outcome),
            "charts": charts.of_report(report, outcome),
        }
    return render_job(request, test.job, "admin/test_result.html", context)


@charts.images
def chart(request: SignedIn, model: str, number: int, pk: int) -> list[charts.Chart]:
    test = _test(model, number, pk)
    return charts.of_report(test.report or {}, test.version.outcome)


def _test(model: str, number: int, pk: int) -> ExternalTest:
    tests = ExternalTest.objects.select_related("job", "dataset", "version__model")
    return get_object_or_404(tests, pk=pk, version__model__name=model, version__number=number)
