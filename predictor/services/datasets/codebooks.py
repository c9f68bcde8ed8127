"""Chooses the codebook that reads a file of patients who are to be scored."""

from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from django.db.models import QuerySet

from predictor.clinical.finding import Finding
from predictor.models import Dataset
from predictor.services.datasets import datasets
from predictor.services.errors import Invalid
from predictor.tables.codebook import naming
from predictor.tables.codebook.columns import DecodedColumn
from predictor.tables.codebook.decoding import DecodeColumn, Decoded, apply, decode_column
from predictor.tables.codebook.mismatches import TOLERATED_SHARE, Mismatch, find_mismatches
from predictor.tables.codebook.record import Codebook
from predictor.tables.problems import Refusal, listed, quoted
from predictor.tables.table import Table

Read = Callable[[str], Table]  # the file's table in an encoding, or in the one it seems to have


@dataclass(frozen=True)
class DecodedFile:
    """Holds a file as one codebook decodes it."""

    decoded: Decoded
    dataset: Dataset | None  # whose codebook it is; None for a file that is read by its names
    identifiers: tuple[str, ...] = ()  # the headers that are known to say who a patient is
    identified: bool = False  # the headers alone show that this is the file's codebook

    @cached_property
    def mismatches(self) -> dict[str, Mismatch]:
        return find_mismatches(self.decoded)

    @property
    def names(self) -> set[str]:
        return {column.finding.name for column in self.decoded.columns}

    @property
    def note(self) -> str:
        return f"Read as it was confirmed for the dataset “{self.dataset}”." if self.dataset else ""


def offered() -> QuerySet[Dataset]:
    """Returns the datasets whose codebook a user may choose. The bundled one's reads a file by its names."""
    return datasets.ready().filter(codebook__isnull=False)


def choose(
    *, read: Read, findings: Sequence[Finding], unused: Container[str] = (), dataset: Dataset | None = None
) -> DecodedFile:
    """Reads a file by the dataset's codebook, or else by one that its headers identify, or else by its names.

    `unused` names those of the findings that cannot change a result. Raises Invalid where the user has to
    choose a codebook, and Refusal for a file that nothing can read.
    """
    file = _File(cache(read), findings, unused)
    if dataset:
        return file.by_codebook_of(dataset)
    candidates = list(file.candidates(naming.resembles))
    if own := [chosen for chosen in candidates if chosen.identified]:
        return _choose_fitting(own)
    try:
        plain = file.by_names(tuple(header for chosen in candidates for header in chosen.identifiers))
    except Refusal:
        if not candidates:
            raise
        raise _choice_needed(candidates, "The file has the columns of {}.") from None
    if rivals := [chosen for chosen in candidates if _is_competing_reading(chosen, plain)]:
        message = "The file has the columns of {}, whose codes or units it may or may not share."
        raise _choice_needed(rivals, message, " The bundled dataset's reads it by its names alone.")
    return plain


def suggestion(read: Read, findings: Sequence[Finding], unknown: set[str]) -> str:
    """Returns a sentence that names the datasets whose codebooks know these findings' codes, if any do."""

    def has_entries(table: Table, codebook: Codebook) -> bool:
        headers = {column.source for column in table.columns}
        return unknown <= {entry.name for entry in codebook.entries if entry.source in headers}

    readers = [chosen for chosen in _File(read, findings).candidates(has_entries) if not chosen.mismatches]
    return f"If it is coded like {_listed(readers)}, choose that codebook." if readers else ""


@dataclass(frozen=True)
class _File:
    """Decodes a file of patients by any codebook, into the findings that the model accepts."""

    read: Read
    findings: Sequence[Finding]
    unused: Container[str] = ()

    def by_names(self, identifiers: tuple[str, ...] = ()) -> DecodedFile:
        table = self.read("")
        codebook = naming.by_names(table, self.findings, self.unused)
        return DecodedFile(apply(table, codebook, self.findings), None, identifiers)

    def by_codebook_of(self, dataset: Dataset) -> DecodedFile:
        if not offered().filter(pk=dataset.pk).exists():
            raise Invalid(f"“{dataset}” has no codebook: it is not a confirmed file.", field="codebook")
        codebook = _codebook_of(dataset, self.findings)
        table = table_for(self.read, codebook)
        codebook = naming.respelt(codebook, table)
        if not codebook.headers:
            return self.by_names()
        if not {entry.source for entry in codebook.entries} & {column.source for column in table.columns}:
            raise Invalid(f"The file has none of the columns of “{dataset}”.", field="codebook")
        return DecodedFile(self._decoded(table, codebook, decode_column), dataset, codebook.identifiers)

    def candidates(self, matches: Callable[[Table, Codebook], bool]) -> Iterator[DecodedFile]:
        """Yields the file as each different codebook that matches it reads it, the newest first."""
        seen: set[tuple[Codebook, bool]] = set()
        decoder = cache(decode_column)  # one hospital's codebooks differ in few columns
        for dataset in offered().only("name", "columns", "codebook", "codebook_confirmed").iterator():
            codebook = _codebook_of(dataset, self.findings)
            if not codebook.entries or (codebook, dataset.codebook_confirmed) in seen:
                continue
            seen.add((codebook, dataset.codebook_confirmed))
            try:
                table = table_for(self.read, codebook)
                if matches(table, codebook := naming.respelt(codebook, table)):
                    identified = dataset.codebook_confirmed and naming.is_identified_by(table, codebook)
                    yield DecodedFile(
                        self._decoded(table, codebook, decoder), dataset, codebook.identifiers, identified
                    )
            except Refusal:
                self.read("")  # raises again, unless only this codebook was at fault

    def _decoded(self, table: Table, codebook: Codebook, decoder: DecodeColumn) -> Decoded:
        extended = naming.extended(codebook, table, self.findings, self.unused)
        return apply(table, extended, self.findings, decoder)


def table_for(read: Read, codebook: Codebook) -> Table:
    """Reads the file in the codebook's encoding, unless the file leaves no doubt of its own."""
    table = read("")
    doubt = table.encoding and codebook.encoding not in ("", table.encoding)
    return read(codebook.encoding) if doubt else table


def _codebook_of(dataset: Dataset, findings: Sequence[Finding]) -> Codebook:
    """Returns a dataset's codebook, less the entries that have another kind or unit in this model."""
    codebook = Codebook.from_json(dataset.codebook)
    kinds = {finding.name: (finding.kind, finding.unit.casefold()) for finding in findings}
    confirmed = {each["name"]: (each["kind"], each["unit"].casefold()) for each in dataset.columns}
    other = {name for name, kind in confirmed.items() if kinds.get(name, kind) != kind}
    return replace(
        codebook,
        entries=tuple(entry for entry in codebook.entries if entry.name not in other),
        left_out=(*codebook.left_out, *(entry.source for entry in codebook.entries if entry.name in other)),
    )


def _choose_fitting(candidates: list[DecodedFile]) -> DecodedFile:
    fitting = [chosen for chosen in candidates if not chosen.mismatches]
    if not fitting:
        columns = listed([quoted(each.problem.column or "") for each in candidates[0].mismatches.values()])
        raise Invalid(
            f"The file has the columns of “{candidates[0].dataset}”, but other values in {columns}. Have an "
            "admin upload a file like it and confirm what they mean, or choose a codebook.",
            field="codebook",
        )
    # Of two that agree, one may know a rare code that the other's file lacked.
    best = min(fitting, key=lambda chosen: _faulty_cells(chosen, chosen.names))
    if any(best.names != other.names or _disagree(best, other) for other in fitting):
        raise _choice_needed(fitting, "The file has the columns of {}, which read them differently.")
    return best


def _is_competing_reading(chosen: DecodedFile, plain: DecodedFile) -> bool:
    """Returns whether a codebook fits the file as well as its names do, but reads it differently."""
    slips = max(1, TOLERATED_SHARE * len(plain.decoded.table))
    if _faulty_cells(chosen, plain.names) > _faulty_cells(plain, plain.names) + slips:
        return False
    explains_codes = plain.mismatches and not chosen.mismatches
    return bool(chosen.names - plain.names or explains_codes) or _disagree(chosen, plain)


def _faulty_cells(chosen: DecodedFile, names: set[str]) -> int:
    columns = [each for each in chosen.decoded.columns if each.finding.name in names]
    return sum(each.faulty_cells for each in columns)


def _disagree(first: DecodedFile, second: DecodedFile) -> bool:
    """Returns whether two readings give any patient different values of a finding."""
    others = {column.finding.name: column for column in second.decoded.columns}
    return any(_differ(column, others.get(column.finding.name, column)) for column in first.decoded.columns)


def _differ(first: DecodedColumn, second: DecodedColumn) -> bool:
    """Compares two readings of a column. "Not recorded" differs from any value; unread cells are skipped."""
    if first is second:
        return False
    # Two readings of one column are compared by spelling, of which there are far fewer than rows.
    same = first.column is second.column
    ours, theirs = (slice(None) if same else each.column.codes for each in (first, second))
    read = ~(first.unread[ours] | second.unread[theirs])
    return not np.array_equal(first.codes[ours][read], second.codes[theirs][read], equal_nan=True)


def _listed(candidates: list[DecodedFile]) -> str:
    return listed([f"“{each.dataset}” (dataset {each.dataset.pk})" for each in candidates if each.dataset])


def _choice_needed(candidates: list[DecodedFile], message: str, more: str = "") -> Invalid:
    names = _listed(candidates)
    return Invalid(f"{message.format(names)} Choose the codebook that reads it.{more}", field="codebook")
