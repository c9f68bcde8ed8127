"""Joins the rows of a REDCap export, in which a patient has one for each event and each repeat of a form."""

import re
from collections.abc import Container
from dataclasses import replace

import numpy as np

from predictor.clinical.cases import Ints
from predictor.tables import words
from predictor.tables.cells.headers import identifies_records, usual_finding
from predictor.tables.codebook.record import Repeated
from predictor.tables.problems import Problem, counted
from predictor.tables.table import Column, Table

# As a raw export and a labelled one name them.
_PARTS_A_RECORD = re.compile(r"(redcap_)?(event[_ ]name|repeat[_ ]inst(rument|ance))", re.IGNORECASE)
_BOOKKEEPING = re.compile(r"redcap_\w+|\w+_complete|complete\?( \(\d+\))?|data access group", re.IGNORECASE)


def is_bookkeeping(header: str) -> bool:
    """Returns whether a column is about REDCap's forms, and not about the patient."""
    return bool(_PARTS_A_RECORD.fullmatch(header) or _BOOKKEEPING.fullmatch(header))


def join_records(table: Table, repeated: Repeated | None, used: Container[str]) -> Table:
    """Returns a REDCap export with one row for each record, and any other table as it is.

    Where a record has several values in a `used` column, `repeated` says which counts. If it is None, the row
    is marked as damaged.
    """
    if not (parts := [each for each in table.columns if _PARTS_A_RECORD.fullmatch(each.source)]):
        return table
    if not (record_id := _record_id(table, parts)):
        return table.with_note(
            "This looks like a REDCap export, but its record id cannot be told, so a patient's rows are "
            "not joined. Name that column “record_id”."
        )
    ids = record_id.cells()
    seen: dict[str | int, int] = {}
    records = np.array([seen.setdefault(id or row, len(seen)) for row, id in enumerate(ids)], dtype=np.int64)
    if len(seen) == len(table):
        return table
    first = np.unique(records, return_index=True)[1]
    lines = table.lines[first]
    damaged = {int(records[row]): problem for row, problem in table.damaged.items()}
    columns = []
    for column in table.columns:
        joined, differing = _join(column, records, first, last=repeated == "last")
        columns.append(joined)
        for record in differing.tolist() if column.source in used and not repeated else ():
            message = "This patient's rows give different values. Export one row of each form."
            damaged.setdefault(record, Problem(int(lines[record]), column.source, message))
    note = f"{counted(len(table), 'row')} of a REDCap export are joined into {counted(len(seen), 'patient')}."
    notes = (*table.notes, Problem(None, None, note))
    return replace(table, columns=tuple(columns), lines=lines, damaged=damaged, notes=notes)


def _record_id(table: Table, parts: list[Column]) -> Column | None:
    """Finds the record id. REDCap exports it first, but people move columns afterwards."""
    first = table.columns[0]
    if named := [each for each in table.columns if words.squeezed(each.source) == "recordid"]:
        return named[0]
    as_exported = parts[0] in table.columns[1:2] and not usual_finding(first.source)
    if as_exported and not identifies_records(first.source):
        return first
    events = list(zip(*(each.cells() for each in parts), strict=True))

    def is_key(column: Column) -> bool:
        """Returns whether no value of the column has the same event twice, as a site's id would."""
        keys = [key for key in zip(column.cells(), events, strict=True) if key[0]]
        return len(set(keys)) == len(keys) > len(table) / 2

    keys = (each for each in table.columns if identifies_records(each.source) and is_key(each))
    return next(keys, first if as_exported else None)


def _join(column: Column, records: Ints, first: Ints, *, last: bool) -> tuple[Column, Ints]:
    """Returns the column with one value for each record, and the records that had several."""
    keys = ["" if words.is_missing(cell) else words.key(cell) for cell in column.spellings.tolist()]
    numbered = {key: number for number, key in enumerate(dict.fromkeys(["", *keys]))}
    values = np.array([numbered[key] for key in keys])[column.codes]
    filled = np.flatnonzero(values)[:: -1 if last else 1]
    having, at = np.unique(records[filled], return_index=True)
    chosen = first.copy()
    chosen[having] = filled[at]
    differing = np.unique(records[filled][values[filled] != values[chosen][records[filled]]])
    return column.at_rows(chosen), differing
