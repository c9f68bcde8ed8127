import csv
from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.utils import timezone

from predictor.models import AuditEvent, Token, User
from predictor.services import accounts, audit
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
