from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from predictor.clinical import archive, statlog
from predictor.clinical.cases import Cases, Incompatible, combine
from predictor.clinical.finding import Finding, Option
from predictor.clinical.known import UCI_CODES
from tests.real_data import real_file

STORED = statlog.load().rows(np.arange(5)).to_bytes()


def smokers(*names):
    finding = Finding("smoker", "Smoker", "category", tuple(Option(name, name) for name in names))
    return Cases((finding,), np.array([[0.0], [1.0], [np.nan]]), ("absent", "present"), np.array([0, 1, 1]))


def test_the_bundled_table_is_ucis_cell_for_cell():
    cases = statlog.load()
    columns = [
        np.take(UCI_CODES[name], column.astype(int)) if name in UCI_CODES else column
        for name, column in zip(cases.names, cases.values.T, strict=True)
    ]
    uci = np.loadtxt(real_file("uci/heart.dat"))
    np.testing.assert_array_equal(np.column_stack([*columns, cases.outcomes + 1]), uci)


def test_combining_goes_by_the_options_names_not_their_positions():
    both = combine([smokers("never", "current"), smokers("former", "never")])
    said = [both.findings[0].decode(code) for code in both.values[:, 0]]
    assert said == ["never", "current", None, "former", "never", None]


def test_a_finding_that_one_part_lacks_is_not_recorded_there():
    both = combine([statlog.load(), smokers("never", "current")])
    assert np.isnan(both.values[:270, -1]).all()
    assert np.isnan(both.values[270:, :-1]).all()


def test_one_name_in_two_units_is_not_combined():
    def ldl(unit):
        return Cases((Finding("ldl", "LDL", unit=unit),), np.ones((1, 1)), ("a", "b"), np.array([0]))

    with pytest.raises(Incompatible, match="LDL"):
        combine([ldl("mg/dL"), ldl("mmol/L")])


def test_a_newer_format_is_refused_by_number():
    with pytest.raises(archive.Unreadable, match="format 4"):
        Cases.from_bytes(archive.pack(4, {}, {}))


@settings(derandomize=True, database=None, max_examples=500, deadline=None)
@given(
    st.integers(0, len(STORED) - 1) | st.integers(len(STORED) - 1000, len(STORED) - 1), st.integers(1, 255)
)
def test_a_damaged_byte_is_refused_or_changes_nothing(position, flip):
    damaged = bytearray(STORED)
    damaged[position] ^= flip
    with suppress(archive.Unreadable):
        assert Cases.from_bytes(bytes(damaged)).to_bytes() == STORED


def test_untested_patients_follow_the_cases_and_are_not_counted():
    bundled = statlog.load()
    cases = replace(bundled.rows(np.arange(10)), untested=bundled.values[10:15])
    ages = combine([Cases.from_bytes(cases.to_bytes()), cases.columns(["sex", "age"])]).columns(["age"])
    assert len(ages) == 20
    assert ages.untested[:, 0].tolist() == bundled.values[10:15, 0].tolist() * 2
    assert bundled.untested.shape == (0, 13)


def test_cases_cannot_be_recoded_to_outcomes_that_lack_theirs():
    cases = smokers("no", "yes")
    with pytest.raises(Incompatible, match="“present” is not one of"):
        cases.recode(cases.findings, ("absent", "dead"))
