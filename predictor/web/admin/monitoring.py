"""Shows how a model, or one version of it, has been used, and how right it has been."""

from collections.abc import Iterator

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from predictor.services.evaluation.monitoring import Monitor
from predictor.services.versions import versions
from predictor.services.work_ups import confirmed_cases
from predictor.tables.problems import counted
from predictor.web.access import SignedIn
from predictor.web.admin.monitoring_presenter import MonitoringPresenter
from predictor.web.facts import charts
from predictor.web.forms import DayField, Form
from predictor.web.idempotency import idempotent
from predictor.web.refusals import shown_on


class PeriodForm(Form):
    since = DayField("From")
    until = DayField("To")


@require_safe
def dashboard(request: SignedIn, model: str, number: int | None = None) -> HttpResponse:
    form = PeriodForm(request.GET)
    found = get_object_or_404(versions.models_for(request.user), name=model)
    shown = _presenter(request, form, model, number)
    whole_model = number is None and not form.has_changed()
    context = {
        "model": found,
        "number": number,
        "form": form,
        "shown": shown,
        "confirmed": (
            shown.seen["confirmed"] if shown and whole_model else confirmed_cases.outcomes(found).count()
        ),
    }
    return render(request, "admin/monitoring.html", context)


@charts.images
def chart(request: SignedIn, model: str, number: int | None = None) -> Iterator[charts.Chart]:
    if shown := _presenter(request, PeriodForm(request.GET), model, number):
        if shown.evaluation:
            yield from shown.evaluation.charts
        if shown.monitor.periods:
            yield shown.use


@require_POST
@idempotent
def make_dataset(request: SignedIn, model: str) -> HttpResponse:
    found = get_object_or_404(versions.models_for(request.user), name=model)
    dataset = confirmed_cases.make_dataset(user=request.user, model=found)
    untested = f" and {counted(dataset.untested, 'untested patient')}" if dataset.untested else ""
    messages.success(
        request, f"The dataset is made, with {counted(dataset.rows, 'confirmed case')}{untested}."
    )
    return redirect("admin:dataset", dataset.pk)


def _presenter(
    request: SignedIn, form: PeriodForm, model: str, number: int | None
) -> MonitoringPresenter | None:
    """Returns the presenter for the chosen period, or None if the form has errors."""
    if form.is_valid():
        with shown_on(form):
            if number is None:
                found = get_object_or_404(versions.models_for(request.user), name=model)
                return MonitoringPresenter(Monitor.of_model(found, **form.cleaned_data))
            version = versions.find(user=request.user, model_name=model, number=number)
            return MonitoringPresenter(Monitor.of_version(version, **form.cleaned_data))
    return None
