"""Words a coronary version's steps and rules, for the facts page and the report.

Every threshold and ratio is read from `predictor.clinical`, so that this text cannot drift from the rules.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from predictor.clinical import chain, diagnosis, guideline, ruling_out
from predictor.clinical.investigations import INVESTIGATIONS, OWN_RULE, SIGNS, Investigation
from predictor.clinical.numbering import FINDING, members
from predictor.learning.chain_scorer import ChainScorer
from predictor.models import Dataset, Version
from predictor.services.errors import Unavailable
from predictor.services.versions import serving
from predictor.tables.problems import listed, quoted
from predictor.web.facts import figures
from predictor.web.facts.figures import Cell, FigureTable

NOT_REVIEWED = (
    "No cardiologist has reviewed the rules that turn findings into an estimate, a diagnosis and a next "
    "step. They are a language model's reading of the published sources."
)
PUBLISHED, MEASURED = "A publication", "Its own cases"


@dataclass
class ChainPresenter:
    version: Version
    datasets: Sequence[Dataset]  # those that it was trained from

    not_reviewed = NOT_REVIEWED

    @property
    def steps(self) -> FigureTable | None:
        """Lists what each step of the estimate rests on. It is None if there is no chain to open."""
        if self._published is None:
            return None
        validated = listed([quoted(each.name) for each in self._validated_on])
        return FigureTable(
            "What each step of the estimate rests on",
            ["Step", "Rests on", "Cases that had it"],
            list(self._rows()),
            crowded=True,
            note=(
                f"The last column is about the cases of {validated}, on which the whole chain was validated. "
                "A step that none of them had is not checked by that validation."
            ),
        )

    @property
    def diagnosis_rules(self) -> str:
        low, high = diagnosis.BAND_EDGES
        return (
            f"Obstructive disease is “likely” above {high:.0%}. It is “unlikely” at {low:.0%} or less, but "
            "only if chest pain is recorded, no test is abnormal, a stored case is close wherever the cases "
            "vote, and there is a ground for ruling out. Otherwise it is “not excluded”. The grounds are a "
            f"normal scan; a guideline likelihood of {guideline.VERY_LOW:.0%} or less; or a complete, "
            f"negative exercise test that reached {ruling_out.TARGET_PER_CENT}% of the predicted heart rate, "
            f"with a guideline likelihood of {guideline.LOW:.0%} or less. With an abnormal resting ECG, only "
            f"a normal scan will do. Over {guideline.OLDEST} years of age, the grounds are stricter."
        )

    @property
    def abnormal_tests(self) -> str:
        return "; ".join(sign.words for sign in SIGNS.values())

    @cached_property
    def _published(self) -> set[str] | None:
        """Names the findings that the stored cases do not weigh, and that a published figure counts."""
        try:
            scorer = serving.load(self.version).scorer if self.version.chained else None
        except Unavailable:
            return None
        return (
            set(members(FINDING, scorer.chain.cases.published)) if isinstance(scorer, ChainScorer) else None
        )

    @property
    def _validated_on(self) -> Sequence[Dataset]:
        return [self.version.calibration_dataset] if self.version.calibration_dataset else self.datasets

    def _rows(self) -> Iterator[list[Cell]]:
        version, published = self.version, self._published or set()
        cases = f"{version.rows:,} cases of {listed([quoted(each.name) for each in self.datasets])}"
        history, calcium = ("age", "sex", "chest_pain"), INVESTIGATIONS["calcium_scan"]
        if version.start == "guideline":
            source = Cell(PUBLISHED, f"The {guideline.CITATION} guideline")
            yield self._row("Age, sex and symptoms", source, history)
            yield self._row("Risk factors", source, guideline.RISK_FACTORS)
            yield self._row(calcium.label, source, calcium.findings)
            counted = set(guideline.INPUTS)
        else:
            yield self._row("Age, sex and symptoms", Cell(MEASURED, cases), history)
            counted = set(history)
            if factors := [name for name in guideline.RISK_FACTORS if name in published]:
                ratios = f"{chain.RISK_FACTOR_PRESENT} if present, and {chain.RISK_FACTOR_ABSENT} if absent"
                source = Cell(PUBLISHED, f"Odds times {ratios}. After Genders et al., BMJ 2012")
                yield self._row("Risk factors that its cases do not weigh", source, factors)
            if "calcium_score" in published:
                source = Cell(PUBLISHED, f"Derived from the {guideline.CITATION} guideline's formula")
                yield self._row(calcium.label, source, calcium.findings)
        voted = [each for each in version.findings if each.name not in counted | published]
        if voted:
            step = Cell("The nearest cases' vote", listed([each.label for each in voted], 12))
            yield [step, Cell(MEASURED, cases), self._recorded([each.name for each in voted])]
        for test in INVESTIGATIONS.values():
            if test.ratios and (signs := [each.finding for each in test.signs if each.finding in published]):
                yield self._published_test(test, signs, partly=any(each.test == test.name for each in voted))
        if version.prevalence:
            source = Cell("The admin's statement", f"A prevalence of {version.stated_per_cent}")
            yield [Cell("The level of the estimates"), source, Cell("Not measured")]
        elif version.calibration:
            fitted_to = listed([quoted(each.name) for each in self._validated_on])
            source = Cell("Measured outcomes", f"Fitted to {fitted_to}")
            yield [Cell("The level, and each step's weight"), source, Cell("All")]

    def _published_test(self, test: Investigation, findings: Sequence[str], *, partly: bool) -> list[Cell]:
        assert test.ratios
        abnormal, normal, source = test.ratios
        ratios = f"Odds times {abnormal:g} if abnormal" + ("" if partly else f", and {normal:g} if normal")
        label = f"{test.label}: the signs that its cases do not weigh" if partly else test.label
        basis = Cell("An assumption" if source == OWN_RULE else PUBLISHED, f"{ratios}. {source}")
        return self._row(label, basis, findings)

    def _row(self, step: str, source: Cell, findings: Sequence[str]) -> list[Cell]:
        return [Cell(step), source, self._recorded(findings)]

    def _recorded(self, findings: Sequence[str]) -> Cell:
        """Gives the share of the validation's cases that had the most often recorded of these findings."""
        datasets = self._validated_on
        if any(each.withdrawn_at for each in datasets):
            return Cell("Cases withdrawn")
        rows = sum(each.rows for each in datasets)
        missing = min(sum(each.missing.get(name, each.rows) for each in datasets) for name in findings)
        return Cell({0: "All", rows: "None"}.get(missing) or figures.share(rows - missing, rows))
