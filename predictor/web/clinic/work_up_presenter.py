"""Presents a work-up's notices, assessments, results and plan, and any edit conflicts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from predictor.clinical.finding import Finding, InvalidValue, Value
from predictor.clinical.known import KNOWN
from predictor.models import Plan, Prediction, Result, User, WorkUp
from predictor.models.result import Method
from predictor.models.work_up import Unsettled
from predictor.services.work_ups import amendments, results, work_ups
from predictor.services.work_ups.amendments import EditConflict
from predictor.services.work_ups.conclusions import Conclusion


class FindingWords:
    """Words a work-up's findings, which may include some that its model no longer has."""

    def __init__(self, work_up: WorkUp, names: Iterable[str]) -> None:
        others = [] if set(names) <= set(KNOWN) else work_up.version.model.findings
        self._findings: dict[str, Finding] = {each.name: each for each in (*KNOWN.values(), *others)}

    def label(self, name: str) -> str:
        return self._findings[name].label if name in self._findings else name

    def value(self, name: str, value: Value) -> str:
        try:
            return self._findings[name].words(value)
        except (KeyError, InvalidValue):
            return "Not recorded" if value is None else str(value)


@dataclass(frozen=True)
class ConflictRow:
    label: str
    stored: str
    entered_by: User
    entered_at: datetime
    sent: str


def conflict_rows(
    work_up: WorkUp, findings: Sequence[EditConflict] = (), replaced: Sequence[tuple[Result, str]] = ()
) -> list[ConflictRow]:
    """Lists what a change would overwrite. `replaced` pairs each result with words for its replacement."""
    words = FindingWords(work_up, (each.finding for each in findings))
    rows = [
        ConflictRow(
            words.label(each.finding),
            words.value(each.finding, each.newer),
            each.entered_in.user,
            each.entered_in.created_at,
            words.value(each.finding, each.sent),
        )
        for each in findings
    ]
    return rows + [
        ConflictRow("Result", results.in_words(old), old.user, old.recorded_at, sent)
        for old, sent in replaced
    ]


@dataclass(frozen=True)
class HistoryEntry:
    number: int
    assessment: Prediction
    amends: int | None  # the number of that entry
    changes: list[str]  # such as “Thallium scan: Normal”


def history_of(work_up: WorkUp) -> list[HistoryEntry]:
    """Returns the work-up's assessments, oldest first, each with what it changed."""
    assessments = amendments.history(work_up)
    changes = amendments.changes(assessments)
    words = FindingWords(work_up, (name for change in changes for name in change))
    numbers = {each.pk: number for number, each in enumerate(assessments, 1)}
    return [
        HistoryEntry(
            numbers[each.pk],
            each,
            numbers.get(each.previous_id) if each.previous_id else None,
            [f"{words.label(name)}: {words.value(name, value)}" for name, value in change.items()],
        )
        for each, change in zip(assessments, changes, strict=True)
    ]


class WorkUpPresenter:
    def __init__(self, user: User, assessment: Prediction) -> None:
        self.user = user
        self.assessment = assessment
        self.row = assessment.work_up
        self.notices = work_ups.notices(assessment)
        self.conclusion = Conclusion(assessment)
        self.results = self.row.results.in_force()[::-1]  # the one that decides the outcome comes first

    @cached_property
    def history(self) -> list[HistoryEntry]:
        return history_of(self.row)

    @property
    def amended(self) -> Prediction | None:
        """Returns the assessment that this one amends."""
        earlier = (entry.assessment for entry in self.history)
        return next((each for each in earlier if each.pk == self.assessment.previous_id), None)

    @cached_property
    def ended_results(self) -> list[Result]:
        return list(self.row.results.filter(ended_at__isnull=False).select_related("user", "ended_by"))

    @property
    def methods_to_record(self) -> list[Method]:
        recorded = {each.method for each in self.results}
        return [each for each in Method if each not in recorded]

    @cached_property
    def earlier_plans(self) -> list[Plan]:
        return list(self.row.plans.select_related("user"))[:-1]

    @property
    def can_change(self) -> bool:
        return not self.row.is_void and self.row.unsettled != Unsettled.REFERENCES

    @property
    def can_share(self) -> bool:
        return bool(work_ups.teams_to_share_with(user=self.user, work_up=self.row))
