"""A finished review, as a reading."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from predictor.clinical.cases import Cases, Ints
from predictor.tables.answers import MISSING, ORDINARY, Answers
from predictor.tables.cells.headers import safe_name
from predictor.tables.cells.units import FACTORS
from predictor.tables.export import OUTCOME
from predictor.tables.matching import comparable
from predictor.tables.meaning.draft import Draft, Study
from predictor.tables.meaning.evidence import Match
from predictor.tables.meaning.measurements import is_known
from predictor.tables.meaning.outcome import TOPIC
from predictor.tables.questions import as_choices
from predictor.tables.reading import ColumnReading, Overlap, Reading

_VALUES_SHOWN = 5_000  # over all ordinary columns


def summarise(study: Study, matches: Sequence[Match]) -> Reading:
    interview, label = study.interview, study.label
    rows = np.flatnonzero(study.kept)
    ignored = {draft.source for draft in study.drafts if draft.ignored_because}
    # Once a column is left out, only the question that did it, or that is about its rows, still matters.
    questions = [
        question
        for question in interview.questions
        if question.column not in ignored
        or question.answer in ("ignore", "leave_out")
        or question.id.startswith("same_patient")
    ]
    settled = not any(question.open and question.id.startswith(f"{TOPIC}:") for question in questions)
    return Reading(
        rows=len(rows),
        rows_in_file=len(study.table),
        label=label.source if label else None,
        counts=_counts(study, label, rows, settled) if label and not label.ignored_because else {},
        columns=tuple(_column(study, draft, rows) for draft in study.drafts),
        questions=tuple(question for question in questions if question.open),
        answered=tuple(question for question in questions if not question.open),
        problems=tuple(interview.problems),
        notes=tuple(interview.notes),
        overlaps=tuple(Overlap(match.dataset, int(study.kept[match.ours].sum())) for match in matches),
        fingerprint=_fingerprint(study, rows),
        signature=study.table.signature,
        answers=_without_values_of(ignored, interview.answers),
        build_cases=lambda: _cases(study, rows),
    )


def _cases(study: Study, rows: Ints) -> Cases:
    assert study.label, "a reading without one has a problem"
    values = np.empty((len(rows), len(study.features)))
    for position, (draft, _) in enumerate(study.features):
        values[:, position] = draft.by_row(rows)
    findings = tuple(finding for _, finding in study.features)
    return Cases(findings, values, study.classes, study.label.by_row(rows).astype(np.int64))


def _counts(study: Study, label: Draft, rows: Ints, settled: bool) -> dict[str, int]:
    if not (settled and study.classes):
        return dict(zip(label.values.shown, label.values.counts, strict=True))
    outcomes = label.by_row(rows)
    counts = np.bincount(outcomes[~np.isnan(outcomes)].astype(np.int64), minlength=len(study.classes))
    return dict(zip(study.classes, counts.tolist(), strict=True))


def _column(study: Study, draft: Draft, rows: Ints) -> ColumnReading:
    source, finding = draft.source, draft.finding
    if draft.ignored_because:
        missing = draft.numbers.rows(draft.numbers.missing)
        name = safe_name(source, ())
        return ColumnReading(source, name, "ignored", missing, source, ignored_because=draft.ignored_because)
    values = draft.by_row(rows)
    recorded = values[~np.isnan(values)]
    column = ColumnReading(source, OUTCOME, "label", len(rows) - len(recorded), source, kind="category")
    if finding:
        column = replace(
            column,
            name=finding.name,
            role="feature",
            label=finding.label,
            unit=finding.unit,
            kind=finding.kind,
            finding=finding.name if is_known(finding) else ORDINARY,
            units=tuple(FACTORS.get(finding.name, ())),
        )
    if column.kind == "number":
        if not len(recorded):
            return column
        extent = {"minimum": recorded.min(), "median": np.median(recorded), "maximum": recorded.max()}
        return replace(column, range={name: float(value) for name, value in extent.items()})
    counts, options = study.value_counts(draft, draft.meanings), draft.options
    shown = counts[: max(5, _VALUES_SHOWN // len(study.drafts))] if column.finding == ORDINARY else counts
    if len(shown) < len(counts):
        options = {name: options[name] for name in (*(each.meaning or MISSING for each in shown), MISSING)}
    return replace(column, values=shown, more_values=len(counts) - len(shown), options=as_choices(options))


def _fingerprint(study: Study, rows: Ints) -> str:
    """The same whatever the format, the spelling of values and headers, and the order of the columns."""

    def digest(draft: Draft, *names: str) -> str:
        hashed = hashlib.sha256(json.dumps(names).encode())
        hashed.update(
            comparable(draft.coded.round(9))[draft.column.codes[rows]].astype("<f8", copy=False).data
        )
        return hashed.hexdigest()

    digests = sorted(
        digest(draft, finding.name if is_known(finding) else "", *(option.name for option in finding.options))
        for draft, finding in study.features
    )
    if study.label:
        digests.append(digest(study.label, *(name.casefold() for name in study.classes)))
    return hashlib.sha256("".join(digests).encode()).hexdigest()


def _without_values_of(ignored: set[str], answers: Answers) -> Answers:
    return replace(
        answers,
        columns={
            source: replace(said, values={}) if source in ignored else said
            for source, said in answers.columns.items()
        },
        replies={
            id: reply
            for id, reply in answers.replies.items()
            if isinstance(reply, str) or id.partition(":")[2] not in ignored
        },
    )
