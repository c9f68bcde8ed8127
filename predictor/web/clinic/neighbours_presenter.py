"""Presents the nearest past cases, each beside the patient."""

from dataclasses import dataclass
from functools import cached_property

from predictor.clinical.diagnosis import in_100
from predictor.clinical.finding import Finding, Value
from predictor.clinical.known import KNOWN
from predictor.services.assessment.answer_types import Case
from predictor.services.assessment.result_wording import ResultWording
from predictor.web.clinic.patient_form import with_unit

NEAREST_SHOWN = 5
MOST_COLUMNS = 9  # on the result, where the table must fit a printed page
MARKS = 5  # shapes in clinic/result/marks.html; the last stands for any further class


@dataclass(frozen=True)
class OutcomeMark:
    words: str
    mark: int


@dataclass(frozen=True)
class CaseValue:
    label: str
    words: str
    differs: bool = False  # only where both have an option or a count: two measurements are hardly ever equal
    same: bool = False


@dataclass(frozen=True)
class CaseRow:
    number: int
    distance: float
    share: str  # of the vote
    outcome: OutcomeMark | None  # None once the case is withdrawn
    cells: list[CaseValue]


class NeighboursPresenter:
    def __init__(self, result: ResultWording, *, in_full: bool) -> None:
        """Takes every listed case and finding if `in_full`, and otherwise the nearest few in brief."""
        self.in_full, self._result, self._answer = in_full, result, result.answer
        self._patient: dict[str, Value] = result.prediction.findings
        self._version = version = result.version
        self.withdrawn = version.withdrawn
        self.voters, self.listed = sum(self._answer["vote"].values()), len(self._answer["neighbours"])
        self._weights = {case["case"]: case["weight"] for case in self._answer["neighbours"]}
        self._marks = {
            name: OutcomeMark(version.outcome.words(name), min(position, MARKS - 1))
            for position, name in enumerate(version.outcome.classes)
        }

    @cached_property
    def findings(self) -> list[Finding]:
        """Lists age and sex first. In brief, the rest are the strongest findings that the patient has."""
        hidden = self._result.hidden
        shown = {finding.name: finding for finding in self._version.findings if finding.name not in hidden}
        wanted = ["age", "sex", *(influence["finding"] for influence in self._answer["influences"])]
        chosen = [name for name in dict.fromkeys(wanted) if name in shown][:MOST_COLUMNS]
        in_order = [name for name in dict.fromkeys([*KNOWN, *shown]) if name in shown]
        return [shown[name] for name in in_order if self.in_full or name in chosen]

    @property
    def patient(self) -> list[CaseValue]:
        return [
            CaseValue(with_unit(finding), finding.words(self._patient.get(finding.name), unit=False))
            for finding in self.findings
        ]

    @cached_property
    def rows(self) -> list[CaseRow]:
        cases = self._answer["neighbours"]
        return [self._row(case) for case in (cases if self.in_full else cases[:NEAREST_SHOWN])]

    @property
    def other(self) -> CaseRow | None:
        """Returns the nearest case whose outcome is not the likeliest, unless it is among the rows."""
        other = self._answer["nearest_other"]
        if self.in_full or not other or any(row.number == other["case"] for row in self.rows):
            return None
        return self._row(other)

    @property
    def method(self) -> str:
        version = self._version
        if not version.calibrated:
            return (
                "This version gives them equal weight, and takes a missing finding to have its usual value."
            )
        if not version.monotone:
            return (
                "The estimate is their weighted vote, corrected by how such votes turned out on past cases."
            )
        voted = [step for step in self._answer["steps"] if step["source"] == "cases"]
        if self._answer["steps"] and not voted:
            return "The past cases are shown for comparison. They weigh tests that this patient has not had."
        return f"All {version.rows:,} past cases vote, and those of like risk count most."

    @property
    def estimates(self) -> list[tuple[OutcomeMark, int]]:
        """Gives the chance in 100 of the likeliest few outcomes, where there are more than two."""
        likeliest = sorted(self._answer["probabilities"].items(), key=lambda each: -each[1])[:MARKS]
        return [(self._marks[name], in_100(each)) for name, each in likeliest] if len(likeliest) > 2 else []

    def _row(self, case: Case) -> CaseRow:
        weight, values = self._weights.get(case["case"]), case["findings"]
        share = "" if weight is None else "under 0.1%" if weight < 0.001 else f"{min(weight, 0.999):.1%}"
        cells = [self._cell(finding, values[finding.name]) for finding in self.findings] if values else []
        return CaseRow(case["case"], case["distance"], share, self._marks.get(case["outcome"] or ""), cells)

    def _cell(self, finding: Finding, value: Value) -> CaseValue:
        own = self._patient.get(finding.name)
        comparable = own is not None and bool(finding.options or finding.whole)
        same = value == own and finding.name not in ("age", "sex")
        return CaseValue(
            with_unit(finding), finding.words(value, unit=False), comparable and value != own, same
        )
