import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from predictor.clinical.finding import Finding, InvalidValue
from predictor.clinical.known import KNOWN

seeded = settings(derandomize=True, database=None)
findings = st.sampled_from(list(KNOWN.values()))


@pytest.mark.parametrize(
    ("name", "typed", "value"),
    [
        ("st_depression", "1,5", 1.5),
        ("st_depression", " .5 mm ", 0.5),
        ("st_depression", "\N{MINUS SIGN}2", -2),
        ("max_heart_rate", "150 BPM", 150),
        ("max_heart_rate", "150/min", 150),
        ("exercise_angina", "no", False),
        ("chest_pain", "none", "none"),
        ("vessels", "", None),
    ],
)
def test_what_people_type_is_understood(name, typed, value):
    assert KNOWN[name].parse(typed) == value


@pytest.mark.parametrize(
    ("name", "typed", "message"),
    [
        ("cholesterol", "200 mmol/L", "in mg/dL"),
        ("cholesterol", "1,000", "Type 1000 or 1.000"),
        ("max_heart_rate", "nan", "Must be a number"),
        ("max_heart_rate", "1e2", "Must be a number"),
        ("max_heart_rate", "251", "between 40 and 250 beats/min"),
        ("vessels", "1.5", "whole number"),
        ("chest_pain", "4", "Choose one"),
    ],
)
def test_what_could_be_misread_is_refused(name, typed, message):
    with pytest.raises(InvalidValue, match=message):
        KNOWN[name].parse(typed)


@pytest.mark.parametrize("value", [True, "1", math.nan, math.inf, 10**400, [1], {}])
def test_only_a_finite_number_is_a_number(value):
    with pytest.raises(InvalidValue):
        Finding("score", "Score").encode(value)


@seeded
@given(
    findings,
    st.none() | st.booleans() | st.integers(-9, 300) | st.floats() | st.sampled_from(["none", "flat"]),
)
def test_an_accepted_value_comes_back_as_it_was(finding, value):
    try:
        code = finding.encode(value)
    except InvalidValue:
        return
    assert finding.decode(code) == value
    assert isinstance(finding.decode(code), bool) == isinstance(value, bool)


@seeded
@given(findings, st.text() | st.from_regex(r"-?\d{0,400}[.,]?\d{0,3} ?(mm|bpm)?", fullmatch=True))
def test_any_text_is_a_possible_value_or_a_clear_error(finding, typed):
    try:
        code = finding.encode(finding.parse(typed))
    except InvalidValue:
        return
    assert np.isnan(code) or finding.minimum <= code <= finding.maximum


def test_a_stored_case_of_ninety_or_more_does_not_show_its_age():
    age = KNOWN["age"]
    assert [age.words(age.disclose(years)) for years in (89, 90, 104)] == ["89 years", *["90 or older"] * 2]
