"""How a table was understood: what the review page shows, and the cases that it gives."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from predictor.clinical.cases import Cases
from predictor.clinical.known import KNOWN
from predictor.tables.answers import ORDINARY, Answers
from predictor.tables.problems import Problem, Refusal
from predictor.tables.questions import Choice, Question, ValueCount


@dataclass(frozen=True)
class ColumnReading:
    """An ignored column has no range, values or options: nothing of its cells is kept."""

    source: str  # the header, made unique; "column_3" where there is none
    name: str  # the finding's name; "outcome" for the label
    role: str  # "feature", "label" or "ignored"
    missing: int
    label: str
    unit: str = ""
    kind: str | None = None  # "number", "category" or "boolean"; None if ignored
    finding: str | None = None  # a known finding's name, or "ordinary"; None unless it is a feature
    ignored_because: str | None = None
    range: Mapping[str, float] | None = None  # of a number, once converted: minimum, median and maximum
    values: tuple[ValueCount, ...] = ()  # of a category, a boolean or the label
    more_values: int = 0  # left out of `values`, in a table with thousands of them
    options: tuple[Choice, ...] = ()  # what each of `values` can mean
    units: tuple[str, ...] = ()  # those that a known finding can be converted from

    def to_json(self) -> dict[str, Any]:
        return {
            key: list(value) if isinstance(value, tuple) else value for key, value in asdict(self).items()
        }


@dataclass(frozen=True)
class Overlap:
    dataset: str
    rows: int  # of this file, that are patients of that dataset


@dataclass(frozen=True)
class Reading:
    """While a question is open, its proposal stands in for the reply, except that no row is left out."""

    rows: int
    rows_in_file: int
    label: str | None  # the outcome's column
    counts: Mapping[str, int]  # by class, or by the file's own values while their meaning is in question
    columns: tuple[ColumnReading, ...]
    questions: tuple[Question, ...]  # open
    answered: tuple[Question, ...]
    problems: tuple[Problem, ...]  # to be put right in the file, or by other answers
    notes: tuple[Problem, ...]  # every conversion, and every row left out
    overlaps: tuple[Overlap, ...]
    fingerprint: str  # of the rows as read
    signature: str  # of the columns' headers
    answers: Answers  # those given, less any value of an ignored column: the ones to keep
    build_cases: Callable[[], Cases]

    @property
    def ready(self) -> bool:
        return not self.questions and not self.problems

    @property
    def aliases(self) -> dict[str, str]:
        """Each feature's header and name, for `read_patients`."""
        return {column.source: column.name for column in self.columns if column.role == "feature"}

    def cases(self) -> Cases:
        """Raises Refusal unless the reading is ready."""
        if not self.ready:
            unanswered = (Problem(None, question.column, question.message) for question in self.questions)
            raise Refusal([*self.problems, *unanswered])
        return self.build_cases()

    def proposed_answers(self) -> Answers:
        """The answers so far, with every open question's proposal as its reply."""
        proposals = {question.id: question.proposed for question in self.questions if question.proposed}
        return replace(self.answers, replies={**self.answers.replies, **proposals})

    def to_json(self) -> dict[str, Any]:
        findings = {ORDINARY: "An ordinary column"} | {name: each.label for name, each in KNOWN.items()}
        return {
            "ready": self.ready,
            "rows": self.rows,
            "rows_in_file": self.rows_in_file,
            "label": {"column": self.label, "counts": dict(self.counts)},
            "columns": [column.to_json() for column in self.columns],
            "questions": [question.to_json() for question in self.questions],
            "answered": [question.to_json() for question in self.answered],
            "problems": [problem.to_json() for problem in self.problems],
            "notes": [note.to_json() for note in self.notes],
            "overlaps": [asdict(overlap) for overlap in self.overlaps],
            "findings": [{"value": name, "label": label} for name, label in findings.items()],
            "fingerprint": self.fingerprint,
            "signature": self.signature,
        }
