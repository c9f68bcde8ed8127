"""How a version has been used, and how right it has been."""

from collections.abc import Mapping
from datetime import timedelta
from functools import partial
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.dateformat import format as format_date
from django.views.decorators.http import require_POST, require_safe

from predictor.charts import column_chart
from predictor.learning.validation.verdicts import likely_leak
from predictor.models import Version
from predictor.services import monitoring, outcomes, versions
from predictor.tables.problems import counted
from predictor.web.access import SignedIn
from predictor.web.facts import charts, figures
from predictor.web.facts.figures import TOO_FEW, Cell, Table

DRIFT = {
    "stable": ("Stable", "success"),
    "some": ("Some drift", "warning"),
    "marked": ("Marked drift", "danger"),
}
Seen = Mapping[str, Any]  # from monitoring.overview


@require_safe
def dashboard(request: SignedIn, model: str, number: int) -> HttpResponse:
    version = versions.find(user=request.user, model_name=model, number=number)
    seen = monitoring.overview(version)
    context = {
        "version": version,
        "seen": seen,
        "use": _use(seen),
        "diagnoses": _diagnoses(version, seen),
        "findings": _findings(version, seen),
        "confirmed": outcomes.confirmed(version.model).count(),
        "fewest": monitoring.FEWEST_TO_TELL,
        "fewest_of_a_class": monitoring.FEWEST_OF_A_CLASS,
    }
    if report := seen["report"]:
        compared = {"Confirmed outcomes": report, "Its own validation": version.report}
        context |= {
            "leak": likely_leak(report, version.outcome),
            "measures": figures.by_metric("Accuracy on confirmed outcomes", compared),
            "charts": _calibration(version, seen),
        }
    return render(request, "admin/monitoring.html", context)


@charts.images
def chart(request: SignedIn, model: str, number: int) -> list[charts.Chart]:
    version = versions.find(user=request.user, model_name=model, number=number)
    seen = monitoring.overview(version)
    return _use(seen) + _calibration(version, seen)


@require_POST
def make_dataset(request: SignedIn, model: str) -> HttpResponse:
    found = get_object_or_404(versions.models_for(request.user), name=model)
    dataset = outcomes.make_dataset(user=request.user, model=found)
    messages.success(request, f"The dataset is made, with {counted(dataset.rows, 'confirmed case')}.")
    return redirect("admin:dataset", dataset.pk)


def _calibration(version: Version, seen: Seen) -> list[charts.Chart]:
    drawn = charts.of_report(seen["report"] or {}, version.outcome)
    return [chart for chart in drawn if chart.name == "calibration"]


def _use(seen: Seen) -> list[charts.Chart]:
    if not (periods := seen["use"]):
        return []
    days = periods[0]["days"]
    each = "each day" if days == 1 else f"in each {days} days"
    long_ago = periods[-1]["since"] - periods[0]["since"] > timedelta(days=300)
    rows = [[Cell(format_date(period["since"], "j M Y")), Cell(f"{period['count']:,}")] for period in periods]
    draw = partial(
        column_chart,
        [format_date(period["since"], "M Y" if long_ago else "j M") for period in periods],
        [period["count"] for period in periods],
        value_label="Assessments",
        size=charts.SIZE,
    )
    numbers = Table("Use over time", ["Day" if days == 1 else "From", "Assessments"], rows)
    return [charts.Chart("use", f"Assessments made {each}.", numbers, draw)]


def _share(part: Mapping[str, Any]) -> Cell:
    return Cell(TOO_FEW) if part["share"] is None else figures.estimate(part["share"], part["interval"])


def _drift(drift: Mapping[str, Any]) -> Cell:
    words, tone = DRIFT[drift["level"]]
    return Cell(words, f"index {drift['index']:.2f}", tone)


def _diagnoses(version: Version, seen: Seen) -> Table:
    rows = [
        [Cell(version.outcome.words(part["diagnosis"])), Cell(f"{part['count']:,}"), _share(part)]
        for part in seen["diagnoses"]
    ]
    return Table("Diagnoses given", ["Diagnosis", "Count", "Share"], rows)


def _findings(version: Version, seen: Seen) -> Table:
    no_drift = Cell("Cases withdrawn" if version.withdrawn else TOO_FEW)
    rows = [
        [
            Cell(finding.label),
            _share(part["missing"]),
            Cell(figures.share(part["missing_in_training"])),
            _drift(part["drift"]) if part["drift"] else no_drift,
        ]
        for finding, part in zip(version.findings, seen["findings"], strict=True)
    ]
    return Table("Missing findings and drift", ["Finding", "Missing", "Missing in training", "Drift"], rows)
