from urllib.parse import urlencode

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from predictor.clinical.examples import EXAMPLES
from predictor.clinical.finding import Finding
from predictor.models import Dataset, DiagnosticModel, Prediction
from predictor.services.assessment import examples
from predictor.services.lifecycle import activation
from predictor.services.versions import serving
from predictor.services.work_ups import predictions
from predictor.web.clinic.patient_form import FindingField
from tests.integration.pages.other_models import RHYTHM_PATIENT, make_live, rhythm_model
from tests.integration.pages.reading import ANGINA, Page, assess, send


def test_a_new_form_has_nothing_chosen(signed_in):
    values = Page(signed_in.get("/")).values
    assert {name for name, value in values.items() if value} == {
        "csrfmiddlewaretoken",
        "idempotency_key",
        "version",
    }
    assert "findings.thallium" not in values


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_gives_the_same_answer_as_the_service(signed_in, clinician, name):
    shown, _ = assess(signed_in, {}, f"/?example={name}")
    direct = predictions.assess(user=clinician, model=serving.live("coronary"), findings=EXAMPLES[name])
    assert (shown.findings, shown.probability, shown.answer) == (
        direct.findings,
        direct.probability,
        direct.answer,
    )


def test_numbers_are_read_as_people_type_them(signed_in):
    typed = {"findings.st_depression": " 1,5 ", "findings.max_heart_rate": "150 bpm", "findings.vessels": "0"}
    prediction, _ = assess(signed_in, typed | {"findings.thallium": ""})
    assert prediction.findings == {
        "presentation": "stable",
        "st_depression": 1.5,
        "max_heart_rate": 150,
        "vessels": 0,
    }


@pytest.mark.parametrize(
    ("name", "typed", "message"),
    [
        ("max_heart_rate", "900", "Must be between 40 and 250 beats/min."),
        ("max_heart_rate", "nan", "Must be a number"),
        ("st_depression", "1\0", "Must be a number"),
        ("cholesterol", "5.2 mm", "Must be a number, in mg/dL."),
    ],
)
def test_an_impossible_value_is_named_and_all_that_was_typed_is_kept(signed_in, name, typed, message):
    form = ANGINA | {f"findings.{name}": typed, "reference": "R1"}
    page = Page(send(signed_in, form))
    assert message in page.text
    assert ("a", {"href": f"#id_findings.{name}"}) in page.tags
    assert form.items() <= page.values.items()
    assert not Prediction.objects.exists()


def test_an_error_among_the_optional_findings_unfolds_them(signed_in):
    assert ("details", {"class": "card"}) in Page(signed_in.get("/")).tags
    assert ("details", {"class": "card", "open": None}) in Page(
        send(signed_in, {"findings.resting_bp": "7"})
    ).tags


@pytest.mark.parametrize("typed", [{}, {"findings.smoking": "yes"}])
def test_a_form_with_no_finding_that_the_model_uses_is_refused(signed_in, typed):
    assert "Record at least one of the findings" in Page(send(signed_in, typed)).text


def test_a_form_opened_before_a_switch_is_shown_again_before_it_is_scored(signed_in):
    opened = Page(signed_in.get("/")).values | ANGINA
    version = make_live("coronary", Dataset.objects.get())
    again = Page(signed_in.post("/", opened))
    assert "Version 2 of the model went live while this form was open" in again.text
    assert not Prediction.objects.exists()
    signed_in.post("/", again.values)
    assert (Prediction.objects.get().version, len(Prediction.objects.get().findings)) == (
        version,
        len(ANGINA),
    )


def test_an_amendment_needs_no_retyping_and_leaves_the_first_as_it_was(signed_in):
    first, _ = assess(signed_in, ANGINA | {"findings.age": "61", "reference": "R7"})
    changes = {"findings.thallium": "reversible_defect", "findings.resting_ecg": ""}
    second, page = assess(signed_in, changes, f"/assessments/{first.pk}/amend/")
    kept = {name: value for name, value in first.findings.items() if name != "resting_ecg"}
    assert second.findings == kept | {"thallium": "reversible_defect"}
    assert (second.previous, second.reference) == (first, "R7")
    assert Prediction.objects.get(pk=first.pk).findings == first.findings
    assert "Before this amendment: Likely" in page.text
    assert "See the latest assessment" in Page(signed_in.get(f"/assessments/{first.pk}/")).text


def test_an_answer_that_the_live_version_cannot_take_is_not_dropped_in_silence(signed_in, clinician):
    rhythm_model(clinician)
    first, _ = assess(signed_in, RHYTHM_PATIENT, "/?model=rhythm")
    rhythm_model(clinician, wards=2)
    assert (
        "It cannot take the earlier answer for: Ward."
        in Page(signed_in.get(f"/assessments/{first.pk}/amend/")).text
    )
    assert signed_in.get(f"/assessments/{first.pk}/").status_code == 200


@settings(derandomize=True, max_examples=200)
@given(st.floats(-1e15, 1e15))
def test_any_number_survives_being_put_back_in_the_form(number):
    field = FindingField(Finding("level", "Level"))
    assert field.clean(field.as_typed(number)) == number


def test_another_model_asks_for_its_own_findings_only(signed_in, clinician):
    rhythm_model(clinician)
    assert "Chest pain" in Page(signed_in.get("/")).text
    other = Page(signed_in.get("/?model=rhythm")).text
    assert "Ventricular rate (beats/min)" in other
    assert "Chest pain" not in other
    assert signed_in.get("/?model=nothing").status_code == 404


@pytest.mark.parametrize("address", ["/", "/batches/"])
def test_a_retired_model_says_so_and_no_other_is_swapped_in(signed_in, admin, address):
    rhythm_model(admin)
    activation.retire(user=admin, model=DiagnosticModel.objects.get(name="coronary"), reason="It is wrong")
    page = Page(signed_in.get(address))
    assert "“coronary” is out of service" in page.text
    assert ("a", {"href": "?model=rhythm"}) in page.tags
    assert "out of service" not in Page(signed_in.get(f"{address}?model=rhythm")).text


def test_the_presentation_is_never_assumed(signed_in):
    page = Page(send(signed_in, ANGINA | {"findings.presentation": ""}))
    assert ("a", {"href": "#id_findings.presentation_0"}) in page.tags
    assert not Prediction.objects.exists()


def test_a_test_is_folded_until_it_has_a_value_or_an_error(signed_in):
    def opened(response):
        return ["open" in each for _, each in Page(response).tags if "on-request" in each.get("class", "")]

    assert opened(signed_in.get("/")) == [False] * 6
    assert (
        sum(opened(send(signed_in, {"findings.resting_ecg": "normal", "findings.calcium_score": "x"}))) == 2
    )


def test_high_risk_ischaemia_beside_a_normal_scan_is_an_error(signed_in):
    typed = ANGINA | {"findings.high_risk_ischaemia": "yes", "findings.thallium": "normal"}
    assert ("a", {"href": "#id_findings.high_risk_ischaemia_0"}) in Page(send(signed_in, typed)).tags


def test_the_history_comes_before_the_tests(signed_in):
    text = Page(signed_in.get("/")).text
    order = [
        "Presentation",
        "Age",
        "Breathless",
        "Diabetes",
        "Resting ECG",
        "CT calcium score",
        "Fluoroscopy",
    ]
    assert sorted(order, key=text.index) == order
    assert text.index("Fluoroscopy") < text.index("Other findings")


def test_a_model_of_other_columns_gets_examples_of_its_own(signed_in, clinician):
    rhythm_model(clinician)
    offered = examples.suited_to(serving.live("rhythm"))
    assert len(offered) == 3
    for name in offered:
        prediction, _ = assess(signed_in, {}, f"/?{urlencode({'model': 'rhythm', 'example': name})}")
        assert name == f"Typical of “{prediction.diagnosis}”"
