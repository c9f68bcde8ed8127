"""Signing in through npm's oidc-provider, an independent and certified OpenID provider."""

import httpx
import pytest
from django.test import Client

from predictor.services.accounts import sign_on
from tests import node_tools
from tests.integration.pages.reading import Page, client_of
from tests.site import PLAIN_HTTP

CALLBACK = "http://testserver/sign-on/callback/"
SECRET = "a+b/c=%41 d"
METHODS = ("client_secret_basic", "client_secret_post", "none")
PEOPLE = {
    "7": {"preferred_username": "zoe", "groups": ["cardiology"]},
    "8": {"preferred_username": "porter", "groups": ["porters"]},
}


@pytest.fixture(scope="module")
def issuer():
    clients = [
        {"client_id": method, "redirect_uris": [CALLBACK], "token_endpoint_auth_method": method}
        | ({} if method == "none" else {"client_secret": SECRET})
        for method in METHODS
    ]
    with node_tools.serving("oidc-provider.mjs", {"clients": clients, "people": PEOPLE}) as address:
        yield address


def set_up(admin, issuer, client_id, secret):
    form = {"name": "Hospital", "issuer": issuer, "client_id": client_id, "secret": secret}
    form |= {"scopes": "openid profile", "groups_claim": "groups", "always_ask": "on"}
    assert (
        "The provider answers"
        in Page(client_of(admin).post("/admin/sign-on/provider/", form, follow=True)).text
    )
    sign_on.map_group(user=admin, group="cardiology", role="clinician", team=None)


def sign_in(subject):
    """Fills in the provider's own login and consent forms, and comes back."""
    client = Client()
    forms = [{"prompt": "login", "login": subject, "password": "any"}, {"prompt": "consent"}]
    with httpx.Client(**PLAIN_HTTP) as browser:
        address = httpx.URL(client.get("/sign-on/").url)
        while not str(address).startswith(CALLBACK):
            is_form = address.path.startswith("/interaction/")
            reply = browser.post(address, data=forms.pop(0)) if is_form else browser.get(address)
            address = address.join(reply.headers["location"])
    return client.get(str(address), follow=True)


@pytest.mark.parametrize("method", METHODS)
def test_each_kind_of_client_signs_in_with_groups_from_userinfo(issuer, admin, method):
    set_up(admin, f"{issuer}/", method, "" if method == "none" else SECRET)
    assert sign_in("7").wsgi_request.user.username == "zoe"
    assert sign_in("8").status_code == 403


def test_a_wrong_secret_is_named(issuer, admin):
    set_up(admin, issuer, METHODS[0], "wrong+secret")
    assert "invalid_client" in Page(sign_in("7")).text
