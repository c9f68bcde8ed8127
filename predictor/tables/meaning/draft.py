"""A review in progress: each column, as far as it has been understood."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from predictor.clinical.cases import Bools, Floats, Ints
from predictor.clinical.diagnosis import CORONARY_CLASSES
from predictor.clinical.finding import Finding
from predictor.tables.answers import MISSING, ColumnAnswers, InvalidAnswers
from predictor.tables.cells import words
from predictor.tables.cells.numerals import Numbers
from predictor.tables.problems import Problem, counted, on_lines, quoted
from predictor.tables.questions import Interview, Question, ValueCount, as_choices
from predictor.tables.table import Table, Values

NOT_RECORDED_OPTION = {MISSING: "Not recorded"}
_EXAMPLES = 10
_ROWS_FOR_STATISTICS = 20_000


@dataclass(eq=False)
class Draft:
    numbers: Numbers
    said: ColumnAnswers
    ignored_because: str | None = None
    finding: Finding | None = None
    coded: Floats = field(init=False)  # what each spelling stands for; NaN if it is missing
    meanings: dict[str, str] = field(default_factory=dict)  # of a category: from each value's key
    options: dict[str, str] = field(default_factory=dict)  # the possible meanings, and their labels

    def __post_init__(self) -> None:
        self.column = self.numbers.column
        self.source = self.column.source
        self.coded = np.where(self.numbers.missing, np.nan, 0)

    @property
    def values(self) -> Values:
        assert self.column.values, "only a column of few values is read as a category"
        return self.column.values

    def by_row(self, rows: Ints | slice = slice(None)) -> Floats:
        return self.coded[self.column.codes[rows]]

    def coding(self, meanings: Mapping[str, str], order: list[str]) -> Floats:
        """What `coded` is under these meanings."""
        positions = {name: position for position, name in enumerate(order)}
        codes = [positions.get(meanings.get(key, MISSING), np.nan) for key in self.values.keys]
        return np.array([*codes, np.nan], dtype=float)[self.values.of_spelling]

    def shown(self, key: str) -> str:
        return self.values.shown[self.values.keys.index(key)]


@dataclass(eq=False)
class Study:
    table: Table
    interview: Interview
    drafts: list[Draft]
    label: Draft | None = None
    classes: tuple[str, ...] = ()  # empty until there is at least a proposal
    overruled: bool = False  # the outcome is given against the evidence, so it is no check on other columns
    kept: Bools = field(init=False)

    def __post_init__(self) -> None:
        self.kept = np.ones(len(self.table), dtype=bool)

    @property
    def features(self) -> list[tuple[Draft, Finding]]:
        return [(each, each.finding) for each in self.drafts if each.finding and not each.ignored_because]

    @property
    def disease(self) -> Floats | None:
        """Of the sampled rows, which have the event; None unless the outcome can bear witness."""
        if not self.label or self.classes != CORONARY_CLASSES or self.overruled:
            return None
        return self.label.by_row(self.sample)

    @cached_property
    def sample(self) -> Ints:
        """Enough rows to judge a trend by."""
        if len(self.table) <= _ROWS_FOR_STATISTICS:
            return np.arange(len(self.table))
        return np.sort(np.random.default_rng(0).choice(len(self.table), _ROWS_FOR_STATISTICS, replace=False))

    def leave_out(self, rows: Bools, column: str | None, why: str) -> None:
        if len(lines := self.table.lines[rows & self.kept]):
            self.interview.note(column, f"{counted(len(lines), 'row')} left out {why}: {on_lines(lines)}.")
        self.kept &= ~rows

    def examples(self, draft: Draft, spellings: Bools) -> tuple[Problem, ...]:
        rows = np.flatnonzero(spellings[draft.column.codes])[:_EXAMPLES]
        return tuple(
            Problem(int(self.table.lines[row]), draft.source, quoted(draft.column.cell(row))) for row in rows
        )

    def value_counts(self, draft: Draft, meanings: Mapping[str, str]) -> tuple[ValueCount, ...]:
        values = draft.values
        rates: list[float | None] = [None] * len(values.keys)
        if self.label and self.label is not draft and len(self.classes) == 2:
            # Missing values fall in the first row, and missing outcomes in the last column.
            outcomes = np.nan_to_num(self.label.coded, nan=2).astype(np.int64)[self.label.column.codes]
            cells = (3 * (values.of_spelling + 1))[draft.column.codes] + outcomes
            tally = np.bincount(cells, minlength=3 * len(values.keys) + 3).reshape(-1, 3)[1:].tolist()
            rates = [round(yes / (no + yes), 4) if no + yes else None for no, yes, _ in tally]
        return tuple(map(ValueCount, values.shown, values.counts, rates, map(meanings.get, values.keys)))

    def given_meanings(self, draft: Draft, topic: str = "", *, any_name: bool = False) -> dict[str, str]:
        """What the admin says that the values mean: in reply to a question, or for the column."""
        id = f"{topic}:{draft.source}"
        given = {}
        for path, meanings in (
            (f"replies.{id}", self.interview.answers.replies.get(id, {})),
            (f"columns.{draft.source}.values", draft.said.values),
        ):
            if isinstance(meanings, str):
                raise InvalidAnswers(path, "Must be an object that gives each value its meaning.")
            for value, meaning in meanings.items():
                if not draft.column.holds(value):
                    raise InvalidAnswers(path, f"The column has no value {quoted(value)}.")
                if not any_name and meaning not in draft.options:
                    raise InvalidAnswers(f"{path}.{value}", f"Must be one of: {', '.join(draft.options)}.")
                given[words.key(value)] = meaning
        return given

    def ask_meanings(
        self, draft: Draft, topic: str, message: str, guess: Mapping[str, str], given: Mapping[str, str]
    ) -> None:
        """The guess is proposed only if it leaves no value unexplained."""

        def as_reply(meanings: Mapping[str, str]) -> dict[str, str]:
            return {draft.shown(key): meanings[key] for key in draft.values.keys if key in meanings}

        proposal = {**guess, **given}
        question = Question(
            f"{topic}:{draft.source}",
            draft.source,
            message,
            values=self.value_counts(draft, proposal),
            options=as_choices(draft.options),
            proposed=as_reply(proposal) if proposal.keys() >= set(draft.values.keys) else None,
            answer=as_reply(given) or None,
        )
        self.interview.questions.append(question)
