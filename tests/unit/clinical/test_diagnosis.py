import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from predictor.clinical import guideline
from predictor.clinical.decision import decide
from predictor.clinical.diagnosis import BANDS, in_100
from predictor.clinical.known import KNOWN
from predictor.clinical.patients import Patients


def diagnosis(probability, far=False):
    patient = Patients.one({KNOWN["chest_pain"]: "none", KNOWN["stress_imaging"]: "normal"})
    decided = decide(patient, guideline.likelihoods(patient), np.array([probability]), far=np.array([far]))
    return BANDS[decided.diagnoses[0]]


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
