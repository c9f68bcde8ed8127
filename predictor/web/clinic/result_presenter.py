"""Presents the result page's icon array, the steps of the estimate, and further tests."""

from dataclasses import dataclass
from functools import cached_property

from predictor.clinical.diagnosis import in_100
from predictor.clinical.investigations import INVESTIGATIONS
from predictor.clinical.known import KNOWN
from predictor.clinical.next_step import NEXT_STEPS
from predictor.services.assessment.answer_types import SuggestedTest
from predictor.services.assessment.result_wording import ResultWording, StepInWords

# Of the icon array, in which a person is one unit wide.
ROWS, ROW_HEIGHT = 5, 1.25
# A contribution's bar is full at no fewer points than this, so that slight ones look slight.
LEAST_FULL_BAR = 20
MOST_CONTRIBUTIONS, MOST_TESTS = 10, 3


def signed(points: int) -> str:
    return f"{points:+}".replace("-", "\N{MINUS SIGN}") if points else "0"


@dataclass(frozen=True)
class StepBar:
    """Holds one bar of the waterfall chart of the steps. Each starts where the one above it ended."""

    step: StepInWords
    before: int | None  # None for the first step

    @property
    def points(self) -> int:
        return self.step.count - (self.before or 0)

    @property
    def start(self) -> int:
        return min(self.before or 0, self.step.count)

    @property
    def width(self) -> int:
        return abs(self.points)

    @property
    def change(self) -> str:
        return "" if self.before is None else signed(self.points)


@dataclass(frozen=True)
class Contribution:
    """Says how far one finding moves the estimate, against not knowing it."""

    label: str
    value: str
    points: int
    full: int

    @property
    def width(self) -> int:
        """Returns the bar's width in per cent of the chart, whose middle stands for no contribution."""
        return round(50 * abs(self.points) / self.full)

    @property
    def start(self) -> int:
        return 50 - self.width if self.points < 0 else 50

    @property
    def change(self) -> str:
        return signed(self.points)


@dataclass(frozen=True)
class FurtherTest:
    label: str
    first_finding: str
    low: int
    high: int
    chance_of_change: int | None  # None if no similar case's result would change the diagnosis


@dataclass(frozen=True)
class AdvisedTest:
    label: str
    first_finding: str
    results: list[tuple[str, int]]  # a normal result and an abnormal one, each with the estimate after it


class ResultPresenter(ResultWording):
    @property
    def people(self) -> list[tuple[int, float, bool]]:
        """Gives each icon's x, y and whether it is affected.

        They fill by column, so they read as a bar too.
        """
        return [(at // ROWS, at % ROWS * ROW_HEIGHT, at < self.count) for at in range(100)]

    @property
    def step_bars(self) -> list[StepBar]:
        return list(map(StepBar, self.steps, [None, *(step.count for step in self.steps)]))

    @property
    def advised_test(self) -> AdvisedTest | None:
        """Returns the test that the next step advises, if its result would move the estimate."""
        code = self.advice and self.advice["code"]
        for test in self.answer["next_tests"]:
            if code and test["test"] == NEXT_STEPS[code].test and (after := test["normal_and_abnormal"]):
                finding, examples = KNOWN[test["findings"][0]], INVESTIGATIONS[test["test"]].examples or ()
                words = (finding.words(example).lower() for example in examples)
                return AdvisedTest(
                    test["label"], finding.name, list(zip(words, map(in_100, after), strict=True))
                )
        return None

    @cached_property
    def contributions(self) -> list[Contribution]:
        """Lists the findings' contributions, strongest first, for an outcome other than coronary disease."""
        recorded = {finding.name: (finding, value) for finding, value in self.recorded.items()}
        points = {
            each["finding"]: self.count - self._in_100(each["probability_without"])
            for each in self.answer["influences"][:MOST_CONTRIBUTIONS]
        }
        full = max([LEAST_FULL_BAR, *map(abs, points.values())])
        return [
            Contribution(finding.label, finding.words(value), points[name], full)
            for name in points
            for finding, value in [recorded[name]]
        ]

    @property
    def weaker_contributions(self) -> int:
        return len(self.answer["influences"]) - len(self.contributions)

    @property
    def further_tests(self) -> list[FurtherTest]:
        """Lists the tests not yet done, most informative first, for an outcome that is not coronary."""
        return [self._further(test) for test in self.answer["next_tests"][:MOST_TESTS]]

    def _further(self, test: SuggestedTest) -> FurtherTest:
        labels = {finding.name: finding.label for finding in self.version.findings}
        label, change = test["label"], test["chance_of_change"]
        if test["test"] in KNOWN and not KNOWN[test["test"]].test:  # a question, not a test
            label = f"Ask: {label.lower()}"
        elif any(finding.test == test["test"] for finding in self.recorded):  # only the rest of it is wanted
            label = ", ".join(labels[name] for name in test["findings"] if name in labels)
        low, high = sorted(map(self._in_100, test["range"]))
        return FurtherTest(label, test["findings"][0], low, high, in_100(change) if change else None)

    def _in_100(self, probability: float) -> int:
        return in_100(self.prediction.as_chance(probability))

    @property
    def unused(self) -> list[str]:
        """Lists the findings that were recorded, but are no part of the estimate."""
        counted = {each["finding"] for each in self.answer["influences"]}
        return [
            f"{finding.label}: {finding.words(value)}"
            for finding, value in self.recorded.items()
            if finding.name not in counted and finding.learnable
        ]
