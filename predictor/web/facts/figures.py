"""A report's figures in words. Validation, external tests and monitoring all give reports of one shape."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from predictor.clinical.diagnosis import Outcome
from predictor.learning.validation.verdicts import perfect
from predictor.models.described_cases import DescribedCases
from predictor.services.monitoring import FEWEST_TO_TELL

Report = Mapping[str, Any]

TOO_FEW = "Too few to tell"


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
    """A figure or a name, with its interval or meaning in smaller type."""

    text: str
    detail: str = ""
    tone: str = ""  # shows the text as a tag of this kind


@dataclass(frozen=True)
class Table:
    """Each row's first cell is its heading."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    crowded: bool = False  # too wide for a phone, as is any table of more than three columns

    @property
    def labelled(self) -> list[list[tuple[str, Cell]]]:
        """Each cell with its column's heading, which a phone shows beside it."""
        return [list(zip(self.header, row, strict=True)) for row in self.rows]


def estimate(value: float, interval: Sequence[float] | None, form: str = ".0%") -> Cell:
    return Cell(f"{value:{form}}", f"{interval[0]:{form}} to {interval[1]:{form}}" if interval else "")


def figure(report: Report, key: str) -> Cell:
    value = report["metrics"].get(key)
    if value is None:
        return Cell("Not defined")
    cell = estimate(value, report["intervals"].get(key), METRICS[key].form)
    return Cell(f"{cell.text}: likely a leak", cell.detail) if key == "accuracy" and perfect(report) else cell


def headline(report: Report) -> list[tuple[Metric, Cell]]:
    return [(METRICS[key], figure(report, key)) for key in HEADLINE]


def by_metric(caption: str, reports: Mapping[str, Report]) -> Table:
    """Every metric, with one column for each report."""
    rows = [
        [Cell(metric.label, metric.meaning), *(figure(report, key) for report in reports.values())]
        for key, metric in METRICS.items()
        if any(report["metrics"].get(key) is not None for report in reports.values())
    ]
    return Table(caption, ["Measure", *reports], rows, crowded=len(reports) > 1)


def baselines(report: Report) -> Table:
    others = report["baselines"]
    compared = {
        "This version": report,
        "The paper's KNN": others.get("paper_knn"),
        "Logistic regression": others.get("logistic"),
    }
    return Table(
        "Simpler methods, on the same folds",
        ["Method", *(METRICS[key].label for key in HEADLINE)],
        [[Cell(name), *(figure(each, key) for key in HEADLINE)] for name, each in compared.items() if each],
    )


def subgroups(report: Report) -> Table:
    keys = [key for key in ("auc", "accuracy", "sensitivity", "specificity") if key in report["metrics"]]
    rows = [
        [
            Cell(group["label"], f"{group['cases']:,} patients"),
            *(figure(group, key) if group["cases"] >= FEWEST_TO_TELL else Cell(TOO_FEW) for key in keys),
        ]
        for group in report["subgroups"]
    ]
    return Table("Results by sex and age", ["Group", *(METRICS[key].label for key in keys)], rows)


def confusion(report: Report, outcome: Outcome) -> dict[str, Any]:
    names = [outcome.words(name) for name in outcome.classes]
    return {"names": names, "rows": list(zip(names, report["confusion"], strict=True))}


def classes(cases: DescribedCases) -> Table:
    rows = [
        [Cell(cases.outcome.words(name)), Cell(f"{count:,}"), Cell(share(count, cases.rows))]
        for name, count in cases.counts
    ]
    return Table("Patients by outcome", ["Outcome", "Patients", "Share"], rows)


def share(count: float, total: float = 1) -> str:
    """Only none is 0%, and only all is 100%."""
    rounded = f"{count / total:.0%}"
    return {"0%": "under 1%", "100%": "over 99%"}.get(rounded, rounded) if 0 < count < total else rounded
