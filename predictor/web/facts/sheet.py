"""What the facts page says of a version's data, findings, tests and limits."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

from predictor.clinical import statlog
from predictor.clinical.known import TESTS
from predictor.learning.options import TrainingOptions
from predictor.models import Activation, Dataset, Version
from predictor.services.monitoring import FEWEST_TO_TELL
from predictor.tables.problems import counted, listed, quoted
from predictor.web.facts import charts, figures
from predictor.web.facts.figures import Cell, Table

_SEARCHES = {
    "pso": "A particle swarm",
    "velocity_pso": "A particle swarm, in its velocity form,",
    "genetic": "A genetic search",
}
_FITNESSES = {
    "regression": "that together explain the outcome best, with a penalty for each one added",
    "cfs": "that go with the outcome and repeat each other least",
    "knn": "with which the nearest cases were most often right",
}


def settings(options: Mapping[str, Any]) -> list[tuple[str, str]]:
    """The advanced options of a run or a version, in the form's words."""
    return [
        (about["label"], about["choices"][value] if "choices" in about else str(value))
        for option in fields(TrainingOptions)
        if (about := option.metadata) and (value := options.get(option.name)) is not None
    ]


@dataclass
class Sheet:
    version: Version

    @cached_property
    def datasets(self) -> list[Dataset]:
        return list(self.version.datasets.defer("reading", "answers", "request").order_by("pk"))

    @cached_property
    def labels(self) -> dict[str, str]:
        """Of every finding that it could have chosen."""
        return {column["name"]: column["label"] for dataset in self.datasets for column in dataset.columns}

    @cached_property
    def activation(self) -> Activation | None:
        return self.version.activations.select_related("user").first()

    @property
    def settings(self) -> list[tuple[str, str]]:
        return settings(self.version.options)

    @cached_property
    def charts(self) -> list[charts.Chart]:
        report = self.version.report
        searched = self.version.options["search"] != "none" and any(report["chosen"].values())
        chosen = [charts.chosen(report, self.labels)] if searched else []
        return charts.of_report(report, self.version.outcome) + chosen

    @property
    def choice(self) -> str:
        """How the findings were chosen."""
        options, offered = self.version.options, len(self.version.report["chosen"])
        if options["search"] == "none":
            said = ["There was no search: every usable finding is used."]
        else:
            said = [
                f"{_SEARCHES[options['search']]} chose {len(self.version.columns)} of "
                f"{counted(offered, 'finding')}, looking for those {_FITNESSES[options['fitness']]}."
            ]
        for how in ("required", "excluded"):
            if names := [self.labels.get(name, name) for name in options[how]]:
                said.append(f"The admin {how}: {listed(names, 12)}.")
        return " ".join(said)

    @property
    def findings(self) -> Table:
        version, report = self.version, self.version.report
        rows = [
            [
                Cell(finding.label, test if (test := TESTS.get(finding.test, "")) != finding.label else ""),
                Cell(f"{report['chosen'].get(finding.name, 0)} of {report['folds']}"),
                Cell(figures.share(version.missing[finding.name], version.rows)),
            ]
            for finding in version.findings
        ]
        return Table("The findings that it uses", ["Finding", "Folds that chose it", "Missing"], rows)

    @cached_property
    def external_tests(self) -> Table:
        done = self.version.external_tests.filter(report__isnull=False).select_related("dataset")
        # Testing again on one dataset gives the same figures.
        tests = {test.dataset_id: test for test in done.defer("dataset__reading", "dataset__columns")}
        rows = [
            [
                Cell(test.dataset.name, test.dataset.population),
                Cell(f"{test.report['cases']:,}", left_out(test.trained_on, test.unscorable)),
                *(cell for _, cell in figures.headline(test.report)),
            ]
            for test in tests.values()
            if test.report
        ]
        header = ["Dataset", "Patients", *(figures.METRICS[key].label for key in figures.HEADLINE)]
        return Table("Tests on other patients", header, rows)

    @property
    def limits(self) -> Iterator[str]:
        version = self.version
        yield "It knows only patients like those described here. In others its probabilities may be wrong."
        if not self.external_tests.rows:
            yield "It has not been tested on another dataset. Models usually do less well on one."
        if not (interval := version.report["intervals"]["auc"]) or interval[0] <= 0.5:
            yield "It may be no better than chance: the interval of its AUC reaches down to 0.5."
        if unused := [name for name in ("age", "sex") if version.coronary and name not in version.features]:
            yield f"It does not use {' or '.join(unused)}."
        if rare := [quoted(version.outcome.words(name)) for name, n in version.counts if n < FEWEST_TO_TELL]:
            yield f"It has fewer than {FEWEST_TO_TELL} cases of {listed(rare)}, so it knows little of them."
        if outliers := version.report["outliers"]:
            fate = "left out" if version.options["outliers"] == "drop" else "kept"
            yield f"Cases with a value far from the rest were {fate}: {outliers:,} of them."
        if any(dataset.bundled for dataset in self.datasets):
            yield statlog.CHEST_PAIN_NOTE


def left_out(trained_on: int, unscorable: int) -> str:
    reasons = {"that it was trained on": trained_on, "with none of its findings": unscorable}
    said = [f"{count:,} {reason}" for reason, count in reasons.items() if count]
    return f"Left out: {' and '.join(said)}" if said else "None left out"
