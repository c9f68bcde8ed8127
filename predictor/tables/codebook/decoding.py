"""Applies a codebook to a table. Uploads, batches and `predict` all read their cells through this."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from predictor.clinical.cases import Floats
from predictor.clinical.finding import Finding
from predictor.tables.cells.numerals import read_numbers
from predictor.tables.codebook.columns import DecodedColumn, decode
from predictor.tables.codebook.record import Codebook, Entry
from predictor.tables.codebook.redcap import join_records
from predictor.tables.problems import Problem, listed
from predictor.tables.table import Column, Table

DecodeColumn = Callable[[Entry, Finding, Column], DecodedColumn]


@dataclass(frozen=True, eq=False)
class Decoded:
    table: Table  # with one row for each patient
    findings: Sequence[Finding]
    columns: tuple[DecodedColumn, ...]  # of those findings that the table has

    def values(self) -> Floats:
        """Returns the codes, row by finding, with NaN where nothing was recorded or the cell is faulty."""
        positions = {finding.name: at for at, finding in enumerate(self.findings)}
        values = np.full((len(self.table), len(self.findings)), np.nan)
        for column in self.columns:
            values[:, positions[column.finding.name]] = column.by_row()
        return values

    @property
    def notes(self) -> tuple[Problem, ...]:
        return (*self.table.notes, *filter(None, map(conversion_note, self.columns)))


def decode_column(entry: Entry, finding: Finding, column: Column) -> DecodedColumn:
    return decode(entry, finding, read_numbers(column))


def apply(
    table: Table, codebook: Codebook, findings: Sequence[Finding], decoder: DecodeColumn = decode_column
) -> Decoded:
    """Reads each entry whose column is in the table and whose finding is among `findings`.

    To try several codebooks on one table, give them all one `functools.cache(decode_column)`.
    """
    wanted = {finding.name: finding for finding in findings}
    entries = {entry.source: entry for entry in codebook.entries if entry.name in wanted}
    table = join_records(table, codebook.repeated, entries)
    columns = (
        decoder(entry, wanted[entry.name], column)
        for column in table.columns
        if (entry := entries.get(column.source))
    )
    return Decoded(table, findings, tuple(columns))


def conversion_note(column: DecodedColumn) -> Problem | None:
    units = listed(sorted(column.converted_from))
    message = f"Converted from {units} to {column.finding.unit}."
    return Problem(None, column.column.source, message) if units else None
