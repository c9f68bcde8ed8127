"""The admin's pages for record systems."""

import subprocess
import sys

from predictor.models import RecordSystem
from tests.integration.ehr.launching import assess, audited, launch
from tests.integration.pages.reading import Page
from tests.record_system import SECRET, reply

LIST = "/admin/record-systems/"


def test_a_secret_is_kept_but_never_shown_or_sent_elsewhere(client, ehr, admin_client):
    address = f"{LIST}{ehr.system.pk}/"
    shown = admin_client.get(LIST).content + admin_client.get(address).content
    assert SECRET not in f"{shown} {list(RecordSystem.objects.values())}"
    moved = ehr.form | {"secret": "", "other_addresses": f"{ehr.url}/elsewhere"}
    assert "Enter the secret again" in Page(admin_client.post(address, moved)).text
    assert admin_client.post(address, ehr.form | {"secret": "", "name": "Renamed"}).status_code == 302
    assert launch(client, ehr).status_code == 200
    assert len(audited("system_registered")) == len(audited("system_changed")) == 1


def test_what_is_unsafe_or_ambiguous_is_not_registered(ehr, admin_client):
    fresh = ehr.form | {"name": "Other", "fhir_base": f"{ehr.url}/other", "cds_issuer": "other"}
    for change, words in (
        ({"fhir_base": f"{ehr.base}/"}, "already exists"),
        ({"fhir_base": f"{ehr.base}?x=1"}, "no query"),
        ({"cds_issuer": ehr.url}, "has that issuer"),
        ({"cds_keys_address": ""}, "Give the address of its keys"),
        ({"cds_keys": "[1]"}, "Enter a JWK Set"),
        ({"cds_keys": '{"keys": [{"kid": "1", "d": "hush"}]}'}, "holds a private key"),
        ({"frame_origin": "https://*.example.org"}, "Enter one origin"),
        ({"team": ""}, "is required"),
    ):
        text = Page(admin_client.post(f"{LIST}add/", fresh | change)).text
        assert words in text, change
        assert "hush" not in text
    assert RecordSystem.objects.count() == 1


def test_a_system_with_patients_moves_only_if_their_ids_stay(client, ehr, admin_client):
    assess(client, ehr)
    address, moved = f"{LIST}{ehr.system.pk}/", ehr.form | {"fhir_base": f"{ehr.url}/r4"}
    assert "register it as a system of its own" in Page(admin_client.post(address, moved)).text
    assert admin_client.post(address, moved | {"same_patients": "on"}).status_code == 302


def test_the_test_says_what_is_wrong(ehr, admin_client):
    ehr.faults["GET /keys"] = lambda *_: reply({"keys": []})
    response = admin_client.post(f"{LIST}{ehr.system.pk}/test/", follow=True)
    assert "does not work. Its authorisation server publishes no signing key" in Page(response).text


def test_a_system_without_a_team_lets_nobody_in(client, ehr):
    ehr.system.team.delete()
    assert "An admin must choose another" in Page(launch(client, ehr)).text


def test_a_site_that_meets_no_record_system_loads_none_of_their_libraries():
    script = (
        "import django, sys; django.setup(); import heartdss.urls, predictor.templatetags.record_systems;"
        "print(*{'pydantic', 'fhir', 'authlib', 'httpx', 'jwt'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


def test_a_secret_can_be_cleared(ehr, admin_client):
    address = f"{LIST}{ehr.system.pk}/"
    assert "not both" in Page(admin_client.post(address, ehr.form | {"clear_secret": "on"})).text
    admin_client.post(address, ehr.form | {"secret": "", "clear_secret": "on"})
    assert RecordSystem.objects.get().sealed_secret == ""
