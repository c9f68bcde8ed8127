"""Presents a version's data, method, tests and limits, for the facts page and the report."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from functools import cached_property

from predictor.clinical import diagnosis, statlog
from predictor.clinical.investigations import INVESTIGATIONS
from predictor.learning.options import TrainingOptions
from predictor.learning.validation.report import Summary, Validation
from predictor.learning.validation.verdicts import FEWEST_TO_TELL
from predictor.models import Activation, Dataset, Version
from predictor.services.evaluation.evidence import Evidence
from predictor.services.lifecycle import activation
from predictor.tables.problems import counted, listed, quoted
from predictor.web.facts import charts, figures
from predictor.web.facts.chain_presenter import ChainPresenter
from predictor.web.facts.evaluation_presenter import AT_A_THRESHOLD, EvaluationPresenter
from predictor.web.facts.external_test_presenter import ExternalTestPresenter
from predictor.web.facts.figures import METRICS, Cell, FigureTable

_BASELINES = {"paper_knn": "The paper's KNN", "logistic": "Logistic regression"}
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


def settings(options: Mapping[str, object]) -> list[tuple[str, str]]:
    """Returns the advanced options of a run or a version, in the form's words."""
    return [
        (about["label"], about["choices"][value] if "choices" in about else str(value))
        for option in fields(TrainingOptions)
        if (about := option.metadata) and (value := options.get(option.name)) is not None
    ]


@dataclass
class FactsPresenter:
    """Presents a version, for its facts page and for its report."""

    version: Version

    @property
    def report(self) -> Validation:
        return self.version.report

    @cached_property
    def validation(self) -> EvaluationPresenter:
        return EvaluationPresenter(self.report, self.version)

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence(self.version)

    @cached_property
    def chain(self) -> ChainPresenter | None:
        return ChainPresenter(self.version, self.datasets) if self.version.coronary else None

    @property
    def classes(self) -> FigureTable:
        return figures.classes(self.version)

    @cached_property
    def datasets(self) -> list[Dataset]:
        return list(self.version.datasets.defer("reading", "answers", "request").order_by("pk"))

    @cached_property
    def labels(self) -> dict[str, str]:
        """Returns the label of every finding that the version could have chosen."""
        return {column["name"]: column["label"] for dataset in self.datasets for column in dataset.columns}

    @cached_property
    def activations(self) -> list[Activation]:
        return list(self.version.activations.select_related("user", "retired_by").order_by("pk"))

    @property
    def settings(self) -> list[tuple[str, str]]:
        version = self.version  # a recalibration may have changed the start that it was trained with
        return settings(version.options | ({"start": version.start} if version.chained else {}))

    @cached_property
    def charts(self) -> list[charts.Chart]:
        report = self.report
        searched = self.version.options["search"] != "none" and any(report["chosen"].values())
        chosen = [charts.chosen(report, self.labels)] if searched else []
        return self.validation.charts + chosen

    @property
    def choice(self) -> str:
        """Says how the findings were chosen."""
        options, offered = self.version.options, len({*self.report["chosen"], *self.version.features})
        if options["search"] == "none":
            said = ["There was no search: every finding that was not excluded is used."]
        else:
            said = [
                f"It uses {len(self.version.columns)} of {counted(offered, 'finding')}. "
                f"{_SEARCHES[options['search']]} looked for those {_FITNESSES[options['fitness']]}."
            ]
            if self.version.coronary and not self.version.obsolete:
                said.append("Age, sex and chest pain are kept wherever the cases have them, unless excluded.")
        if self.version.start == "guideline" and self.version.calibration:
            said.append("Findings that are counted by a published figure need not be in this list.")
        for how in ("required", "excluded"):
            if names := [self.labels.get(name, name) for name in options[how]]:
                said.append(f"The admin {how}: {listed(names, 12)}.")
        return " ".join(said)

    @property
    def findings(self) -> FigureTable:
        version, report = self.version, self.report
        tests = {name: test.label for name, test in INVESTIGATIONS.items()}
        rows = [
            [
                Cell(
                    finding.label,
                    tests.get(finding.test, "") if tests.get(finding.test) != finding.label else "",
                ),
                Cell(f"{report['chosen'].get(finding.name, report['folds'])} of {report['folds']}"),
                Cell(figures.share(version.missing[finding.name], version.rows)),
            ]
            for finding in version.findings
        ]
        return FigureTable(
            "The findings of its stored cases",
            ["Finding", "Folds that chose it", "Missing"],
            rows,
            note=self.choice,
        )

    @property
    def baselines(self) -> FigureTable | None:
        if not (others := self.report["baselines"]):
            return None
        compared: dict[str, Summary] = {"This version": self.report}
        compared |= {label: others[name] for name, label in _BASELINES.items() if name in others}
        return FigureTable(
            "Beside simpler methods",
            ["Method", *(METRICS[key].label for key in figures.HEADLINE)],
            [[Cell(name), *(cell for _, cell in figures.headline(each))] for name, each in compared.items()],
            note=(
                "On the same folds. The paper's KNN uses five neighbours on the same findings; the "
                "regression uses every finding."
            ),
        )

    @property
    def shifted(self) -> FigureTable | None:
        """Works out what the validation's figures become at a stated prevalence, by Bayes' rule."""
        prevalence, shift = self.version.prevalence, self.version.calibration
        points = self.report["decision_curve"]
        if not prevalence or not shift or not points or "sensitivity" not in points[0]:
            return None
        columns = []
        for threshold in diagnosis.BAND_EDGES:
            unshifted = 1 / (1 + (1 / threshold - 1) * math.exp(shift["intercept"]))
            point = min(points, key=lambda each: abs(each["threshold"] - unshifted))
            sensitivity, specificity = point["sensitivity"], point["specificity"]
            found, cleared = prevalence * sensitivity, (1 - prevalence) * specificity
            above = found + (1 - prevalence) - cleared
            ppv, npv = found / above if found else None, cleared / (1 - above) if cleared else None
            columns.append((sensitivity, specificity, ppv, npv))
        rows = [
            [Cell(METRICS[key].label, meaning), *(figures.estimate(value, None) for value in values)]
            for (key, meaning), *values in zip(AT_A_THRESHOLD.items(), *columns, strict=True)
        ]
        return FigureTable(
            f"Calculated for a prevalence of {self.version.stated_per_cent}, not measured",
            ["Measure", *(f"At {threshold:.0%}" for threshold in diagnosis.BAND_EDGES)],
            rows,
            crowded=True,
            note=(
                "These follow from the shift, if patients with and without the outcome look as they did in "
                "its own cases. Where disease is milder, sensitivity will be lower."
            ),
        )

    @cached_property
    def tests(self) -> list[ExternalTestPresenter]:
        return [ExternalTestPresenter(test, self.version) for test in self.evidence.tests]

    @cached_property
    def related_tests(self) -> list[ExternalTestPresenter]:
        return [ExternalTestPresenter(test, self.version) for test in self.evidence.related_tests]

    @property
    def tested(self) -> bool:
        """Says whether a test on other patients was able to judge this very model."""
        return any(each.judged for each in self.tests)

    @cached_property
    def warnings(self) -> list[str]:
        """Lists what stands against the version, whether or not it is live."""
        return [*activation.flaws(self.version), *map(str, self.evidence.failures)]

    @property
    def limits(self) -> Iterator[str]:
        version = self.version
        yield from self.warnings
        yield "It knows only patients like those described here. In others its probabilities may be wrong."
        if self.chain:
            yield self.chain.not_reviewed
        if version.obsolete:
            yield "An earlier release trained it, and its estimate could fall as a finding got worse."
        if not self.tested:
            yield (
                "It has not been tested on enough patients of another dataset. Models usually do less well "
                "there."
            )
        if version.prevalence:
            yield "Its prevalence was stated, not measured. If that is wrong, so are its estimates."
        elif version.shifted:
            yield "Its level is the guideline's, and has not been measured on this site's patients."
        if dataset := version.calibration_dataset:
            yield f"It was recalibrated on “{dataset}”, so that is no independent test of its estimates."
        if self.report.get("untested") and version.chained and version.calibration:
            yield (
                "It is corrected for who was tested, as far as the recorded findings explain that choice. If "
                "clinicians also chose on something that is not recorded, its estimates may run high."
            )
        elif version.calibration_dataset:
            yield (
                "It was fitted to patients with an outcome alone. If others were sent home untested, its "
                "estimates may be too high for patients like them."
            )
        if unused := [name for name in version.outcome.expected_findings if name not in version.features]:
            yield f"It does not use {' or '.join(unused)}."
        if rare := [quoted(version.outcome.words(name)) for name, n in version.counts if n < FEWEST_TO_TELL]:
            yield f"It has fewer than {FEWEST_TO_TELL} cases of {listed(rare)}, so it knows little of them."
        if outliers := self.report["outliers"]:
            fate = "left out" if version.options["outliers"] == "drop" else "kept"
            yield f"Cases with a value far from the rest were {fate}: {outliers:,} of them."
        if any(dataset.bundled for dataset in self.datasets):
            yield statlog.CHEST_PAIN_NOTE
            yield "UCI's Hungarian patients informed the method's design, so a test on them may flatter it."
