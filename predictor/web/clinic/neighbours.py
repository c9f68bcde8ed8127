"""The past cases behind an answer: their vote, and each beside the patient."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from predictor.clinical.finding import Finding, Value
from predictor.models import Version
from predictor.web.clinic import neighbour_map
from predictor.web.clinic.patient_form import with_unit

NEAREST_SHOWN = 5
MARKS = 5  # shapes in clinic/result/marks.html; the last stands for any further class


@dataclass(frozen=True)
class Vote:
    words: str
    mark: int
    cases: int
    weight: float
    probability: float


@dataclass(frozen=True)
class Cell:
    label: str
    words: str
    differs: bool = False
    gap: str = ""  # how far a measurement lies from the patient's
    compared: bool = True  # False where the patient has no value


@dataclass(frozen=True)
class Case:
    rank: int | None  # None if it is not among the listed voters
    number: int
    distance: float
    weight_in_100: float
    outcome: Vote | None  # None once the case is withdrawn
    cells: list[Cell]

    @property
    def alike(self) -> bool:
        return not any(cell.differs or cell.gap for cell in self.cells)


class Neighbours:
    def __init__(self, version: Version, document: dict[str, Any]) -> None:
        self._document, self.findings, self.withdrawn = document, version.findings, version.withdrawn
        vote, classes = document["vote"], list(version.outcome.classes)
        self.voters = sum(vote.values())
        self.two_outcomes = len(classes) == 2
        self.some_uncompared = bool(document["missing"])
        self.listed = len(document["neighbours"])
        if len(classes) > MARKS:
            classes.sort(key=lambda name: -vote[name])
        self._votes = {
            name: Vote(
                version.outcome.words(name),
                min(position, MARKS - 1),
                vote[name],
                document["weighted_vote"][name],
                document["probabilities"][name],
            )
            for position, name in enumerate(classes)
        }

    @property
    def votes(self) -> list[Vote]:
        """Largest first. Of many classes, those without a vote are left out."""
        votes = [vote for vote in self._votes.values() if vote.cases or len(self._votes) <= MARKS]
        return sorted(votes, key=lambda vote: -vote.cases)

    @property
    def patient(self) -> list[Cell]:
        values = [self._document["findings"].get(finding.name) for finding in self.findings]
        return [
            Cell(with_unit(finding), finding.words(value, unit=False), compared=value is not None)
            for finding, value in zip(self.findings, values, strict=True)
        ]

    @property
    def all(self) -> list[Case]:
        return [self._case(case) for case in self._document["neighbours"]]

    @cached_property
    def nearest(self) -> list[Case]:
        return [self._case(case) for case in self._document["neighbours"][:NEAREST_SHOWN]]

    @property
    def more_are_as_near(self) -> bool:
        """Whether the cut after the nearest few falls among equally near cases."""
        across = self._document["neighbours"][NEAREST_SHOWN - 1 : NEAREST_SHOWN + 1]
        return len(across) == 2 and across[0]["distance"] == across[1]["distance"]

    @cached_property
    def other(self) -> Case | None:
        """The nearest whose outcome is not the likeliest."""
        other = self._document["nearest_other"]
        return other and self._case(other)

    @property
    def other_is_among_nearest(self) -> bool:
        return bool(self.other and self.other.rank and self.other.rank <= NEAREST_SHOWN)

    @cached_property
    def map(self) -> neighbour_map.Map:
        cases = self._document["neighbours"]
        marks = [self._votes[case["outcome"]].mark for case in cases]
        return neighbour_map.draw([case["distance"] for case in cases], marks, NEAREST_SHOWN)

    @cached_property
    def _ranks(self) -> dict[int, int]:
        return {case["case"]: rank for rank, case in enumerate(self._document["neighbours"], 1)}

    def _case(self, case: dict[str, Any]) -> Case:
        patient = self._document["findings"]
        cells = [
            _beside(finding, case["findings"][finding.name], patient.get(finding.name))
            for finding in (self.findings if case["findings"] else ())
        ]
        rank, outcome = self._ranks.get(case["case"]), self._votes.get(case["outcome"])
        return Case(rank, case["case"], case["distance"], 100 * case.get("weight", 0), outcome, cells)


def _beside(finding: Finding, value: Value, patients: Value) -> Cell:
    """Two measurements are hardly ever equal, so they get a gap where other findings are flagged."""
    label, words = with_unit(finding), finding.words(value, unit=False)
    if patients is None or value == patients:
        return Cell(label, words, compared=patients is not None)
    if (
        finding.options
        or finding.whole
        or value is None
        or isinstance(value, str)
        or isinstance(patients, str)
    ):
        return Cell(label, words, differs=True)
    sign = "+" if value > patients else "\N{MINUS SIGN}"
    return Cell(label, words, gap=f"{sign}{abs(value - patients):.6g}")
