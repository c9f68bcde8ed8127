from dataclasses import replace

import numpy as np

from predictor.clinical import statlog
from predictor.clinical.cases import combine
from predictor.tables.matching import shared_patients
from tests.real_cases import PAPER_SEVEN

STATLOG = statlog.load()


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


def test_coarse_findings_alone_prove_nothing():
    assert not shared_patients(STATLOG.columns(PAPER_SEVEN), STATLOG).any()


def test_a_rounded_conversion_or_a_missing_test_does_not_hide_a_patient():
    values = STATLOG.values.copy()
    cholesterol = STATLOG.names.index("cholesterol")
    values[:, cholesterol] = (values[:, cholesterol] / 38.67).round(1) * 38.67
    values[::2, STATLOG.names.index("thallium")] = np.nan
    assert shared_patients(replace(STATLOG, values=values), STATLOG).all()


def test_an_empty_table_shares_nobody():
    assert not shared_patients(STATLOG, STATLOG.rows(np.arange(0))).any()
