"""Single patients whose advice a cardiologist would query."""

import pytest

NO_RISK_FACTOR = dict.fromkeys(
    ("family_history", "smoking", "dyslipidaemia", "hypertension", "diabetes"), False
)


@pytest.fixture
def note(api):
    def of(age, sex, chest_pain, **more):
        made = api.assess({"age": age, "sex": sex, "chest_pain": chest_pain, **NO_RISK_FACTOR, **more})
        return api.call("get", f"predictions/{made['id']}/note/")

    return of


def test_deferring_does_not_lead_while_disease_is_likely(note):
    said = note(55, "male", "typical_angina", calcium_score=0)
    assert "is likely" in said
    assert "Consider deferring" not in said
    assert "does not rule disease out" in said


def test_a_normal_scan_is_named_before_any_further_test(note):
    assert "The stress scan is normal." in note(55, "female", "typical_angina", thallium="normal")


@pytest.mark.parametrize("patient", [(22, "female", "non_anginal"), (50, "male", "none")])
def test_no_scan_is_urged_on_the_very_young_or_those_without_a_symptom(note, patient):
    assert "Decide on clinical grounds" in note(*patient, dyspnoea=False)


def test_breathlessness_that_the_model_passes_over_is_pointed_out(note):
    assert "Weigh it yourself" in note(70, "male", "none", dyspnoea=True)
    assert "Weigh it yourself" not in note(70, "male", "none", dyspnoea=False)


def test_st_elevation_is_never_called_depression_and_the_estimate_owns_up_to_it(note):
    said = note(50, "female", "non_anginal", st_depression=-2)
    assert "“ST depression”" not in said
    assert "probably too low" in said
