"""Puts a validation, a test or monitoring into the same words, tables and charts."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from predictor.clinical import diagnosis, guideline
from predictor.learning.validation import verdicts
from predictor.learning.validation.auc import FEWEST_OF_A_CLASS
from predictor.learning.validation.report import Evaluation, Rates, Subgroup, Summary
from predictor.learning.validation.verdicts import FEWEST_TO_TELL
from predictor.models import Version
from predictor.tables.problems import counted, listed
from predictor.web.facts import charts, figures
from predictor.web.facts.figures import METRICS, TOO_FEW, Cell, FigureTable, Metric

AT_A_THRESHOLD = {
    "sensitivity": "Of patients with the outcome, those above it.",
    "specificity": "Of patients without it, those at or below it.",
    "ppv": "Of patients above it, those with the outcome.",
    "npv": "Of the others, those without it.",
}
MOSTLY = 0.5


@dataclass
class EvaluationPresenter:
    """Presents one evaluation of a version."""

    report: Evaluation
    version: Version
    beside_validation: bool = False  # sets the version's own validation next to these figures

    @property
    def leak(self) -> bool:
        return verdicts.likely_leak(self.report, self.version.outcome)

    @property
    def headline(self) -> list[tuple[Metric, Cell]]:
        return figures.headline(self.report)

    @property
    def tested_of(self) -> str:
        """Says how many of the patients were tested, such as "60 of 150". It is empty if all were."""
        untested = self.report.get("untested", 0)
        tested = self.version.rows if self.report.get("sample") else self.report["cases"]
        return f"{tested:,} of {tested + untested:,}" if untested else ""

    @property
    def selection(self) -> str:
        """Warns that these figures leave out the untested patients. It is empty if there are none."""
        if not self.tested_of:
            return ""
        warning = (
            f"Only {self.tested_of} patients have an outcome, and these figures are of those tested patients "
            "alone. They were chosen for testing, so they tend to be the sicker ones."
        )
        if self.report["ruled_out"]:
            warning += (
                " Among all patients, expect lower sensitivity, higher specificity, and less disease among "
                "those called “unlikely”."
            )
        return warning

    @property
    def ruled_out(self) -> str:
        if not (found := self.report["ruled_out"]):
            return ""
        if not found["cases"]:
            return f"No {self._tested}patient was called “unlikely”."
        cell = figures.estimate(found["share"], found["interval"])
        return (
            f"Of the {found['cases']:,} {self._tested and 'tested patients '}called “unlikely”, "
            f"{found['with_disease']:,} had disease: {cell.text} ({cell.detail})."
        )

    @property
    def rates(self) -> str:
        rates = self.report["rates"]
        if rates["observed"] is None or rates["predicted"] is None:
            return ""
        event = f"had {self.version.outcome.noun(self.version.outcome.classes[1])}"
        return (
            f"In all, {figures.share(rates['observed'])} of the {self.report['cases']:,} "
            f"{self._tested}patients {event}, and the estimates averaged {figures.share(rates['predicted'])}."
        )

    @cached_property
    def charts(self) -> list[charts.Chart]:
        return charts.of_report(self.report, self.version.outcome)

    @property
    def confusion(self) -> list[tuple[str, list[int]]]:
        outcome = self.version.outcome
        return list(zip(map(outcome.words, outcome.classes), self.report["confusion"], strict=False))

    @property
    def measures(self) -> FigureTable:
        reports: dict[str, Summary] = {"These patients": self.report}
        if self.beside_validation:
            level = ", at its own cases' level" if self.version.shifted else ""
            reports[f"Its own validation{level}"] = self.version.report
        caption = self._caption("Discrimination and calibration")
        return figures.by_metric(caption, reports, without=AT_A_THRESHOLD)

    @property
    def thresholds(self) -> FigureTable | None:
        if not (points := self.report["thresholds"]):
            return None
        values = [(each["sensitivity"], each["specificity"], each["ppv"], each["npv"]) for each in points]
        rows = [
            [
                Cell(METRICS[key].label, meaning),
                *(
                    figures.estimate(value, point["intervals"][key])
                    for value, point in zip(row, points, strict=True)
                ),
            ]
            for (key, meaning), *row in zip(AT_A_THRESHOLD.items(), *values, strict=True)
        ]
        note = (
            f"An estimate of {diagnosis.BAND_EDGES[0]:.0%} or less is not enough for “unlikely”, which needs "
            "a ground for ruling out too."
        )
        return FigureTable(
            self._caption("At each threshold"),
            ["Measure", *(f"At {point['threshold']:.0%}" for point in points)],
            rows,
            crowded=True,
            note=note if self.report["ruled_out"] else "",
        )

    @property
    def subgroups(self) -> FigureTable | None:
        if not (groups := self.report["subgroups"]):
            return None
        rated = groups[0]["observed"] is not None
        keys = [
            key for key in ("auc", "accuracy", "sensitivity", "specificity") if key in groups[0]["metrics"]
        ]
        keys = [key for key in keys if key != "accuracy" or not rated]

        def row(group: Subgroup) -> list[Cell]:
            cells = [*(_rates(group) if rated else ()), *(figures.figure(group, key) for key in keys)]
            if not _enough(group):
                enough_for_rates = rated and group["rows"] >= FEWEST_TO_TELL
                kept = cells[:2] if enough_for_rates else []
                cells = kept + [Cell(TOO_FEW)] * (len(cells) - len(kept))
            if "ruled_out" in group:
                cells.append(figures.missed(group["ruled_out"]))
            return [Cell(group["label"], counted(group["rows"], "patient")), *cells]

        return FigureTable(
            self._caption("By sex and age"),
            [
                "Group",
                *(("Observed", "Predicted") if rated else ()),
                *(METRICS[key].label for key in keys),
                *([figures.MISSED] if "ruled_out" in groups[0] else []),
            ],
            [row(group) for group in groups],
            note="“Observed” is the share who had the outcome, and “predicted” their mean estimate. "
            "Sensitivity and specificity are at 50%."
            if rated
            else "",
        )

    @property
    def guideline(self) -> FigureTable | None:
        """Sets the model beside the guideline, but only where it was given no more than the guideline."""
        found = self.report["guideline"]
        if not found or not found.get("same_findings"):
            return None
        if not found["auc_difference"] or found["model"]["cases"] < FEWEST_TO_TELL:
            return None
        gap = figures.estimate(
            found["auc_difference"]["difference"], found["auc_difference"]["interval"], "+z.3f"
        )
        note = (
            f"On the {found['model']['cases']:,} patients to whom the guideline gives a likelihood. The "
            f"model's AUC less the guideline's is {gap.text} ({gap.detail}). The guideline is for before "
            "testing, and for today's clinics, where disease is rarer than among patients sent for "
            "angiography."
        )
        note += " The model was given only the findings that the guideline reads."
        if found["ranged"]:
            note += (
                f" For {found['ranged']:,} of them a symptom or risk factor is unknown, so the top of its "
                "range is used."
            )
        moved = self.version.shifted and not self.beside_validation
        compared: list[tuple[str, Summary, Rates]] = [
            (
                "The model, at these cases' level" if moved else "The model",
                found["model"],
                found["model_rates"],
            ),
            (f"The guideline ({guideline.CITATION})", found["guideline"], found["guideline_rates"]),
        ]
        rows = [
            [Cell(name), *_rates(rates), figures.figure(summary, "auc"), figures.figure(summary, "brier")]
            for name, summary, rates in compared
        ]
        return FigureTable(
            self._caption("Beside the guideline"),
            ["Method", "Observed", "Predicted", "AUC", "Brier score"],
            rows,
            note=note,
        )

    @property
    def missing(self) -> FigureTable:
        version = self.version
        rows = [
            [
                Cell(finding.label),
                Cell(figures.share(self.report["missing"][finding.name])),
                Cell(figures.share(version.missing[finding.name], version.rows)),
            ]
            for finding in version.findings
            if finding.name in self.report["missing"]
        ]
        return FigureTable("Missing findings", ["Finding", "These patients", "In training"], rows)

    @property
    def not_judged(self) -> list[str]:
        """Lists what these patients could not show."""
        return list(self._not_judged())

    @property
    def _tested(self) -> str:
        return "tested " if self.tested_of else ""

    def _caption(self, title: str) -> str:
        return f"{title}, in tested patients alone" if self.tested_of else title

    def _not_judged(self) -> Iterator[str]:
        report, version = self.report, self.version
        if lacking := [
            each.label for each in version.findings if report["missing"].get(each.name, 0) > MOSTLY
        ]:
            yield f"What these findings add, as most patients lacked them: {listed(lacking, 12)}."
        if not (groups := report["subgroups"]):
            yield "Whether it serves each sex and age alike, as these figures record neither."
        elif small := [group["label"].lower() for group in groups if not _enough(group)]:
            yield f"How well it ranks patients in these groups, which had too few: {listed(small)}."
        if version.coronary and not report["ruled_out"]:
            yield (
                "Ruling out, and the guideline's likelihood, which the release that made these figures "
                "left out."
            )
        elif report["guideline"] and not report["guideline"].get("same_findings"):
            yield "How it compares with the guideline on the same findings. A test on a dataset shows that."
        elif report["ruled_out"] and not self.guideline:
            yield "How it compares with the guideline, which needs age, sex and symptoms in more patients."
        if report["ruled_out"] and report["ruled_out"]["cases"] < FEWEST_TO_TELL:
            few = f"fewer than {FEWEST_TO_TELL} {self._tested}patients"
            yield f"Whether “unlikely” is safe, as {few} were called that."
        if self.tested_of:
            yield "How often it is right about the patients who were not tested."


def _rates(rates: Rates) -> list[Cell]:
    return [
        figures.estimate(rates["observed"], rates["observed_interval"]),
        figures.estimate(rates["predicted"], None),
    ]


def _enough(group: Subgroup) -> bool:
    events = FEWEST_OF_A_CLASS if group["observed"] is None else round(group["observed"] * group["rows"])
    return group["rows"] >= FEWEST_TO_TELL and min(events, group["rows"] - events) >= FEWEST_OF_A_CLASS
