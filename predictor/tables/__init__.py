"""From the bytes of a user's file to patients.

    table = read_table(data)                        # formats/: its cells as text, or a Refusal
    review = review_table(table, answers, stored)   # review/: a proposed codebook, with questions
    decoded = apply(table, codebook, findings)      # codebook/: its cells as findings

Names load on first use, so that the process that opens workbooks starts without NumPy and the review.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from predictor.tables.export import template
    from predictor.tables.formats.files import read_table
    from predictor.tables.review.answers import Answers
    from predictor.tables.review.steps import accepting_proposals, review_table
    from predictor.tables.review.stored_patients import StoredDataset
    from predictor.tables.table import Table

__all__ = [
    "Answers",
    "StoredDataset",
    "Table",
    "accepting_proposals",
    "read_table",
    "review_table",
    "template",
]

_MODULES = {
    "Answers": "review.answers",
    "StoredDataset": "review.stored_patients",
    "Table": "table",
    "accepting_proposals": "review.steps",
    "read_table": "formats.files",
    "review_table": "review.steps",
    "template": "export",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
