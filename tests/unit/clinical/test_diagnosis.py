from hypothesis import given, settings
from hypothesis import strategies as st

from predictor.clinical.decision import decide
from predictor.clinical.diagnosis import BANDS, CORONARY, Outcome, in_100
from predictor.clinical.ruling_out import Support
from tests.pathway import patient_of


def diagnosis(probability, far=False):
    patient = patient_of({"chest_pain": "none", "stress_imaging": "normal"})
    return BANDS[decide(patient, probability, Support(far=far)).diagnosis]


def test_each_band_includes_its_upper_edge():
    assert list(map(diagnosis, [0.15, 0.1501, 0.5, 0.5001])) == [
        "unlikely",
        "not_excluded",
        "not_excluded",
        "likely",
    ]


def test_a_reason_against_ruling_out_changes_only_unlikely():
    assert [diagnosis(p, far=True) for p in (0.01, 0.3, 0.9)] == ["not_excluded", "not_excluded", "likely"]


@settings(derandomize=True, database=None)
@given(st.floats(0, 1) | st.floats(0.14, 0.16) | st.floats(0.49, 0.51))
def test_the_number_shown_is_never_certain_and_agrees_with_its_band(probability):
    shown = in_100(probability)
    assert 1 <= shown <= 99
    assert abs(shown - 100 * probability) <= 1
    assert diagnosis(shown / 100) == diagnosis(probability)


def test_a_title_for_a_patients_record_says_what_the_chance_is_of():
    assert Outcome("Stroke in ten years", ("no", "yes")).title("yes") == "Stroke in ten years: yes"
    assert "at the time of assessment" in CORONARY.title("present")
