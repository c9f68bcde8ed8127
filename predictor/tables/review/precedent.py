"""Carries what was confirmed for earlier exports over to a new one, so that only what is new is asked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from predictor.clinical.finding import Finding
from predictor.tables import words
from predictor.tables.cells.numerals import Numbers
from predictor.tables.codebook import naming
from predictor.tables.codebook.columns import decode
from predictor.tables.codebook.record import MISSING, Codebook, Entry
from predictor.tables.review.answers import ORDINARY, Answers, ColumnAnswers, Reply
from predictor.tables.review.identifiers import IDENTIFIER, why_identifying
from predictor.tables.review.reading import EMPTY, ONE_VALUE, Range, Reading
from predictor.tables.table import Column, Table

FEWEST_FOR_A_RANGE = 20  # numbers
_LOWEST_PHONE_NUMBER = 1_000_000
# The topics whose replies hold for every export. Any other reply was about the cells of one file.
_CARRIED_TOPICS = (
    *("repeated_forms", "subtotals", "order", "repeats", "same_patient", "unlabelled", "blanks", "grades"),
    *("decimal_mark", "unit", "unreadable", "impossible", "bounds", "predicted", "direction", "leak"),
)


@dataclass(frozen=True)
class ConfirmedFile:
    """Holds what is stored of an earlier export: its codebook, findings, answers and reading."""

    codebook: Codebook
    findings: Sequence[Finding]
    answers: Answers
    reading: Reading


@dataclass
class ConfirmedColumn:
    """Records how the earlier exports read a column that was kept."""

    finding: Finding
    entry: Entry
    answers: ColumnAnswers  # the admin's, for the latest of them
    ranges: list[Range] = field(default_factory=list)  # of each export that had enough numbers to judge by
    most_missing: float = 0  # the highest share of an export's rows that had no value


class Precedent:
    """Merges the earlier exports' codebooks into one, keyed by the new table's headers.

    The first file decides how each column is read. The others add the columns and codes that it lacked.
    """

    def __init__(self, table: Table, files: Sequence[ConfirmedFile]) -> None:
        self.kept: dict[str, ConfirmedColumn] = {}
        self.left_out: dict[str, str] = {}  # the reason, by header
        # Columns that were kept, and now look like identifiers, with the reason. Nothing is carried for them.
        self.now_identifying: dict[str, str] = {}
        self.outcome: Entry | None = None
        self.replies: dict[str, Reply] = {}
        self._asked: set[str] = set()  # the columns whose values were given meanings
        self._coronary = files[0].answers.coronary if files else None
        for file in files:
            self._add(file, naming.respellings(file.codebook, table))
        if files and table.encoding and table.encoding == files[0].codebook.encoding:
            self.replies["encoding"] = table.encoding

    def answers_for(self, columns: Sequence[Numbers]) -> Answers:
        """Returns the answers that read these columns as before. It screens each for identifiers afresh."""
        answers: dict[str, ColumnAnswers] = {}
        replies = {id: reply for id, reply in self.replies.items() if ":" not in id}
        label, findings = None, set()
        for numbers in columns:
            source = numbers.column.source
            lasting = {id: reply for id, reply in self.replies.items() if id.partition(":")[2] == source}
            if self.outcome and source == self.outcome.source:
                label = source
                replies |= lasting | self._meanings("classes", numbers.column, self.outcome)
            elif source in self.left_out:
                answers[source] = ColumnAnswers(role="ignored")
                replies |= {id: reply for id, reply in lasting.items() if id.startswith("same_patient")}
            elif (confirmed := self.kept.get(source)) and confirmed.finding.name not in findings:
                if reason := _why_identifying_now(confirmed, numbers):
                    self.now_identifying[source] = reason
                elif not confirmed.finding.options or numbers.column.could_be_category:
                    findings.add(confirmed.finding.name)
                    answers[source] = _column_answers(confirmed, numbers)
                    replies |= lasting
                    if confirmed.finding.known and confirmed.finding.options:
                        topic = f"meaning.{confirmed.finding.name}"
                        replies |= self._meanings(topic, numbers.column, confirmed.entry)
        return Answers(label, self._coronary, answers, replies)

    def _meanings(self, topic: str, column: Column, entry: Entry) -> dict[str, Reply]:
        """Returns the reply that gives a column's values their earlier meanings, if they were ever asked."""
        meanings = {key: meaning for key, meaning in entry.meanings.items() if column.holds(key)}
        return {f"{topic}:{column.source}": meanings} if meanings and column.source in self._asked else {}

    def _add(self, file: ConfirmedFile, respelt: Mapping[str, str]) -> None:
        findings = {finding.name: finding for finding in file.findings}
        entries = {entry.source: entry for entry in file.codebook.entries if entry.name in findings}
        self._add_replies(file, respelt)
        if outcome := file.codebook.outcome:
            outcome = replace(outcome, source=respelt.get(outcome.source, outcome.source))
            self.outcome = _with_codes_of(self.outcome, outcome) if self.outcome else outcome
        for column in file.reading.columns:
            source = respelt.get(column.source, column.source)
            if entry := entries.get(column.source):
                answers = file.answers.columns.get(column.source, ColumnAnswers())
                entry, finding = replace(entry, source=source), findings[entry.name]
                confirmed = self.kept.setdefault(source, ConfirmedColumn(finding, entry, answers))
                if (finding.name, finding.kind) == (confirmed.finding.name, confirmed.finding.kind):
                    confirmed.entry = _with_codes_of(confirmed.entry, entry)
                    options = dict.fromkeys((*confirmed.finding.options, *finding.options))
                    confirmed.finding = replace(confirmed.finding, options=tuple(options))
                    patients = file.reading.patients
                    confirmed.most_missing = max(confirmed.most_missing, column.missing / patients)
                    if column.range and patients - column.missing >= FEWEST_FOR_A_RANGE:
                        confirmed.ranges.append(column.range)
            elif column.ignored_because not in (None, EMPTY, ONE_VALUE) and source not in self.kept:
                self.left_out.setdefault(source, column.ignored_because or "")

    def _add_replies(self, file: ConfirmedFile, respelt: Mapping[str, str]) -> None:
        self._asked |= {respelt.get(name, name) for name, said in file.answers.columns.items() if said.values}
        for question in file.reading.answered:
            source = respelt.get(question.column or "", question.column)
            # To leave out untested patients was no decision where keeping them was not offered.
            forced = question.topic == "unlabelled" and self._coronary and len(question.choices) == 1
            if question.values and source:
                self._asked.add(source)
            elif question.answer and question.topic in _CARRIED_TOPICS and not forced:
                self.replies.setdefault(
                    f"{question.topic}:{source}" if source else question.id, question.answer
                )


def _with_codes_of(entry: Entry, older: Entry) -> Entry:
    """Adds an older entry's codes, unless it is of another column or gives a shared code another meaning."""
    agree = all(entry.meanings.get(key, meaning) == meaning for key, meaning in older.meanings.items())
    if older.source != entry.source or not agree:
        return entry
    return replace(entry, meanings={**older.meanings, **entry.meanings})


def _why_identifying_now(confirmed: ConfirmedColumn, numbers: Numbers) -> str | None:
    """Screens a column that was kept. One that holds only what the admin has already seen passes."""
    if confirmed.finding.options:
        values = numbers.column.values
        seen = values is not None and confirmed.entry.meanings.keys() >= set(values.keys)
        return None if seen else why_identifying(numbers)
    if confirmed.finding.known:  # it keeps no text, and no number beyond its limits
        return None
    new = ~numbers.missing
    for extent in confirmed.ranges:
        new &= ~extent.admits(numbers.values)
    if confirmed.ranges and (numbers.values[new] >= _LOWEST_PHONE_NUMBER).any():
        return IDENTIFIER
    return why_identifying(numbers) if new.any() else None


def _column_answers(confirmed: ConfirmedColumn, numbers: Numbers) -> ColumnAnswers:
    finding = confirmed.finding
    if finding.known:
        return ColumnAnswers("feature", finding.name, unit=confirmed.answers.unit)
    label = None if finding.label == numbers.column.source else finding.label
    if not finding.options:
        return ColumnAnswers("feature", ORDINARY, label, finding.unit, "number")
    # An answer gives a value a label, from which the option gets its name.
    labels = [each.label if words.key(each.label) == each.name else each.name for each in finding.options]
    decoded, values = decode(confirmed.entry, finding, numbers), numbers.column.values
    assert values, "only a column of few values is read as a category"
    meanings = {
        values.shown[value]: MISSING if np.isnan(code) else labels[int(code)]
        for value, code, unread in zip(values.of_spelling, decoded.codes, decoded.unread, strict=True)
        if value >= 0 and not unread
    }
    return ColumnAnswers("feature", ORDINARY, label, kind="category", values=meanings)
