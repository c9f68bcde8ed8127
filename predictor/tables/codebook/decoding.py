"""Applying a codebook to a table, alike for an upload, a batch and `predict`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from predictor.clinical.cases import Floats
from predictor.clinical.finding import Finding
from predictor.tables import words
from predictor.tables.cells.numerals import read_numbers
from predictor.tables.cells.vocabulary import ASYMPTOMATIC, is_asymptomatic
from predictor.tables.codebook.columns import DecodedColumn, decode
from predictor.tables.codebook.record import MISSING, Codebook
from predictor.tables.codebook.redcap import join_records
from predictor.tables.problems import Problem, listed, quoted
from predictor.tables.table import Table

STRAY = 0.1  # of a column's cells; more unknown codes than this are another coding, and not slips
_FEWEST_NUMBERS = 10  # to judge a column of numbers by
HOW_TO_CONFIRM = (
    "Correct the file, or have an admin upload a file like it under Datasets, confirm what its columns mean, "
    "and then choose that dataset's codebook."
)


@dataclass(frozen=True, eq=False)
class Decoded:
    table: Table  # with one row for each patient
    findings: Sequence[Finding]
    columns: tuple[DecodedColumn, ...]  # of those findings that the table has

    def values(self) -> Floats:
        """Row by finding. NaN where nothing was recorded, or the cell is faulty."""
        positions = {finding.name: at for at, finding in enumerate(self.findings)}
        values = np.full((len(self.table), len(self.findings)), np.nan)
        for column in self.columns:
            values[:, positions[column.finding.name]] = column.by_row()
        return values

    @property
    def unused(self) -> tuple[str, ...]:
        """The headers of the columns that were not read."""
        used = {each.column.source for each in self.columns}
        return tuple(column.source for column in self.table.columns if column.source not in used)

    @property
    def notes(self) -> tuple[Problem, ...]:
        return (*self.table.notes, *filter(None, map(conversion_note, self.columns)))


def apply(table: Table, codebook: Codebook, findings: Sequence[Finding]) -> Decoded:
    """Reads those of the codebook's entries that the table has a column for, and `findings` a finding."""
    wanted = {finding.name: finding for finding in findings}
    entries = {entry.source: entry for entry in codebook.entries if entry.name in wanted}
    table = join_records(table, codebook.repeated, entries)
    columns = (
        decode(entry, wanted[entry.name], read_numbers(column))
        for column in table.columns
        if (entry := entries.get(column.source))
    )
    return Decoded(table, findings, tuple(columns))


def conversion_note(column: DecodedColumn) -> Problem | None:
    units = listed(sorted(column.converted_from))
    message = f"Converted from {units} to {column.finding.unit}."
    return Problem(None, column.column.source, message) if units else None


def misfits(decoded: Decoded) -> dict[str, Problem]:
    """By finding, the columns that are written in some other way than the codebook says.

    Such a column's other cells cannot be trusted either: beside 2s, a 1 need not mean yes.
    """
    return {
        column.finding.name: Problem(None, column.column.source, why)
        for column in decoded.columns
        if (why := _why_misfit(column))
    }


def _why_misfit(decoded: DecodedColumn) -> str:
    column, finding = decoded.column, decoded.finding
    recorded = decoded.numbers.rows(~decoded.numbers.missing)
    wrong = np.logical_or.reduce([each for fault, each in decoded.faulty.items() if fault != "ambiguous"])
    if not finding.options:
        if decoded.numbers.rows(wrong) < max(_FEWEST_NUMBERS, (1 - STRAY) * recorded):
            return ""
        first = (decoded.faults() | decoded.remarks())[int(wrong.argmax())]
        return f"Its cells cannot be read as {quoted(finding.label)}. {first}"
    unknown = {at: words.key(column.spellings[at]) for at in np.flatnonzero(wrong).tolist()}
    many = max(1, STRAY * recorded)
    # Nines stand for "not known" in any coding, and cast no doubt on the other cells.
    codes = {at: key for at, key in unknown.items() if key.isdecimal() and set(key) != {"9"}}
    if column.counts[list(codes)].sum() > many or _replace_a_known_code(codes, decoded):
        shown = listed(sorted(set(codes.values())))
        names = listed([option.name for option in finding.options])
        return f"Its codes ({shown}) are never guessed. The words for {quoted(finding.label)} are {names}."
    # UCI's labels have no other word for no pain.
    if finding.name == "chest_pain" and not (decoded.codes == 0).any():
        doubtful = [at for at, key in unknown.items() if is_asymptomatic(key)]
        return f"Its words are in doubt. {ASYMPTOMATIC}" if column.counts[doubtful].sum() > many else ""
    return ""


def _replace_a_known_code(unknown: dict[int, str], decoded: DecodedColumn) -> bool:
    """Whether unknown codes, however rare, stand where a known one is absent: 1 and 2 for 0 and 1."""
    if not unknown:
        return False
    column, meanings = decoded.column, decoded.entry.meanings
    keys = map(words.key, column.spellings[~np.isnan(decoded.codes)].tolist())
    read = {key for key in keys if key.isdecimal()}
    confirmed = [key for key, meaning in meanings.items() if key.isdecimal() and meaning != MISSING]
    expected = len(confirmed or decoded.finding.options)
    if not 0 < len(read) < expected:
        return False
    # A single cell is a slip, unless it carries on the run of the others.
    seen = [float(key) for key in (*read, *unknown.values())]
    return bool(column.counts[list(unknown)].sum() > 1) or max(seen) - min(seen) < expected
