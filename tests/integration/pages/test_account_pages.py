import re
from copy import deepcopy
from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.contrib.sessions.models import Session
from django.core import serializers
from django.template.loader import render_to_string
from django.test import Client
from django.utils import timezone

from predictor.models import AuditEvent, DiagnosticModel, User
from predictor.services.accounts import accounts, sessions
from predictor.services.errors import Invalid
from tests.integration.pages.reading import Page, client_of
from tests.site import PASSWORD

NEW_PASSWORD = "seven herons in a row"


def sign_in(client, username="clinician", password=PASSWORD, **options):
    return client.post("/sign-in/", {"username": username, "password": password}, **options)


def is_signed_in(client):
    return client.get("/").status_code == 200


def trail():
    events = AuditEvent.objects.filter(action__startswith="sign").reverse()
    return list(events.values_list("actor", "action"))


@pytest.fixture
def wait(monkeypatch):
    def wait_minutes(minutes):
        later = timezone.now() + timedelta(minutes=minutes)
        monkeypatch.setattr(timezone, "now", lambda: later)

    return wait_minutes


def test_the_set_up_link_makes_one_admin_and_signs_them_in(prepared, client):
    link = f"/set-up/{accounts.set_up_key()}/"
    assert "no admin yet" in Page(client.get("/sign-in/")).text
    assert client.get("/set-up/wrong/").status_code == 404
    client.post(link, {"username": "first", "password": PASSWORD, "again": PASSWORD})
    assert is_signed_in(client)
    assert (
        Client().post(link, {"username": "second", "password": PASSWORD, "again": PASSWORD}).status_code
        == 404
    )
    assert [(user.username, user.role) for user in User.objects.all()] == [("first", "admin")]


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ({"password": "short", "again": "short"}, "at least 12 characters"),
        ({"again": NEW_PASSWORD}, "The two passwords differ."),
        ({"username": "two words"}, "Enter a valid username"),
    ],
)
def test_set_up_explains_what_is_wrong(prepared, client, typed, message):
    form = {"username": "first", "password": PASSWORD, "again": PASSWORD} | typed
    assert message in Page(client.post(f"/set-up/{accounts.set_up_key()}/", form)).text
    assert not User.objects.exists()


def test_signing_in_failing_and_signing_out_are_audited(clinician, client):
    sign_in(client, password="wrong")
    sign_in(client, "Clinician")
    assert is_signed_in(client)
    client.post("/sign-out/")
    assert not is_signed_in(client)
    assert trail() == [("clinician", action) for action in ("sign_in_failed", "signed_in", "signed_out")]


def test_a_password_typed_as_the_name_is_stored_nowhere(clinician, client, caplog):
    sign_in(client, PASSWORD, "wrong")
    stored = serializers.serialize("json", [*AuditEvent.objects.all(), AccessAttempt.objects.get()])
    assert trail() == [("", "sign_in_failed")]
    assert "quiet" not in stored + caplog.text


def test_signing_in_returns_to_the_page_but_never_leaves_the_site(clinician):
    for wanted, reached in [("/assessments/", "/assessments/"), ("https://elsewhere.invalid/", "/")]:
        assert sign_in(Client(), query_params={"next": wanted}).url == reached


def test_five_failures_in_any_spelling_lock_that_name_at_that_address_for_a_while(clinician, admin):
    for spelling in (
        "clinician",
        "Clinician",
        "CLINICIAN",
        " clinician ",
        "\N{FULLWIDTH LATIN SMALL LETTER C}linician",
    ):
        sign_in(Client(), spelling, "wrong")
    locked = sign_in(Client(), "cliniciaN")
    assert locked.status_code == 429
    assert "cannot sign in from this computer for 15 minutes" in Page(locked).text
    assert sign_in(Client(), "admin").status_code == 302
    assert sign_in(Client(REMOTE_ADDR="127.0.0.2")).status_code == 302
    AccessAttempt.objects.update(attempt_time=timezone.now() - timedelta(minutes=16))
    assert sign_in(Client()).status_code == 302


def test_a_lockout_does_not_tell_which_names_exist(clinician):
    def statuses(name):
        return [sign_in(Client(), spelling, "wrong").status_code for spelling in [name, name.upper()] * 3]

    assert statuses("nobody") == statuses("clinician") == [200] * 4 + [429] * 2


def test_a_new_password_from_an_admin_lifts_the_lockout(clinician, admin):
    for _ in range(5):
        sign_in(Client(), "CLINICIAN", "wrong")
    accounts.set_password(user=admin, account=clinician, password=NEW_PASSWORD)
    assert sign_in(Client(), password=NEW_PASSWORD).status_code == 302


def test_changing_a_password_needs_the_old_one_and_ends_other_sessions(signed_in, client):
    sign_in(client)
    new = {"password": NEW_PASSWORD, "again": NEW_PASSWORD}
    assert "not your current password" in Page(signed_in.post("/password/", new | {"current": "wrong"})).text
    assert is_signed_in(client)
    signed_in.post("/password/", new | {"current": PASSWORD})
    assert is_signed_in(signed_in)
    assert not is_signed_in(client)
    assert sign_in(client, password=NEW_PASSWORD).status_code == 302


@pytest.mark.parametrize(
    ("method", "address", "headers", "keeps"),
    [
        ("get", "/assessments/", {}, True),
        ("post", "/session/", {}, True),
        ("get", "/session/", {}, False),
        ("get", "/assessments/", {"HX-Request": "true"}, False),
        ("get", "/models/coronary/versions/1/roc.svg", {}, False),
    ],
)
def test_only_the_users_own_activity_puts_off_the_sign_out(
    clinician, client, wait, method, address, headers, keeps
):
    sign_in(client)
    wait(14)
    assert getattr(client, method)(address, headers=headers).status_code == 200
    wait(2)
    assert is_signed_in(client) == keeps


def test_a_stranger_is_given_no_session(prepared, client):
    client.get("/", follow=True)
    assert not Session.objects.exists()


def test_a_button_pressed_after_the_session_ended_does_nothing_and_leads_to_no_blank_page(admin):
    for button, shown in [("/sign-out/", "Assess a patient"), ("/admin/runs/1/cancel/", "Nothing was done")]:
        client = Client()
        sign_in(client, "admin")
        accounts.end_sessions(admin)
        answer = client.post(
            client.post(button).url, {"username": "admin", "password": PASSWORD}, follow=True
        )
        assert shown in Page(answer).text


@pytest.mark.parametrize("name", ["n" * 100_000, "clinician\0"], ids=["long", "NUL"])
def test_an_impossible_name_is_a_form_error(clinician, client, name):
    assert "There is a problem" in Page(sign_in(client, name)).text


def test_a_stale_form_gets_its_own_page(clinician):
    response = sign_in(Client(enforce_csrf_checks=True))
    assert response.status_code == 403
    assert "That form has expired" in Page(response).text


def test_a_clinician_is_neither_offered_nor_given_the_admin_pages(signed_in):
    assert "Admin" not in Page(signed_in.get("/")).text
    refused = signed_in.get("/admin/")
    assert refused.status_code == 403
    assert "This page is for admins" in Page(refused).text


def test_an_error_page_needs_no_request_or_database():
    assert "<h1>Out of order</h1>" in render_to_string("errors/error.html", {"title": "Out of order"})


def fields_of(client, address):
    return Page(client.get(address)).values


@pytest.mark.parametrize(
    ("answer", "start"), [({"population": "clinic"}, "guideline"), ({"population": "referred"}, "cases")]
)
def test_set_up_asks_who_will_be_assessed_with_nothing_preselected(prepared, client, answer, start):
    link = f"/set-up/{accounts.set_up_key()}/"
    assert "population" not in fields_of(client, link)
    client.post(link, {"username": "first", "password": PASSWORD, "again": PASSWORD} | answer)
    assert DiagnosticModel.objects.get().live_version.start == start


@pytest.mark.parametrize("first_answer_arrives", [True, False])
def test_a_double_click_on_create_the_admin_ends_signed_in(prepared, first_answer_arrives):
    client, link = Client(enforce_csrf_checks=True), f"/set-up/{accounts.set_up_key()}/"
    form = fields_of(client, link) | {"username": "first", "password": PASSWORD, "again": PASSWORD}
    before = deepcopy(client.cookies)
    client.post(link, form)
    if not first_answer_arrives:
        client.cookies = before
    assert "Assess a patient" in Page(client.post(link, form, follow=True)).text
    assert User.objects.count() == 1


def test_a_second_tab_signs_in_and_never_as_the_wrong_user(clinician, admin):
    client = Client(enforce_csrf_checks=True)
    tab = fields_of(client, "/sign-in/") | {"username": "clinician", "password": PASSWORD}
    assert [client.post("/sign-in/", tab).status_code for _ in range(2)] == [302, 302]
    again = Page(client.post("/sign-in/", tab | {"username": "admin"}))
    assert "Sign in again" in again.text
    client.post("/sign-in/", again.values | {"username": "admin", "password": PASSWORD})
    assert client.get("/").wsgi_request.user == admin
    assert trail()[-2:] == [("clinician", "signed_out"), ("admin", "signed_in")]


def test_a_cleared_tab_returns_only_its_own_user_to_the_patient(clinician, admin):
    query = {"next": "/assessments/", "for": clinician.pk}
    assert sign_in(Client(), query_params=query).url == "/assessments/"
    assert sign_in(Client(), "admin", query_params=query).url == "/"


@pytest.mark.parametrize(("next_user", "page"), [("clinician", "/assessments/"), ("admin", "/")])
def test_a_form_sent_after_the_session_ended_takes_back_only_its_sender_and_is_said_to_be_unsaved(
    clinician, admin, client, next_user, page
):
    sign_in(client)
    accounts.end_sessions(clinician)
    address = client.post("/assessments/", {"reference": "MRN-1"}).url
    assert "Nothing was saved" in Page(client.get(address)).text
    answer = client.post(address, {"username": next_user, "password": PASSWORD}, follow=True)
    assert answer.request["PATH_INFO"] == page
    assert ("was not saved" in Page(answer).text) == (next_user == "clinician")


def test_reactivating_a_user_revives_no_session(signed_in, clinician, admin):
    for active in (False, True):
        accounts.set_active(user=admin, account=clinician, active=active)
    assert not is_signed_in(signed_in)


def test_an_idle_sign_out_is_audited_once_as_of_its_time(signed_in, admin, client, wait):
    ends = Session.objects.get().expire_date
    sign_in(client, "admin")
    accounts.end_sessions(admin)
    wait(20)
    signed_in.get("/", follow=True)
    sessions.expire()
    assert list(AuditEvent.objects.filter(action="timed_out").values_list("actor", "at")) == [
        ("clinician", ends)
    ]


def test_a_failed_password_change_is_audited_and_the_same_password_is_refused(signed_in):
    same = {"password": PASSWORD, "again": PASSWORD}
    assert (
        "That is your current password"
        in Page(signed_in.post("/password/", same | {"current": PASSWORD})).text
    )
    signed_in.post("/password/", same | {"current": "wrong"})
    assert list(AuditEvent.objects.filter(action__startswith="password").values_list("action")) == [
        ("password_change_failed",)
    ]


def test_names_ignore_case_in_every_alphabet(prepared):
    accounts.add_user(user=None, username="Émile.Groß", role="clinician", password=PASSWORD)
    assert sign_in(Client(), "éMILE.GROSS").status_code == 302
    with pytest.raises(Invalid, match="taken"):
        accounts.add_user(user=None, username="émile.groß", role="admin", password=PASSWORD)


def test_only_an_admins_menu_has_the_api(signed_in, admin):
    assert "/api/docs/" not in signed_in.get("/").text
    assert "/api/docs/" in client_of(admin).get("/").text


def test_every_time_of_day_names_its_zone(settings):
    templates = (settings.ASSETS_DIR / "templates").rglob("*.html")
    assert [file.name for file in templates if re.search(r"H:i(?!(:s)? T)", file.read_text())] == []
