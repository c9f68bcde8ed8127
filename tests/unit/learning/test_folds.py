import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from predictor.learning.folds import duplicate_groups, stratified_folds, stratified_sample

tables = arrays(
    float,
    st.tuples(st.integers(1, 60), st.integers(0, 4)),
    elements=st.sampled_from([0.0, -0.0, 1, -1, 2, 0.1, np.nan, -np.nan]),
    fill=st.nothing(),
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(tables)
def test_rows_share_a_group_exactly_when_they_are_identical(values):
    same = ((values[:, None] == values) | (np.isnan(values[:, None]) & np.isnan(values))).all(axis=2)
    groups = duplicate_groups(values)
    assert np.array_equal(groups[:, None] == groups, same)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(tables, st.integers(2, 10), st.integers(0, 99))
def test_copies_stay_together_and_no_fold_is_empty(values, count, seed):
    groups = duplicate_groups(values)
    folds = stratified_folds(np.random.default_rng(seed).integers(3, size=len(values)), groups, count, seed)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert set(folds) == set(range(min(count, len(set(groups)))))


def test_each_class_is_spread_evenly_however_rare():
    outcomes = np.repeat([0, 1, 2], [155, 43, 2])
    folds = stratified_folds(outcomes, np.arange(200), 10, seed=1)
    for members in (outcomes == 0, outcomes == 1, outcomes == 2, outcomes >= 0):
        assert np.ptp(np.bincount(folds[members], minlength=10)) <= 1


def test_a_sample_keeps_the_shares_and_the_rare_class():
    outcomes = np.repeat([0, 1, 2], [7000, 2997, 3])
    rows = stratified_sample(outcomes, 100, seed=1, least=2)
    assert np.bincount(outcomes[rows]).tolist() == [70, 30, 2]
    assert len(set(rows)) == len(rows)
