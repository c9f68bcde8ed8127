"""What HeartDSS could not read or interpret is shown, and never taken to mean "none"."""

import pytest

from predictor.models import WorkUp
from predictor.services.work_ups import letters, patient_sheets
from tests.integration.ehr.launching import assess, launch, save
from tests.integration.pages.reading import Page
from tests.record_system import INFARCT, EpicLike, condition, outcome

NOTICE = "Record not fully read"


@pytest.fixture
def ehr(new_ehr):
    return new_ehr(kind=EpicLike)


def test_withheld_diagnoses_are_a_gap_on_the_form_and_wherever_the_answer_is(client, ehr):
    ehr.suppressed = {"Condition"}
    assert list(launch(client, ehr).context["prefill"].gaps) == ["diagnoses"]
    made = assess(client, ehr)
    assert NOTICE in letters.letter(made).text
    assert patient_sheets.RECORD_NOT_READ in patient_sheets.sheet(made.work_up).text
    for address in (f"/assessments/{made.pk}/", "/assessments/"):
        assert NOTICE in Page(client.get(address)).text


@pytest.mark.parametrize(
    ("spoil", "gap"),
    [
        (lambda ehr: ehr.suppressed.add("Condition"), "diagnoses"),
        (lambda ehr: ehr.faults.update({"GET /fhir/Procedure": lambda *_: outcome(500, "x")}), "procedures"),
        (lambda ehr: ehr.resources.append(condition("p1", INFARCT) | {"onsetDateTime": "?"}), "entries"),
    ],
)
def test_only_a_complete_reading_clears_the_known_disease_flag(client, ehr, spoil, gap):
    def state_after_a_launch():
        shown = NOTICE in Page(launch(client, ehr)).text
        return *WorkUp.objects.values_list("known_disease", "record_gaps").get(), shown

    without_disease = list(ehr.resources)
    ehr.resources.append(condition("p1", INFARCT))
    assess(client, ehr)
    ehr.resources = list(without_disease)
    spoil(ehr)
    assert state_after_a_launch() == (True, [gap], True)
    ehr.resources, ehr.suppressed, ehr.faults = without_disease, set(), {}
    assert state_after_a_launch() == (False, [], False)


def test_problems_that_match_no_code_are_shown_as_text_and_those_of_the_heart_again_later(client, ehr):
    for text in ("Gout", "Stent in 2019 <b>"):
        ehr.resources.append(condition("p1", "") | {"code": {"text": text}})
    assert "Stent in 2019 <b> Gout" in Page(launch(client, ehr)).text
    assess(client, ehr)
    later = Page(launch(client, ehr)).text
    assert ("Stent in 2019" in later, "Gout" in later) == (True, False)
    assert "Stent" not in Page(launch(client, ehr, "p2")).text


def test_disease_that_is_found_after_saving_puts_the_records_copy_out_of_date(client, new_ehr):
    ehr = new_ehr("St Olaf's")
    assert "out of date" not in save(client, made := assess(client, ehr))
    ehr.resources.append(condition("p1", INFARCT))
    assert "is out of date" in Page(launch(client, ehr)).text
    assert "out of date" not in save(client, made)
    (updated,) = ehr.written.values()
    assert "nown coronary disease" in str(updated)


def test_a_relaunch_names_a_gap_once(client, ehr):
    assess(client, ehr)
    ehr.suppressed = {"Condition"}
    assert Page(launch(client, ehr)).text.lower().count("diagnoses") == 1
