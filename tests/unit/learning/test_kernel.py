import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from predictor.learning.kernel import index as layout
from predictor.learning.kernel import search
from predictor.learning.kernel.index import (
    OWN_TAGS,
    Index,
    arrange,
    distances_of,
    plain_views,
    queries,
    rows_of,
)


def plain_distances(stored, point, view, categories, gap_penalty, euclidean):
    stored, point, view = stored.astype(float), point.astype(float), view.astype(float)
    weights, fills, scores = view[0], view[1], view[2:]
    filled, point = np.where(np.isnan(stored), fills, stored), np.where(np.isnan(point), fills, point)
    apart = weights * np.where(
        categories, filled != point, np.abs(filled - point) + gap_penalty * np.isnan(stored)
    )
    if euclidean:
        return np.sqrt((apart**2).sum(axis=1))
    return apart.sum(axis=1) + np.abs((filled - point) @ scores.T).sum(axis=1)


def table(random, rows, columns, steps):
    """In binary fractions, so that single precision is exact and ties are beyond doubt."""
    categories = random.random(columns) < 0.3
    values = np.where(
        categories, *random.integers([[[3]], [[steps]]], size=(2, rows, columns)) / [[[1]], [[steps]]]
    )
    values[random.random(values.shape) < 0.1 * random.integers(2, size=columns)] = np.nan
    return values.astype(np.float32), categories


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    seed=st.integers(0, 10**6),
    rows=st.sampled_from([1, 2, 31, 32, 33, 270, 4096, 4097, 9000]),
    columns=st.integers(0, 7),
    steps=st.sampled_from([2, 8, 64]),
    k=st.sampled_from([1, 2, 5, 10, 11, 32, 50, 400]),
    scores=st.integers(0, 3),
    euclidean=st.booleans(),
    equal=st.booleans(),
)
def test_the_kernel_finds_what_a_plain_search_does(seed, rows, columns, steps, k, scores, euclidean, equal):
    random = np.random.default_rng(seed)
    values, categories = table(random, rows + 6, columns, steps)
    stored, points = values[6:], values[:6]
    outcomes, groups = random.integers(3, size=(2, rows))
    views = (random.integers(-4, 5, (2, 2 + scores, columns)) / 4).astype(np.float32)
    views[:, :2] = np.abs(views[:, :2])
    views[:, 1] = np.where(categories, views[:, 1].round(), views[:, 1])
    views[:, 2:] *= views[:, :1] != 0
    order = arrange(stored, np.ones(columns), views[0, 2] if scores else None)
    index = Index(
        stored, outcomes, 3, order, categories=categories, tags=[groups], fills=views[:, 1], gap_penalty=0.5
    )
    asked = queries(
        np.arange(6), [0, 0, 1, 1, 0, 1], k, euclidean=euclidean, tag=OWN_TAGS, value=1, equal=equal
    )

    found = index.search(points, views, asked, listed=6)

    for query, view in enumerate(views[asked[:, search.VIEW]]):
        distances = plain_distances(stored, points[query], view, categories, 0.5, euclidean)
        eligible = np.flatnonzero((groups == 1) == equal)
        reach = np.sort(distances[eligible])[:k].max(initial=0)
        expected = eligible[distances[eligible] <= reach]
        expected = expected[distances[expected].argsort(kind="stable")]
        weights = np.ones(rows) if euclidean else 1 - distances / (reach * (1 + 1 / k) + 1e-6)
        voters = np.sort(found.voters(query))
        assert rows_of(voters).tolist() == expected.tolist()
        assert distances_of(voters) == pytest.approx(distances[expected], abs=1e-6)
        assert found.votes[query] == pytest.approx(np.bincount(outcomes[expected], weights[expected], 3))
        assert found.nearest[query] == (voters[0] if len(voters) else -1)


def test_a_table_wider_than_a_block_of_columns_is_scored_whole():
    random, columns = np.random.default_rng(0), 2 * search.CACHED_COLUMNS + 5
    stored, categories = table(random, 70, columns, 8)
    view = (random.integers(1, 5, (5, columns)) / 4).astype(np.float32)
    index = Index(stored, np.zeros(70, int), 1, np.arange(70), categories=categories)

    found = index.search(stored, view[None], queries(0, 0, 70, euclidean=False), listed=1)

    voters = found.voters(0)
    expected = plain_distances(stored, stored[0], view, categories, 0, euclidean=False)
    assert distances_of(voters) == pytest.approx(expected[rows_of(voters)])
    assert len(voters) == 70


@pytest.mark.parametrize("k", [1, 5, 50])
def test_distances_spread_over_many_magnitudes_are_still_ranked(k):
    stored = (1.05 ** np.random.default_rng(0).permutation(600)).astype(np.float32)[:, None]
    index = Index(stored, np.zeros(600, int), 1, np.arange(600))

    found = index.search(
        np.zeros((1, 1), np.float32), plain_views([1]), queries(0, 0, k, euclidean=True), listed=1
    )

    assert rows_of(np.sort(found.voters(0))).tolist() == stored[:, 0].argsort()[:k].tolist()


def test_a_point_very_far_from_every_case_still_has_a_nearest():
    points = np.random.default_rng(0).uniform(100, 1000, (200, 3)).astype(np.float32)
    index = Index(np.zeros((1, 3), np.float32), np.zeros(1, int), 1, np.arange(1))

    found = index.search(points, plain_views([1, 1, 1]), queries(np.arange(200), 0, 1, euclidean=True))

    assert distances_of(found.nearest) == pytest.approx(np.linalg.norm(points, axis=1))


def test_a_tree_of_three_tiers_loses_no_neighbour():
    stored = np.random.default_rng(0).integers(1000, size=(layout.LEAF * 32 * 32 + 5, 2)).astype(np.float32)
    index = Index(stored, np.zeros(len(stored), int), 1, arrange(stored, np.ones(2)))
    rows = np.array([0, 1, 2, stored.sum(axis=1).argmax()])

    found = index.search(stored, plain_views([1, 1]), queries(rows, 0, 20, euclidean=False), listed=4)

    for query, row in enumerate(rows):
        distances = np.abs(stored - stored[row]).sum(axis=1)
        assert set(rows_of(found.voters(query))) == set(np.flatnonzero(distances <= np.sort(distances)[19]))


def test_the_number_of_threads_changes_nothing(monkeypatch):
    random = np.random.default_rng(0)
    stored, _ = table(random, 5000, 6, 64)
    index = Index(stored, random.integers(2, size=5000), 2, arrange(stored, np.ones(6)))
    views = np.array([[[1] * 6, [0] * 6, [0.3] * 6]], np.float32)
    answers = []
    for threads in ("1", "2", "7"):
        monkeypatch.setenv("HEARTDSS_THREADS", threads)
        found = index.search(stored, views, queries(np.arange(999), 0, 20, euclidean=False), listed=500)
        answers.append([found.votes.tolist(), found.summary.tolist(), found.voters(499).tolist()])

    assert answers[0] == answers[1] == answers[2]
