"""Starts, watches and cancels training runs."""

from functools import partial

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from predictor.charts import Series, line_chart
from predictor.learning.validation.verdicts import likely_leak
from predictor.models import TrainingRun
from predictor.services.errors import Conflict
from predictor.services.lifecycle import training
from predictor.services.versions import versions
from predictor.web.access import SignedIn
from predictor.web.admin import training_form
from predictor.web.admin.training_form import NEW_MODEL, TrainingForm
from predictor.web.facts import charts, figures, presenter
from predictor.web.facts.figures import Cell, FigureTable
from predictor.web.forms import form_page, posted
from predictor.web.idempotency import idempotent
from predictor.web.pagination import paginate
from predictor.web.polling import render_job
from predictor.web.refusals import shown_on

# Drawing a chart holds Python's lock for a tenth of a second, in a process that also answers clinicians.
# So however long a search is watched, and by however many, it is drawn only this often.
MOST_DRAWINGS = 10


@require_safe
def index(request: SignedIn) -> HttpResponse:
    runs = training.runs().defer("version__report")
    return render(request, "admin/runs.html", {"page": paginate(request, runs)})


@form_page
@idempotent
def new(request: SignedIn) -> HttpResponse:
    form = TrainingForm(posted(request), request.GET, list(versions.models_for(request.user)))
    if form.is_valid():
        # What keeps a model from being trained may lie in several fields, so it goes above them all.
        with shown_on(form, dataset="", model="new_name" if form["model"].data == NEW_MODEL else "model"):
            run = training.start(
                user=request.user,
                chosen=form.chosen,
                model_name=form.model_name,
                options=form.options,
                keep_findings=form.cleaned_data["keep_findings"],
            )
            return redirect("admin:run", run.pk)
    return render(request, "admin/train.html", {"form": form})


@require_safe
def detail(request: SignedIn, pk: int) -> HttpResponse:
    run = get_object_or_404(training.runs(), pk=pk)
    context = {
        "run": run,
        "stage": _stage(run),
        "chart": _convergence(run),
        "settings": presenter.settings(run.options),
        "again": _again(run),
    }
    if run.version:
        context["headline"] = figures.headline(run.version.report)
        context["leak"] = likely_leak(run.version.report, run.version.outcome)
    return render_job(request, run.job, "admin/run.html", context)


@require_POST
def cancel(request: SignedIn, pk: int) -> HttpResponse:
    try:
        training.cancel(user=request.user, run=get_object_or_404(training.runs(), pk=pk))
    except Conflict as too_late:
        messages.info(request, str(too_late))
    return redirect("admin:run", pk)


@charts.images
def chart(request: SignedIn, pk: int) -> list[charts.Chart]:
    run = get_object_or_404(training.runs(), pk=pk)
    return [_convergence(run)]


def _again(run: TrainingRun) -> str:
    if run.recalibrated_from:
        return reverse("admin:recalibrate", args=[run.model.name, run.recalibrated_from.number])
    return training_form.address(run.model, run.datasets.all(), run.options)


def _stage(run: TrainingRun) -> str:
    done, planned = len(run.history), run.options["generations"]
    return f"{run.stage}, generation {done} of {planned}" if 0 < done < planned else run.stage


def _convergence(run: TrainingRun) -> charts.Chart:
    history, planned = run.history, run.options["generations"]
    stride = -(-planned // MOST_DRAWINGS)
    if len(history) < planned:
        history = history[: len(history) // stride * stride]
    generations = list(range(1, len(history) + 1))
    best, mean = ([generation[key] for generation in history] for key in ("best", "mean"))
    rows = [
        [Cell(str(number)), Cell(f"{best[number - 1]:.4f}"), Cell(f"{mean[number - 1]:.4f}")]
        for number in generations
        if number in (1, len(history)) or number % stride == 0
    ]
    return charts.Chart(
        "search",
        "The fitness of the best set of findings so far, and the mean of all sets being tried. "
        "The search has settled when the best line is level.",
        FigureTable("The search for findings", ["Generation", "Best", "Mean"], rows),
        partial(
            line_chart,
            [Series("Best", best, generations), Series("Mean", mean, generations)],
            x_label="Generation",
            y_label="Fitness",
            x_range=(0, planned),
            size=charts.SIZE,
        ),
    )
