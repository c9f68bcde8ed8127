"""Holds the state of a review in progress, and gives its steps the means to ask questions.

A step only changes a column's codebook entry. The codebook's own code then reads the cells.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypedDict, Unpack

import numpy as np

from predictor.clinical.cases import Bools, Cases, Floats, Ints
from predictor.clinical.diagnosis import CORONARY_CLASSES
from predictor.clinical.finding import Finding, Option
from predictor.tables import words
from predictor.tables.cells.headers import names_cad_rads, names_outcome
from predictor.tables.cells.numerals import Numbers
from predictor.tables.codebook.columns import DecodedColumn, decode
from predictor.tables.codebook.record import MISSING, Entry, Fault, Repeated
from predictor.tables.export import OUTCOME
from predictor.tables.problems import Problem, counted, on_lines, quoted
from predictor.tables.review.answers import Answers, ColumnAnswers, InvalidAnswers
from predictor.tables.review.precedent import ConfirmedColumn, Precedent
from predictor.tables.review.reading import Question, ValueCount, as_choices
from predictor.tables.table import Table, Values

NOT_RECORDED_OPTION = {MISSING: "Not recorded"}
YOUR_CHOICE = "You chose to leave it out."
_ROWS_FOR_STATISTICS = 20_000
_CELLS_SEARCHED = 3
_FEWEST_CARDIAC_TESTS = 3  # findings from tests, beside which a plain "outcome" is taken as coronary


def outcome_finding(classes: Sequence[str]) -> Finding:
    """Describes the outcome as a finding, so that it can be decoded like any category."""
    return Finding(OUTCOME, "Outcome", "category", tuple(Option(name, name) for name in classes))


def disagree(meanings: Mapping[str, str], others: Mapping[str, str]) -> bool:
    """Returns whether any value that has a meaning in both has two different ones."""
    return any(name not in (MISSING, others.get(key, name)) for key, name in meanings.items())


class EntryChanges(TypedDict, total=False):
    meanings: Mapping[str, str]
    unit: str
    own_unit: str
    decimal_mark: str
    negated: bool
    uses_bounds: bool
    treated_as_missing: tuple[Fault, ...]


@dataclass(eq=False)
class ColumnState:
    """Holds a column under review, the admin's answers about it, and its codebook entry so far."""

    numbers: Numbers
    answers: ColumnAnswers
    ignored_because: str | None = None
    finding: Finding | None = None
    options: dict[str, str] = field(default_factory=dict)  # what a value can mean, with a label for each
    decoded: DecodedColumn = field(init=False)  # once it has been `read`

    def __post_init__(self) -> None:
        self.column = self.numbers.column
        self.source = self.column.source
        self.entry = Entry(self.source, "")

    @property
    def values(self) -> Values:
        assert self.column.values, "only a column of few values is read as a category"
        return self.column.values

    @cached_property
    def holds_cad_rads(self) -> bool:
        """Tells whether the column's header, description or first cells mention CAD-RADS."""
        texts = (self.source, self.column.description, *self.column.spellings[:_CELLS_SEARCHED].tolist())
        return any(map(names_cad_rads, texts))

    def read(self, finding: Finding, **changes: Unpack[EntryChanges]) -> None:
        """Applies changes to the column's entry, and decodes the column by it."""
        self.decoded = self.decoded_with(finding, **changes)
        self.finding, self.entry = finding, self.decoded.entry

    def decoded_with(self, finding: Finding, **changes: Unpack[EntryChanges]) -> DecodedColumn:
        """Decodes the column as it would be with these changes to its entry, without keeping them."""
        return decode(replace(self.entry, name=finding.name, **changes), finding, self.numbers)

    def by_row(self, rows: Ints | slice = slice(None)) -> Floats:
        return self.decoded.by_row(rows)

    def shown(self, key: str) -> str:
        return self.values.shown[self.values.keys.index(key)]


@dataclass(eq=False)
class ReviewState:
    """Holds a table under review, with the questions, notes and problems that the steps have raised."""

    table: Table
    answers: Answers
    columns: list[ColumnState]
    precedent: Precedent
    label: ColumnState | None = None
    # The outcome's classes. Until its meanings are given or proposed, these are the file's own values.
    classes: tuple[str, ...] = ()
    overruled: bool = False  # the outcome is given against the evidence, so it is no check on other columns
    repeated: Repeated | None = None  # which value counts, if a REDCap patient has several
    questions: list[Question] = field(default_factory=list)
    notes: list[Problem] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.kept: Bools = np.ones(len(self.table), dtype=bool)
        self.untested: Bools = ~self.kept  # the rows with no outcome that stay as untested patients

    @property
    def features(self) -> list[tuple[ColumnState, Finding]]:
        """Lists the columns that are kept as findings, each with its finding."""
        return [
            (each, each.finding)
            for each in self.columns
            if each.finding and not each.ignored_because and each is not self.label
        ]

    @property
    def seems_coronary(self) -> bool:
        """Tells whether the outcome is coronary. Until the admin says, the headers decide."""
        if self.answers.coronary is not None or not self.label:
            return bool(self.answers.coronary)
        tests = sum(bool(finding.test) for _, finding in self.features)
        generic = names_outcome(self.label.source) or not self.label.column.named
        return self.label.holds_cad_rads or (generic and tests >= _FEWEST_CARDIAC_TESTS)

    @property
    def disease(self) -> Floats | None:
        """Marks the sampled rows with coronary disease. It is None if the outcome cannot check a coding."""
        if self.label and self.classes == CORONARY_CLASSES and self.seems_coronary and not self.overruled:
            return self.label.by_row(self.sample)
        return None

    @cached_property
    def sample(self) -> Ints:
        """Returns a fixed sample of the rows, which is large enough to judge a trend by."""
        if len(self.table) <= _ROWS_FOR_STATISTICS:
            return np.arange(len(self.table))
        return np.sort(np.random.default_rng(0).choice(len(self.table), _ROWS_FOR_STATISTICS, replace=False))

    def cases(
        self, features: list[tuple[ColumnState, Finding]], rows: Ints, *, by_column: bool = False
    ) -> Cases:
        """Builds cases from these rows. `by_column` stores them column by column, for quicker comparison."""
        values = np.empty((len(rows), len(features)), order="F" if by_column else "C")
        for position, (column, _) in enumerate(features):
            values[:, position] = column.by_row(rows)
        outcomes = self.label.by_row(rows) if self.label and self.classes else np.zeros(len(rows))
        findings = tuple(finding for _, finding in features)
        return Cases(findings, values, self.classes, np.nan_to_num(outcomes).astype(np.int64))

    def confirmed(self, column: ColumnState, finding: Finding) -> ConfirmedColumn | None:
        """Returns how earlier exports read a column, if they read it as this finding."""
        earlier = self.precedent.kept.get(column.source)
        alike = earlier and (earlier.finding.name, earlier.finding.kind) == (finding.name, finding.kind)
        return earlier if alike else None

    def note(self, column: str | None, message: str) -> None:
        self.notes.append(Problem(None, column, message))

    def leave_out(self, rows: Bools, column: str | None, why: str) -> None:
        if len(lines := self.table.lines[rows & self.kept]):
            self.note(column, f"{counted(len(lines), 'row')} left out {why}: {on_lines(lines)}.")
        self.kept &= ~rows

    def choose(
        self,
        topic: str,
        column: str | None,
        message: str,
        choices: Mapping[str, str],
        proposed: str | None = None,
        examples: tuple[Problem, ...] = (),
    ) -> str | None:
        """Asks a question that has fixed choices, and returns the admin's reply if there is one yet."""
        id = f"{topic}:{column}" if column else topic
        reply = self.answers.replies.get(id)
        if reply is not None and not (isinstance(reply, str) and reply in choices):
            raise InvalidAnswers(f"replies.{id}", f"Must be one of: {', '.join(choices)}.")
        self.questions.append(
            Question(id, column, message, as_choices(choices), (), (), examples, proposed, reply)
        )
        return reply

    def offer_to_leave_out(
        self,
        topic: str,
        column: ColumnState,
        message: str,
        others: Mapping[str, str],
        proposed: str | None = "ignore",
        because: str = YOUR_CHOICE,
    ) -> str | None:
        """Asks like `choose`, adding the choice "ignore", and leaves the column out if that is the reply."""
        choices = {**others, "ignore": "Leave the column out"}
        reply = self.choose(topic, column.source, message, choices, proposed)
        if reply == "ignore":
            column.ignored_because = because
        return reply

    def value_counts(self, column: ColumnState, meanings: Mapping[str, str]) -> tuple[ValueCount, ...]:
        """Counts a column's values, with each one's meaning and its share of the outcome's event."""
        values = column.values
        rates: list[float | None] = [None] * len(values.keys)
        if self.label and self.label is not column and len(self.classes) == 2:
            # Missing values fall in the first row, and missing outcomes in the last column.
            by_spelling = self.label.decoded.codes
            outcomes = np.where(np.isnan(by_spelling), 2, by_spelling).astype(np.int64)[
                self.label.column.codes
            ]
            cells = (3 * (values.of_spelling + 1))[column.column.codes] + outcomes
            tally = np.bincount(cells, minlength=3 * len(values.keys) + 3).reshape(-1, 3)[1:].tolist()
            rates = [round(yes / (no + yes), 4) if no + yes else None for no, yes, _ in tally]
        return tuple(map(ValueCount, values.shown, values.counts, rates, map(meanings.get, values.keys)))

    def given_meanings(
        self, column: ColumnState, topic: str = "", *, any_name: bool = False
    ) -> dict[str, str]:
        """Returns the meanings that the admin gave a column's values, in a reply or for the column itself."""
        id = f"{topic}:{column.source}"
        given = {}
        for path, meanings in (
            (f"replies.{id}", self.answers.replies.get(id, {})),
            (f"columns.{column.source}.values", column.answers.values),
        ):
            if isinstance(meanings, str):
                raise InvalidAnswers(path, "Must be an object that gives each value its meaning.")
            for value, meaning in meanings.items():
                if not column.column.holds(value):
                    raise InvalidAnswers(path, f"The column has no value {quoted(value)}.")
                if not any_name and meaning not in column.options:
                    raise InvalidAnswers(f"{path}.{value}", f"Must be one of: {', '.join(column.options)}.")
                given[words.key(value)] = meaning
        return given

    def ask_meanings(
        self,
        column: ColumnState,
        topic: str,
        message: str,
        guess: Mapping[str, str],
        given: Mapping[str, str],
        keys: Sequence[str] = (),
    ) -> None:
        """Asks what the values in `keys`, or else all, mean. The guess is proposed only if it covers them."""

        keys = keys or column.values.keys

        def as_reply(meanings: Mapping[str, str]) -> dict[str, str]:
            return {column.shown(key): meanings[key] for key in keys if key in meanings}

        # A guess that differs from the meanings given is of another coding, and says nothing of the rest.
        recoded = disagree(given, {key: name for key, name in guess.items() if name not in (MISSING, key)})
        usable = {key: name for key, name in guess.items() if name == MISSING or not recoded}
        proposal = {**usable, **given}
        counts = zip(column.values.keys, self.value_counts(column, proposal), strict=True)
        question = Question(
            f"{topic}:{column.source}",
            column.source,
            message,
            values=tuple(count for key, count in counts if key in keys),
            options=as_choices(column.options),
            proposed=as_reply(proposal) if proposal.keys() >= set(keys) else None,
            answer=as_reply(given) or None,
        )
        self.questions.append(question)
