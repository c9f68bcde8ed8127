"""What a test that is not yet done could show, judged from the results of similar cases."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise

import numpy as np

from predictor.clinical.cases import Bools, Floats, Ints
from predictor.learning.answers import Outlook

SIMILAR_CASES = 50
# Of the similar cases and those tied with them.
MOST_SIMILAR_CASES = 200
MOST_RESULTS = 20


def outlooks(
    patient: Floats,
    tests: Sequence[tuple[str, Ints, Floats]],
    score: Callable[[Floats], tuple[Floats, Bools]],
) -> tuple[Outlook, ...]:
    """`tests` hold a name, the findings that it would add, and similar cases' values of those."""
    results = [_results(seen) for _, _, seen in tests]
    ends = [0, *accumulate(map(len, results))]
    spans = [slice(*span) for span in pairwise(ends)]
    completed = np.repeat(patient[None], ends[-1], axis=0)
    chances = np.empty(ends[-1])
    for (_, findings, _), own, span in zip(tests, results, spans, strict=True):
        completed[span, findings] = list(own)
        chances[span] = list(own.values())
    completed[completed == np.inf] = np.nan
    probabilities, far = score(completed)

    # The mutual information between result and outcome: the entropy now, less that expected afterwards.
    weighted = chances[:, None] * probabilities
    expected = np.add.reduceat(weighted, ends[:-1])
    afterwards = np.add.reduceat(weighted * np.log2(probabilities), ends[:-1])
    information = (afterwards - expected * np.log2(expected)).sum(axis=1).tolist()
    found = [
        Outlook(
            name, findings, completed[span], chances[span], probabilities[span], far[span], max(bits, 0.0)
        )
        for (name, findings, _), span, bits in zip(tests, spans, information, strict=True)
    ]
    return tuple(sorted(found, key=lambda outlook: -outlook.information))


def _results(seen: Floats) -> dict[tuple[float, ...], float]:
    """The distinct results in order, with their chances. A gap is infinite, so that it sorts and compares."""
    results = sorted(map(tuple, np.fmin(seen, np.inf).tolist()))
    counts = Counter(results)
    if len(counts) > MOST_RESULTS:
        results = [results[(2 * at + 1) * len(results) // (2 * MOST_RESULTS)] for at in range(MOST_RESULTS)]
        counts = Counter(results)
    return {result: count / len(results) for result, count in counts.items()}
