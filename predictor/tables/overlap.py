"""Finds which patients two tables share, going by their findings, or says that it cannot be told."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from predictor.clinical.cases import Bools, Cases, Floats, Ints
from predictor.clinical.finding import Finding
from predictor.clinical.row_hashes import INCREMENT, Hashes, comparable, row_hashes

_FINE_GRAINED = 0.2  # a number is fine-grained if at most this share of pairs of strangers agree on it
_FEWEST_FINE = 3
_MOST_FINE = 12  # more add nothing but time
_DEPENDENCE = 3  # findings go together, so strangers agree more often than independence predicts
_CLEARLY = 4  # standard deviations
_ROWS_FOR_SHARES = 20_000


@dataclass(frozen=True)
class Repeats:
    rows: Ints  # for each case, its row in the other table, or -1
    # False if the findings are too coarse to tell one patient from another, so that more may be repeated.
    certain: bool

    @property
    def repeated(self) -> Bools:
        return self.rows >= 0


@dataclass(frozen=True)
class _SharedFinding:
    """Holds the two columns of a finding that both tables have."""

    finding: Finding
    ours: Floats
    theirs: Floats
    chance: float  # that two strangers agree
    fine: bool


def find_repeats(cases: Cases, others: Cases, by_numbers: Repeats | None = None) -> Repeats:
    """Finds which of `cases` are also in `others`. Pass the result of `repeats_by_numbers`, if known."""
    if not len(cases) or not len(others):
        return Repeats(np.full(len(cases), -1), certain=True)
    if cases.identities is not None and others.identities is not None:
        return Repeats(_rows_of(cases.identities, others.identities), certain=True)
    shared = list(_shared_columns(cases, others))
    by_numbers = by_numbers or _by_numbers(shared, len(cases))
    if by_numbers.certain:
        return by_numbers
    if cases.classes == others.classes:
        outcomes = cases.outcomes.astype(float), others.outcomes.astype(float)
        shared.append(_SharedFinding(Finding("outcome", "Outcome"), *outcomes, chance=1, fine=False))
    whole = _by_whole_rows(shared, len(cases))
    return Repeats(np.where(by_numbers.repeated, by_numbers.rows, whole.rows), whole.certain)


def repeats_by_numbers(cases: Cases, others: Cases) -> Repeats:
    """Finds only the matches that the fine-grained numbers make certain, whatever the other findings say."""
    return _by_numbers(list(_shared_columns(cases, others)) if len(cases) and len(others) else [], len(cases))


def _by_numbers(shared: list[_SharedFinding], size: int) -> Repeats:
    """Matches rows that are equal in the fine-grained numbers, if chance would give far fewer."""
    fine = sorted((column for column in shared if column.fine), key=lambda column: column.chance)[:_MOST_FINE]
    best, certain = np.full(size, -1), False
    for columns in _leave_one_out(fine, fine):
        if len(columns) < _FEWEST_FINE or (best >= 0).all():
            break
        recorded = sum((~np.isnan(column.ours)).astype(np.int8) for column in columns) >= _FEWEST_FINE
        rows = np.where(recorded, _rows_of(*_keys(columns)), -1)
        found = int((rows >= 0).sum())
        expected = _DEPENDENCE * size * len(columns[0].theirs) * math.prod(each.chance for each in columns)
        convincing = beyond_chance(found - int((best >= 0).sum()), expected)
        best = rows if convincing else best
        if columns is fine:
            # With no column to spare, one that was converted could hide every match.
            settled = convincing or (not found and len(fine) > _FEWEST_FINE)
            certain = settled and bool(np.all(recorded)) and expected < max(1, found / 100)
    return Repeats(best, certain)


def _by_whole_rows(shared: list[_SharedFinding], size: int) -> Repeats:
    """Pairs off rows that are equal throughout, if there are clearly more pairs than strangers give."""
    nobody = np.full(size, -1)
    if not shared:
        return Repeats(nobody, certain=False)
    best, certain = nobody, False
    convertible = [column for column in shared if column.finding.conversions]
    for columns in filter(None, _leave_one_out(shared, convertible)):
        ours, theirs = _keys(columns)
        rows = _rows_of(ours, theirs)
        alike, smaller = np.flatnonzero(rows >= 0), min(size, len(theirs))
        # A stranger has a twin in the larger table as often as its own rows have (Good and Turing).
        counts = np.unique(max(ours, theirs, key=len), return_counts=True)[1] if len(alike) else np.ones(1)
        twins = 1 - (counts == 1).sum() / (counts.sum() + 1)
        expected = smaller * twins
        by_chance = expected + _CLEARLY * math.sqrt(expected * (1 - twins))
        if len(alike):
            if by_chance >= smaller:
                continue  # no number of pairs would tell
            rows[alike] = _rows_of(_numbered(ours[alike]), _numbered(theirs))
        found = int((rows >= 0).sum())
        if found - (best >= 0).sum() > by_chance:
            best, certain = rows, found == smaller or beyond_chance(found, expected)
        elif columns is shared:
            certain = not found
    return Repeats(best, certain)


def _leave_one_out(
    columns: list[_SharedFinding], suspects: list[_SharedFinding]
) -> Iterator[list[_SharedFinding]]:
    """Yields all the columns, and then all but each suspect, which may have been rounded or converted."""
    yield columns
    for suspect in suspects:
        yield [each for each in columns if each is not suspect]


def _keys(columns: list[_SharedFinding]) -> tuple[Hashes, Hashes]:
    ours, theirs = [each.ours for each in columns], [each.theirs for each in columns]
    return row_hashes(ours, len(ours[0])), row_hashes(theirs, len(theirs[0]))


def _rows_of(ours: Hashes | Ints, theirs: Hashes | Ints) -> Ints:
    """Returns, for each of our keys, the first row of theirs that has it, or -1."""
    keys, first = np.unique(theirs, return_index=True)
    # Looking the last bits up in a table is far quicker than searching, and rules most rows out.
    seen = np.zeros(1 << min(20, len(keys).bit_length() + 6), dtype=bool)
    seen[keys & (len(seen) - 1)] = True
    likely = np.flatnonzero(seen[ours & (len(seen) - 1)])
    at = np.searchsorted(keys, ours[likely]).clip(max=len(keys) - 1)
    rows = np.full(len(ours), -1)
    rows[likely] = np.where(keys[at] == ours[likely], first[at], -1)
    return rows


def _numbered(keys: Hashes) -> Hashes:
    """Makes equal keys distinct by numbering them, so that each row can be paired only once."""
    order = np.argsort(keys, kind="stable")
    before = np.empty(len(keys), dtype=np.uint64)
    before[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return keys + before * INCREMENT


def beyond_chance(found: int, expected: float) -> bool:
    """Returns whether nine in ten of the matches are real, and chance gives so many under once in 100."""
    if found <= 0 or found < 10 * expected:
        return False
    return not expected or found * math.log(expected) - math.lgamma(found + 1) < math.log(0.01)


def chance_of_agreement(column: Floats) -> float:
    """Returns the chance that two rows have the same value."""
    shares = _shares(column)[1]
    return float((shares * shares).sum())  # `@` would wake the threads of BLAS


def _shares(column: Floats) -> tuple[Floats, Floats]:
    column = column[:: 1 + len(column) // _ROWS_FOR_SHARES]
    values, counts = np.unique(comparable(column), return_counts=True)
    return values, counts / len(column)


def _rounded(column: Floats) -> Floats:
    """Rounds away the noise of a unit conversion. To save memory, a column that has none is not copied."""
    rounded = column.round(6)
    return column if column.flags.contiguous and not (np.abs(rounded - column) > 0).any() else rounded


def _shared_columns(cases: Cases, others: Cases) -> Iterator[_SharedFinding]:
    theirs_by_name = {finding.name: at for at, finding in enumerate(others.findings)}
    for at, finding in enumerate(cases.findings):
        other = theirs_by_name.get(finding.name)
        if other is None or others.findings[other].kind != finding.kind:
            continue
        ours, theirs = _rounded(cases.values[:, at]), _rounded(others.values[:, other])
        if others.findings[other].options != finding.options:
            theirs = others.columns([finding.name]).recode([finding], others.classes).values[:, 0]
        missing = [np.count_nonzero(np.isnan(each)) / len(each) for each in (ours, theirs)]
        (our_values, our_shares), (their_values, their_shares) = _shares(ours), _shares(theirs)
        there = np.minimum(np.searchsorted(their_values, our_values), len(their_values) - 1)
        alike = our_shares * their_shares[there] * (their_values[there] == our_values)
        # The larger table shows better how varied the finding is.
        own, shares = (our_values, our_shares) if len(ours) > len(theirs) else (their_values, their_shares)
        recorded = shares[np.isfinite(own)]
        # A column is of no use if its values seldom coincide, as in another unit, or if one table lacks it.
        if (
            alike[np.isfinite(our_values)].sum() >= (recorded**2).sum() / 4
            and abs(missing[0] - missing[1]) < 0.25
        ):
            fine = finding.kind == "number" and (shares**2).sum() <= _FINE_GRAINED and max(missing) < 0.5
            yield _SharedFinding(finding, ours, theirs, float(alike.sum()), bool(fine))
