"""Every route, by every method, as each kind of user. A route that is not listed here must be for admins."""

import re
import uuid
from copy import deepcopy

import pytest
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver

from predictor.services.accounts import accounts

OPEN = {
    "healthz",
    "sign-in/",
    "set-up/<str:key>/",
    "sign-on/",
    "sign-on/callback/",
    "smart/launch/",
    "smart/callback/",
}
FOR_RECORD_SYSTEMS = "cds-services"  # they take no user; tests/integration/ehr checks whom they let in
FOR_CLINICIANS = {
    "",
    "sign-out/",
    "password/",
    "name/",
    "session/",
    "sign-on/link/",
    "assessments/",
    "assessments/<uuid:key>/",
    "assessments/<uuid:key>/cases/",
    "assessments/<uuid:key>/letter/",
    "assessments/<uuid:key>/patient-sheet/",
    "assessments/<uuid:key>/amend/",
    "assessments/<uuid:key>/outcome/",
    "assessments/<uuid:key>/outcome/remove/",
    "assessments/<uuid:key>/plan/",
    "assessments/<uuid:key>/close/",
    "assessments/<uuid:key>/reopen/",
    "assessments/<uuid:key>/reference/",
    "assessments/<uuid:key>/team/",
    "assessments/<uuid:key>/void/",
    "assessments/<uuid:key>/reinstate/",
    "assessments/<uuid:key>/settle/",
    "assessments/<uuid:key>/save-to-record/",
    "smart/patients/<slug:key>/",
    "batches/",
    "batches/<uuid:key>/",
    "batches/<uuid:key>/results.csv",
    "template.csv",
    "models/<slug:model>/versions/<int:number>/",
    "models/<slug:model>/versions/<int:number>/<slug:name>.svg",
    "api/docs/",
    "api/v1/",
    "api/v1/schema/",
    "api/v1/fhir/findings/",
    "api/v1/predictions/",
    "api/v1/predictions/batch/",
    "api/v1/predictions/search/",
    "api/v1/predictions/<uuid:id>/",
    "api/v1/predictions/<uuid:id>/amend/",
    "api/v1/predictions/<uuid:id>/fhir/",
    "api/v1/predictions/<uuid:id>/note/",
    "api/v1/predictions/<uuid:id>/patient-sheet/",
    "api/v1/predictions/<uuid:id>/outcome/",
    "api/v1/predictions/<uuid:id>/plan/",
    "api/v1/predictions/<uuid:id>/close/",
    "api/v1/predictions/<uuid:id>/merge/",
    "api/v1/predictions/<uuid:id>/reference/",
    "api/v1/predictions/<uuid:id>/void/",
    "api/v1/batches/",
    "api/v1/batches/<uuid:id>/",
    "api/v1/batches/<uuid:id>/results/",
    "api/v1/models/",
    "api/v1/models/<slug:name>/",
    "api/v1/models/<slug:name>/versions/",
    "api/v1/models/<slug:name>/versions/<int:number>/",
}
STAND_INS = {"int": "1", "slug": "coronary", "str": "anything", "uuid": str(uuid.UUID(int=1))}
METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")


def routes(patterns=None, prefix=""):
    for each in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + str(each.pattern)
        yield from routes(each.url_patterns, route) if isinstance(each, URLResolver) else [route]


def answers(user, *, methods=METHODS, csrf=False):
    """Each route's response to each method, every one from the same starting state."""
    token = user and accounts.issue_token(user=None, account=user, name="Test")
    client = Client(csrf, headers={"Authorization": f"Bearer {token}"} if user else {})
    if user:
        client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    cookies = client.cookies
    for route in (each for each in routes() if not each.startswith(FOR_RECORD_SYSTEMS)):
        address = "/" + re.sub(r"<(\w+):\w+>", lambda match: STAND_INS[match[1]], route)
        for method in methods:
            client.cookies = deepcopy(cookies)
            with transaction.atomic():
                yield route, method, client.generic(method, address)
                transaction.set_rollback(True)


def asks_who_it_is(response):
    return response.status_code == 401 or response.get("Location", "").startswith("/sign-in/?next=")


def test_the_lists_name_only_real_routes():
    assert set(routes()) >= OPEN | FOR_CLINICIANS


def test_a_stranger_is_let_in_nowhere_else(prepared):
    assert {route for route, _, response in answers(None) if not asks_who_it_is(response)} == OPEN


def test_a_clinician_is_let_in_nowhere_else(clinician):
    let_in = {route for route, _, response in answers(clinician) if response.status_code != 403}
    assert let_in == OPEN | FOR_CLINICIANS


def test_an_admin_is_let_in_everywhere_under_the_same_protections(admin):
    for route, method, response in answers(admin):
        assert response.status_code not in (401, 403, 500), (method, route)
        assert not asks_who_it_is(response), (method, route)
        assert "no-store" in response["Cache-Control"], (method, route)
        assert "default-src 'none'" in response["Content-Security-Policy"], (method, route)


@pytest.mark.parametrize("role", ["admin", "clinician"])
def test_no_page_takes_a_post_from_another_site(request, role):
    posts = {
        route: response.status_code
        for route, _, response in answers(request.getfixturevalue(role), methods=["POST"], csrf=True)
        if not route.startswith("api/v1/")
    }
    assert set(posts.values()) == {403}, posts
