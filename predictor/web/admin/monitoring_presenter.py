"""Puts what monitoring found into tables and charts, for its page and for the report."""

from dataclasses import dataclass
from functools import cached_property, partial

from django.utils.dateformat import format as format_date

from predictor.charts import column_chart
from predictor.learning.validation.auc import FEWEST_OF_A_CLASS
from predictor.learning.validation.drift import Drift
from predictor.learning.validation.verdicts import FEWEST_TO_TELL
from predictor.services.evaluation.monitoring import Monitor
from predictor.services.evaluation.monitoring_types import Monitoring, MonthOfUse, Share
from predictor.tables.problems import listed, quoted
from predictor.web.facts import charts, figures
from predictor.web.facts.evaluation_presenter import EvaluationPresenter
from predictor.web.facts.figures import TOO_FEW, Cell, FigureTable

DRIFT = {
    "stable": ("No clear drift", "success"),
    "some": ("Some drift", "warning"),
    "marked": ("Marked drift", "danger"),
}


@dataclass
class MonitoringPresenter:
    """Presents what a monitor found."""

    monitor: Monitor

    @cached_property
    def seen(self) -> Monitoring:
        return self.monitor.summary()

    @cached_property
    def evaluation(self) -> EvaluationPresenter | None:
        report = self.monitor.report
        return EvaluationPresenter(report, self.monitor.version, beside_validation=True) if report else None

    @property
    def too_few(self) -> str:
        return (
            f"It takes {FEWEST_TO_TELL} confirmed outcomes, with at least {FEWEST_OF_A_CLASS} each of two "
            f"kinds. So far: {self.seen['confirmed']:,}."
        )

    @cached_property
    def use(self) -> charts.Chart:
        periods = self.monitor.periods
        months, counts = [_month(period) for period in periods], [period["count"] for period in periods]
        rows = [[Cell(month), Cell(f"{count:,}")] for month, count in zip(months, counts, strict=True)]
        return charts.Chart(
            "use",
            "Work-ups begun in each month. Examples and void ones are not counted.",
            FigureTable("Use over time", ["Month", "Work-ups"], rows),
            partial(column_chart, months, counts, value_label="Work-ups", size=charts.SIZE),
        )

    @property
    def months(self) -> FigureTable:
        outcome = self.monitor.version.outcome
        header = ["Month", "Work-ups", "Confirmed"]
        if len(outcome.classes) == 2:
            header += ["Observed", "Predicted", "AUC"]
        if outcome.coronary:
            header.append(figures.MISSED)
        return FigureTable(
            "Month by month",
            header,
            [_row(period)[: len(header)] for period in reversed(self.monitor.periods)],
            crowded=True,
            note=(
                "Each work-up is in the month that it began, so the latest months have outcomes still to "
                "come. The figures are of the confirmed patients alone."
            ),
        )

    @property
    def diagnoses(self) -> FigureTable:
        rows = [
            [
                Cell(self.monitor.version.outcome.words(part["diagnosis"])),
                Cell(f"{part['count']:,}"),
                _share(part),
            ]
            for part in self.seen["diagnoses"]
        ]
        return FigureTable("Diagnoses given", ["Diagnosis", "Count", "Share"], rows)

    @property
    def findings(self) -> FigureTable:
        version = self.monitor.version
        reference = self.monitor.reference_datasets
        withdrawn = version.withdrawn or any(each.withdrawn_at for each in reference)
        no_drift = Cell("Cases withdrawn" if withdrawn else TOO_FEW)
        rows = [
            [
                Cell(finding.label),
                _share(part["missing"]),
                Cell(figures.share(part["missing_in_training"])),
                _drift(part["drift"]) if part["drift"] else no_drift,
            ]
            for finding, part in zip(version.findings, self.seen["findings"], strict=True)
        ]
        return FigureTable(
            "Missing findings and drift",
            ["Finding", "Missing", "Missing in training", "Drift"],
            rows,
            note=(
                f"In the latest work-ups ({self.seen['recent']:,}). Drift is measured from "
                f"{listed([quoted(each.name) for each in reference])}, to which version {version.number} was "
                "last fitted. It is the population stability index, and is flagged only where chance cannot "
                "explain it. Marked drift is a reason to check the confirmed outcomes, and to consider "
                "recalibrating."
            ),
        )


def _month(period: MonthOfUse) -> str:
    return format_date(period["since"], "M Y")


def _row(period: MonthOfUse) -> list[Cell]:
    versions, rates, ruled_out = period["versions"], period["rates"], period["ruled_out"]
    noun = "Versions" if len(versions) > 1 else "Version"
    named = f"{noun} {', '.join(map(str, versions))}" if versions else ""
    too_few = Cell("Too few" if period["confirmed"] else "None")
    return [
        Cell(_month(period), named),
        Cell(f"{period['count']:,}"),
        Cell(f"{period['confirmed']:,}"),
        figures.estimate(rates["observed"], rates["observed_interval"]) if rates else too_few,
        figures.estimate(rates["predicted"], None) if rates else too_few,
        too_few if period["auc"] is None else figures.estimate(period["auc"], period["auc_interval"], ".3f"),
        figures.missed(ruled_out) if ruled_out else too_few,
    ]


def _share(part: Share) -> Cell:
    return Cell(TOO_FEW) if part["share"] is None else figures.estimate(part["share"], part["interval"])


def _drift(drift: Drift) -> Cell:
    words, tone = DRIFT[drift["level"]]
    return Cell(words, f"index {drift['index']:.2f}", tone)
