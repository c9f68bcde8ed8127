"""Who gets in by a launch, what a refusal leaves behind, and what strangers can cause."""

from copy import deepcopy

import pytest
from django.contrib.sessions.models import Session
from django.test import Client

from predictor.ehr import rate_limits, sign_in_attempts
from predictor.ehr.models import LaunchedChart
from predictor.models import AuditEvent, RecordLink, Team, User, WorkUp
from predictor.services.accounts import accounts, record_systems
from predictor.services.versions import serving
from predictor.services.work_ups import predictions, work_ups
from tests.integration.ehr.launching import assess, assessment_on, audited, authorised, launch, submit
from tests.integration.pages.reading import Page
from tests.record_system import outcome, reply


def is_signed_in(client):
    return client.get("/").status_code == 200


@pytest.mark.parametrize(
    ("claims", "faults", "actor"),
    [
        ({"sub": "u2", "name": "A Porter", "fhirUser": "Person/2"}, {}, "A.Porter (not a user)"),
        ({"sub": "u2", "exp": 1}, {}, ""),
        ({}, {"POST /token": lambda *_: reply({"error": "invalid_grant"}, 400)}, ""),
    ],
)
def test_a_refused_launch_is_audited_and_ends_a_colleagues_session(client, ehr, claims, faults, actor):
    assess(client, ehr)
    ehr.faults = faults
    assert "Dr.Rao" not in Page(launch(client, ehr, claims=claims)).text
    assert not is_signed_in(client)
    assert not LaunchedChart.objects.exists()
    assert AuditEvent.objects.get(action="sign_in_failed").actor == actor


def test_a_launch_from_a_system_that_is_gone_ends_a_colleagues_session(client, ehr):
    launch(client, ehr)
    ehr.system.delete()
    assert (client.get(ehr.launch("p1")).status_code, is_signed_in(client)) == (403, False)


def test_a_stale_callback_signs_nobody_out(client, ehr):
    client.get(callback := authorised(client, ehr.launch("p1")))
    assert (client.get(callback).status_code, is_signed_in(client)) == (400, True)


def test_someone_taken_out_of_the_team_stays_out_until_an_admin_adds_them(client, ehr, admin_client):
    open_form, user, team = launch(client, ehr), User.objects.get(username="Dr.Rao"), ehr.system.team
    admin_client.post(f"/admin/teams/{team.pk}/members/{user.pk}/remove/")
    assert submit(client, open_form).status_code == 404
    assert (launch(client, ehr).status_code, user.teams.count()) == (403, 0)
    admin_client.post(f"/admin/teams/{team.pk}/", {"account": user.pk})
    assert launch(client, ehr).status_code == 200


def test_someone_whose_access_has_lapsed_is_unknown_to_cards_until_they_launch_again(client, ehr):
    user = assess(client, ehr).user
    accounts.suspend(User.objects.filter(pk=user.pk))
    assert record_systems.user_of(ehr.system, "Practitioner/7") is None
    launch(client, ehr)
    assert record_systems.user_of(ehr.system, "Practitioner/7") == user


def test_a_team_that_a_system_uses_cannot_be_removed(ehr, admin_client):
    assert admin_client.post(f"/admin/teams/{ehr.system.team_id}/change/", {"remove": ""}).status_code == 409
    assert Team.objects.exists()


@pytest.mark.parametrize("signed_in", [False, True])
def test_two_tabs_whose_every_request_overlaps_both_get_their_form(client, ehr, signed_in):
    def at_once(steps):
        """Each tab sends the cookies from before either answer, and the later answer's cookies win."""
        tabs, before = [Client(), Client()], deepcopy(client.cookies)
        for tab, step in zip(tabs, steps, strict=True):
            tab.cookies = deepcopy(before)
            yield step(tab)
            client.cookies.update({k: it for k, it in tab.cookies.items() if it != before.get(k)})

    if signed_in:
        launch(client, ehr)
    callbacks = list(at_once(lambda tab, p=p: authorised(tab, ehr.launch(p)) for p in ("p1", "p2")))
    forms = list(at_once(lambda tab, it=it: tab.get(it, follow=True) for it in callbacks))
    assert [assessment_on(submit(client, form)).findings["age"] for form in forms] == [61, 48]


def test_someone_who_came_from_a_chart_and_idled_out_is_sent_back_to_it(client, ehr):
    launch(client, ehr)
    Session.objects.all().delete()
    assert client.get("/", follow=True).context["came_from_a_chart"]
    assert not Client().get("/", follow=True).context["came_from_a_chart"]


def test_the_patient_is_named_on_the_form_that_changes_findings(client, ehr):
    assert "Ada Okafor, born" in Page(client.get(f"/assessments/{assess(client, ehr).pk}/amend/")).text


@pytest.fixture
def by_hand(ehr, admin):
    findings = {"age": 61, "sex": "female", "chest_pain": "typical_angina"}
    model, team = serving.live("coronary"), ehr.system.team
    return predictions.assess(user=admin, model=model, findings=findings, reference="mrn-P1", team=team)


def test_a_work_up_entered_by_hand_is_offered_and_joined_only_when_asked(client, ehr, by_hand):
    form = launch(client, ehr)
    assert (form.context["by_hand"], RecordLink.objects.count()) == (by_hand.work_up, 0)
    assert launch(client, ehr, "p2").context["by_hand"] is None
    for _ in range(2):
        assert assessment_on(submit(client, form, adopt=str(by_hand.work_up_id))) == by_hand
    assert assessment_on(launch(client, ehr)) == by_hand
    assert WorkUp.objects.count() == 1


def test_an_offer_can_be_passed_over_and_is_not_made_from_another_team(client, ehr, by_hand, admin):
    form = launch(client, ehr)
    work_ups.share(user=admin, work_up=by_hand.work_up, team=None)
    assert launch(client, ehr).context["by_hand"] is None
    assert submit(client, form, adopt=str(by_hand.work_up_id)).status_code == 409
    assert assessment_on(submit(client, form)).work_up != by_hand.work_up


def test_who_saw_this_patient_covers_all_the_work_ups_of_their_chart(client, ehr, admin_client):
    first = assess(client, ehr)
    work_ups.void(user=first.user, work_up=first.work_up, reason="Entered twice")
    ehr.resources[0]["identifier"] = []  # so that the next has another reference
    second = assess(Client(), ehr, claims={"sub": "u2", "name": "Dr Lee"})
    assess(Client(), ehr, "p2", claims={"sub": "u3", "name": "Dr Kay"})
    viewers = admin_client.get("/admin/audit/", {"work_up": second.work_up_id}).context["viewers"]
    assert {each.actor for each in viewers} == {"Dr.Rao", "Dr.Lee"}


@pytest.mark.parametrize("is_down", [False, True])
def test_anonymous_launches_add_no_calls_and_no_rows(ehr, is_down):
    if is_down:
        ehr.faults["GET /fhir/.well-known/smart-configuration"] = lambda *_: outcome(500, "exception")
    Client().get(ehr.launch("p1"))
    before = len(ehr.requests), AuditEvent.objects.count(), Session.objects.count()
    assert {Client().get(ehr.launch("p1")).status_code for _ in range(5)} == {503 if is_down else 302}
    assert (len(ehr.requests), AuditEvent.objects.count(), Session.objects.count()) == before


@pytest.mark.usefixtures("one_minute")
def test_failed_callbacks_are_limited_but_successful_ones_are_not(client, ehr, monkeypatch):
    monkeypatch.setattr(sign_in_attempts.FAILED_CALLBACKS, "a_minute", 3)
    monkeypatch.setattr(rate_limits, "AUDITED_FAILURES_AN_HOUR", 2)
    assert {client.get(authorised(client, ehr.launch("p1"))).status_code for _ in range(4)} == {302}
    statuses = [client.get(authorised(client, ehr.launch("p1")) + "&code=x").status_code for _ in range(5)]
    assert statuses == [503, 503, 503, 429, 429]
    assert (ehr.requests.count("POST /token"), len(audited("sign_in_failed"))) == (4 + 3, 2)


def test_someone_taken_out_of_the_team_cannot_save_with_an_earlier_launch(client, ehr, admin_client):
    made = assess(client, ehr)
    admin_client.post(f"/admin/teams/{ehr.system.team_id}/members/{made.user_id}/remove/")
    assert client.post(f"/assessments/{made.pk}/save-to-record/").status_code == 409
    assert ehr.written == {}
    assert "Okafor" not in Page(client.get(f"/assessments/{made.pk}/")).text
