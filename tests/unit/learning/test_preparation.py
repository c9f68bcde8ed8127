import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from predictor.learning import preparation
from tests import real_cases

nan = np.nan
NUMBER, NUMBER_AND_CATEGORY = np.array([0]), np.array([0, 3])
tables = arrays(
    float,
    st.tuples(st.integers(1, 30), st.integers(1, 4)),
    elements=st.integers(-50, 50).map(lambda tenths: tenths / 10) | st.just(nan),
)


def test_gaps_take_a_numbers_mean_and_a_categorys_mode():
    values = np.array([[1, 2], [nan, 0], [2, 2], [6, nan]])
    fills = preparation.fill_values(values, NUMBER_AND_CATEGORY)
    assert preparation.fill(values, fills).tolist() == [[1, 2], [3, 0], [2, 2], [6, 2]]


def test_new_cases_are_normalised_by_the_training_range_and_categories_are_left_alone():
    ranges = preparation.ranges(np.array([[10, 0], [20, 2], [nan, 1]]))
    assert preparation.normalise(np.array([[25, 2]]), NUMBER_AND_CATEGORY, *ranges).tolist() == [[1.5, 2]]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(tables)
def test_any_table_can_be_filled_normalised_and_binned(values):
    levels = np.zeros(values.shape[1], int)
    filled = preparation.fill(values, preparation.fill_values(values, levels))
    scaled = preparation.normalise(filled, levels, *preparation.ranges(filled))
    assert ((scaled >= 0) & (scaled <= 1)).all()
    outcomes = np.arange(len(values)) * 3 // len(values)
    for cuts in (
        preparation.equal_width_cuts(values, levels),
        preparation.mdl_cuts(values, levels, outcomes),
    ):
        binned, counts = preparation.discretise(values, levels, cuts)
        assert np.array_equal(np.isnan(binned), np.isnan(values))
        assert not (binned >= counts).any()


def test_equal_width_bins_are_ten_and_closed_above():
    cuts = preparation.equal_width_cuts(np.array([[0.0], [100]]), NUMBER)
    binned, levels = preparation.discretise(np.array([[-5.0], [10], [11], [500]]), NUMBER, cuts)
    assert (binned.ravel().tolist(), levels.tolist()) == ([0, 0, 1, 9], [10])


def test_mdl_cuts_on_statlog_are_wekas():
    cases = real_cases.statlog_numeric()
    cuts = preparation.mdl_cuts(cases.values, cases.levels, cases.outcomes)
    found = {name: cut.item() for name, cut in zip(cases.names, cuts, strict=True) if len(cut)}
    assert found == pytest.approx(
        {
            "age": 54.5,
            "sex": 0.5,
            "chest_pain": 3.5,
            "resting_ecg": 0.5,
            "max_heart_rate": 147.5,
            "exercise_angina": 0.5,
            "st_depression": 1.7,
            "st_slope": 1.5,
            "vessels": 0.5,
            "thallium": 4.5,
        }
    )


def test_mdl_cuts_again_inside_each_part():
    values = np.arange(90.0)[:, None]
    (cuts,) = preparation.mdl_cuts(values, NUMBER, np.repeat([0, 1, 2], 30))
    assert cuts.tolist() == [29.5, 59.5]


def test_fences_stand_three_interquartile_ranges_out():
    fences = preparation.iqr_fences(np.array([[1.0], [2], [3], [4], [5], [6], [7], [nan]]), NUMBER)
    assert np.ravel(fences).tolist() == [2 - 3 * 4, 6 + 3 * 4]
    assert preparation.outlying_rows(np.array([[18], [18.1], [nan]]), fences).tolist() == [
        False,
        True,
        False,
    ]


def test_neither_a_category_nor_a_column_without_spread_is_ever_outlying():
    values = np.array([[0, 0], [0, 1]] * 10 + [[1000, 40]], float)
    assert not preparation.outlying_rows(values, preparation.iqr_fences(values, np.array([0, 41]))).any()
