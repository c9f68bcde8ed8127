"""Each chart of an evaluation is an image with its numbers as a table, and is drawn only on request."""

import base64
import hashlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial

from csp.constants import NONE, UNSAFE_INLINE
from csp.decorators import csp
from django.core.cache import cache
from django.http import Http404, HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from predictor.charts import Series, bar_chart, line_chart
from predictor.clinical.diagnosis import Outcome
from predictor.learning.validation.report import Evaluation, Validation
from predictor.web.access import View
from predictor.web.facts.figures import Cell, FigureTable, estimate

SIZE = (4.8, 3.9)  # inches; one shape for all, so that they line up and a page does not jump as they load
UNIT_RANGE = (-0.02, 1.02)
MOST_ROC_ROWS = 12
MOST_BARS = 13


@dataclass(frozen=True)
class Chart:
    name: str
    explanation: str
    numbers: FigureTable
    draw: partial[bytes]

    @cached_property
    def key(self) -> str:
        """Returns a digest of the numbers, which names the cached drawing and is part of its address."""
        return hashlib.sha256(repr((self.draw.args, self.draw.keywords)).encode()).hexdigest()[:20]

    @property
    def svg(self) -> bytes:
        drawn: bytes = cache.get_or_set(f"chart:{self.key}", self.draw, None) or b""
        return drawn

    @property
    def data_url(self) -> str:
        """Returns the image as a data URL, for a document that must need no other file."""
        return f"data:image/svg+xml;base64,{base64.b64encode(self.svg).decode()}"


def images(charts_of: Callable[..., Iterable[Chart]]) -> View:
    """Turns a function that gives a page's charts into the view that serves each by its name."""

    @require_safe
    # matplotlib styles each shape inline, which the pages' own policy forbids.
    @csp({"default-src": [NONE], "style-src": [UNSAFE_INLINE], "frame-ancestors": [NONE]})
    def image(request: HttpRequest, **address: object) -> HttpResponse:
        name = address.pop("name")
        for chart in charts_of(request, **address):
            if chart.name == name:
                return HttpResponse(chart.svg, "image/svg+xml")
        raise Http404

    return image


def of_report(report: Evaluation, outcome: Outcome) -> list[Chart]:
    event = None
    if len(outcome.classes) == 2:
        event = outcome.noun(outcome.classes[1])
    makers = {"roc": _roc, "calibration": _calibration, "decision_curve": _decision_curve}
    return [make(report, event) for key, make in makers.items() if report.get(key)]


def chosen(report: Validation, labels: Mapping[str, str]) -> Chart:
    ranked = sorted(report["chosen"].items(), key=lambda item: -item[1])
    counts = [(labels.get(name, name), folds) for name, folds in ranked if folds]
    shown = counts[:MOST_BARS]
    return Chart(
        "chosen",
        "Each fold chose its own findings. One that every fold chose does not depend on a few patients."
        + (f" The chart has the {MOST_BARS} chosen most often." if len(counts) > MOST_BARS else ""),
        FigureTable(
            "How often each finding was chosen",
            ["Finding", f"Folds, of {report['folds']}"],
            [[Cell(label), Cell(str(folds))] for label, folds in counts],
        ),
        partial(
            bar_chart,
            [label for label, _ in shown],
            [Series("Folds", [folds for _, folds in shown])],
            value_label=f"Folds, of {report['folds']}",
            value_range=(0, report["folds"]),
            size=SIZE,
        ),
    )


def _roc(report: Evaluation, event: str | None) -> Chart:
    points = report["roc"]
    false_alarms, found = zip(*points, strict=True)
    header = ["False-alarm rate", "Sensitivity"]
    # The highest point at each false-alarm rate: the curve's corners.
    corners = list({f"{x:.0%}": f"{y:.0%}" for x, y in points}.items())
    listed = corners[: -1 : -(-len(corners) // MOST_ROC_ROWS)] + corners[-1:]
    return Chart(
        "roc",
        f"Patients with {event or 'an outcome'} who are found, against false alarms, at every threshold. "
        "Nearer the top left is better.",
        FigureTable("ROC curve", header, [[Cell(x), Cell(y)] for x, y in listed]),
        partial(
            line_chart,
            [Series("The model", found, false_alarms), _diagonal("Chance")],
            x_label=header[0],
            y_label=header[1],
            x_range=UNIT_RANGE,
            y_range=UNIT_RANGE,
            size=SIZE,
        ),
    )


def _calibration(report: Evaluation, event: str | None) -> Chart:
    groups = report["calibration"]
    predicted, observed, low, high = zip(
        *((group["predicted"], group["observed"], group["low"], group["high"]) for group in groups),
        strict=True,
    )
    rows = [
        [
            Cell(f"{group['predicted']:.0%}"),
            estimate(group["observed"], (group["low"], group["high"])),
            Cell(f"{group['cases']:,}"),
        ]
        for group in groups
    ]
    happened = f"had {event}" if event else "had the outcome that was put first"
    return Chart(
        "calibration",
        f"Of patients given each probability, the share who {happened}. Nearer the diagonal is better.",
        FigureTable("Calibration", ["Predicted", "Observed", "Patients"], rows),
        partial(
            line_chart,
            [Series("The model", observed, predicted, low, high, markers=True), _diagonal("Ideal")],
            x_label="Predicted probability",
            y_label="Observed share",
            x_range=UNIT_RANGE,
            y_range=UNIT_RANGE,
            size=SIZE,
        ),
    )


def _decision_curve(report: Evaluation, event: str | None) -> Chart:
    points = report["decision_curve"]
    thresholds, model, everyone = zip(
        *((point["threshold"], point["model"], point["treat_all"]) for point in points), strict=True
    )
    top = max(*model, *everyone, 0.01)
    rows = [
        [
            Cell(f"{point['threshold']:.0%}"),
            Cell(f"{point['model']:z.3f}"),
            Cell(f"{point['treat_all']:z.3f}"),
        ]
        for point in points
        if round(point["threshold"] * 100) % 5 == 0
    ]
    return Chart(
        "decision",
        f"The net benefit of acting when the probability of {event} passes a threshold. "
        "The model helps where its line is above both others.",
        FigureTable("Decision curve", ["Threshold", "The model", "Act for everyone"], rows),
        partial(
            line_chart,
            [
                Series("The model", model, thresholds),
                Series("Act for everyone", everyone, thresholds),
                Series("Act for no one", [0, 0], [thresholds[0], thresholds[-1]], reference=True),
            ],
            x_label="Threshold probability",
            y_label="Net benefit",
            y_range=(-0.15 * top, 1.1 * top),
            size=SIZE,
        ),
    )


def _diagonal(name: str) -> Series:
    return Series(name, [0, 1], [0, 1], reference=True)
