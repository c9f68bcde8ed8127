"""From a table and the admin's answers to a reading."""

from collections.abc import Sequence

import numpy as np

from predictor.clinical.cases import Cases
from predictor.tables.answers import Answers, ColumnAnswers, InvalidAnswers
from predictor.tables.cells.numerals import read_numbers
from predictor.tables.meaning import codings, leaks
from predictor.tables.meaning.draft import Draft, Study
from predictor.tables.meaning.evidence import find_matches
from predictor.tables.meaning.ordinary import define_ordinary
from predictor.tables.meaning.outcome import read_outcome
from predictor.tables.meaning.quantities import read_quantities
from predictor.tables.meaning.repeats import question_repeats
from predictor.tables.meaning.roles import ask_about_order, assign_roles
from predictor.tables.meaning.summary import summarise
from predictor.tables.problems import Problem
from predictor.tables.questions import TOPICS, Interview
from predictor.tables.reading import Reading
from predictor.tables.table import Table


def review(table: Table, answers: Answers, stored: Sequence[tuple[str, Cases]] = ()) -> Reading:
    """`stored` is each confirmed dataset's name and cases. Raises InvalidAnswers."""
    _check_names(table, answers)
    interview = Interview(answers, notes=list(table.notes), problems=list(table.damaged.values()))
    drafts = [
        Draft(read_numbers(each), answers.columns.get(each.source, ColumnAnswers())) for each in table.columns
    ]
    study = Study(table, interview, drafts)
    by_order = assign_roles(study)
    define_ordinary(study)
    read_quantities(study)
    codings.read_plain_words(study)
    matches = find_matches(study, stored)
    if by_order and (not matches or "order" in answers.replies):
        ask_about_order(study)
    if study.label:
        read_outcome(study, study.label, matches)
    codings.settle_codings(study, matches)
    leaks.question_predicted_heart_rate(study)
    if study.label and study.classes:
        leaks.question_directions(study)
        leaks.question_leaks(study, study.label)
        question_repeats(study, study.label)
        outcomes = study.label.by_row()[study.kept]
        if len(np.unique(outcomes[~np.isnan(outcomes)])) < 2:
            message = "A model needs patients with at least two different outcomes."
            interview.problems.append(Problem(None, study.label.source, message))
    if not study.features:
        interview.problems.append(Problem(None, None, "No column is left to learn from."))
    return summarise(study, matches)


def _check_names(table: Table, answers: Answers) -> None:
    sources = {column.source for column in table.columns}
    for source in answers.columns:
        if source not in sources:
            raise InvalidAnswers(f"columns.{source}", "The file has no such column.")
    # A reply to a question that other answers have since made needless is harmless.
    for id in answers.replies:
        topic, _, source = id.partition(":")
        if topic not in TOPICS or (source and source not in sources):
            raise InvalidAnswers(f"replies.{id}", "There is no such question.")
