"""One patient in several rows, which lets cross-validation test a model on patients that it has seen."""

import math

import numpy as np

from predictor.clinical.cases import Bools, Ints
from predictor.tables.cells.personal import IDENTIFIER, identifies_records
from predictor.tables.matching import agreement, beyond_chance, row_keys
from predictor.tables.meaning.draft import Draft, Study
from predictor.tables.problems import counted, on_lines

_WHY = "A model that is tested on patients it has already seen looks better than it is."


def question_repeats(study: Study, label: Draft) -> None:
    rows = np.flatnonzero(study.kept & ~np.isnan(label.by_row()))
    if not len(rows):
        return
    drafts = [label, *(draft for draft, _ in study.features)]
    copies = _later(study, rows, row_keys(draft.by_row(rows) for draft in drafts))
    if count := int(copies.sum()):
        found = f"The same as an earlier row in every column used: {counted(count, 'row')}"
        found += f" of {len(rows):,}, repeated on {on_lines(study.table.lines[copies])}."
        chances = [agreement(draft.by_row(study.sample)) for draft in drafts]
        # Findings go together, so in a coarse table strangers are alike far more often than this.
        if beyond_chance(count, len(rows) ** 2 / 2 * math.prod(chances)):
            share, fine = count / len(rows), sum(chance < 0.1 for chance in chances) >= 3
            choices = {"drop": "They are copies: keep one of each", "keep": "They are different patients"}
            proposed = "drop" if share >= (0.01 if fine else 0.3) else "keep"
            if study.interview.choose("repeats", None, f"{found} {_WHY}", choices, proposed) == "drop":
                study.leave_out(copies, None, "for repeating an earlier one")
        else:
            study.interview.note(None, f"{found} Chance can explain that many, so they are kept.")
    for draft in study.drafts:
        if draft.ignored_because == IDENTIFIER and identifies_records(draft.source):
            _question_identifier(study, draft, rows[~copies[rows]])


def _question_identifier(study: Study, draft: Draft, rows: Ints) -> None:
    rows = rows[~draft.numbers.missing[draft.column.codes[rows]]]
    spellings = draft.column.spellings
    hashes = np.fromiter(map(hash, map(str.strip, spellings.tolist())), np.int64, len(spellings))
    keys = hashes[draft.column.codes[rows]]
    again = _later(study, rows, keys)
    # An identifier that most rows share is a ward's or a site's.
    if not 0 < again.sum() < 0.8 * len(rows):
        return
    message = (
        f"The same identifier as an earlier row, with other findings: {counted(int(again.sum()), 'row')}, on "
        f"{on_lines(study.table.lines[again])}. {_WHY}"
    )
    choices = {
        "first": "Keep each patient's first row",
        "last": "Keep each patient's last row",
        "keep": "They are different patients",
    }
    reply = study.interview.choose("same_patient", draft.source, message, choices, "first")
    if reply in ("first", "last"):
        extra = again if reply == "first" else _later(study, rows[::-1], keys[::-1])
        study.leave_out(extra, draft.source, "for being a patient who has another row")


def _later(study: Study, rows: Ints, keys: np.ndarray) -> Bools:
    """Those of `rows` whose key has come before."""
    later = np.zeros(len(study.table), dtype=bool)
    later[rows] = True
    later[rows[np.unique(keys, return_index=True)[1]]] = False
    return later
