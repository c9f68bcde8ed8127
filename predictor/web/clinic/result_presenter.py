"""What the result page shows beyond the sentences: the icon array, each finding's pull, and further tests."""

from dataclasses import dataclass
from functools import cached_property

from predictor.clinical import guideline, ruling_out
from predictor.clinical.diagnosis import in_100
from predictor.clinical.finding import Finding, Value
from predictor.clinical.known import KNOWN
from predictor.services.assessment.answer_types import Influence
from predictor.services.assessment.result_wording import ResultWording
from predictor.services.work_ups.notes import as_note

# Of the icon array, in which a person is one unit wide.
ROWS, ROW_HEIGHT = 5, 1.25
# A bar is full at no fewer points than this, so that slight pulls look slight.
LEAST_FULL_PULL = 20
MOST_PULLS, MOST_TESTS = 10, 3


@dataclass(frozen=True)
class Pull:
    label: str
    value: str
    against: str  # the value that it is compared with; empty for not knowing it
    points: int | None  # None where the figure would mislead
    full: int = LEAST_FULL_PULL

    @property
    def width(self) -> int:
        """In per cent of the picture, whose middle is no pull."""
        return round(50 * abs(self.points or 0) / self.full)

    @property
    def start(self) -> int:
        return 50 - self.width if (self.points or 0) < 0 else 50

    @property
    def signed(self) -> str:
        return f"{self.points:+}".replace("-", "\N{MINUS SIGN}") if self.points else "0"


@dataclass(frozen=True)
class FurtherTest:
    label: str
    first_finding: str
    low: int
    high: int
    chance_of_change: int | None  # None if no similar case's result would change the diagnosis


class ResultPresenter(ResultWording):
    citation = guideline.CITATION

    @property
    def note(self) -> str:
        return as_note(self)

    @property
    def people(self) -> list[tuple[int, float, bool]]:
        """Each with x, y and whether affected. They fill by column, so that the array reads as a bar too."""
        return [(at // ROWS, at % ROWS * ROW_HEIGHT, at < self.count) for at in range(100)]

    @cached_property
    def pulls(self) -> list[Pull]:
        """Strongest first."""
        recorded = {finding.name: (finding, value) for finding, value in self.recorded.items()}
        pulls = [self._pull(each, *recorded[each["finding"]]) for each in self.answer["influences"]]
        pulls.sort(key=lambda pull: -abs(pull.points or 0))
        full = max([LEAST_FULL_PULL, *(abs(pull.points or 0) for pull in pulls)])
        return [Pull(each.label, each.value, each.against, each.points, full) for each in pulls[:MOST_PULLS]]

    @property
    def weaker_pulls(self) -> int:
        return len(self.answer["influences"]) - len(self.pulls)

    @property
    def further_tests(self) -> list[FurtherTest]:
        findings = {finding.name: finding for finding in self.version.findings}
        begun = {finding.test for finding in self.recorded}
        tests = []
        for test in self.next_tests[:MOST_TESTS]:
            label, change = test["label"], test["chance_of_change"]
            if test["test"] in KNOWN and not KNOWN[test["test"]].test:  # a question, not a test
                label = f"Ask: {label.lower()}"
            elif test["test"] in begun:  # only the rest of it is wanted
                label = ", ".join(findings[name].label for name in test["findings"] if name in findings)
            low, high = map(in_100, test["range"])
            tests.append(
                FurtherTest(label, test["findings"][0], low, high, in_100(change) if change else None)
            )
        return tests

    def _pull(self, influence: Influence, finding: Finding, value: Value) -> Pull:
        """An abnormal finding is set against its normal value: beside the average case it can look good."""
        label, words = finding.label, finding.words(value)
        points = self.count - in_100(influence["probability_without"])
        if not self.version.coronary:
            return Pull(label, words, "", points)
        if finding.name == "st_depression" and self.patient["st_depression"][0] < 0:
            return Pull("ST elevation", "A red flag", "", None)
        if finding.name == "max_heart_rate" and ruling_out.submaximal(self.patient)[0]:
            # It has no one normal value to be set against.
            return Pull(label, f"{words}, submaximal", "", points if points >= 0 else None)
        if not finding.is_abnormal(value):
            return Pull(label, words, "", points if finding.normal is None else min(points, 0))
        # Release 0.1.0 stored no such figure, and the paper's KNN can run backwards.
        if (against := influence["against_normal"]) is None or against < -1e-9:
            return Pull(label, words, "", points if points > 0 and against is None else None)
        points = max(self.count - in_100(self.prediction.probability - against), 0)
        return Pull(label, words, finding.words(finding.normal), points)

    @property
    def unused(self) -> list[str]:
        """What was recorded, and is no part of the estimate."""
        used = {finding.name for finding in self.version.findings}
        return [
            f"{finding.label}: {finding.words(value)}"
            for finding, value in self.recorded.items()
            if finding.name not in used
        ]
