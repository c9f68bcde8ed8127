"""The commands for accounts, and what a real data folder holds afterwards."""

import io
import uuid

import pytest
from django.core.management import CommandError, call_command
from django.test import Client

from predictor.models import Team, User
from tests import identity_provider
from tests.integration.pages.reading import Page
from tests.site import PASSWORD


def stored(site):
    return b"".join(file.read_bytes() for file in site.data_dir.rglob("*") if file.is_file())


def test_add_user_makes_a_team_once_and_only_with_its_user(prepared):
    for name, team in [("one", "Équipe"), ("two", "ÉQUIPE")]:
        call_command("add_user", name, "--role", "clinician", "--no-password", "--team", team)
    with pytest.raises(CommandError, match="taken"):
        call_command("add_user", "ONE", "--role", "clinician", "--no-password", "--team", "Other")
    assert list(Team.objects.get().members.all()) == list(User.objects.all())


def test_set_password_lets_a_locked_out_sole_admin_back_in(admin, monkeypatch):
    def sign_in(password):
        return Client().post("/sign-in/", {"username": "admin", "password": password}).status_code

    assert [sign_in("wrong") for _ in range(5)][-1] == 429
    monkeypatch.setattr("sys.stdin", io.StringIO("seven herons in a row\n"))
    call_command("set_password", "Admin")
    assert sign_in("seven herons in a row") == 302


def test_a_token_for_an_unknown_user_makes_no_site(new_site):
    site = new_site(start=False)
    assert "no user named nobody" in site.command("create_token", "nobody", check=False).stderr
    assert not site.data_dir.exists()


def test_no_form_leaves_a_secret_in_the_data_folder_or_the_log(new_site):
    site = new_site(start=False, DATABASE_URL="").prepared().start()
    browser, secrets = site.browser(follow_redirects=True), [PASSWORD]

    def secret():
        secrets.append(uuid.uuid4().hex)
        return secrets[-1]

    def send(address, expected, **typed):
        page = Page(browser.post(address, data=Page(browser.get(address)).values | typed))
        assert expected in page.text
        held = stored(site) + site.log.encode()
        assert [each for each in secrets if each.encode() in held] == [], address
        return page

    send(site.set_up_link, "differ", username="admin", password=secret(), again=secret())
    send(site.set_up_link, "is ready", username="admin", password=PASSWORD, again=PASSWORD)
    new = dict.fromkeys(["password", "again"], secret())
    for _ in range(2):
        send("/password/", "not your current", current=secret(), **new)
    send("/password/", "is changed", current=PASSWORD, **new)
    send("/admin/users/new/", "is added", username="locum", role="clinician", **new)
    send("/admin/users/2/password/", "new password", **dict.fromkeys(new, secret()))
    shown = send("/admin/users/2/tokens/", "Copy it now", name="Ward").text
    secrets.append(shown.partition("shown again. ")[2].split()[0])
    with identity_provider.running() as provider:
        send(
            "/admin/sign-on/provider/",
            "answers",
            name="X",
            issuer=provider.url,
            client_id="a",
            secret=secret(),
        )
    send("/sign-on/link/", "not your current", current=secret())
    browser.cookies.clear()
    send(f"/sign-in/?again={secret()}", "is wrong", username=secret(), password=secret())


def test_an_upgrade_erases_stored_forms_and_loses_no_user(new_site):
    site = new_site(start=False, DATABASE_URL="", HEARTDSS_SECRET_KEY="for tests only")
    site.data_dir.mkdir()
    site.command("shell", "--no-imports", "-c", AS_RELEASED)
    assert b"seven herons" in stored(site)
    printed = site.command("shell", "--no-imports", "-c", UPGRADE).stdout
    assert printed.split() == ["1", "2", "1"]
    assert b"seven herons" not in stored(site)


AS_RELEASED = """
from axes.models import AccessAttempt
from django.db import connection
from predictor.operations import installation
installation.migrate([("predictor", "0002_append_only_audit"), ("axes", "0010_accessattemptexpiration")])
for name in "Émile", "émile":
    connection.cursor().execute(
        "INSERT INTO predictor_user (username, password, role, is_active, created_at) "
        "VALUES (%s, '!', 'clinician', true, '2026-01-01')", [name])
for number in range(40):
    form = "again=seven herons " * number * 9
    AccessAttempt.objects.create(username=number, post_data=form, failures_since_start=1)
"""
UPGRADE = """
from predictor.models import User
from predictor.operations import installation
with installation.changing_tables():
    installation.migrate()
print(*(User.objects.named(name).pk for name in ("Émile", "émile", "ÉMILE")))
"""
