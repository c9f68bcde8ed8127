"""Draws line and bar charts. Series differ in line, marker or hatch, never in colour alone."""

import io
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLOURS = ("#0f5c78", "#b4432f", "#5d7a2e", "#7a4f9e", "#9a6a00")
MARKERS = "os^Dv"
HATCHES = ("", "///", "...", "xx", "\\\\")
LINE_STYLES = ("-", (0, (5, 1.5)), (0, (5, 1.5, 1, 1.5)), (0, (1, 1)))
REFERENCE_COLOUR = "#66757f"
LONGEST_LABEL = 26  # characters; a longer one would leave the bars no room
MOST_COLUMN_LABELS = 4
LEAST_BARS = 7

STYLE: Any = {
    "svg.fonttype": "none",  # the browser sets the text, so any script is shown
    "svg.hashsalt": "heartdss",
    "text.parse_math": False,  # a "$" in a column's name is text
    "font.family": "sans-serif",
    "font.sans-serif": ["Helvetica Neue", "Segoe UI", "Arial", "DejaVu Sans"],
    "font.size": 11.5,
    "axes.labelcolor": "#1c2b33",
    "xtick.color": "#52626c",
    "ytick.color": "#52626c",
    "text.color": "#1c2b33",
    "axes.edgecolor": "#9aa8b0",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e4eaed",
    "legend.frameon": False,
}
# The style is global state in matplotlib, and the web server is threaded.
_drawing = threading.Lock()
# matplotlib only measures the text, so a glyph that its font lacks is still shown.
warnings.filterwarnings("ignore", "Glyph .* missing from font", UserWarning)


@dataclass(frozen=True)
class Series:
    name: str
    y: Sequence[float]
    x: Sequence[float] = ()  # for a line
    low: Sequence[float] = ()  # an interval around each point of a line
    high: Sequence[float] = ()
    markers: bool = False
    reference: bool = False  # drawn dashed and grey, like the diagonal of an ROC plot


def line_chart(
    lines: Sequence[Series],
    *,
    x_label: str,
    y_label: str,
    x_range: tuple[float, float] | None = None,
    y_range: tuple[float, float] | None = None,
    size: tuple[float, float] = (4.8, 3.9),
) -> bytes:
    """Draws a line for each series, with any intervals as vertical bars, and returns the SVG."""
    svg = io.BytesIO()
    with _axes(svg, size) as axes:
        for number, line in enumerate(lines):
            colour = REFERENCE_COLOUR if line.reference else COLOURS[number % len(COLOURS)]
            style = "-" if line.markers else LINE_STYLES[number % len(LINE_STYLES)]
            axes.plot(
                line.x,
                line.y,
                label=line.name,
                color=colour,
                linewidth=1.2 if line.reference else 2,
                linestyle=("--", ":")[number % 2] if line.reference else style,
                marker=MARKERS[number % len(MARKERS)] if line.markers else "",
            )
            if len(line.low):
                axes.vlines(line.x, line.low, line.high, color=colour, linewidth=1)
        axes.set(xlabel=x_label, ylabel=y_label, xlim=x_range, ylim=y_range)
        axes.grid()
    return svg.getvalue()


def bar_chart(
    categories: Sequence[str],
    bars: Sequence[Series],
    *,
    value_label: str,
    value_range: tuple[float, float] | None = None,
    size: tuple[float, float] | None = None,
) -> bytes:
    """Draws a horizontal bar of each series beside each category, and returns the SVG."""
    svg = io.BytesIO()
    thickness = 0.8 / len(bars)
    with _axes(svg, size or (6, 1.2 + 0.28 * len(categories) * len(bars))) as axes:
        positions = np.arange(len(categories))
        for number, bar in enumerate(bars):
            axes.barh(
                positions + thickness * (number - (len(bars) - 1) / 2),
                bar.y,
                thickness,
                label=bar.name,
                color=COLOURS[number % len(COLOURS)],
                hatch=HATCHES[number % len(HATCHES)],
                edgecolor="white",
            )
        axes.set_yticks(positions, [_shortened(category) for category in categories])
        axes.set(xlabel=value_label, xlim=value_range)
        # In a chart of a set size, a few bars keep their thickness and leave the rest empty.
        axes.set_ylim(max(len(categories), LEAST_BARS if size else 0) - 0.4, -0.6)
        axes.grid(axis="x")
    return svg.getvalue()


def column_chart(
    periods: Sequence[str], counts: Sequence[int], *, value_label: str, size: tuple[float, float] = (4.8, 3.9)
) -> bytes:
    """Draws a column for each period, labels as many as there is room for, and returns the SVG."""
    svg = io.BytesIO()
    with _axes(svg, size) as axes:
        axes.bar(range(len(periods)), counts, 0.7, color=COLOURS[0])
        named = range(0, len(periods), -(-len(periods) // MOST_COLUMN_LABELS))
        axes.set_xticks(named, [periods[position] for position in named])
        axes.set(ylabel=value_label, xlim=(-0.7, max(len(periods), MOST_COLUMN_LABELS) - 0.3))
        axes.locator_params(axis="y", integer=True)
        axes.grid(axis="y")
    return svg.getvalue()


def _shortened(label: str) -> str:
    label = "".join(filter(str.isprintable, " ".join(label.split())))  # XML cannot hold a control character
    return label if len(label) <= LONGEST_LABEL else f"{label[: LONGEST_LABEL - 1]}…"


@contextmanager
def _axes(svg: io.BytesIO, size: tuple[float, float]) -> Iterator["Axes"]:
    # Loading matplotlib takes most of a second and 40 MB, which a process that draws nothing is spared.
    import matplotlib
    from matplotlib.figure import Figure

    with _drawing, matplotlib.rc_context(STYLE):
        figure = Figure(figsize=size, layout="constrained")
        axes = figure.subplots()
        yield axes
        if len(axes.get_legend_handles_labels()[1]) > 1:
            figure.legend(loc="outside lower center", ncols=2)
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
