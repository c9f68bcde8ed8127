"""Scores a file of patients and writes the file of results, for a batch and for `predict`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from predictor.clinical import guideline
from predictor.clinical.cases import Bools, Floats
from predictor.learning.cohorts import Decisions
from predictor.models import Dataset
from predictor.services.assessment import scoring
from predictor.services.assessment.warnings import warnings
from predictor.services.datasets import codebooks, received_files
from predictor.services.versions.serving import LoadedVersion
from predictor.tables.codebook.mismatches import HOW_TO_CONFIRM
from predictor.tables.export import csv_bytes
from predictor.tables.formats.files import read_table
from predictor.tables.problems import Refusal
from predictor.tables.row_reports import ReportColumns, RowReports, by_pattern
from predictor.tables.table import Table

_ROWS_AT_A_TIME = 20_000
_SHARE_READING = 0.3  # of the whole time, for the progress bar
_CORONARY_HEADERS = (
    "guideline_likelihood",
    "guideline_band",
    "guideline_next_step",
    "advice",
    "advice_text",
    "urgency",
)


class BatchSummary(TypedDict):
    rows: int
    unscored: int
    ignored_columns: list[str]  # the headers of those that play no part in a result
    notes: list[str]  # on how the file was read, and on each column that stopped rows from being scored


@dataclass(frozen=True)
class ScoredFile:
    csv: bytes
    summary: BatchSummary
    codebook: Dataset | None  # None if the file was read by its names


def score(
    model: LoadedVersion,
    content: bytes,
    codebook: Dataset | None = None,
    on_progress: Callable[[float], None] = lambda share: None,
    table: Table | None = None,  # of `content`, if it has been read already
) -> ScoredFile:
    """Scores a file, and stores nothing. Raises Invalid if it is no table, or its codebook must be chosen."""

    @cache
    def read(encoding: str) -> Table:
        return table or read_table(
            content, lambda share: on_progress(_SHARE_READING * share), encoding=encoding, every_row=True
        )

    used, findings = scoring.input_names(model), list(model.accepted.values())
    try:
        unused = model.accepted.keys() - used
        chosen = codebooks.choose(read=read, findings=findings, unused=unused, dataset=codebook)
    except Refusal as refusal:
        raise received_files.refused(refusal) from refusal
    mismatches = {name: mismatch for name, mismatch in chosen.mismatches.items() if name in used}
    decoded = chosen.decoded
    reports = RowReports(decoded, used, mismatches, chosen.identifiers)
    patients, lines = decoded.values(), decoded.table.lines
    refusals = np.full(len(patients), "", dtype=object)
    for row, error in scoring.refusals(model, patients):
        refusals[row] = error.message
    scorable = ~reports.faulty & (refusals == "")
    header = _header(model, has_reference=reports.reference is not None)

    def rows() -> Iterator[Sequence[object]]:
        for start in range(0, len(lines), _ROWS_AT_A_TIME):
            on_progress(_SHARE_READING + (1 - _SHARE_READING) * start / len(lines))
            part = slice(start, min(start + _ROWS_AT_A_TIME, len(lines)))
            columns = _columns(
                model, patients[part], scorable[part], refusals[part].tolist(), reports.of(part)
            )
            columns["line"] = lines[part].tolist()
            blank = [""] * len(columns["line"])
            yield from zip(*(columns.get(name, blank) for name in header), strict=True)

    notes = [chosen.note, *(mismatch.problem for mismatch in mismatches.values())]
    if mismatches:
        notes.append(f"{HOW_TO_CONFIRM} {codebooks.suggestion(read, findings, set(mismatches))}".rstrip())
    summary = BatchSummary(
        rows=len(lines),
        unscored=int((~scorable).sum()),
        ignored_columns=[column.source for column in reports.unused],
        notes=[str(note) for note in (*notes, *decoded.notes, *reports.by_column()) if note],
    )
    return ScoredFile(csv_bytes(header, rows()), summary, chosen.dataset)


def holds_numbers(header: str) -> bool:
    """Tells whether the results' column with this header holds numbers."""
    return header in ("line", "low", "high", "guideline_likelihood") or header.startswith("probability")


def _header(model: LoadedVersion, *, has_reference: bool) -> list[str]:
    coronary = model.outcome.coronary
    # Another outcome's `probability` is of its likeliest class, so it alone cannot rank the risk.
    classes = () if coronary else model.outcome.classes
    return [
        "line",
        *(["reference"] if has_reference else []),
        *("diagnosis", "probability", "low", "high"),
        *(f"probability of {name}" for name in classes),
        *("missing", "warnings", "error", "not_used"),
        *(_CORONARY_HEADERS if coronary else ()),
    ]


def _columns(
    model: LoadedVersion, patients: Floats, scorable: Bools, refusals: list[str], report: ReportColumns
) -> dict[str, Sequence[object]]:
    """Returns the results' cells by header. A dictionary for each row, as in REST, takes twice as long."""
    columns: dict[str, Sequence[object]] = {}
    for name, cells in _results(model, patients[scorable]) if scorable.any() else ():
        spread = np.full(len(patients), "", dtype=object)
        spread[scorable] = cells
        columns[name] = spread.tolist()
    both = zip(report.warnings, columns.get("warnings", [""] * len(patients)), strict=True)
    return columns | {
        "reference": report.references,
        "warnings": [f"{cells} {result}".rstrip() if cells else result for cells, result in both],
        "error": [error or refusal for error, refusal in zip(report.errors, refusals, strict=True)],
        "not_used": report.not_used,
    }


def _results(model: LoadedVersion, patients: Floats) -> Iterator[tuple[str, Sequence[object]]]:
    """Yields the header of each column of results, with a cell for each patient."""
    results, outcome = model.scorer.score(patients), model.outcome
    scores, decisions = results.scores, results.decisions
    reported = np.arange(len(patients)), results.reported
    applies = decisions.estimate_applies if decisions else np.ones(len(patients), bool)
    yield "diagnosis", np.array(outcome.diagnoses, dtype=object)[results.diagnoses].tolist()
    for name, figures in (("probability", scores.probabilities), ("low", scores.low), ("high", scores.high)):
        yield name, _only(applies, figures[reported])
    for at, name in enumerate(() if decisions else outcome.classes):
        yield f"probability of {name}", scores.probabilities[:, at].tolist()
    yield "missing", by_pattern(model.version.features, np.isnan(model.scorer.own(patients)), " ".join)
    messages, warned = zip(
        *(
            (warning["message"], rows)
            for warning, rows in warnings(model, patients, results)
            if warning["code"] != "not_used"  # that has a column of its own
        ),
        strict=True,
    )
    yield "warnings", by_pattern(messages, np.column_stack(warned), " ".join)
    if decisions:
        yield from _decisions(decisions)


def _decisions(decisions: Decisions) -> Iterator[tuple[str, Sequence[object]]]:
    advice, likelihoods = list(decisions.advice()), decisions.cohort.likelihoods()
    texts, shown = [each["text"] for each in advice], likelihoods.given & decisions.estimate_applies
    yield "advice", [each["code"] for each in advice]
    yield "advice_text", texts
    yield "urgency", [each["urgency"] for each in advice]
    yield "guideline_likelihood", _only(shown, likelihoods.high)
    yield "guideline_band", _only(shown, np.array(guideline.BANDS, dtype=object)[likelihoods.bands])
    yield "guideline_next_step", _only(likelihoods.given, np.array(texts, dtype=object))


def _only(shown: Bools, cells: NDArray) -> list[object]:
    """Returns the cells, with those that are not shown left empty."""
    return np.where(shown, cells.astype(object), "").tolist()
