"""Formats figures, and builds the tables that hold them."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass

from predictor.learning.validation.report import RuledOut, Summary
from predictor.learning.validation.verdicts import perfect
from predictor.models.described_cases import DescribedCases

TOO_FEW = "Too few to tell"
MISSED = "“Unlikely”, with disease"


@dataclass(frozen=True)
class Metric:
    label: str
    meaning: str
    form: str = ".0%"


METRICS = {
    "auc": Metric("AUC", "How well it ranks patients: 0.5 is chance, and higher is better.", ".3f"),
    "accuracy": Metric("Accuracy", "Patients whose likeliest outcome was the true one."),
    "brier": Metric("Brier score", "The error of its probabilities: lower is better.", ".3f"),
    "sensitivity": Metric("Sensitivity", "Of patients with the outcome, those put above 50%."),
    "specificity": Metric("Specificity", "Of patients without it, those put at 50% or below."),
    "ppv": Metric("Positive predictive value", "Of patients put above 50%, those with the outcome."),
    "npv": Metric("Negative predictive value", "Of the others, those without it."),
    "calibration_slope": Metric("Calibration slope", "1 is ideal. Below 1, it is too confident.", ".2f"),
    "calibration_intercept": Metric("Calibration intercept", "0 is ideal. Above 0, it runs low.", "z.2f"),
}
HEADLINE = ("auc", "accuracy", "brier")


@dataclass(frozen=True)
class Cell:
    """A cell holds a figure or a name, with its interval or meaning in smaller type."""

    text: str
    detail: str = ""
    tone: str = ""  # shows the text as a tag of this kind


@dataclass(frozen=True)
class FigureTable:
    """Holds a table of figures, in which each row's first cell is its heading."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    crowded: bool = False  # too wide for a phone, as is any table of more than three columns
    note: str = ""  # how to read it

    @property
    def labelled(self) -> list[list[tuple[str, Cell]]]:
        """Pairs each cell with its column's heading, which a phone shows beside it."""
        return [list(zip(self.header, row, strict=True)) for row in self.rows]


def estimate(value: float | None, interval: Sequence[float] | None, form: str = ".0%") -> Cell:
    def words(number: float) -> str:
        return share(number) if form == ".0%" else f"{number:{form}}"

    if value is None:
        return Cell("Not defined")
    return Cell(words(value), f"{words(interval[0])} to {words(interval[1])}" if interval else "")


def figure(report: Summary, key: str) -> Cell:
    cell = estimate(report["metrics"].get(key), report["intervals"].get(key), METRICS[key].form)
    return Cell(f"{cell.text}: likely a leak", cell.detail) if key == "accuracy" and perfect(report) else cell


def missed(ruled_out: RuledOut) -> Cell:
    return Cell(f"{ruled_out['with_disease']:,} of {ruled_out['cases']:,}")


def missed_with_interval(ruled_out: RuledOut | None) -> Cell:
    """Counts the patients called "unlikely" who had disease, with that share and its interval beneath."""
    if not ruled_out:
        return Cell("Not recorded")
    rate = estimate(ruled_out["share"], ruled_out["interval"])
    return Cell(missed(ruled_out).text, f"{rate.text} ({rate.detail})" if rate.detail else "")


def headline(report: Summary) -> list[tuple[Metric, Cell]]:
    return [(METRICS[key], figure(report, key)) for key in HEADLINE]


def by_metric(caption: str, reports: Mapping[str, Summary], without: Container[str] = ()) -> FigureTable:
    """Builds a table of every metric, with one column for each report."""
    rows = [
        [Cell(metric.label, metric.meaning), *(figure(report, key) for report in reports.values())]
        for key, metric in METRICS.items()
        if key not in without and any(report["metrics"].get(key) is not None for report in reports.values())
    ]
    return FigureTable(caption, ["Measure", *reports], rows, crowded=len(reports) > 1)


def classes(cases: DescribedCases) -> FigureTable:
    rows = [
        [Cell(cases.outcome.words(name)), Cell(f"{count:,}"), Cell(share(count, cases.rows))]
        for name, count in cases.counts
    ]
    return FigureTable("Patients by outcome", ["Outcome", "Patients", "Share"], rows)


def share(count: float, total: float = 1) -> str:
    """Formats a share as a percentage. Only none is 0%, and only all is 100%."""
    rounded = f"{count / total:.0%}"
    return {"0%": "under 1%", "100%": "over 99%"}.get(rounded, rounded) if 0 < count < total else rounded
