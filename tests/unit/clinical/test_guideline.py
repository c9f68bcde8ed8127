import csv
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from predictor.clinical import guideline
from predictor.clinical.guideline import RISK_FACTORS
from tests.pathway import history, patient_of
from tests.real_data import real_file

PAIN = {"0-1": "non_anginal", "2": "atypical_angina", "3": "typical_angina"}


def likelihood(**findings):
    found = guideline.likelihood(patient_of(findings))
    return found.low, found.high


def test_all_ninety_cells_of_the_guidelines_figure():
    with real_file("guideline/esc-2024-figure-4.csv").open() as file:
        cells = list(csv.DictReader(file))
    assert len(cells) == 90
    for cell in cells:
        for risks in map(int, cell["risk_factors"].split("-")):
            age = int(cell["age"][:2]) + 5
            low, high = likelihood(**history(age, cell["sex"], PAIN[cell["symptom_score"]], risks))
            assert low == high
            assert 100 * high == pytest.approx(int(cell["percent"]), abs=0.7), cell


def test_a_known_answer():
    assert likelihood(**history(30, "female", "non_anginal"))[1] == pytest.approx(0.00172552, abs=1e-8)


@pytest.mark.parametrize(
    ("scores", "a", "b"),
    [
        ((0,), 0, 0),
        ((0.4, 1, 9), 0.0082, 0.1311),
        ((10, 99), 0.0238, 0.2909),
        ((100, 399), 0.1131, 0.4077),
        ((400, 999), 0.2306, 0.4658),
        ((1000, 20_000), 0.4040, 0.4489),
    ],
)
def test_a_calcium_score_reweighs_it(scores, a, b):
    patient = history(60, "male", "atypical_angina", 2)
    before = likelihood(**patient)[1]
    for score in scores:
        after = likelihood(**patient, calcium_score=score)[1]
        assert after == pytest.approx(0.0013 + 0.2021 * before + a + b * before)


def test_dyspnoea_counts_as_two_features():
    atypical = likelihood(**history(60, "male", "atypical_angina"))
    assert likelihood(**history(60, "male", "none", dyspnoea=True)) == atypical


@settings(derandomize=True, database=None, deadline=None)
@given(
    st.integers(30, 80),
    st.sampled_from(["female", "male"]),
    st.sampled_from(list(PAIN.values())),
    st.integers(0, 5),
    st.integers(0, 5),
)
def test_what_is_unknown_gives_the_range_of_all_that_it_could_be(age, sex, pain, present, unknown):
    unsaid = [*RISK_FACTORS[present : present + unknown], "dyspnoea"]
    possible = [
        likelihood(**history(age, sex, pain, count, dyspnoea=dyspnoea))[1]
        for count in range(present, present + len(unsaid))
        for dyspnoea in (False, True)
    ]
    found = likelihood(**history(age, sex, pain, present) | dict.fromkeys(unsaid))
    assert found == pytest.approx((min(possible), max(possible)))


@pytest.mark.parametrize("change", [{"age": None}, {"sex": None}, {"chest_pain": None, "dyspnoea": None}])
def test_it_needs_age_sex_and_a_symptom(change):
    assert all(map(math.isnan, likelihood(**history(60, "male", "typical_angina") | change)))


@pytest.mark.parametrize(("age", "taken_as"), [(18, 30), (55.9, 55), (80.3, 80), (97, 80)])
def test_ages_are_whole_years_from_30_to_80(age, taken_as):
    assert likelihood(**history(age, "male", "none")) == likelihood(
        **history(taken_as, "male", "non_anginal")
    )


def test_more_risk_factors_never_lower_it_though_the_formula_would():
    assert len({likelihood(**history(80, "male", "typical_angina", count)) for count in range(6)}) == 1
