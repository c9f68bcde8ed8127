"""An answer in whole patients out of 100, with why and what next. Text and pictures share these numbers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from predictor.clinical.diagnosis import BAND_EDGES, BANDS, INTENDED_USE, NOT_EXCLUDED, in_100
from predictor.clinical.finding import Finding, InvalidValue, Value
from predictor.clinical.known import KNOWN
from predictor.models import Prediction
from predictor.services.notes import note
from predictor.services.scoring import worth_reading

# Of the icon array, in which a person is one unit wide.
ROWS, ROW_HEIGHT = 5, 1.25
# A bar is full at no fewer points than this, so that slight pulls look slight.
LEAST_FULL_PULL = 20
SLIGHT_PULL = 2


@dataclass(frozen=True)
class Span:
    low: int
    high: int

    @classmethod
    def of(cls, probabilities: list[float]) -> "Span":
        return cls(*map(in_100, probabilities))

    @property
    def width(self) -> int:
        return self.high - self.low


@dataclass(frozen=True)
class Pull:
    label: str
    value: str
    points: int
    bar: Span  # in per cent of the picture, whose middle is no pull


@dataclass(frozen=True)
class NextTest:
    label: str
    first_finding: str
    span: Span
    chance_of_change: int | None  # None if no similar case's result would change the diagnosis
    cannot_rule_out: bool  # it could give a low figure, but something else bars "unlikely"


class Verdict:
    intended_use = INTENDED_USE

    def __init__(self, prediction: Prediction, document: dict[str, Any]) -> None:
        self._prediction, self._document = prediction, document
        self._findings = {finding.name: finding for finding in prediction.version.findings}
        self.headline, self.notes = document["headline"], document["notes"]
        self.count = in_100(prediction.probability)
        self.interval = Span.of(document["interval"])
        self.missing = [self._findings[name].label for name in document["missing"]]
        self.performance = document["performance"]
        warnings = [(warning["code"], warning["message"]) for warning in worth_reading(document)]
        self.red_flags = [message for code, message in warnings if code == "st_elevation"]
        self.cautions = [message for code, message in warnings if code != "st_elevation"]
        self.note = note(prediction)

    @property
    def people(self) -> list[tuple[int, float, bool]]:
        """Each with x, y and whether affected. They fill by column, so that the array reads as a bar too."""
        return [(at // ROWS, at % ROWS * ROW_HEIGHT, at < self.count) for at in range(100)]

    @property
    def bands(self) -> list[tuple[str, Span, float]]:
        """Each with its middle."""
        edges = [0, *(round(edge * 100) for edge in BAND_EDGES), 100]
        return [
            (band, Span(low, high), (low + high) / 2)
            for band, low, high in zip(BANDS, edges, edges[1:], strict=False)
        ]

    @cached_property
    def populations(self) -> list[str]:
        stated = self._prediction.version.datasets.exclude(population="").order_by("pk")
        return list(dict.fromkeys(stated.values_list("population", flat=True)))

    @property
    def used(self) -> list[tuple[str, str]]:
        recorded = self._prediction.findings
        return [
            (finding.label, finding.words(recorded.get(name))) for name, finding in self._findings.items()
        ]

    @property
    def unused(self) -> list[tuple[str, str]]:
        """What was recorded only for retraining."""
        columns = map(Finding.from_json, self._prediction.version.model.columns)
        known = KNOWN | {finding.name: finding for finding in columns}
        return [
            (known[name].label, _words(known[name], value))
            for name, value in self._prediction.findings.items()
            if name not in self._findings
        ]

    @cached_property
    def pulls(self) -> list[Pull]:
        influences = self._document["influences"]
        points = [self.count - in_100(influence["probability_without"]) for influence in influences]
        full = max([LEAST_FULL_PULL, *map(abs, points)])
        pulls = []
        for influence, own in zip(influences, points, strict=True):
            finding = self._findings[influence["finding"]]
            bar = Span(*sorted([50, 50 + round(50 * own / full)]))
            pulls.append(
                Pull(finding.label, finding.words(self._prediction.findings[finding.name]), own, bar)
            )
        return sorted(pulls, key=lambda pull: -abs(pull.points))

    @property
    def rests_on_no_one_finding(self) -> bool:
        return len(self.pulls) > 1 and abs(self.pulls[0].points) <= SLIGHT_PULL

    @cached_property
    def next_tests(self) -> list[NextTest]:
        not_excluded = self._prediction.version.coronary and self._prediction.diagnosis == BANDS[NOT_EXCLUDED]
        return [
            NextTest(
                test["label"],
                test["findings"][0],
                Span.of(test["range"]),
                in_100(test["chance_of_change"]) if test["chance_of_change"] else None,
                not_excluded and not test["chance_of_change"] and test["range"][0] <= BAND_EDGES[0],
            )
            for test in self._document["next_tests"]
        ]

    @property
    def a_test_could_change_it(self) -> bool:
        return any(test.chance_of_change for test in self.next_tests)


def _words(finding: Finding, value: Value) -> str:
    try:
        return finding.words(value)
    except InvalidValue:  # an option that a later version's data does not have
        return str(value)
