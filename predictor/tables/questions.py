"""What the data cannot settle, in one shape that a single form can show."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from predictor.clinical.known import KNOWN
from predictor.tables.answers import OVERRULE, Answers, InvalidAnswers, Reply
from predictor.tables.problems import Problem

TOPICS = (
    *("order", "label", "identity", "blanks"),
    *("decimal_mark", "unit", "unreadable", "impossible", "bounds", "outliers"),
    *(
        "classes",
        "unlabelled",
        *(f"meaning.{name}" for name, each in KNOWN.items() if each.options),
        OVERRULE,
    ),
    *("predicted", "direction", "leak", "repeats", "same_patient"),
)


@dataclass(frozen=True)
class Choice:
    value: str
    label: str


@dataclass(frozen=True)
class ValueCount:
    """One of a column's values."""

    value: str
    count: int
    rate: float | None  # the share of its rows that have the event; None unless there are two classes
    meaning: str | None  # the `value` of one of the options; None until that is known


@dataclass(frozen=True)
class Question:
    """It has either `choices`, or `values` and `options`.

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
    def open(self) -> bool:
        return not self.answer or any(each.value not in self.answer for each in self.values)

    def to_json(self) -> dict[str, Any]:
        return {
            key: list(value) if isinstance(value, tuple) else value for key, value in asdict(self).items()
        }


@dataclass
class Interview:
    """Collects the questions, notes and problems of one review."""

    answers: Answers
    questions: list[Question] = field(default_factory=list)
    notes: list[Problem] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    def choose(
        self,
        topic: str,
        column: str | None,
        message: str,
        choices: Mapping[str, str],
        proposed: str | None = None,
        examples: tuple[Problem, ...] = (),
    ) -> str | None:
        """Asks, and gives the admin's reply if there is one yet."""
        id = f"{topic}:{column}" if column else topic
        reply = self.answers.replies.get(id)
        if reply is not None and not (isinstance(reply, str) and reply in choices):
            raise InvalidAnswers(f"replies.{id}", f"Must be one of: {', '.join(choices)}.")
        self.questions.append(
            Question(id, column, message, as_choices(choices), (), (), examples, proposed, reply)
        )
        return reply

    def note(self, column: str | None, message: str) -> None:
        self.notes.append(Problem(None, column, message))


def as_choices(labels: Mapping[str, str]) -> tuple[Choice, ...]:
    return tuple(Choice(value, label) for value, label in labels.items())
