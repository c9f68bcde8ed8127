"""From the bytes of a user's file to patients: first its table, then what the table means.

    table = read_table(data)                       # cells as text, or a Refusal
    reading = review(table, answers, stored)       # proposals and questions; cases() once it is ready
    patients = read_patients(table, findings)      # values to score, with errors by row

Names load on first use, so that importing `problems`, `limits` or `answers` costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from predictor.tables.answers import Answers
    from predictor.tables.export import template
    from predictor.tables.formats.files import read_table
    from predictor.tables.meaning.reviewing import review
    from predictor.tables.patients import Patients, read_patients
    from predictor.tables.questions import Question
    from predictor.tables.reading import Reading
    from predictor.tables.table import Table

__all__ = [
    "Answers",
    "Patients",
    "Question",
    "Reading",
    "Table",
    "read_patients",
    "read_table",
    "review",
    "template",
]

_MODULES = {
    "Answers": "answers",
    "Patients": "patients",
    "Question": "questions",
    "Reading": "reading",
    "Table": "table",
    "read_patients": "patients",
    "read_table": "formats.files",
    "review": "meaning.reviewing",
    "template": "export",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
