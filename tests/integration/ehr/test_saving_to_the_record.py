"""The RiskAssessment, over REST and written back to the chart."""

import threading

import pytest
from django.test import Client
from django.utils import timezone

from predictor.ehr import outbound
from predictor.models import RecordEntry
from predictor.services.accounts import accounts
from predictor.services.versions import serving
from predictor.services.work_ups import plans, predictions, results, work_ups
from tests import node_tools
from tests.integration.ehr.launching import amend, assess, audited, launch, lose_the_answer, save
from tests.integration.pages.reading import Page, client_of
from tests.record_system import outcome

CREATE = "POST /fhir/RiskAssessment"


def over_rest(assessment, user=None):
    token = accounts.issue_token(user=None, account=user or assessment.user, name="Test")
    headers = {"Authorization": f"Bearer {token}", "Accept": "application/fhir+json"}
    return Client().get(f"/api/v1/predictions/{assessment.pk}/fhir/", headers=headers)


@pytest.fixture
def made(client, ehr):
    return assess(client, ehr)


def test_it_is_written_once_to_its_own_patient_and_is_what_rest_gives(client, ehr, made, clinician):
    launch(client, ehr, "p2")
    for _ in range(3):
        assert "Saved to St Mary's" in save(client, made)
    assert ehr.written == {"1": over_rest(made).json() | {"id": "1"}}
    written = ehr.written["1"]
    assert (written["status"], written["subject"]["reference"]) == ("final", "Patient/p1")
    assert written["prediction"][0]["probabilityDecimal"] == pytest.approx(100 * made.probability, abs=0.05)
    assert len(audited("saved_to_record")) == 1
    assert over_rest(made, clinician).status_code == 404
    assert "no such assessment" in save(client_of(clinician), made)


def test_an_amendment_puts_the_records_copy_out_of_date_until_it_is_saved_too(client, ehr, made):
    def out_of_date():
        return ["is out of date" in Page(client.get(f"/assessments/{it.pk}/")).text for it in (made, later)]

    save(client, made)
    later = amend(made)
    assert out_of_date() == [True, True]
    save(client, later)
    assert out_of_date() == [False, False]


def test_a_press_while_another_is_at_work_writes_nothing(client, ehr, made):
    RecordEntry.objects.create(assessment=made, link_id=made.work_up_id, claimed_at=timezone.now())
    assert "being saved already" in save(client, made)
    assert CREATE not in ehr.requests


def test_a_refusal_is_shown_plainly_and_can_be_tried_again(client, ehr):
    ehr.withheld = {"patient/RiskAssessment"}
    made = assess(client, ehr)
    assert "did not let this launch write" in Page(launch(client, ehr)).text
    assert "Not saved. St Mary's does not allow that (status 403, forbidden)." in save(client, made)
    ehr.tokens.clear()
    assert "Open HeartDSS from the chart again" in save(client, made)
    ehr.withheld = set()
    launch(client, ehr)
    assert "Saved to" in save(client, made)


@pytest.mark.parametrize("fault", [lose_the_answer, lambda *_: outcome(500, "exception")])
def test_after_an_unclear_answer_it_looks_before_it_writes_again(client, ehr, made, fault):
    ehr.faults = {CREATE: fault, "GET /fhir/RiskAssessment": lambda *_: outcome(400, "not-supported")}
    assert "It may not have been saved." in save(client, made)
    assert "could not look for it" in save(client, made)
    assert ehr.requests.count(CREATE) == 1
    ehr.faults = {}
    assert "Saved to" in save(client, made)
    assert len(ehr.written) == 1


def test_a_call_that_never_left_leaves_no_doubt(client, ehr, made, monkeypatch):
    monkeypatch.setattr(outbound, "CALLS_AT_ONCE", threading.Semaphore(0))
    assert "Not saved. HeartDSS is waiting" in save(client, made)


def test_without_a_live_launch_there_is_no_button_and_no_call(client, ehr, made, admin_client):
    launch(client, ehr, expires_in=-1)
    for each in (client, admin_client):
        assert "open HeartDSS from this patient's chart" in Page(each.get(f"/assessments/{made.pk}/")).text
        assert "Open HeartDSS from" in save(each, made)
    assert CREATE not in ehr.requests


def test_a_superseded_relabelled_or_void_result_is_not_saved(client, ehr, made):
    later = amend(made)
    assert "Only the latest" in save(client, made)
    work_ups.correct_reference(user=made.user, work_up=made.work_up, reference="Someone else")
    assert "no longer tied to a chart" in save(client, later)
    assert "reference" not in over_rest(later).json()["subject"]
    work_ups.void(user=made.user, work_up=made.work_up, reason="Wrong patient")
    assert "A void result is not saved" in save(client, later)
    assert ehr.written == {}


def test_voiding_leads_to_correcting_all_that_was_saved(client, ehr, made):
    save(client, made)
    ehr.faults[CREATE] = lose_the_answer
    save(client, later := amend(made))
    work_ups.void(user=made.user, work_up=made.work_up, reason="Wrong patient")
    assert "still shows the result of a void work-up" in Page(launch(client, ehr)).text
    assert "Marked as entered in error" in save(client, later)
    assert [each["status"] for each in ehr.written.values()] == ["entered-in-error"] * 2
    work_ups.reinstate(user=made.user, work_up=made.work_up)
    save(client, later)
    assert [each["status"] for each in ehr.written.values()] == ["final"] * 2


def test_a_result_withdrawn_from_the_wrong_chart_names_nobody_else_and_stays_withdrawn(client, ehr, made):
    save(client, made)
    work_ups.correct_reference(user=made.user, work_up=made.work_up, reference="Someone else")
    assert "work-up whose reference was changed" in Page(launch(client, ehr)).text
    assert "What was saved stays in the first chart" in Page(client.get(f"/assessments/{made.pk}/")).text
    work_ups.void(user=made.user, work_up=made.work_up, reason="It is Someone else's")
    save(client, made)
    work_ups.reinstate(user=made.user, work_up=made.work_up)
    save(client, made)
    assert ehr.written["1"]["status"] == "entered-in-error"
    assert "Someone else" not in str(ehr.written)


def test_every_kind_of_resource_passes_both_validators(client, ehr, made):
    save(client, made)
    created, later = ehr.written["1"], amend(made)
    kinds = [over_rest(each).json() for each in (made, later)]
    assert "Superseded" in str(kinds[0]["note"])
    work_ups.void(user=made.user, work_up=made.work_up, reason="[a link](x) <b>")
    save(client, later)
    assert r"\[a link\](x) \<b>" in "".join(note["text"] for note in ehr.written["1"]["note"])
    for reference in ("", "Müller 7"):
        typed = predictions.assess(
            user=made.user, model=serving.live("coronary"), findings=made.findings, reference=reference
        )
        kinds.append(over_rest(typed).json())
    wrong = [created | {"status": "done"}, created | {"prediction": [{"probabilityDecimal": 101}]}]
    bad_status, over_100, *ours = node_tools.fhir_errors([*wrong, created, ehr.written["1"], *kinds])
    assert bad_status["fhir"]
    assert over_100["medplum"]
    assert ours == [{"medplum": [], "fhir": []}] * 6


def test_a_launch_leads_back_to_a_closed_work_up_until_the_record_has_its_last_result(client, ehr, made):
    def is_offered():
        return f"/assessments/{made.pk}/" in launch(client, ehr).text

    plans.close(user=made.user, work_up=made.work_up, reason="referred")
    ehr.withheld = {"patient/RiskAssessment"}
    assert not is_offered()
    ehr.withheld = set()
    assert is_offered()
    save(client, made)
    assert not is_offered()
    results.record(user=made.user, work_up=made.work_up, confirmed_by="ct", cad_rads="4a")
    assert "out of date" in Page(launch(client, ehr)).text
    save(client, made)
    assert not is_offered()
