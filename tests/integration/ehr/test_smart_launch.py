"""From the chart to a filled-in form, or to the patient's open work-up."""

import threading

import pytest
from django.contrib.sessions.models import Session
from django.test import Client

from predictor.ehr import outbound, system_client
from predictor.models import AuditEvent, RecordLink, SignOnProvider, User, WorkUp
from predictor.services.accounts import sign_on
from predictor.services.work_ups import letters, work_ups
from tests import record_system
from tests.integration.ehr.launching import (
    assess,
    assessment_on,
    audited,
    authorised,
    filled_in,
    launch,
    submit,
)
from tests.integration.pages.reading import Page
from tests.record_system import INFARCT, UNSTABLE_ANGINA, bundle, condition, outcome, patient, reply
from tests.servers import wait_until


def refused(response, status, words):
    assert (response.status_code, words in Page(response).text) == (status, True), Page(response).text


@pytest.mark.parametrize("capabilities", [["permission-v2"], ["permission-v1"]])
def test_the_form_is_filled_in_from_every_page_and_nothing_is_stored_until_assess(client, ehr, capabilities):
    ehr.capabilities = capabilities
    form = launch(client, ehr)
    page = Page(form)
    expected = {"age": "61", "sex": "female", "resting_bp": "148", "cholesterol": "240", "diabetes": "yes"}
    assert filled_in(form) == expected
    for words in ("Ada Okafor, born", "From the record: 6.2 mmol/L (observation, ", "Passed over: 9 mmol/L"):
        assert words in page.text
    assert not WorkUp.objects.exists()

    made = assessment_on(submit(client, form, **{"findings.resting_bp": "150"}))
    assert (made.findings["resting_bp"], made.reference) == (150, "MRN-p1 (St Mary's)")
    assert (made.user.username, made.user.role, made.work_up.team.name) == ("Dr.Rao", "clinician", "Clinic")


def test_each_call_is_audited_and_no_token_or_patient_is_given_away(client, ehr, caplog):
    caplog.set_level("INFO")
    form = launch(client, ehr)
    assert len(audited("system_called")) == len(ehr.requests) - 1  # the browser made one
    kept = [*AuditEvent.objects.values_list(), *(each.get_decoded() for each in Session.objects.all())]
    for secret in (*ehr.tokens, "Okafor", "/p1", "=p1", "MRN"):
        assert secret not in f"{kept} {form.redirect_chain} {caplog.text}"


def test_a_colleague_lands_on_the_open_work_up_but_not_on_a_void_or_relabelled_one(client, ehr):
    made, colleague = assess(client, ehr), Client()
    assert assessment_on(launch(colleague, ehr, claims={"sub": "u2"})) == made
    work_ups.void(user=made.user, work_up=made.work_up, reason="Entered twice")
    second = assess(client, ehr)
    work_ups.correct_reference(user=made.user, work_up=second.work_up, reference="Someone else")
    assert assess(client, ehr).work_up not in (made.work_up, second.work_up)


def test_two_tabs_and_two_systems_never_mix(client, new_ehr):
    first, second = new_ehr(), new_ehr("St Olaf's")
    second.resources = [patient("p1", age=35)]
    charts = [(first, "p1"), (first, "p2"), (second, "p1")]
    callbacks = [authorised(client, ehr.launch(patient_id)) for ehr, patient_id in charts[:2]]
    forms = [client.get(each, follow=True) for each in callbacks]
    refused(client.post(forms[1].request["PATH_INFO"], Page(forms[0]).values), 400, "not this patient's")
    made = [assessment_on(submit(client, form)) for form in forms] + [assess(client, second)]
    assert [each.findings["age"] for each in made] == [61, 48, 35]
    links = [RecordLink.objects.get(pk=each.work_up_id) for each in made]
    assert [(each.system, each.patient_id) for each in links] == [(ehr.system, key) for ehr, key in charts]
    assert made[0].user != made[2].user  # the same subject, of another issuer


def test_a_second_tab_of_one_patient_starts_no_second_work_up(client, ehr):
    forms = launch(client, ehr), launch(client, ehr)
    submit(client, forms[0])
    assert "Open that work-up" in Page(submit(client, forms[1])).text
    assert WorkUp.objects.count() == 1


def test_known_disease_is_flagged_on_the_form_and_the_result(client, ehr):
    ehr.resources.append(condition("p1", INFARCT, "Myocardial infarction", days=3000))
    form = launch(client, ehr, need_patient_banner=False)
    assert "known coronary disease: Myocardial infarction" in Page(form).text
    assert filled_in(form)["presentation"] == "known_disease"
    assert "Okafor" not in Page(form).text
    result = Page(submit(client, form)).text
    assert "Known coronary disease" in result
    assert "Known coronary disease: no estimate is given" in result
    assert "Known disease" in Page(client.get("/assessments/")).text
    ehr.system.delete()
    assert "Known coronary disease" in letters.letter(WorkUp.objects.get().latest).text


def test_unstable_angina_outranks_known_disease_and_is_shown_at_a_later_launch_too(client, ehr):
    assess(client, ehr, "p2")
    for patient_id in ("p1", "p2"):
        ehr.resources += [condition(patient_id, INFARCT), condition(patient_id, UNSTABLE_ANGINA)]
    form = launch(client, ehr)
    assert filled_in(form)["presentation"] == "unstable"
    assert assessment_on(submit(client, form)).advice_code == "emergency"
    assert "Acute diagnosis" in Page(launch(client, ehr, "p2")).text


def test_a_stable_presentation_is_never_assumed(client, ehr):
    form = submit(client, launch(client, ehr), **{"findings.presentation": ""})
    assert list(form.context["form"].errors) == ["findings.presentation"]


def test_disease_that_enters_the_record_later_is_flagged_at_the_next_launch(client, ehr):
    assess(client, ehr)
    assert "Known coronary disease" not in Page(launch(client, ehr)).text
    ehr.resources.append(condition("p1", INFARCT, days=0))
    assert "Known coronary disease" in Page(launch(client, ehr)).text


def test_a_second_launch_leaves_the_first_tabs_form_working(ehr):
    browser = Client(enforce_csrf_checks=True)
    for form in [launch(browser, ehr), launch(browser, ehr, "p2")]:
        assessment_on(submit(browser, form))


def test_too_many_pressures_cost_only_the_pressure(client, ehr):
    def endless(request, usual):
        return reply(bundle([], request.url)) if "8480-6" in request.args.get("code", "") else usual(request)

    ehr.faults["GET /fhir/Observation"] = endless
    page = Page(launch(client, ehr))
    assert "Blood pressure could not be read" in page.text
    assert page.values["findings.cholesterol"] == "240"


@pytest.mark.parametrize(
    ("path", "answer"), [("Patient/p1", patient("p2")), ("Condition", bundle([condition("p2", INFARCT)]))]
)
def test_another_patients_record_is_refused(client, ehr, path, answer):
    ehr.faults[f"GET /fhir/{path}"] = lambda *_: reply(answer)
    refused(launch(client, ehr), 400, "about another patient")


def test_a_search_that_fails_is_said_to_and_none_of_it_is_used(client, ehr, new_ehr):
    other = new_ehr("St Olaf's")
    diabetes, calls_before = ehr.resources[2], len(other.requests)
    for answer, words in (
        (outcome(500, "exception"), "status 500, exception"),
        (outcome(200, "too-costly"), "too-costly"),
        (reply(bundle([diabetes, outcome(200, "incomplete").json])), "incomplete"),
        (reply(bundle([diabetes], f"{other.base}/Condition")), "outside the addresses"),
        (reply({}, 302, Location=f"{other.base}/Condition"), "outside the addresses"),
        (reply(bundle([diabetes], "Condition?again")), "more than 20 pages"),
        (reply({"resourceType": "Bundle", "entry": 7}), "with a Bundle"),
    ):
        ehr.faults["GET /fhir/Condition"] = lambda *_, answer=answer: answer
        page = Page(launch(client, ehr))
        assert "Diagnoses could not be read" in page.text
        assert words in page.text
        assert "findings.diabetes" not in page.values
        assert page.values["findings.resting_bp"] == "148"
    assert len(other.requests) == calls_before


def test_a_scope_that_is_withheld_leaves_those_findings_not_known(client, ehr):
    ehr.withheld = {"patient/Observation"}
    assert "smoking could not be read. St Mary's does not allow that" in Page(launch(client, ehr)).text


def test_a_system_that_hangs_is_given_up_on(client, ehr, monkeypatch):
    address = launch(client, ehr).request["PATH_INFO"]
    monkeypatch.setattr(outbound, "SECONDS", 0.3)
    ehr.faults["GET /fhir/Patient/p1"] = ehr.hang
    assert "did not answer in time" in Page(client.get(address)).text


def test_a_system_that_hangs_leaves_room_for_the_others(client, new_ehr, monkeypatch):
    slow, sound = new_ehr(), new_ehr("St Olaf's")
    slow.faults["GET /wait"] = slow.hang
    monkeypatch.setattr(system_client.audit, "record", lambda *_: None)  # threads cannot see this database
    caller = system_client.SystemClient(slow.system, [slow.url], "waiting", seconds=60)
    waiting = [threading.Thread(target=caller.get, args=[f"{slow.url}/wait"]) for _ in range(3)]
    for thread in waiting:
        thread.start()
    wait_until(lambda: slow.requests.count("GET /wait") == 3)
    refused(client.get(slow.launch("p1")), 503, "has yet to answer earlier calls")
    assert launch(client, sound).status_code == 200
    slow.released.set()
    for thread in waiting:
        thread.join()


@pytest.mark.parametrize(
    ("claims", "words"),
    [
        ({"fhirUser": "Patient/p1"}, "is for clinicians"),
        ({"fhirUser": None}, "is for clinicians"),
        ({"exp": 1}, "has expired"),
        ({"aud": "another app"}, "for another client"),
        ({"nonce": "of an earlier launch"}, "another sign-in"),
    ],
)
def test_a_wrong_id_token_signs_nobody_in(client, ehr, claims, words):
    refused(launch(client, ehr, claims=claims), 403, words)
    assert User.objects.count() == len(audited("sign_in_failed")) == 1  # the admin


def test_a_forged_id_token_and_a_replayed_or_stolen_callback_are_refused(client, ehr):
    callback = authorised(client, ehr.launch("p1"))
    refused(Client().get(callback), 400, "another browser")
    assert client.get(callback).status_code == 302
    refused(client.get(callback), 400, "has been used")
    published, ehr.key = ehr.key_set, record_system.new_key()
    ehr.faults["GET /keys"] = lambda *_: reply(published)
    refused(launch(Client(), ehr), 403, "none of that system's keys signed it")


def test_a_system_cannot_vouch_for_another_issuers_users(client, new_ehr):
    honest = new_ehr()
    made, other = assess(client, honest), new_ehr("St Olaf's", other_addresses=honest.url)
    path = "GET /fhir/.well-known/smart-configuration"
    other.faults[path] = lambda request, usual: reply(usual(request).json | {"issuer": honest.url})
    refused(
        launch(Client(), other, claims={"iss": honest.url, "sub": made.user.identities.get().subject}),
        403,
        "keys",
    )


def test_an_unregistered_system_is_never_called(client, prepared):
    with record_system.running() as stranger:
        refused(client.get(stranger.launch("p1")), 403, "not registered")
        assert stranger.requests == []


def test_a_name_finds_no_account_and_a_deactivated_user_stays_out(client, ehr):
    user = assess(client, ehr, claims={"name": "admin"}).user
    assert (user.username, user.is_admin) == ("admin-2", False)
    User.objects.filter(pk=user.pk).update(is_active=False)
    refused(launch(Client(), ehr), 403, "deactivated")


def test_the_sign_on_providers_groups_hold_for_a_launch_but_make_no_admin(client, ehr, admin):
    SignOnProvider.objects.create(name="Hospital", issuer=ehr.url, client_id="x")
    sign_on.map_group(user=admin, group="leads", role="admin", team=None)
    refused(launch(client, ehr, claims={"groups": ["porters"]}), 403, "in no group")
    assert not assess(client, ehr, claims={"groups": ["leads"]}).user.is_admin


def test_a_form_outlasts_its_token_but_not_its_system(client, ehr, admin_client):
    refused(launch(client, ehr, expires_in=-1), 409, "has expired")
    forms = launch(client, ehr), launch(client, ehr, "p2")
    ehr.tokens.clear()
    made = assessment_on(submit(client, forms[0]))
    admin_client.post(f"/admin/record-systems/{ehr.system.pk}/remove/")
    refused(submit(client, forms[1]), 404, "launch has ended")
    assert "Save to the record" not in Page(client.get(f"/assessments/{made.pk}/")).text


def test_only_the_allowed_origin_may_frame_and_never_an_admin_page(new_ehr, admin_client):
    def framers(response):
        policy = response["Content-Security-Policy"].partition("frame-ancestors ")[2].partition(";")[0]
        return policy, response.get("X-Frame-Options")

    denied, framed = ("'none'", "DENY"), new_ehr("St Olaf's", frame_origin="https://ehr.example.org/")
    assert framers(launch(Client(), new_ehr())) == framers(Client().get("/sign-in/")) == denied
    assert framers(launch(Client(), framed)) == ("https://ehr.example.org", None)
    admin_client.get(framed.launch("p1"))
    assert framers(admin_client.get("/admin/users/")) == denied
    framed.system.delete()
    assert framers(admin_client.get("/")) == denied


def test_the_letter_is_signed_with_the_name_that_the_launch_gave(client, ehr):
    assert "Written by Dr Rao, Clinic," in letters.letter(assess(client, ehr)).text
