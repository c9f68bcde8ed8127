import csv
from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.test import Client
from django.utils import timezone

from predictor.models import AuditEvent, Team, Token, User, WorkUp
from predictor.services import audit
from predictor.services.accounts import accounts, teams
from predictor.services.upgrades import unsettled_work_ups
from predictor.services.work_ups import disclosures
from tests.integration.pages.reading import assess, client_of
from tests.site import PASSWORD

NEW = {"username": "locum", "role": "clinician", "password": PASSWORD, "again": PASSWORD}


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ({"username": "ADMIN"}, "Username: That name is taken"),
        ({"username": "two words"}, "Username: Enter a valid username"),
        ({"role": ""}, "Choose a role"),
        ({"password": "short", "again": "short"}, "too short"),
        ({"again": "something else"}, "The two passwords differ"),
        ({"password": "", "again": ""}, "Enter a password"),
    ],
)
def test_a_user_is_not_added_with_a_wrong_detail(desk, typed, message):
    assert message in desk.post("/admin/users/new/", NEW | typed).text
    assert User.objects.count() == 1


def test_another_system_gets_no_password_whatever_was_typed(desk):
    desk.post("/admin/users/new/", NEW | {"api_only": "on", "again": "left over"})
    assert not User.objects.get(username="locum").has_usable_password()


def test_a_user_is_deactivated_and_reactivated_but_never_by_themselves(desk, admin, clinician):
    desk.post(f"/admin/users/{clinician.pk}/active/")
    assert not User.objects.get(pk=clinician.pk).is_active
    desk.post(f"/admin/users/{clinician.pk}/active/", {"reactivate": ""})
    assert User.objects.get(pk=clinician.pk).is_active
    assert "You cannot deactivate yourself" in desk.post(f"/admin/users/{admin.pk}/active/").text


def test_an_admins_own_password_is_not_reset_without_the_current_one(desk, admin):
    new = dict.fromkeys(("password", "again"), "someone else's choice")
    assert desk.post(f"/admin/users/{admin.pk}/password/", new).address == "/password/"
    assert User.objects.get(pk=admin.pk).check_password(PASSWORD)


def test_a_token_is_shown_once_and_kept_nowhere(desk, clinician):
    today = timezone.localdate()
    page = desk.post(f"/admin/users/{clinician.pk}/tokens/", {"name": "Ward tablet", "last_day": today})
    token = Token.objects.get()
    secret = next(word for word in page.text.split() if word.startswith(token.prefix))
    assert accounts.token_holder(secret) == clinician
    assert timezone.localdate(token.expiry_date + timedelta(seconds=1)) == today + timedelta(days=1)
    assert "no-store" in page.response["Cache-Control"]
    later = [desk.open(f"/admin/users/{clinician.pk}/").text, desk.open("/admin/audit/").text]
    assert secret not in str([later, Session.objects.get().get_decoded(), page.response.cookies])


@pytest.mark.parametrize("day", ["2001-01-01", "0001-01-01", "9999-12-31", "soon"])
def test_a_token_is_not_issued_with_an_impossible_last_day(desk, clinician, day):
    page = desk.post(f"/admin/users/{clinician.pk}/tokens/", {"name": "Ward tablet", "last_day": day})
    assert "Last day (optional): " in page.text
    assert not Token.objects.exists()


def test_the_trail_is_filtered_across_pages_and_exported_whole_as_text(desk):
    AuditEvent.objects.bulk_create(
        AuditEvent(actor="=1+1", action=audit.Action.VIEWED, subject=f"<script>{n}") for n in range(120)
    )
    page = desk.open("/admin/audit/", action="viewed", page=2)
    assert "51 to 100 of 120" in page.text
    assert "<script>69" in page.text
    export = next(given["href"] for _, given in page.tags if "export" in given.get("href", ""))
    _, *rows = csv.reader(desk.client.get(export).getvalue().decode().splitlines())
    assert [row[1:] for row in rows] == [["'=1+1", "viewed", f"<script>{n}"] for n in reversed(range(120))]


def test_a_wrong_filter_exports_nothing(desk):
    assert "Enter a valid date" in desk.open("/admin/audit/export/", since="last week").text
    assert not audit.events(action=audit.Action.AUDIT_EXPORTED).exists()


def test_a_reload_issues_no_second_token(desk, clinician):
    form = desk.open(f"/admin/users/{clinician.pk}/tokens/")
    first, second = (desk.send(form, name="Ward tablet") for _ in range(2))
    assert "Copy it now" in first.text
    assert "Copy it now" not in second.text
    assert Token.objects.count() == 1


def test_an_admin_sees_and_lifts_a_lockout(desk, clinician):
    def sign_in(password):
        return Client().post("/sign-in/", {"username": "Clinician", "password": password}).status_code

    assert [sign_in("wrong") for _ in range(6)] == [200] * 4 + [429] * 2
    assert "Locked out" in desk.open("/admin/users/").text
    assert "From 127.0.0.1, until" in desk.open(f"/admin/users/{clinician.pk}/").text
    for _ in range(2):
        assert "Locked out" not in desk.post(f"/admin/users/{clinician.pk}/lockout/").text
    assert sign_in(PASSWORD) == 302
    events = AuditEvent.objects.filter(action__startswith="lock").values_list("actor", "action")
    assert list(events) == [("admin", "lockout_lifted"), ("clinician", "locked_out")]


def test_a_role_changes_at_once_but_someone_who_can_sign_in_stays_admin(desk, admin, clinician):
    accounts.add_user(user=None, username="robot", role="admin", password=None)
    theirs = client_of(clinician)
    assert "the only admin" in desk.post(f"/admin/users/{admin.pk}/role/", {"role": "clinician"}).text
    desk.post(f"/admin/users/{clinician.pk}/role/", {"role": "admin"})
    assert theirs.get("/admin/users/").status_code == 200
    assert desk.post(f"/admin/users/{admin.pk}/role/", {"role": "clinician"}).address == "/"
    assert [event.subject for event in audit.events(action="role_changed")] == [
        "admin to clinician",
        "clinician to admin",
    ]


def test_a_team_is_added_filled_renamed_and_removed_and_its_access_follows(desk, clinician):
    address = desk.post("/admin/teams/", {"name": " Équipe  A "}).address
    assert "a team of that name already" in desk.post("/admin/teams/", {"name": "équipe a"}).text
    desk.post("/admin/users/new/", NEW | {"teams": [Team.objects.get(name="Équipe A").pk]})
    result = f"/assessments/{assess(client_of(User.objects.named('locum')))[0].pk}/"
    colleague = client_of(clinician)
    for step, data, status in [
        ("", {"account": clinician.pk}, 200),
        (f"members/{clinician.pk}/remove/", {}, 404),
        ("", {"account": clinician.pk}, 200),
        ("change/", {"name": "Ward 4"}, 200),
        ("change/", {"remove": ""}, 404),
    ]:
        desk.post(address + step, data)
        assert colleague.get(result).status_code == status
    assert audit.events(action="team_removed").get().subject == "Ward 4"


def test_who_saw_a_patient_counts_lists_amendments_and_one_view_a_visit(desk, admin, clinician):
    maker, team = client_of(clinician), teams.add(user=admin, name="Clinic")
    others = {
        name: accounts.add_user(user=None, username=name, role="clinician", password=PASSWORD)
        for name in "abc"
    }
    for member in (clinician, others["a"], others["b"]):
        teams.add_member(user=admin, team=team, account=member)
    first, _ = assess(maker)
    second, _ = assess(maker, {"findings.st_depression": "2"}, f"/assessments/{first.pk}/amend/")
    for name in "ac":
        client_of(others[name]).get("/assessments/")
    reader = client_of(others["b"])
    for page in ("", "cases/", "amend/"):
        reader.get(f"/assessments/{second.pk}/{page}")
    # As release 0.1.0 recorded a list. Only the maker and the admins could have been shown this patient.
    for user in (admin, others["c"]):
        audit.record(user, audit.Action.LISTED)

    page = desk.open("/admin/audit/", work_up=first.pk)
    seen = {it.actor: (it.opened, it.listed, it.perhaps_listed) for it in page.response.context["viewers"]}
    assert seen == {"clinician": (2, 0, 0), "a": (0, 1, 0), "b": (1, 0, 0), "admin": (0, 0, 1)}
    assert f"/admin/audit/?work_up={first.pk}" in desk.open(f"/assessments/{second.pk}/").response.text


@pytest.mark.parametrize("typed", ["ÉQUIPE (ŁÓDŹ", "équipe (łódź", "e\u0301quipe", "QUIPE ("])
def test_a_subject_is_found_whatever_the_case_of_its_letters(prepared, typed):
    for name in ("Équipe (Łódź)", "Equity"):
        teams.add(user=None, name=name)
    assert [event.subject for event in audit.events(subject=typed)] == ["Équipe (Łódź)"]


def test_subjects_are_links(desk, clinician, bundled):
    prediction, _ = assess(client_of(clinician))
    audit.record(None, audit.Action.DISCARDED, "dataset 999")
    links = {given.get("href") for _, given in desk.open("/admin/audit/").tags}
    assert "/admin/datasets/999/" not in links
    assert links >= {
        f"/assessments/{prediction.pk}/",
        f"/admin/users/{clinician.pk}/",
        f"/admin/datasets/{bundled.pk}/",
        "/admin/models/coronary/versions/1/",
    }


def test_after_a_split_only_earlier_readers_of_the_other_part_saw_this_one(admin, clinician):
    maker = client_of(clinician)
    first, _ = assess(maker)
    second, _ = assess(maker, {"findings.st_depression": "2"}, f"/assessments/{first.pk}/amend/")
    WorkUp.objects.update(unsettled="references", marked_at=timezone.now())
    audit.listed(User(username="before"), [first.pk])
    part = unsettled_work_ups.split(user=admin, work_up=WorkUp.objects.get(), moved=[second.pk])
    audit.listed(User(username="after"), [first.pk])
    viewers = client_of(admin).get(f"/admin/audit/?work_up={part.pk}").context["viewers"]
    assert {viewer.actor for viewer in viewers} == {"clinician", "before", "admin"}


def test_who_saw_a_patient_includes_what_a_record_system_was_sent(clinician):
    maker = client_of(clinician)
    first, _ = assess(maker)
    second, _ = assess(maker, {"findings.st_depression": "2"}, f"/assessments/{first.pk}/amend/")
    sent = {
        audit.Action.CARD_SHOWN: f"St Mary's: card 1 to Practitioner/7, about {first.pk}",
        audit.Action.SAVED_TO_RECORD: f"{second.pk} to St Mary's, as final",
    }
    for action, subject in sent.items():
        audit.record(None, action, subject)
    audit.record(None, audit.Action.CARD_SHOWN, "St Mary's: card 2 to Practitioner/8, offering an assessment")
    events = AuditEvent.objects.filter(disclosures.about(first.work_up), actor="")
    assert sorted(events.values_list("action", "subject")) == sorted(sent.items())
