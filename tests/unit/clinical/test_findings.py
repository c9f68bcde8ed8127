import math
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from predictor.clinical.finding import Finding, InvalidValue, Option
from predictor.clinical.known import KNOWN, stored_finding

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
        ("cholesterol", "5,2 mmol/l", 201.084),
        ("cholesterol", "1,000", 1000),
        ("resting_bp", "140/90 mm Hg", 140),
        ("calcium_score", "1 250 AU", 1250),
    ],
)
def test_what_people_type_is_understood(name, typed, value):
    assert KNOWN[name].parse(typed) == value


@pytest.mark.parametrize(
    ("name", "typed", "message"),
    [
        ("cholesterol", "200 mmHg", "in mg/dL"),
        ("cholesterol", "200 mmol/L", "between 50 and 1,000 mg/dL"),
        ("calcium_score", "1,250", "Type 1250 or 1.2500"),
        ("calcium_score", "1.250", "Type 1250 or 1.2500"),
        ("calcium_score", ">400", "Must be a number"),
        ("max_heart_rate", "nan", "Must be a number"),
        ("max_heart_rate", "150/90", "Must be a number"),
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


def possible_values(finding):
    if finding.kind == "boolean":
        return st.booleans()
    if finding.options:
        return st.sampled_from([option.name for option in finding.options])
    whole = st.integers(finding.minimum, finding.maximum)
    return whole if finding.whole else whole | st.floats(finding.minimum, finding.maximum)


@seeded
@given(findings, st.data())
def test_a_possible_value_comes_back_as_it_was(finding, data):
    value = data.draw(st.none() | possible_values(finding))
    back = finding.decode(finding.encode(value))
    assert back == value
    assert isinstance(back, bool) == isinstance(value, bool)


@seeded
@given(st.sampled_from([each for each in KNOWN.values() if not each.options]), st.data())
def test_a_typed_number_is_read_within_the_limits_and_refused_beyond_them(finding, data):
    mark, unit = data.draw(st.sampled_from(".,")), data.draw(st.sampled_from(["", finding.unit]))
    number = data.draw(st.integers(finding.minimum, finding.maximum))
    assert finding.parse(f"{number}{mark}0 {unit}") == number
    for beyond in (finding.minimum - 1, finding.maximum + 1):
        with pytest.raises(InvalidValue, match="between"):
            finding.parse(f"{beyond}{mark}0 {unit}")


@seeded
@given(findings, st.text().filter(lambda text: not any(map(str.isdigit, text))))
def test_text_that_names_no_value_is_a_clear_error(finding, typed):
    with pytest.raises(InvalidValue, match=r"Must be a number|Choose one"):
        finding.parse(f"{typed}?")


@pytest.mark.parametrize(
    ("finding", "youngest", "oldest"),
    [
        (KNOWN["age"], 89, 90),
        (Finding("age_at_diagnosis", "Age at diagnosis"), 89.5, 104),
        (Finding("patient_age", "PatientAge", unit="yrs"), 89, 90),
        (Finding("age_other", "Age", unit="days"), 32_000, 33_000),
    ],
)
def test_a_stored_case_of_ninety_or_more_does_not_show_its_age(finding, youngest, oldest):
    assert [finding.disclose(youngest), finding.disclose(oldest)] == [youngest, "90 or older"]


@pytest.mark.parametrize("label", ["Voltage", "Average rate", "Stage", "Agent"])
def test_only_an_age_is_banded(label):
    assert Finding(label.lower(), label).disclose(95) == 95


@pytest.mark.parametrize(
    ("number", "words"),
    [(341.0694, "341.1"), (4002090000, "4,002,090,000"), (1500, "1500"), (0.00123456, "0.001235"), (0, "0")],
)
def test_numbers_are_written_for_reading(number, words):
    assert Finding("level", "Level").words(number) == words


def test_rewording_a_finding_does_not_make_it_another():
    for finding in KNOWN.values():
        options = tuple(replace(option, label="Old", hint="Old") for option in finding.options)
        earlier = replace(finding, label="Old", hint="Old", options=options, direction=0)
        assert earlier == finding
        assert stored_finding(earlier.to_json()) is finding


def test_a_column_that_only_shares_a_known_name_stays_as_it_was_stored():
    smoking = Finding("smoking", "Packs", "category", (Option("few", "Few"), Option("many", "Many")))
    back = stored_finding(smoking.to_json())
    assert (back.known, back.direction, back.label, back.options) == (False, 0, "Packs", smoking.options)


def test_the_two_defects_are_worse_than_a_normal_scan_and_have_no_order():
    normal, fixed, reversible = KNOWN["thallium"].severity
    assert normal < fixed == reversible


def test_no_header_names_two_findings():
    headers = [header for finding in KNOWN.values() for header in finding.headers.split()]
    assert len(headers) == len(set(headers))


def test_a_stored_case_of_great_age_is_shown_only_by_its_band():
    age = KNOWN["age"]
    assert [age.words(age.disclose(years)) for years in (89, 94)] == ["89 years", "90 or older"]


def test_a_tiny_number_is_not_shown_as_zero():
    assert Finding("troponin", "Troponin").words(2.5e-9) == "2.5e-09"
