"""What a test that is not yet done could show, judged from the results of similar cases."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise

import numpy as np

from predictor.clinical.cases import Bools, Floats, Ints
from predictor.learning.answers import NextTest
from predictor.learning.knn.case_base import Test

SIMILAR_CASES = 50
# Of the similar cases and those tied with them.
MOST_SIMILAR_CASES = 200
MOST_RESULTS = 20


def outlooks(
    patient: Floats,
    tests: Sequence[Test],
    seen: Sequence[Floats],
    score: Callable[[Floats, Ints], tuple[Floats, Bools]],
) -> tuple[NextTest, ...]:
    """`seen` are similar cases' results in each test. `score` is told which test completed each patient."""
    results = [_results(own) for own in seen]
    sizes = [len(own) for own in results]
    ends = [0, *accumulate(sizes)]
    spans = [slice(*span) for span in pairwise(ends)]
    completed = patient[None].repeat(ends[-1], axis=0)
    for test, own, span in zip(tests, results, spans, strict=True):
        completed[span, test.findings] = list(own)
    chances = np.array([chance for own in results for chance in own.values()])
    probabilities, far = score(completed, np.arange(len(tests)).repeat(sizes))

    # The mutual information between result and outcome: the entropy now, less that expected afterwards.
    weighted = chances[:, None] * probabilities
    expected = np.add.reduceat(weighted, ends[:-1])
    afterwards = np.add.reduceat(weighted * np.log2(probabilities), ends[:-1])
    information = (afterwards - expected * np.log2(expected)).sum(axis=1).tolist()
    found = [
        NextTest(
            name, findings, completed[span], chances[span], probabilities[span], far[span], max(bits, 0.0)
        )
        for (name, findings, _), span, bits in zip(tests, spans, information, strict=True)
    ]
    return tuple(sorted(found, key=lambda outlook: -outlook.information))


def _results(seen: Floats) -> dict[tuple[float, ...], float]:
    """The distinct results in order, with their chances. Too many are thinned to evenly spaced ones."""
    results = list(zip(*seen.T.tolist(), strict=True))
    counts = Counter(results)
    if len(counts) > MOST_RESULTS:
        results.sort()
        results = [results[(2 * at + 1) * len(results) // (2 * MOST_RESULTS)] for at in range(MOST_RESULTS)]
        counts = Counter(results)
    return {result: counts[result] / len(results) for result in sorted(counts)}
