"""Turns a review's state into its result: the reading, the proposed codebook and the cases."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from predictor.clinical.cases import Cases, Ints
from predictor.clinical.row_hashes import comparable
from predictor.tables.cells.headers import safe_name
from predictor.tables.codebook.record import MISSING, Codebook
from predictor.tables.export import OUTCOME
from predictor.tables.problems import Problem, Refusal
from predictor.tables.review.answers import ORDINARY, Answers, Reply
from predictor.tables.review.identifiers import IDENTIFIER
from predictor.tables.review.outcome import TOPIC
from predictor.tables.review.reading import ColumnReading, Overlap, Range, Reading, as_choices
from predictor.tables.review.state import ColumnState, ReviewState
from predictor.tables.review.stored_patients import OverlapSearch

_VALUES_SHOWN = 5_000  # over all ordinary columns
_MOST_CODES = 6  # different numbers in an ordinary column that may be a known category's codes


@dataclass(frozen=True)
class Review:
    reading: Reading
    answers: Answers  # those given, with those carried over from earlier exports
    codebook: Codebook  # a proposal, until the reading is ready
    build_cases: Callable[[], Cases]

    def cases(self) -> Cases:
        """Builds the cases. Raises Refusal while a question is open or a problem remains."""
        if not self.reading.ready:
            unanswered = (Problem(None, each.column, each.message) for each in self.reading.questions)
            raise Refusal([*self.reading.problems, *unanswered])
        return self.build_cases()

    def proposed_answers(self) -> Answers:
        """Returns the answers so far, with every open question's proposal as its reply."""
        replies: dict[str, Reply] = dict(self.answers.replies)
        for question in self.reading.questions:
            if proposed := question.proposed:
                before = replies.get(question.id, {})
                if not (isinstance(proposed, str) or isinstance(before, str)):
                    proposed = {**proposed, **before}  # the values that are answered stay so
                replies[question.id] = proposed
        return replace(self.answers, replies=replies)


def summarise(state: ReviewState, search: OverlapSearch) -> Review:
    label = state.label if state.classes else None
    rows = np.flatnonzero(state.kept)
    tested, untested = rows[~state.untested[rows]], rows[state.untested[rows]]
    ignored = [column.source for column in state.columns if column.ignored_because]
    # Once a column is left out, only the question that did it, or that is about its rows, still matters.
    questions = [
        each
        for each in state.questions
        if each.column not in ignored
        or each.answer in ("ignore", "leave_out")
        or each.topic in ("same_patient", "identifier")
    ]
    settled = not any(question.open and question.topic == TOPIC for question in questions)
    shared = {name: int((found.repeated & state.kept).sum()) for name, found in search.found.items()}
    reading = Reading(
        rows=len(tested),
        untested=len(untested),
        rows_in_file=len(state.table),
        label=state.label.source if state.label else None,
        counts=_counts(state, label, rows, settled) if label else {},
        event=state.classes[1] if len(state.classes) == 2 else None,
        columns=tuple(_column(state, column, rows) for column in state.columns),
        questions=tuple(question for question in questions if question.open),
        answered=tuple(question for question in questions if not question.open),
        problems=tuple(state.problems),
        notes=tuple(state.notes),
        compared=tuple(shared),
        overlaps=tuple(Overlap(name, count) for name, count in shared.items() if count),
        undetermined=tuple(name for name, found in search.found.items() if not found.certain),
        fingerprint=_fingerprint(state, label, rows),
        signature=state.table.signature,
    )
    entries = tuple(column.entry for column, _ in state.features)
    identifiers = tuple(column.source for column in state.columns if column.ignored_because == IDENTIFIER)
    outcome = label.entry if label else None
    codebook = Codebook(entries, outcome, tuple(ignored), state.table.encoding, state.repeated, identifiers)

    def build_cases() -> Cases:
        cases = state.cases(state.features, tested)
        return (
            replace(cases, untested=state.cases(state.features, untested).values) if len(untested) else cases
        )

    return Review(reading, state.answers, codebook, build_cases)


def _counts(state: ReviewState, label: ColumnState, rows: Ints, settled: bool) -> dict[str, int]:
    if not settled:
        return dict(zip(label.values.shown, label.values.counts, strict=True))
    outcomes = label.by_row(rows)
    counts = np.bincount(outcomes[~np.isnan(outcomes)].astype(np.int64), minlength=len(state.classes))
    return dict(zip(state.classes, counts.tolist(), strict=True))


def _column(state: ReviewState, column: ColumnState, rows: Ints) -> ColumnReading:
    source, finding = column.source, column.finding
    if column.ignored_because or not finding:
        missing, name = column.numbers.rows(column.numbers.missing), safe_name(source, ())
        return ColumnReading(source, name, "ignored", missing, source, ignored_because=column.ignored_because)
    values = column.by_row(rows)
    recorded = values[~np.isnan(values)]
    unexplained = column.numbers.rows(column.decoded.faulty["unreadable"]) if finding.options else 0
    missing = max(0, len(rows) - len(recorded) - unexplained)
    read = ColumnReading(source, OUTCOME, "label", missing, source, kind="category")
    if column is not state.label:
        read = replace(
            read,
            name=finding.name,
            role="feature",
            label=finding.label,
            unit=finding.unit,
            kind=finding.kind,
            finding=finding.name if finding.known else ORDINARY,
            units=tuple(finding.factors) if finding.known and finding.unit else (),
        )
    if read.kind == "number":
        extent = (recorded.min(), np.median(recorded), recorded.max()) if len(recorded) else ()
        few = not finding.known and len(column.column.spellings) <= 2 * _MOST_CODES
        codes = state.value_counts(column, {}) if few and len(column.values.keys) <= _MOST_CODES else ()
        return replace(read, range=Range(*map(float, extent)) if extent else None, values=codes)
    counts, options = state.value_counts(column, column.entry.meanings), column.options
    shown = counts[: max(5, _VALUES_SHOWN // len(state.columns))] if read.finding == ORDINARY else counts
    if len(shown) < len(counts):
        options = {name: options[name] for name in (*(each.meaning or MISSING for each in shown), MISSING)}
    return replace(read, values=shown, more_values=len(counts) - len(shown), options=as_choices(options))


def _fingerprint(state: ReviewState, label: ColumnState | None, rows: Ints) -> str:
    """Hashes the rows as they are read, whatever the file's format, spellings and order of columns."""

    def digest(column: ColumnState, *names: str) -> str:
        hashed = hashlib.sha256(json.dumps(names).encode())
        codes = column.decoded.codes.round(9)
        if column.options and (unsettled := column.decoded.faulty["unreadable"]).any() and len(names) > 1:
            codes[unsettled] = -1 - column.values.of_spelling[unsettled]  # each stands for itself meanwhile
        hashed.update(comparable(codes)[column.column.codes[rows]].astype("<f8", copy=False).data)
        return hashed.hexdigest()

    digests = sorted(
        digest(column, finding.name if finding.known else "", *(option.name for option in finding.options))
        for column, finding in state.features
    )
    digests += [digest(label, *(name.casefold() for name in state.classes))] if label else []
    return hashlib.sha256("".join(digests).encode()).hexdigest()
