"""Defines an upload's reading, which says how its table was understood and what is still in question.

The review page, REST and `inspect_dataset` all show this.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self, cast

from predictor.clinical.known import KNOWN
from predictor.tables.documents import from_document, to_document
from predictor.tables.problems import Problem, Refusal
from predictor.tables.review.answers import ORDINARY, Reply

if TYPE_CHECKING:
    from predictor.clinical.cases import Bools, Floats

# Reasons for leaving a column out that hold for one file only.
EMPTY = "It is empty."
ONE_VALUE = "It has one value only."


@dataclass(frozen=True)
class Choice:
    value: str
    label: str


@dataclass(frozen=True)
class ValueCount:
    """Describes one of a column's values, with the number of rows that have it."""

    value: str
    count: int
    rate: float | None  # the share of its rows that have the event; None unless there are two classes
    meaning: str | None  # the `value` of one of the options; None until that is known
    # Of an outcome's value, what its patients are like.
    median_age: float | None = None
    evidence: str = ""


@dataclass(frozen=True)
class Question:
    """A question to the admin has either `choices`, or `values` and `options`.

    The reply to the first kind is one choice's `value`. The reply to the second maps each of `values` to one
    option's `value`, and the question stays open until all are mapped. `proposed` and `answer` are replies.
    """

    id: str  # "topic" or "topic:column"; the same for the same matter in any file
    column: str | None
    message: str
    choices: tuple[Choice, ...] = ()
    values: tuple[ValueCount, ...] = ()
    options: tuple[Choice, ...] = ()
    examples: tuple[Problem, ...] = ()  # the first few cells that it is about
    proposed: Reply | None = None
    answer: Reply | None = None

    @property
    def topic(self) -> str:
        return self.id.partition(":")[0]

    @property
    def open(self) -> bool:
        return not self.answer or any(each.value not in self.answer for each in self.values)


@dataclass(frozen=True)
class Range:
    minimum: float
    median: float
    maximum: float

    def admits(self, values: "Floats") -> "Bools":
        """Marks the values that lie in the range, or beyond it by no more than its own width."""
        width = (self.maximum - self.minimum) or 1
        return (self.minimum - width <= values) & (values <= self.maximum + width)


@dataclass(frozen=True)
class ColumnReading:
    """Says how one column is read. An ignored column has no range or values, so none of its cells is kept."""

    source: str  # the header, made unique; "column_3" where there is none
    name: str  # the finding's name; "outcome" for the label
    role: str  # "feature", "label" or "ignored"; until it is confirmed, what is proposed
    missing: int
    label: str
    unit: str = ""
    kind: str | None = None  # "number", "category" or "boolean"; None if ignored
    finding: str | None = None  # a known finding's name, or "ordinary"; None unless it is a feature
    ignored_because: str | None = None
    range: Range | None = None  # of a number, once converted
    values: tuple[ValueCount, ...] = ()  # of a category, a boolean, the label, or a few whole numbers
    more_values: int = 0  # left out of `values`, in a table with thousands of them
    options: tuple[Choice, ...] = ()  # what each of `values` can mean
    units: tuple[str, ...] = ()  # those that a known finding can be converted from


@dataclass(frozen=True)
class Overlap:
    dataset: str
    rows: int  # of this file, that are patients of that dataset


@dataclass(frozen=True)
class Reading:
    """Says how a table is read. An open question's proposal stands in for its reply, but drops no row."""

    rows: int = 0  # the cases
    untested: int = 0  # the patients with no outcome who are kept beside them
    rows_in_file: int = 0
    label: str | None = None  # the outcome's column
    # By class, or by the file's own values while their meaning is in question.
    counts: Mapping[str, int] = field(default_factory=dict)
    event: str | None = None  # the class that each value's `rate` counts
    columns: tuple[ColumnReading, ...] = ()
    questions: tuple[Question, ...] = ()  # open
    answered: tuple[Question, ...] = ()
    problems: tuple[Problem, ...] = ()  # to be put right in the file, or by other answers
    notes: tuple[Problem, ...] = ()  # every conversion, and every row left out
    compared: tuple[str, ...] = ()  # the stored datasets that were searched for the same patients
    overlaps: tuple[Overlap, ...] = ()
    undetermined: tuple[str, ...] = ()  # those of `compared` that may share patients who cannot be told
    fingerprint: str | None = None  # of the rows as read
    signature: str = ""  # of the columns' headers

    @classmethod
    def of_refusal(cls, refusal: Refusal) -> Self:
        return cls(problems=tuple(refusal.problems))

    @property
    def patients(self) -> int:
        return self.rows + self.untested

    @property
    def ready(self) -> bool:
        return not self.questions and not self.problems

    def to_json(self) -> dict[str, object]:
        findings = {ORDINARY: "An ordinary column"} | {name: each.label for name, each in KNOWN.items()}
        stored = to_document(self)
        label = {"column": stored.pop("label"), "counts": stored.pop("counts")}
        choices = [{"value": name, "label": label} for name, label in findings.items()]
        return {"ready": self.ready, "label": label, **stored, "findings": choices}

    @classmethod
    def from_json(cls, stored: Mapping[str, object]) -> Self:
        label = cast(Mapping[str, object], stored["label"])
        return from_document(cls, {**stored, "label": label["column"], "counts": label["counts"]})


def as_choices(labels: Mapping[str, str]) -> tuple[Choice, ...]:
    return tuple(Choice(value, label) for value, label in labels.items())
