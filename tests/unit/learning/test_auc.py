from statistics import NormalDist

import numpy as np
import pytest

from predictor.learning.validation import auc

TRIALS = 400


def by_class(scores):
    return np.column_stack([-scores, scores])


def scores_of(random, outcomes, truth, spread=1, shared=0):
    """Normal scores whose true AUC is `truth`. `spread` is that of the events' scores."""
    noise = shared if np.ndim(shared) else random.normal(size=len(outcomes))
    return by_class(
        np.where(outcomes, NormalDist().inv_cdf(truth) * np.hypot(1, spread) + spread * noise, noise)
    )


@pytest.mark.parametrize(("events", "others"), [(2, 200), (5, 25), (5, 200), (20, 20), (120, 150)])
@pytest.mark.parametrize(("truth", "spread"), [(0.5, 1), (0.8, 1), (0.9, 1), (0.97, 1), (0.8, 3)])
def test_the_interval_covers_at_least_92_times_in_100(events, others, truth, spread):
    random, outcomes = np.random.default_rng(0), np.repeat([1, 0], [events, others])
    intervals = [auc.estimate(outcomes, scores_of(random, outcomes, truth, spread))[1] for _ in range(TRIALS)]
    assert np.mean([low <= truth <= high for low, high in intervals]) >= 0.92


def test_with_many_patients_the_interval_is_no_wider_than_it_need_be():
    random, outcomes = np.random.default_rng(0), np.repeat([1, 0], [120, 150])
    values, intervals = zip(
        *(auc.estimate(outcomes, scores_of(random, outcomes, 0.9)) for _ in range(TRIALS)), strict=True
    )
    assert np.diff(intervals).mean() < 1.25 * 2 * 1.96 * np.std(values)


@pytest.mark.parametrize(("events", "others"), [(5, 200), (30, 70), (120, 150)])
@pytest.mark.parametrize("second", [0.85, 0.7])
def test_the_paired_differences_interval_covers_at_least_92_times_in_100(events, others, second):
    random, outcomes = np.random.default_rng(0), np.repeat([1, 0], [events, others])

    def covers(one, other):
        first_scores = scores_of(random, outcomes, 0.85, shared=one)
        low, high = auc.difference(outcomes, first_scores, scores_of(random, outcomes, second, shared=other))[
            "interval"
        ]
        return low <= 0.85 - second <= high

    noises = random.multivariate_normal([0, 0], [[1, 0.7], [0.7, 1]], (TRIALS, len(outcomes)))
    assert np.mean([covers(*noise.T) for noise in noises]) >= 0.92


def test_equal_scores_do_not_differ_and_four_events_tell_nothing():
    outcomes = np.repeat([1, 0], [5, 20])
    scores = scores_of(np.random.default_rng(0), outcomes, 0.8)
    assert auc.difference(outcomes, scores, scores)["interval"] == [0, 0]
    assert auc.difference(outcomes[1:], scores[1:], -scores[1:]) is None
