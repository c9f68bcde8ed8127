"""What a result page shows of its work-up: notices, the line of assessments, and the outcome."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from predictor.clinical.finding import Finding, InvalidValue, Value
from predictor.clinical.known import KNOWN
from predictor.models import Prediction, User, WorkUp
from predictor.services.work_ups import amendments, outcomes, work_ups
from predictor.web.clinic.work_up_forms import OutcomeForm


class FindingWords:
    """Words for a work-up's findings, which may include some that its model no longer has."""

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
class HistoryEntry:
    number: int
    assessment: Prediction
    amends: int | None  # the number of that step
    changes: list[str]  # such as “Thallium scan: Normal”


def steps(work_up: WorkUp) -> list[HistoryEntry]:
    """Oldest first."""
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
        self.outcome = outcomes.in_words(self.row)

    @cached_property
    def steps(self) -> list[HistoryEntry]:
        return steps(self.row)

    @property
    def amended(self) -> Prediction | None:
        """The assessment that this one amends."""
        earlier = (step.assessment for step in self.steps)
        return next((each for each in earlier if each.pk == self.assessment.previous_id), None)

    @cached_property
    def outcome_form(self) -> OutcomeForm:
        return OutcomeForm(None, self.row)

    @property
    def can_share(self) -> bool:
        return bool(work_ups.teams_to_share_with(user=self.user, work_up=self.row))
