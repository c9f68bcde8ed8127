import math
import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from predictor.clinical import statlog
from predictor.clinical.diagnosis import INTENDED_USE, in_100
from predictor.models import AuditEvent, Blob, ConfirmedOutcome, Dataset
from predictor.services import accounts, datasets, predictions, serving
from predictor.web.clinic import neighbour_map
from predictor.web.clinic.neighbours import Neighbours
from tests.integration.pages.other_models import MARKUP, RHYTHM_PATIENT, make_live, rhythm_model
from tests.integration.pages.reading import ANGINA, Page, assess, client_of
from tests.site import PASSWORD

WELL = ANGINA | {
    "findings.chest_pain": "non_anginal",
    "findings.max_heart_rate": "175",
    "findings.exercise_angina": "no",
    "findings.st_depression": "0",
    "findings.vessels": "0",
    "findings.thallium": "normal",
}
ILL = ANGINA | {"findings.vessels": "3", "findings.thallium": "reversible_defect"}


def test_the_words_and_the_icon_array_give_the_stored_probability(signed_in):
    prediction, page = assess(signed_in)
    count, (low, high) = in_100(prediction.probability), map(in_100, prediction.answer["interval"])
    people = Counter(
        attributes.get("class") for _, attributes in page.tags if attributes.get("href") == "#person"
    )
    assert people == {"affected": count, None: 100 - count}
    assert f"Coronary artery disease is likely About {count} in 100 patients like this one" in page.text
    assert f"between {low} and {high} (95% interval)" in page.text


@pytest.mark.parametrize("typed", [WELL, ILL])
def test_no_result_claims_certainty_or_health(signed_in, typed):
    _, page = assess(signed_in, typed)
    assert not re.search(r"healthy|\b(0|100)( ?%| in 100)", page.text, re.IGNORECASE)
    assert "no further test to suggest" in page.text


def test_the_limits_are_said_once_outside_the_note(signed_in):
    _, page = assess(signed_in, ANGINA | {"findings.age": "60"})
    shown = re.sub(r"Show the note.*?Assessment [0-9a-f-]{36}", "", page.text)
    assert shown.count(INTENDED_USE) == shown.count("does not use") == 1
    assert "Recorded, but not used by this version: Age, 60 years." in shown


def test_missing_findings_are_named_with_the_accuracy_without_them(signed_in):
    prediction, page = assess(signed_in)
    accuracy = in_100(prediction.answer["performance"]["accuracy"])
    assert (
        f"Calcified vessels, Thallium scan. Without them the model is right about {accuracy} times"
        in page.text
    )


def test_st_elevation_is_flagged_before_the_low_figure_is_read(signed_in):
    _, page = assess(signed_in, WELL | {"findings.st_depression": "-3"})
    assert re.search(
        "is not excluded ST elevation is a red flag.*About .*disease is not ruled out", page.text
    )


def test_the_tests_come_in_the_services_order_with_their_chances(signed_in):
    prediction, page = assess(signed_in, ANGINA | {"findings.exercise_angina": "no"})
    tests = prediction.answer["next_tests"]
    assert re.findall(r"Add result of (Fluoroscopy|Thallium scan)", page.text) == [
        test["label"] for test in tests
    ]
    assert f"Changes the diagnosis for about {in_100(tests[0]['chance_of_change'])} in 100" in page.text


def test_it_says_when_no_test_would_change_the_diagnosis(signed_in):
    _, page = assess(signed_in, ILL | {"findings.resting_ecg": ""})
    assert "No remaining test is expected to change the diagnosis" in page.text


def test_differences_are_marked_only_where_the_patient_has_a_value(signed_in):
    prediction, _ = assess(signed_in)
    document = predictions.document(prediction)
    shown = Neighbours(prediction.version, document).all
    assert len(shown) == 50
    for case, stored in zip(shown, document["neighbours"], strict=True):
        for cell, (name, value) in zip(case.cells, stored["findings"].items(), strict=True):
            own = prediction.findings.get(name, value)
            assert (cell.differs or bool(cell.gap)) == (own != value)
            if cell.gap:
                assert own + float(cell.gap.replace("\N{MINUS SIGN}", "-")) == pytest.approx(value)


def test_five_cases_and_the_nearest_of_the_other_outcome_come_first_and_fifty_on_request(signed_in):
    prediction, page = assess(signed_in, ILL)
    nearest, other = prediction.answer["neighbours"]["cases"], prediction.answer["nearest_other"]["case"]
    everyone = Page(signed_in.get(f"/assessments/{prediction.pk}/cases/"))
    assert list(map(int, re.findall(r"Case (\d+)", page.text))) == [*nearest[:5], other]
    assert list(map(int, re.findall(r"Case (\d+)", everyone.text))) == nearest


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.tuples(st.sampled_from([0, 0.1, 0.5, 3, 70]), st.integers(0, 4)), min_size=1, max_size=50))
def test_the_picture_holds_every_case_and_never_puts_a_further_one_nearer(cases):
    distances, marks = zip(*sorted(cases), strict=True)
    dots = neighbour_map.draw(distances, marks, 5).dots[::-1]
    radii = [math.hypot(dot.x, dot.y) for dot in dots]
    assert tuple(dot.mark for dot in dots) == marks
    assert radii == pytest.approx(sorted(radii), abs=0.2)
    assert neighbour_map.INNER - 1 < min(radii) <= max(radii) < neighbour_map.EDGE


def test_an_old_result_is_unchanged_by_a_new_version(signed_in):
    prediction, before = assess(signed_in)
    make_live("coronary", Dataset.objects.get())
    assert Page(signed_in.get(f"/assessments/{prediction.pk}/")).text == before.text


def test_withdrawn_cases_go_and_the_answer_stays(signed_in, admin):
    prediction, _ = assess(signed_in)
    bundled = Dataset.objects.get()
    copy = Dataset(name="copy", coronary=True, outcome_name=bundled.outcome_name, created_by=admin)
    make_live("coronary", datasets.confirm(user=admin, dataset=copy, cases=statlog.load()))
    datasets.withdraw(user=admin, dataset=bundled)
    text = Page(signed_in.get(f"/assessments/{prediction.pk}/")).text
    assert f"About {in_100(prediction.probability)} in 100" in text
    assert text.count("Case withdrawn") >= 5
    assert Page(signed_in.get(f"/assessments/{prediction.pk}/cases/")).text.count("Case withdrawn") == 50


def test_a_damaged_model_gives_a_clear_page_and_no_answer(signed_in):
    Blob.objects.filter(pk=serving.live("coronary").version.stored_id).update(content=b"damaged")
    serving.forget()
    response = signed_in.get("/")
    assert response.status_code == 503
    assert "coronary version 1 cannot be opened" in Page(response).text


def test_an_outcome_is_recorded_and_can_be_corrected(signed_in):
    prediction, _ = assess(signed_in)
    address = f"/assessments/{prediction.pk}/"
    assert "Choose the confirmed outcome." in Page(signed_in.post(address)).text
    for outcome, words in [("present", "Disease"), ("absent", "No disease")]:
        assert (
            f"Confirmed outcome: {words}."
            in Page(signed_in.post(address, {"outcome": outcome}, follow=True)).text
        )
        assert ConfirmedOutcome.objects.get().outcome == outcome


@pytest.mark.parametrize("rest", ["", "cases/", "amend/"])
def test_another_clinician_finds_nothing_and_an_admins_look_is_audited(signed_in, admin, rest):
    prediction, _ = assess(signed_in)
    address = f"/assessments/{prediction.pk}/{rest}"
    other = client_of(accounts.add_user(user=None, username="other", role="clinician", password=PASSWORD))
    assert other.get(address).status_code == 404
    assert other.post(address, ANGINA | {"outcome": "present"}).status_code in (404, 405)
    assert client_of(admin).get(address).status_code == 200
    assert AuditEvent.objects.filter(actor="admin", action="viewed", subject=prediction.pk).count() == 1


def test_another_outcome_gets_its_own_words(signed_in, clinician):
    rhythm_model(clinician)
    prediction, page = assess(signed_in, RHYTHM_PATIENT, "/?model=rhythm")
    assert f"Rhythm: most likely {prediction.diagnosis}" in page.text
    assert not re.search("coronary|angiogra|disease", page.text, re.IGNORECASE)


def test_markup_from_a_file_or_a_reference_stays_text(signed_in, clinician):
    rhythm_model(clinician)
    typed = RHYTHM_PATIENT | {"findings.axis": MARKUP, "reference": MARKUP}
    prediction, _ = assess(signed_in, typed, "/?model=rhythm")
    result = f"/assessments/{prediction.pk}/"
    for address in (result, f"{result}cases/", f"{result}amend/", "/assessments/", "/batches/?model=rhythm"):
        response = signed_in.get(address)
        assert MARKUP in Page(response).text
        assert MARKUP not in response.content.decode()


def test_an_admins_amendment_is_not_listed_for_the_clinician(signed_in, admin):
    first, _ = assess(signed_in)
    second, page = assess(client_of(admin), ILL, f"/assessments/{first.pk}/amend/")
    assert "This patient's assessments" in page.text
    assert str(second.pk) not in signed_in.get(f"/assessments/{first.pk}/").content.decode()


@pytest.mark.parametrize(
    ("classifier", "method"), [("ensemble", "their weighted vote"), ("paper_knn", "gives them equal weight")]
)
def test_each_classifiers_vote_is_described_as_it_was_counted(signed_in, classifier, method):
    make_live("coronary", Dataset.objects.get(), search="pso", fitness="cfs", classifier=classifier, k=3)
    assert method in assess(signed_in)[1].text
