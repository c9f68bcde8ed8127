"""Presents what an admin reads about a version before making it live."""

from dataclasses import dataclass, replace
from functools import cached_property

from predictor.learning import profiles
from predictor.learning.validation.verdicts import likely_leak
from predictor.models import Version
from predictor.services.datasets import datasets
from predictor.services.errors import Unavailable
from predictor.services.evaluation import comparisons, external_tests
from predictor.services.evaluation.comparisons import Comparison
from predictor.services.evaluation.evidence import Evidence
from predictor.services.lifecycle import activation
from predictor.services.versions import serving
from predictor.web.admin import training_form
from predictor.web.facts import figures
from predictor.web.facts.evaluation_presenter import EvaluationPresenter
from predictor.web.facts.external_test_presenter import ExternalTestPresenter
from predictor.web.facts.figures import Cell, FigureTable

VERDICTS = {
    "better": Cell("Better than the live version", tone="success"),
    "worse": Cell("Worse than the live version", tone="danger"),
    "no_clear_difference": Cell("No clear difference"),
    "not_compared": Cell("Not compared"),
}


@dataclass
class VersionPresenter:
    """Presents a version beside the live one."""

    version: Version

    @cached_property
    def live(self) -> Version | None:
        """Returns the live version, or None unless that is another one."""
        return None if self.version.is_live else self.version.model.live_version

    @cached_property
    def concerns(self) -> list[str]:
        return activation.concerns(self.version)

    @cached_property
    def comparison(self) -> Comparison | None:
        return comparisons.with_live(self.version)

    @property
    def verdict(self) -> Cell | None:
        return VERDICTS[self.comparison.verdict] if self.comparison else None

    @property
    def leak(self) -> bool:
        return likely_leak(self.version.report, self.version.outcome)

    @property
    def retrain(self) -> str:
        chosen = datasets.ready().filter(versions=self.version)
        return training_form.address(self.version.model, chosen, self.version.options)

    @property
    def measures(self) -> FigureTable:
        columns = {f"Version {self.version.number}": self.version}
        if self.live:
            columns[f"Live: version {self.live.number}"] = self.live
        table = figures.by_metric("Validation", {name: each.report for name, each in columns.items()})
        patients = [Cell(f"{each.report['cases']:,}", _validated_on(each)) for each in columns.values()]
        rows = [[Cell("Patients"), *patients]]
        if any(ruled_out := [each.report["ruled_out"] for each in columns.values()]):
            heading = Cell(figures.MISSED, "Of patients called “unlikely”, those with disease.")
            rows.append([heading, *map(figures.missed_with_interval, ruled_out)])
        return replace(table, rows=[*rows, *table.rows])

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence(self.version)

    @property
    def tests(self) -> list[ExternalTestPresenter]:
        """Returns every test of this version and of those identical to it, finished or not."""
        found = external_tests.of(self.version, *self.evidence.identical)
        return [ExternalTestPresenter(test, self.version) for test in found]

    @property
    def for_other_patients(self) -> bool:
        """Says whether its estimates are for other patients than the live version's are."""
        version, live = self.version, self.live or self.version
        return (version.population, version.prevalence, version.shifted) != (
            live.population,
            live.prevalence,
            live.shifted,
        )

    @property
    def findings(self) -> list[tuple[str, str]]:
        """Returns each finding's label, with whether this version adds or removes it."""
        own = {finding.name: finding.label for finding in self.version.findings}
        live = {finding.name: finding.label for finding in (self.live or self.version).findings}
        return [
            (label, "Added" if name not in live else "Removed" if name not in own else "")
            for name, label in (own | live).items()
        ]

    @property
    def extremes(self) -> FigureTable | None:
        """Describes the patients that it rates highest and lowest, which shows up a backwards model."""
        try:
            lowest, highest = profiles.extremes(serving.load(self.version).stored.classifier)
        except Unavailable:
            return None
        event = self.version.outcome.words(self.version.outcome.classes[-1])
        rows = [
            [
                Cell(f"The cases' vote for “{event}”"),
                *(Cell(figures.share(p.probability)) for p in (highest, lowest)),
            ],
            *(
                [Cell(finding.label), *(Cell(finding.words(finding.disclose(code))) for code in codes)]
                for finding, *codes in zip(self.version.findings, highest.values, lowest.values, strict=True)
            ),
        ]
        return FigureTable("The patients it rates highest and lowest", ["Finding", "Highest", "Lowest"], rows)


def _validated_on(version: Version) -> str:
    """Names the patients behind a version's validation, and says how they differ from those it is for."""
    own = version.datasets.order_by("pk").values_list("name", flat=True)
    said = [version.calibration_dataset.name] if version.calibration_dataset else list(own)
    if tested := EvaluationPresenter(version.report, version).tested_of:
        said.append(f"tested patients alone ({tested})")
    if version.shifted:
        said.append("at their own level of disease")
    return ", ".join(said)
