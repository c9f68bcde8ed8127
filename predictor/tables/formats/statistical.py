"""Tables in the files of SPSS, Stata and SAS."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from predictor.tables import words
from predictor.tables.formats.assembly import assemble
from predictor.tables.formats.binary import process
from predictor.tables.formats.binary.variables import Variables, reader_for
from predictor.tables.formats.layout import Record
from predictor.tables.limits import LONGEST_NAME
from predictor.tables.table import Table

_UNREADABLE = "This SPSS, Stata or SAS file cannot be read. It may be damaged. Export it again, or as CSV."


def is_statistical(start: bytes) -> bool:
    return reader_for(start) is not None


def read_statistical(
    data: bytes, on_progress: Callable[[float], None], allowance: process.Allowance
) -> Table:
    """A row's line is its case number."""
    with process.reading("variables", data, _UNREADABLE, allowance) as messages:
        variables: Variables = next(messages)
        allowance.check(variables["rows"] * len(variables["names"]))

        def records() -> Iterator[Record]:
            done = 0
            for rows in messages:
                yield from enumerate(rows, done + 1)
                done += len(rows)
                on_progress(min(done / variables["rows"], 1))

        table = assemble(records(), variables["names"])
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
    return replace(table, columns=columns).noting(
        "The file's own value labels and missing codes were applied."
    )
