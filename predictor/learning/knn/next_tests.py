"""Estimates the value of each test that is not yet done, from the results of similar cases."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from predictor.clinical.cases import Bools, Floats, Ints
from predictor.learning.kernel import search
from predictor.learning.kernel.index import first_of
from predictor.learning.kernel.search import Found
from predictor.learning.kernel.simd import entry, step
from predictor.learning.knn.case_base import CaseBase, StoredTest
from predictor.learning.outputs import NextTest

SIMILAR_CASES = 50
# Of the similar cases and those tied with them.
MOST_SIMILAR_CASES = 200
# A test with more distinct results than this is tried with this many, evenly spaced.
MOST_RESULTS = 20


class PossibleResults(NamedTuple):
    """Lists the possible results of one test after another."""

    values: Floats  # result by finding: the patient, completed with it
    chances: Floats
    patterns: Ints  # by result: its test, counted from 1, as the patient's own pattern is 0
    ends: Ints  # by test: where its results end


def possible_results(
    patient: Floats, added: Bools, base: CaseBase, found: Found, first: int
) -> PossibleResults:
    """Lists the results that similar cases had for each test that the patient lacks.

    `added` is test by finding. From query `first` on, `found` lists the nearest cases that had each test.
    """
    counts = found.summary[first : first + len(added), search.VOTERS]
    if base.size > MOST_SIMILAR_CASES and max(counts.tolist()) > MOST_SIMILAR_CASES:
        for query in range(first, first + len(added)):
            first_of(found.voters(query), MOST_SIMILAR_CASES)
    room = len(added) * MOST_RESULTS
    values, chances = np.empty((room, len(patient))), np.empty(room)
    patterns, ends = np.empty(room, np.int64), np.empty(len(added), np.int64)
    stored = base.cases.values, base.shuffle.rows, found.listing[first:], found.summary[first:]
    end = _possible_results(
        patient,
        added,
        *stored,
        values,
        chances,
        patterns,
        ends,
        np.empty(MOST_SIMILAR_CASES + len(patient), np.int64),
    )
    return PossibleResults(values[:end], chances[:end], patterns[:end], ends)


@entry
def _possible_results(
    patient: Floats,
    added: Bools,
    values: Floats,
    rows: Ints,
    listing: Ints,
    summary: Floats,
    completed: Floats,
    chances: Floats,
    patterns: Ints,
    ends: Ints,
    scratch: Ints,
) -> int:
    """Fills the fields of PossibleResults, and gives their number."""
    findings, end = len(patient), 0
    similar, own = scratch[:MOST_SIMILAR_CASES], scratch[MOST_SIMILAR_CASES:]  # one test's cases and findings
    for test in range(len(added)):
        width = 0
        for finding in range(findings):
            own[width] = finding
            width += added[test, finding]
        count, given, distinct = min(int(summary[test, search.VOTERS]), MOST_SIMILAR_CASES), own[:width], 0
        for case in range(count):  # an insertion sort, by result
            row, at = rows[listing[test, case] & 0xFFFFFFFF], case
            while at and _precedes(values, row, similar[at - 1], given):
                similar[at], at = similar[at - 1], at - 1
            similar[at] = row
            distinct += at == 0 or _precedes(values, similar[at - 1], row, given)

        picks, previous = MOST_RESULTS if distinct > MOST_RESULTS else count, -1
        for pick in range(picks):
            row = similar[(2 * pick + 1) * count // (2 * picks)]
            if previous < 0 or _precedes(values, previous, row, given):
                for finding in range(findings):
                    completed[end, finding] = (
                        values[row, finding] if added[test, finding] else patient[finding]
                    )
                chances[end], patterns[end], end = 0, test + 1, end + 1
            chances[end - 1] += 1 / picks
            previous = row
        ends[test] = end
    return end


@step
def _precedes(values: Floats, one: int, other: int, findings: Ints) -> bool:
    for at in range(len(findings)):
        finding = findings[at]
        if values[one, finding] != values[other, finding]:
            return bool(values[one, finding] < values[other, finding])
    return False


def ranked(
    tests: Sequence[StoredTest], results: PossibleResults, probabilities: Floats, far: Bools
) -> tuple[NextTest, ...]:
    """Ranks the tests by the mutual information between their result and the outcome.

    `probabilities` and `far` have an entry for each result.
    """
    ends = results.ends.tolist()
    starts = [0, *ends[:-1]]
    information = np.empty(len(ends))
    _information(results.chances, probabilities, results.ends, information)
    found = [
        NextTest(
            test.name,
            test.findings,
            results.values[start:end],
            results.chances[start:end],
            probabilities[start:end],
            far[start:end],
            bits,
        )
        for test, start, end, bits in zip(tests, starts, ends, information.tolist(), strict=True)
    ]
    return tuple(sorted(found, key=lambda test: -test.information))


def rescored(tests: Sequence[NextTest], probabilities: Floats) -> list[NextTest]:
    """Returns the same tests in the same order, with new probabilities for all of their results."""
    if not tests:
        return []
    ends, information = list(accumulate(len(test.chances) for test in tests)), np.empty(len(tests))
    _information(np.concatenate([test.chances for test in tests]), probabilities, np.array(ends), information)
    return [
        NextTest(*test[:4], probabilities[end - len(test.chances) : end], test.far, bits)
        for test, end, bits in zip(tests, ends, information.tolist(), strict=True)
    ]


@entry
def _information(chances: Floats, probabilities: Floats, ends: Ints, information: Floats) -> None:
    """Fills `information` by test, in bits: the outcome's entropy now, less that expected afterwards."""
    start = 0
    for test in range(len(ends)):
        bits = 0.0
        for outcome in range(probabilities.shape[1]):
            now = 0.0
            for result in range(start, ends[test]):
                joint = chances[result] * probabilities[result, outcome]
                now, bits = now + joint, bits + joint * np.log2(probabilities[result, outcome])
            bits -= now * np.log2(now)
        information[test], start = max(bits, 0.0), ends[test]
