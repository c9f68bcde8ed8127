"""A dataset's cases and a test's scores are exported as audited CSV. The column `case` joins them."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from predictor.clinical import diagnosis
from predictor.clinical.cases import Floats, Ints
from predictor.learning.cohorts import Cohort
from predictor.models import Dataset, ExternalTest, User
from predictor.services import audit
from predictor.services.audit import Action
from predictor.services.datasets import datasets
from predictor.services.evaluation import external_tests
from predictor.services.evaluation.patient_scores import PatientScores
from predictor.tables.export import OUTCOME, csv_stream

CASE = "case"
ROWS_AT_A_TIME = 5000

# A column's heading, its codes by row, and what turns a code into a cell.
Column = tuple[str, Floats | Ints, Callable[[float], object]]


def dataset_cases(*, user: User, dataset: Dataset) -> Iterator[bytes]:
    """Exports a dataset in the product's own names and units, less any column that may identify a patient.

    Untested patients follow the cases, with no case number and no outcome.
    """
    cases, hidden = datasets.cases_of(dataset), datasets.hidden_columns([dataset])
    findings: list[Column] = [
        (f"{each.name}_finding" if each.name in (CASE, OUTCOME) else each.name, codes, each.decode)
        for each, codes in zip(cases.findings, np.vstack([cases.values, cases.untested]).T, strict=True)
        if each.name not in hidden
    ]
    audit.record(user, Action.CASES_EXPORTED, datasets.audit_name(dataset))
    numbers, outcomes = (
        np.pad(codes, (0, len(cases.untested)))
        for codes in (np.arange(1, len(cases) + 1), cases.outcomes + 1)
    )
    return _csv(
        [
            (CASE, numbers, lambda number: number or None),
            *findings,
            (OUTCOME, outcomes, _among(["", *cases.classes])),
        ]
    )


def test_scores(*, user: User, test: ExternalTest) -> Iterator[bytes]:
    """Exports a row for each patient in a test. With two outcomes, `probability` is the second's."""
    scores, classes = PatientScores.of(test), test.version.outcome.classes
    cases = datasets.cases_of(test.dataset).rows(scores.rows)
    columns: list[Column] = [
        (CASE, scores.rows + 1, int),
        (OUTCOME, cases.outcomes, _among(cases.classes)),
    ]
    if len(classes) == 2:
        columns.append(("probability", scores.probabilities[:, 1], float))
    if scores.bands is None:
        columns += [
            (f"probability_{name}", scores.probabilities[:, at], float) for at, name in enumerate(classes)
        ]
    else:
        likelihoods = Cohort.of(cases).likelihoods().high
        columns += [
            ("diagnosis", scores.bands, _among(diagnosis.BANDS)),
            ("guideline_likelihood", likelihoods, lambda each: None if math.isnan(each) else each),
        ]
    audit.record(user, Action.SCORES_EXPORTED, external_tests.audit_name(test))
    return _csv(columns)


def _among(names: Sequence[str]) -> Callable[[float], str]:
    return lambda code: names[int(code)]


def _csv(columns: Sequence[Column]) -> Iterator[bytes]:
    def rows() -> Iterator[tuple[object, ...]]:
        for start in range(0, len(columns[0][1]), ROWS_AT_A_TIME):
            cells = []
            for _, codes, cell in columns:
                # Most findings take few values, and each is put into words once.
                values, places = np.unique(codes[start : start + ROWS_AT_A_TIME], return_inverse=True)
                cells.append(
                    np.array([cell(value) for value in values.tolist()], dtype=object)[places].tolist()
                )
            yield from zip(*cells, strict=True)

    return csv_stream([name for name, _, _ in columns], rows())
