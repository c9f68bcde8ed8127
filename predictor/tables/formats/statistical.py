"""Reads a table from an SPSS, Stata or SAS file."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import TypedDict

from predictor.tables import words
from predictor.tables.formats import child_process
from predictor.tables.formats.assembly import assemble
from predictor.tables.limits import LONGEST_NAME
from predictor.tables.table import Table

# How each type of file starts, by pyreadstat's name for the type.
_SIGNATURES = {
    "sav": rb"\$FL[23]",
    "dta": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
    "sas7bdat": rb"\x00{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
}
_UNREADABLE = "This SPSS, Stata or SAS file cannot be read. It may be damaged. Export it again, or as CSV."


class Variables(TypedDict):
    names: list[str]
    descriptions: list[str]
    value_labels: list[list[str]]
    rows: int  # an upper bound, if the file does not say


def statistical_type(start: bytes) -> str:
    """Returns pyreadstat's name for the type of a file that starts so, or nothing for any other file."""
    return next((name for name, signature in _SIGNATURES.items() if re.match(signature, start)), "")


def read_statistical(
    data: bytes, on_progress: Callable[[float], None], limits: child_process.Limits
) -> Table:
    """Reads the file in a child process. A row's line number is its case number."""
    with child_process.run(
        "variables", data, statistical_type(data), limits=limits, failure=_UNREADABLE
    ) as replies:
        variables: Variables = next(replies)
        limits.check_cells(variables["rows"] * len(variables["names"]))
        table = assemble(child_process.records(replies, variables["rows"], on_progress), variables["names"])
    columns = tuple(
        replace(
            column,
            description=words.tidy(description)[:LONGEST_NAME],
            declared_category=bool(labels)
            and all(cell in labels or words.is_missing(cell) for cell in column.spellings.tolist()),
        )
        for column, description, labels in zip(
            table.columns, variables["descriptions"], variables["value_labels"], strict=True
        )
    )
    return replace(table, columns=columns).with_note(
        "The file's own value labels and missing codes were applied."
    )
