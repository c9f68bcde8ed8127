"""From a file of patients to a file of results, alike for a batch and for `predict`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TypedDict

import numpy as np

from predictor import tables
from predictor.clinical.cases import Bools, Floats
from predictor.models import Dataset
from predictor.services import codebooks, received_files, scoring
from predictor.services.answer_types import PatientResult
from predictor.services.serving import LoadedVersion
from predictor.tables.codebook.decoding import HOW_TO_CONFIRM, misfits
from predictor.tables.export import csv_bytes
from predictor.tables.problems import Problem, Refusal
from predictor.tables.row_reports import RowReport, RowReports

_ROWS_AT_A_TIME = 20_000
_SHARE_READING = 0.3  # of the whole time, for the progress bar
_GUIDELINE_COLUMNS = ("guideline_likelihood", "guideline_band", "guideline_next_step")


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
) -> ScoredFile:
    """Writes nothing. Raises Invalid where no row can be trusted, or the user has to choose a codebook."""
    bearing = scoring.bearing(model)
    chosen = _read(model, content, codebook, bearing, lambda share: on_progress(_SHARE_READING * share))
    decoded = chosen.decoded
    reports, patients, lines = RowReports(decoded, bearing), decoded.values(), decoded.table.lines
    unscored = reports.faulty | scoring.unscorable(scoring.used(model, patients))
    layout = _ResultColumns(model, has_reference=reports.reference is not None)

    def rows() -> Iterator[Sequence[object]]:
        for start in range(0, len(lines), _ROWS_AT_A_TIME):
            on_progress(_SHARE_READING + (1 - _SHARE_READING) * start / len(lines))
            stop = min(start + _ROWS_AT_A_TIME, len(lines))
            scored = results_where(model, patients[start:stop], ~unscored[start:stop])
            yield from map(layout.cells, lines[start:stop].tolist(), reports.between(start, stop), scored)

    notes = [chosen.note, *decoded.notes, *reports.by_column()]
    summary = BatchSummary(
        rows=len(lines),
        unscored=int(unscored.sum()),
        ignored_columns=[column.source for column in reports.unused],
        notes=[str(note) for note in notes if note],
    )
    return ScoredFile(csv_bytes(layout.header, rows()), summary, chosen.dataset)


def results_where(model: LoadedVersion, patients: Floats, wanted: Bools) -> list[PatientResult | None]:
    """One for each patient, and None for those who are not wanted."""
    results: list[PatientResult | None] = [None] * len(patients)
    if wanted.any():
        scores = model.stored.classifier.score(scoring.used(model, patients[wanted]))
        found = scoring.results(model, patients[wanted], scores)
        for row, result in zip(np.flatnonzero(wanted).tolist(), found, strict=True):
            results[row] = result
    return results


def holds_numbers(header: str) -> bool:
    """Whether a column of the results does."""
    return header in ("line", "low", "high", "guideline_likelihood") or header.startswith("probability")


def _read(
    model: LoadedVersion,
    content: bytes,
    codebook: Dataset | None,
    bearing: set[str],
    on_progress: Callable[[float], None],
) -> codebooks.Chosen:
    read = cache(lambda encoding: tables.read_table(content, on_progress, encoding=encoding, every_row=True))
    findings = list(model.accepted.values())
    try:
        chosen = codebooks.choose(read=read, findings=findings, dataset=codebook)
        if unknown := {name: each for name, each in misfits(chosen.decoded).items() if name in bearing}:
            advice = f"{HOW_TO_CONFIRM} {codebooks.suggestion(read, findings, set(unknown))}".rstrip()
            raise Refusal([*unknown.values(), Problem(None, None, advice)])
    except Refusal as refusal:
        raise received_files.refused(refusal) from refusal
    return chosen


class _ResultColumns:
    def __init__(self, model: LoadedVersion, *, has_reference: bool) -> None:
        self._has_reference = has_reference
        self._coronary = model.outcome.coronary
        # Another outcome's `probability` is of its likeliest class, so it alone cannot rank the risk.
        self._classes = () if self._coronary else model.outcome.classes
        figures = (
            "diagnosis",
            "probability",
            "low",
            "high",
            *(f"probability of {name}" for name in self._classes),
        )
        self._no_figures = ("",) * len(figures)
        self.header = (
            "line",
            *["reference"] * has_reference,
            *figures,
            "missing",
            "warnings",
            "error",
            "not_used",
            *_GUIDELINE_COLUMNS * self._coronary,
        )

    def cells(self, line: int, report: RowReport, result: PatientResult | None) -> list[object]:
        cells: list[object] = [line, report.reference] if self._has_reference else [line]
        if result:
            warnings = [report.warning, *(each["message"] for each in scoring.worth_reading(result))]
            cells += (result["diagnosis"], result["probability"], *result["interval"])
            cells += [result["probabilities"][name] for name in self._classes]
            cells += (" ".join(result["missing"]), " ".join(warnings).lstrip(), "", report.not_used)
        else:
            cells += (*self._no_figures, "", report.warning, report.error or scoring.NO_FINDING, "")
        if result and (guideline := result["guideline"]):
            cells += (guideline["likelihood"], guideline["band"], guideline["next_step"])
        elif self._coronary:
            cells += [""] * len(_GUIDELINE_COLUMNS)
        return cells
