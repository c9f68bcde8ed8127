"""Which codebook reads a file of patients to be scored."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from django.db.models import QuerySet

from predictor.clinical.finding import Finding
from predictor.models import Dataset
from predictor.services import datasets
from predictor.services.errors import Invalid
from predictor.tables.codebook import naming
from predictor.tables.codebook.columns import DecodedColumn
from predictor.tables.codebook.decoding import STRAY, Decoded, apply, misfits
from predictor.tables.codebook.record import Codebook
from predictor.tables.problems import Refusal, listed, quoted
from predictor.tables.table import Table

Read = Callable[[str], Table]  # the file's table in an encoding, or in the one it seems to have


@dataclass(frozen=True)
class Chosen:
    decoded: Decoded
    dataset: Dataset | None  # whose codebook it is; None for a file that is read by its names

    @property
    def note(self) -> str:
        return f"Read as it was confirmed for the dataset “{self.dataset}”." if self.dataset else ""


def offered() -> QuerySet[Dataset]:
    """The datasets whose codebook a user may choose. The bundled one's reads a file by its names."""
    return datasets.ready().filter(codebook__isnull=False)


def choose(*, read: Read, findings: Sequence[Finding], dataset: Dataset | None = None) -> Chosen:
    """Raises Invalid where the user has to choose, and Refusal for a file that nothing can read."""
    read = cache(read)
    if dataset:
        return _with_named(read, findings, dataset)
    matching = list(_matching(read, findings, naming.resembles))
    if own := [chosen for chosen, identified in matching if identified]:
        return _the_one_that_fits(own)
    try:
        table = read("")
        plain = apply(table, naming.by_names(table, findings), findings)
    except Refusal:
        if not matching:
            raise
        raise _to_choose([chosen for chosen, _ in matching], "The file has the columns of {}.") from None
    if rivals := [chosen for chosen, _ in matching if _is_rival(chosen, plain)]:
        message = "The file has the columns of {}, whose codes or units it may or may not share."
        raise _to_choose(rivals, message, " The bundled dataset's reads it by its names alone.")
    return Chosen(plain, None)


def suggestion(read: Read, findings: Sequence[Finding], unknown: set[str]) -> str:
    """A sentence that names the datasets whose codebooks know these findings' codes, if any do."""

    def has_entries(table: Table, codebook: Codebook) -> bool:
        headers = {column.source for column in table.columns}
        return unknown <= {entry.name for entry in codebook.entries if entry.source in headers}

    readers = [chosen for chosen, _ in _matching(read, findings, has_entries) if not misfits(chosen.decoded)]
    return f"If it is coded like {_listed(readers)}, choose that codebook." if readers else ""


def table_for(read: Read, codebook: Codebook) -> Table:
    """In the codebook's encoding, unless the file leaves no doubt of its own."""
    table = read("")
    doubt = table.encoding_guessed and codebook.encoding not in ("", table.encoding)
    return read(codebook.encoding) if doubt else table


def _with_named(read: Read, findings: Sequence[Finding], dataset: Dataset) -> Chosen:
    if not offered().filter(pk=dataset.pk).exists():
        raise Invalid(f"“{dataset}” has no codebook: it is not a confirmed file.", field="codebook")
    codebook = _codebook_of(dataset, findings)
    table = table_for(read, codebook)
    if not codebook.headers:
        return Chosen(apply(table, naming.by_names(table, findings), findings), None)
    if not {entry.source for entry in codebook.entries} & {column.source for column in table.columns}:
        raise Invalid(f"The file has none of the columns of “{dataset}”.", field="codebook")
    return Chosen(apply(table, naming.extended(codebook, table, findings), findings), dataset)


def _matching(
    read: Read, findings: Sequence[Finding], matches: Callable[[Table, Codebook], bool]
) -> Iterator[tuple[Chosen, bool]]:
    """The file by each different codebook that matches it, and whether those settle its coding."""
    seen: list[tuple[Codebook, bool]] = []
    for dataset in offered().iterator():
        codebook = _codebook_of(dataset, findings)
        if not codebook.entries or (codebook, dataset.codebook_confirmed) in seen:
            continue
        seen.append((codebook, dataset.codebook_confirmed))
        try:
            if matches(table := table_for(read, codebook), codebook):
                decoded = apply(table, naming.extended(codebook, table, findings), findings)
                yield (
                    Chosen(decoded, dataset),
                    dataset.codebook_confirmed and naming.is_identified_by(table, codebook),
                )
        except Refusal:
            read("")  # raises again, unless only this codebook was at fault


def _codebook_of(dataset: Dataset, findings: Sequence[Finding]) -> Codebook:
    """Without the entries for a name that means something else in this model, or is hidden."""
    codebook = Codebook.from_json(dataset.codebook)
    kinds = {finding.name: (finding.kind, finding.unit.casefold()) for finding in findings}
    other = {
        finding.name
        for finding in dataset.findings
        if finding.name in kinds and kinds[finding.name] != (finding.kind, finding.unit.casefold())
    }
    return replace(
        codebook,
        entries=tuple(entry for entry in codebook.entries if entry.name not in other),
        left_out=(*codebook.left_out, *(entry.source for entry in codebook.entries if entry.name in other)),
    )


def _the_one_that_fits(candidates: list[Chosen]) -> Chosen:
    fitting = [chosen for chosen in candidates if not misfits(chosen.decoded)]
    if not fitting:
        columns = listed([quoted(each.column or "") for each in misfits(candidates[0].decoded).values()])
        raise Invalid(
            f"The file has the columns of “{candidates[0].dataset}”, but other values in {columns}. Have an "
            "admin upload a file like it and confirm what they mean, or choose a codebook.",
            field="codebook",
        )
    # Of two that agree, one may know a rare code that the other's file lacked.
    best = min(fitting, key=lambda chosen: _faulty_cells(chosen.decoded, _names(chosen)))
    if any(_disagree(best.decoded, other.decoded) or _names(best) != _names(other) for other in fitting):
        raise _to_choose(fitting, "The file has the columns of {}, which read them differently.")
    return best


def _is_rival(chosen: Chosen, plain: Decoded) -> bool:
    """Whether a codebook that may not be used unasked fits as well as the names do, and reads otherwise."""
    named = {column.finding.name for column in plain.columns}
    slips = max(1, STRAY * len(plain.table))
    if _faulty_cells(chosen.decoded, named) > _faulty_cells(plain, named) + slips:
        return False
    unread = _names(chosen) - named
    explains_codes = misfits(plain) and not misfits(chosen.decoded)
    return bool(unread or explains_codes) or _disagree(chosen.decoded, plain)


def _names(chosen: Chosen) -> set[str]:
    return {column.finding.name for column in chosen.decoded.columns}


def _faulty_cells(decoded: Decoded, names: set[str]) -> int:
    columns = [each for each in decoded.columns if each.finding.name in names]
    return sum(each.numbers.rows(wrong) for each in columns for wrong in each.faulty.values())


def _disagree(first: Decoded, second: Decoded) -> bool:
    """Whether they give any patient different values of a finding."""
    others = {column.finding.name: column for column in second.columns}
    return first is not second and any(
        _differ(column, other) for column in first.columns if (other := others.get(column.finding.name))
    )


def _differ(first: DecodedColumn, second: DecodedColumn) -> bool:
    """Not recorded differs from any value. A cell that one of them cannot read says nothing."""
    read = ~(first.unread_rows() | second.unread_rows())
    return not np.array_equal(first.by_row()[read], second.by_row()[read], equal_nan=True)


def _listed(candidates: list[Chosen]) -> str:
    return listed([f"“{each.dataset}” (dataset {each.dataset.pk})" for each in candidates if each.dataset])


def _to_choose(candidates: list[Chosen], message: str, more: str = "") -> Invalid:
    names = _listed(candidates)
    return Invalid(f"{message.format(names)} Choose the codebook that reads it.{more}", field="codebook")
