"""Runs the steps of a review in order, from a table and the admin's answers to the finished review."""

from collections.abc import Sequence

import numpy as np

from predictor.clinical.patients import STABLE
from predictor.tables.cells.numerals import read_numbers
from predictor.tables.codebook.record import Repeated
from predictor.tables.codebook.redcap import is_bookkeeping, join_records
from predictor.tables.formats.footer import subtotal_rows
from predictor.tables.limits import ENCODINGS
from predictor.tables.problems import Problem, counted, listed, on_lines, quoted
from predictor.tables.review import codings, leaks, ordinary_columns, roles
from predictor.tables.review.answers import Answers, ColumnAnswers
from predictor.tables.review.changes import ask_about_changes
from predictor.tables.review.outcome import read_outcome
from predictor.tables.review.precedent import ConfirmedFile, Precedent
from predictor.tables.review.quantities import read_quantities
from predictor.tables.review.repeats import ask_about_duplicates
from predictor.tables.review.state import ColumnState, ReviewState
from predictor.tables.review.stored_patients import OverlapSearch, StoredDataset
from predictor.tables.review.summary import Review, summarise
from predictor.tables.table import Table


def review_table(
    table: Table,
    answers: Answers,
    stored: Sequence[StoredDataset] = (),
    earlier: Sequence[ConfirmedFile] = (),
) -> Review:
    """Proposes a codebook for a table, with the questions that remain. Raises InvalidAnswers.

    `stored` are the datasets to search for the same patients, the likeliest first. `earlier` are the
    confirmed exports from the same source, the best match first.
    """
    answers.check_names(table)
    state = _start(table, answers, Precedent(table, earlier))
    if table.encoding:
        _ask_about_encoding(state)
    _ask_about_subtotals(state)
    roles.assign_roles(state)
    ordinary_columns.define(state)
    read_quantities(state)
    codings.read_plain_words(state)
    search = OverlapSearch(state, stored)
    if state.label:
        read_outcome(state, state.label, search.matches)
    codings.settle_codings(state, search.matches)
    leaks.ask_about_predicted_heart_rate(state)
    leaks.ask_about_directions(state)
    ask_about_changes(state)
    if state.label and state.classes:
        leaks.ask_about_leaks(state, state.label)
        ask_about_duplicates(state, state.label)
        outcomes = state.label.by_row()[state.kept]
        # In a small clinic, all of one quarter's few angiograms may have the same result.
        fewest = 1 if state.precedent.outcome and state.answers.coronary else 2
        if len(np.unique(outcomes[~np.isnan(outcomes)])) < fewest:
            message = "A model needs patients with at least two different outcomes."
            state.problems.append(Problem(None, state.label.source, message))
    _note_patients_who_are_not_stable(state)
    ordinary_columns.ask_which_to_keep(state)
    if not state.features:
        state.problems.append(Problem(None, None, "No column is left to learn from."))
    search.finish()
    return summarise(state, search)


def accepting_proposals(
    table: Table,
    answers: Answers,
    stored: Sequence[StoredDataset] = (),
    earlier: Sequence[ConfirmedFile] = (),
) -> Review:
    """Reviews a table, answering every question that has a proposal with that proposal."""
    review = review_table(table, answers, stored, earlier)
    # One answer can raise the next question, as the outcome's column raises that of its values.
    while (proposed := review.proposed_answers()) != review.answers:
        before, review = review, review_table(table, proposed, stored, earlier)
        if review.reading.questions == before.reading.questions:
            break
    return review


def _start(table: Table, answers: Answers, precedent: Precedent) -> ReviewState:
    """Joins each REDCap patient's rows, and fills in the answers from the earlier exports."""
    replies = {**precedent.replies, **answers.replies}
    repeated: Repeated = "last" if replies.get("repeated_forms") == "last" else "first"
    joined = join_records(table, repeated, ())
    numbers = [read_numbers(column) for column in joined.columns]
    answers = answers.filled_in_from(precedent.answers_for(numbers))
    columns = [
        ColumnState(each, answers.columns.get(each.column.source, ColumnAnswers())) for each in numbers
    ]
    state = ReviewState(
        joined, answers, columns, precedent, notes=list(joined.notes), problems=[*table.damaged.values()]
    )
    if len(joined) == len(table):
        return state
    findings = {column.source for column in table.columns if not is_bookkeeping(column.source)}
    if not (several := join_records(table, None, findings).damaged):
        return state
    which = listed(sorted({quoted(each.column or "") for each in several.values()}))
    message = (
        f"The rows of {counted(len(several), 'patient')} give different values, as of {which}. Which count?"
    )
    state.choose("repeated_forms", None, message, {"first": "The first", "last": "The last"}, "first")
    state.repeated = repeated
    return state


def _ask_about_subtotals(state: ReviewState) -> None:
    if not (rows := subtotal_rows(state.table)):
        return
    where = on_lines(state.table.lines[rows])
    message = f"{counted(len(rows), 'row')} labelled like a total or an average: {where}."
    choices = {"leave_out": "Leave them out", "keep": "They are patients"}
    if state.choose("subtotals", None, message, choices, "leave_out") == "leave_out":
        state.leave_out(np.isin(np.arange(len(state.table)), rows), None, "as totals or averages")


def _note_patients_who_are_not_stable(state: ReviewState) -> None:
    """Tells the admin why a coronary model will have fewer cases than the file has rows."""
    column = next((column for column, finding in state.features if finding.name == "presentation"), None)
    if column and state.seems_coronary and (rows := state.kept & (column.by_row() > STABLE)).any():
        lines = state.table.lines[rows]
        message = (
            f"The presentation is not stable in {counted(len(lines), 'row')}: {on_lines(lines)}. "
            "They are stored, but a coronary model is neither trained nor tested on them."
        )
        state.note(column.source, message)


def _ask_about_encoding(state: ReviewState) -> None:
    table = state.table
    headers = sorted((column.source for column in table.columns), key=str.isascii)
    message = (
        f"The file is not in Unicode, so its letters are a guess. Its headers read: "
        f"{listed([quoted(header) for header in headers], 8)}. If any look wrong, here or among the values "
        "below, choose the encoding that it was saved in."
    )
    # Where every header has other letters, nothing is left to show that the guess is right.
    proposed = table.encoding if headers[-1].isascii() else None
    state.choose("encoding", None, message, {table.encoding: table.encoding} | ENCODINGS, proposed)
