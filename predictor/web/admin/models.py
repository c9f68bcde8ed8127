"""Models and their versions: comparing, making live, rolling back and testing."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_safe

from predictor.models import Activation, DiagnosticModel, ExternalTest, Version
from predictor.services import datasets, external_tests, outcomes, versions
from predictor.web.access import SignedIn
from predictor.web.admin import training_form
from predictor.web.admin.comparison import Comparison
from predictor.web.facts import charts, figures, sheet
from predictor.web.forms import Form, form_page, hinted, posted
from predictor.web.pagination import paginate
from predictor.web.progress import render_job
from predictor.web.refusals import shown_on


class ActivationForm(Form):
    reason = forms.CharField(
        label="Reason",
        help_text="It is kept in the history, and shown on the facts page.",
        required=False,
        max_length=Activation._meta.get_field("reason").max_length,
    )


class ExternalTestForm(Form):
    dataset = forms.ModelChoiceField(
        None,
        label="Dataset",
        widget=forms.RadioSelect,
        error_messages={"required": "Choose a dataset.", "invalid_choice": "Choose one of these datasets."},
    )

    def offer(self, version: Version) -> None:
        same_outcome = datasets.ready().filter(
            coronary=version.coronary, outcome_name__iexact=version.outcome_name
        )
        field: forms.ModelChoiceField = self.fields["dataset"]  # type: ignore[assignment]
        field.queryset = same_outcome.exclude(versions=version)
        field.label_from_instance = lambda obj: hinted(obj.name, f"{obj.rows:,} patients · {obj.population}")  # type: ignore[method-assign]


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
        "leak": figures.likely_leak(found.report, found.outcome),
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


@form_page
def start_test(request: SignedIn, model: str, number: int) -> HttpResponse:
    found = versions.find(user=request.user, model_name=model, number=number)
    form = ExternalTestForm(posted(request))
    form.offer(found)
    if form.is_valid():
        with shown_on(form):
            test = external_tests.start(
                user=request.user, version=found, dataset=form.cleaned_data["dataset"]
            )
            return redirect("admin:test_result", model, number, test.pk)
    return render(request, "admin/test_start.html", {"version": found, "form": form})


@require_safe
def test_result(request: SignedIn, model: str, number: int, pk: int) -> HttpResponse:
    test = _test(model, number, pk)
    context = {"test": test, "version": test.version}
    if report := test.report:
        outcome, compared = (
            test.version.outcome,
            {"This test": report, "Its own validation": test.version.report},
        )
        context |= {
            "leak": figures.likely_leak(report, outcome),
            "headline": figures.headline(report),
            "left_out": sheet.left_out(test.trained_on, test.unscorable),
            "measures": figures.by_metric("Every measure", compared),
            "confusion": figures.confusion(report, outcome),
            "charts": charts.of_report(report, outcome),
        }
    return render_job(request, test.job, "admin/test_result.html", context)


@require_safe
@charts.svg_policy
def test_chart(request: SignedIn, model: str, number: int, pk: int, name: str) -> HttpResponse:
    test = _test(model, number, pk)
    return charts.image(charts.of_report(test.report or {}, test.version.outcome), name)


def _test(model: str, number: int, pk: int) -> ExternalTest:
    tests = ExternalTest.objects.select_related("job", "dataset", "version__model")
    return get_object_or_404(tests, pk=pk, version__model__name=model, version__number=number)


def _retrain(model: DiagnosticModel) -> str:
    like = model.live_version or model.versions.all()[0]
    return training_form.address(model, datasets.ready().filter(versions=like), like.options)
