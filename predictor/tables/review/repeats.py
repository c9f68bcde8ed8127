"""Finds patients who are in several rows, on whom cross-validation would test a model that has seen them."""

import math

import numpy as np

from predictor.clinical.cases import Bools, Ints
from predictor.clinical.row_hashes import row_hashes
from predictor.tables.cells.headers import identifies_records
from predictor.tables.overlap import beyond_chance, chance_of_agreement
from predictor.tables.problems import counted, on_lines
from predictor.tables.review.identifiers import IDENTIFIER
from predictor.tables.review.state import ColumnState, ReviewState

_FEWEST_RETURNS = 5
_YEARS_BETWEEN_VISITS = 3
_DIFFERENT = {"keep": "They are different patients"}
_WHY = "A model that is tested on patients it has already seen looks better than it is."


def ask_about_duplicates(state: ReviewState, label: ColumnState) -> None:
    rows = np.flatnonzero(state.kept & ~np.isnan(label.by_row()))
    untested = np.flatnonzero(state.kept & state.untested)
    if not len(rows):
        return
    columns = [label, *(column for column, _ in state.features)]

    def copies_among(rows: Ints) -> Bools:
        return _duplicated(state, rows, row_hashes((column.by_row(rows) for column in columns), len(rows)))

    # Only the cases are judged. Untested patients have so few findings that many are alike by chance.
    copies = copies_among(rows)
    if count := int(copies.sum()):
        found = f"The same as an earlier row in every column used: {counted(count, 'row')}"
        found += f" of {len(rows):,}, repeated on {on_lines(state.table.lines[copies])}."
        chances = [chance_of_agreement(column.by_row(state.sample)) for column in columns]
        # Findings go together, so in a coarse table strangers are alike far more often than this.
        if beyond_chance(count, len(rows) ** 2 / 2 * math.prod(chances)):
            share, fine = count / len(rows), sum(chance < 0.1 for chance in chances) >= 3
            choices = {"drop": "They are copies: keep one of each"} | _DIFFERENT
            proposed = "drop" if share >= (0.01 if fine else 0.3) else "keep"
            if state.choose("repeats", None, f"{found} {_WHY}", choices, proposed) == "drop":
                state.leave_out(copies | copies_among(untested), None, "for repeating an earlier one")
        else:
            state.note(None, f"{found} Chance can explain that many, so they are kept.")
    named = [each for each in state.columns if each.ignored_because and identifies_records(each.source)]
    unnamed = [each for each in state.columns if each.ignored_because == IDENTIFIER and each not in named]
    rows = np.concatenate([rows[~copies[rows]], untested[state.kept[untested]]])
    any(_ask_about_shared_identifier(state, column, rows) for column in named + unnamed)


def _ask_about_shared_identifier(state: ReviewState, column: ColumnState, rows: Ints) -> bool:
    """Asks about rows that share this column's identifier, if any do. Returns whether it asked."""
    rows = rows[~column.numbers.missing[column.column.codes[rows]]]
    numbers: np.ndarray = column.numbers.values
    spellings = column.column.spellings
    if column.numbers.share < 1:
        numbers = np.fromiter(map(hash, map(str.strip, spellings.tolist())), np.int64, len(spellings))
    keys = numbers[column.column.codes[rows]]
    again = _duplicated(state, rows, keys)
    # An identifier that most rows share is a ward's or a site's.
    if not 0 < again.sum() < 0.8 * len(rows):
        return False
    if not identifies_records(column.source) and not _ages_agree(state, rows, keys):
        return False
    message = (
        f"The same identifier as an earlier row, with other findings: {counted(int(again.sum()), 'row')}, on "
        f"{on_lines(state.table.lines[again])}. {_WHY}"
    )
    choices = {which: f"Keep each patient's {which} row" for which in ("first", "last")} | _DIFFERENT
    reply = state.choose("same_patient", column.source, message, choices, "first")
    if reply in ("first", "last"):
        # A patient's row with an outcome counts before any without one.
        order = np.lexsort((rows if reply == "first" else -rows, state.untested[rows]))
        extra = _duplicated(state, rows[order], keys[order])
        state.leave_out(extra, column.source, "for being a patient who has another row")
    return True


def _ages_agree(state: ReviewState, rows: Ints, keys: np.ndarray) -> bool:
    """Returns whether rows with one key are of one age, as a patient's visits are and a doctor's are not."""
    age = next((column for column, finding in state.features if finding.name == "age"), None)
    if age is None:
        return False
    order = np.argsort(keys, kind="stable")
    gaps = np.abs(np.diff(age.by_row(rows[order])))[keys[order][1:] == keys[order][:-1]]
    return len(gaps) >= _FEWEST_RETURNS and bool((gaps <= _YEARS_BETWEEN_VISITS).mean() > 0.8)


def _duplicated(state: ReviewState, rows: Ints, keys: np.ndarray) -> Bools:
    """Marks those of `rows` whose key an earlier one of them has."""
    later = np.zeros(len(state.table), dtype=bool)
    later[rows] = True
    later[rows[np.unique(keys, return_index=True)[1]]] = False
    return later
