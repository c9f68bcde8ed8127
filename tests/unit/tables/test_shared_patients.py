from dataclasses import replace

import numpy as np
import pytest

from predictor.clinical import statlog
from predictor.clinical.cases import combine
from predictor.tables.overlap import find_repeats

STATLOG = statlog.load()


def shared_patients(cases, others):
    return find_repeats(cases, others).repeated


def strangers(count):
    """Each finding is drawn from Statlog's on its own."""
    random = np.random.default_rng(0)
    values = np.column_stack([random.choice(column, count) for column in STATLOG.values.T])
    return replace(STATLOG, values=values, outcomes=random.integers(0, 2, count))


def test_stored_patients_are_found_among_strangers():
    mixed = combine([strangers(500), STATLOG.rows(np.arange(40))])
    assert np.flatnonzero(shared_patients(mixed, STATLOG)).tolist() == list(range(500, 540))


def test_a_single_stored_patient_is_found():
    mixed = combine([STATLOG.rows(np.array([7])), strangers(300)])
    assert np.flatnonzero(shared_patients(mixed, STATLOG)).tolist() == [0]


def test_chance_matches_in_a_large_table_do_not_count():
    assert not shared_patients(strangers(200_000), STATLOG).any()


COARSE = ["age", "sex", "chest_pain", "exercise_angina", "st_slope"]


def test_a_table_with_one_number_that_repeats_another_whole_keeps_only_its_new_patients():
    february = STATLOG.columns(COARSE)
    repeats = find_repeats(february, february.rows(np.arange(230)))
    assert (repeats.repeated.sum(), repeats.certain) == (230, True)


@pytest.mark.parametrize("names", [COARSE, ["sex", "chest_pain"], []])
def test_strangers_with_few_findings_are_not_called_repeats_nor_surely_new(names):
    coarse = STATLOG.columns(names)
    repeats = find_repeats(coarse.rows(np.arange(130)), coarse.rows(np.arange(130, 270)))
    assert (repeats.repeated.any(), repeats.certain) == (False, False)


@pytest.mark.parametrize("seed", range(20))
def test_repeated_patients_are_found_or_it_cannot_be_told(seed):
    random = np.random.default_rng(seed)
    cases = STATLOG.columns(random.choice(STATLOG.names, random.integers(1, 9), replace=False))
    repeated = random.integers(1, 100)
    found = find_repeats(cases.rows(np.arange(150 - repeated, 270)), cases.rows(np.arange(150)))
    assert not found.certain or found.repeated.sum() >= repeated


def test_a_patient_is_found_after_a_conversion_that_was_rounded_to_whole_numbers():
    cases = STATLOG.columns(["age", "sex", "resting_bp", "cholesterol", "chest_pain"])
    values = cases.values.copy()
    values[:, 3] = ((values[:, 3] / 38.67).round(1) * 38.67).round()
    assert shared_patients(replace(cases, values=values), cases).all()


def test_a_rounded_conversion_or_a_missing_test_does_not_hide_a_patient():
    values = STATLOG.values.copy()
    cholesterol = STATLOG.names.index("cholesterol")
    values[:, cholesterol] = (values[:, cholesterol] / 38.67).round(1) * 38.67
    values[::2, STATLOG.names.index("thallium")] = np.nan
    assert shared_patients(replace(STATLOG, values=values), STATLOG).all()


def test_one_number_that_was_recorded_afresh_hides_nobody():
    values = STATLOG.values.copy()
    values[:, STATLOG.names.index("max_heart_rate")] += 1
    assert shared_patients(replace(STATLOG, values=values), STATLOG).all()


def test_an_empty_table_shares_nobody():
    assert not shared_patients(STATLOG, STATLOG.rows(np.arange(0))).any()
