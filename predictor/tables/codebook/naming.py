"""Matches a file's headers to a confirmed codebook, or makes a codebook from the headers alone."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Sequence
from dataclasses import replace

from predictor.clinical.finding import Finding
from predictor.clinical.known import KNOWN, UCI_LAYOUT
from predictor.tables import words
from predictor.tables.cells.headers import finding_named_by, split_unit, stated_unit
from predictor.tables.codebook.columns import spelt_meaning
from predictor.tables.codebook.record import MISSING, Codebook, Entry
from predictor.tables.problems import Refusal, listed, quoted
from predictor.tables.table import Column, Table

# Files in many codings share these: UCI's headers, as its own files, WEKA's and their copies spell them.
_PUBLIC_HEADERS = """cp chest chestpaintype trestbps trtbps restbp restingbp restingbps bp chol fbs fastingbs
    restingbloodpressure serumcholestoral fastingbloodsugar fbsover120 restecg ekgresults thalach thalachh
    thalch restingelectrocardiographicresults maxhr maximumheartrateachieved exang exng exerciseinducedangina
    oldpeak slope slp slopeofst ca caa numberofmajorvessels numberofvesselsfluro thal thall"""
_COMMON_HEADERS = {
    *_PUBLIC_HEADERS.split(),
    *(words.squeezed(text) for each in KNOWN.values() for text in (each.name, each.label)),
}
_POSITION = re.compile(r"column_\d+")


def by_names(table: Table, findings: Sequence[Finding], unused: Container[str] = ()) -> Codebook:
    """Makes the codebook of a file whose headers name its findings. No cell is looked at."""
    codebook = extended(Codebook(()), table, findings, unused)
    if not codebook.entries:
        names = listed([finding.name for finding in findings], most=len(UCI_LAYOUT))
        raise Refusal.because(f"No column is recognised. The first row must name some of these: {names}.")
    return codebook


def extended(
    codebook: Codebook, table: Table, findings: Sequence[Finding], unused: Container[str] = ()
) -> Codebook:
    """Adds an entry for each column that the codebook does not know and whose header names a finding.

    Two columns that name one finding are refused, unless it is among the `unused` findings, which cannot
    change a result. Neither column is then read.
    """
    entries = [entry for entry in codebook.entries if entry.source in table.headers]
    taken, assigned = {entry.name for entry in entries}, codebook.headers
    free = {finding.name: finding for finding in findings if finding.name not in taken}
    columns = [column for column in table.columns if column.source not in assigned]
    named = _by_header(columns, free, unused) if table.has_header else _by_position(table, columns, free)
    entries += [_entry_for(column.source, name, codebook) for name, column in named.items()]
    return replace(codebook, entries=tuple(entries))


def respellings(codebook: Codebook, table: Table) -> dict[str, str]:
    """Maps a codebook's headers to the table's, where they differ only in case, spaces or punctuation."""
    new, gone = _by_letters(table.headers - codebook.headers), _by_letters(codebook.headers - table.headers)
    return {gone[letters]: new[letters] for letters in new.keys() & gone.keys()}


def respelt(codebook: Codebook, table: Table) -> Codebook:
    """Returns the codebook with its headers as the table spells them."""
    if not (now := respellings(codebook, table)):
        return codebook

    def renamed(entry: Entry) -> Entry:
        return replace(entry, source=now.get(entry.source, entry.source))

    return replace(
        codebook,
        entries=tuple(map(renamed, codebook.entries)),
        outcome=codebook.outcome and renamed(codebook.outcome),
        left_out=tuple(now.get(header, header) for header in codebook.left_out),
        identifiers=tuple(now.get(header, header) for header in codebook.identifiers),
    )


def has_headers_of(table: Table, codebook: Codebook) -> bool:
    """Returns whether a table has the codebook's columns, with some added or else some removed."""
    headers, kept = table.headers, {entry.source for entry in codebook.entries}
    return kept <= headers or (headers <= codebook.headers and 2 * len(kept & headers) >= len(kept))


def resembles(table: Table, codebook: Codebook) -> bool:
    """Returns whether a table has most of the codebook's columns, with others renamed or exchanged."""
    headers, kept = table.headers, {entry.source for entry in codebook.entries}
    own = set(filter(_is_own, kept))
    return has_headers_of(table, codebook) or any(2 * len(each & headers) > len(each) for each in (kept, own))


def is_later_export(table: Table, codebook: Codebook) -> bool:
    """Returns whether a table is another export from the source that the codebook was confirmed for.

    Unrelated files share the usual headers. So unless the two share one of a hospital's own, columns may only
    have been added, or only removed, and the outcome's header must be the same.
    """
    headers = table.headers
    if not table.has_header:
        return headers == codebook.headers
    shared, outcome = headers & codebook.headers, codebook.outcome and codebook.outcome.source
    if any(_is_own(header) for header in shared if header != outcome):
        alike = resembles(table, codebook)
    else:
        alike = outcome in headers and has_headers_of(table, codebook)
    return alike and 2 * len(shared) > len(headers)


def is_identified_by(table: Table, codebook: Codebook) -> bool:
    """Returns whether the headers settle the coding: half of the coded columns have a hospital's own."""
    if not has_headers_of(table, codebook):
        return False
    shared = [entry for entry in codebook.entries if entry.source in table.headers]
    coded = [_is_own(entry.source) for entry in shared if _is_coded(entry)]
    return any(_is_own(entry.source) for entry in shared) and 2 * sum(coded) >= len(coded)


def _by_letters(headers: set[str]) -> dict[str, str]:
    """Maps each header's letters and digits to the header, leaving out any that two headers share."""
    letters = {header: words.squeezed(header) for header in headers}
    counts = Counter(letters.values())
    return {each: header for header, each in letters.items() if each and counts[each] == 1}


def _entry_for(header: str, name: str, codebook: Codebook) -> Entry:
    """Makes an entry. A renamed column keeps its unit, unless it states one or has the finding's name."""
    former = next((entry for entry in codebook.entries if entry.name == name), None)
    if former is None or header == name or stated_unit(header):
        return Entry(header, name)
    return Entry(header, name, unit=former.unit, negated=former.negated)


def _is_own(header: str) -> bool:
    """Returns whether a header is a hospital's own. UCI's and the product's say nothing of the coding."""
    return words.squeezed(header) not in _COMMON_HEADERS and not _POSITION.fullmatch(header)


def _is_coded(entry: Entry) -> bool:
    """Returns whether an entry gives a known finding other values than the cells alone would."""
    if not (finding := KNOWN.get(entry.name)):
        return False
    recoded = any(
        meaning not in (MISSING, spelt_meaning(finding, entry.source, key))
        for key, meaning in entry.meanings.items()
    )
    return recoded or entry.negated or finding.factors.get(entry.unit, 1) != 1


def _by_position(table: Table, columns: list[Column], free: dict[str, Finding]) -> dict[str, Column]:
    own = [name for name in free if _POSITION.fullmatch(name)]
    if own:  # a model of a file without a header; in a narrower file, nothing says which columns are gone
        named = {column.source: column for column in columns if column.source in own}
        return named if len(named) == len(own) else {}
    if len(columns) == len(table.columns) and len(columns) - len(UCI_LAYOUT) in (0, 1):
        return {name: column for name, column in zip(UCI_LAYOUT, columns, strict=False) if name in free}
    return {}


def _by_header(columns: list[Column], free: dict[str, Finding], unused: Container[str]) -> dict[str, Column]:
    ordinary = {name: (finding.label, name) for name, finding in free.items() if not finding.known}
    loose = {words.squeezed(split_unit(text)[0]): name for name in ordinary for text in ordinary[name]}
    # The surest first. A model's own "cholesterol", graded 1 to 3, comes before the known finding's name.
    ways: list[Callable[[Column], str | None]] = [
        lambda column: column.source if column.source in ordinary else None,
        lambda column: loose.get(words.squeezed(split_unit(column.source)[0]) or column.source),
        lambda column: column.source.casefold(),
        finding_named_by,
    ]
    found: dict[str, list[Column]] = defaultdict(list)
    remaining = {column.source: column for column in columns}
    for way in ways:
        unfilled = free.keys() - found.keys()
        for column in list(remaining.values()):
            if (name := way(column)) and name in unfilled:
                found[name].append(remaining.pop(column.source))
    for name, rivals in found.items():
        if repeated := remaining.get(f"{rivals[0].source} (2)"):
            rivals.append(repeated)
        if len(rivals) > 1 and name not in unused:
            both = listed([quoted(column.source) for column in rivals])
            raise Refusal.because(f"The columns {both} could each be {name}. Remove one, or rename it.")
    return {name: rivals[0] for name, rivals in found.items() if len(rivals) == 1}
