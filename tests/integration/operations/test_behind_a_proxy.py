"""A site with an https address, sent what a TLS proxy would send it."""

from contextlib import closing

import pytest

from tests.drills import query
from tests.site import PASSWORD, Site

URL = "https://heart.hospital.example"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with closing(Site(tmp_path_factory.mktemp("site"), {"HEARTDSS_URL": URL})) as site:
        site.start("web").add_user("ward", "clinician", PASSWORD)
        yield site


def sign_in(site, password, forwarded_for):
    headers = {
        "Host": "heart.hospital.example",
        "X-Forwarded-Proto": "https",
        "X-Forwarded-For": forwarded_for,
    }
    browser = site.browser(headers=headers)
    token = browser.get("/sign-in/").cookies["csrftoken"]
    form = {"username": "ward", "password": password, "csrfmiddlewaretoken": token}
    return browser.post("/sign-in/", data=form, headers={"Origin": URL, "Cookie": f"csrftoken={token}"})


def test_djangos_deployment_check_is_clean(site):
    assert "no issues (0 silenced)" in site.command("check", "--deploy", "--fail-level", "WARNING").stdout


def test_everything_but_the_health_check_is_sent_to_https(site):
    assert site.set_up_link.startswith(f"{URL}/set-up/")
    assert site.browser().get("/sign-in/").headers["Location"] == f"{URL}/sign-in/"
    assert site.health().status_code == 200


def test_the_session_travels_only_over_https(site):
    response = sign_in(site, PASSWORD, "192.0.2.1")
    assert response.status_code == 302
    assert all("Secure" in cookie for cookie in response.headers.get_list("Set-Cookie"))
    assert "Strict-Transport-Security" in response.headers


def test_lockout_counts_the_address_that_the_proxy_saw_and_not_one_that_the_client_claims(site):
    for claimed in range(5):
        sign_in(site, "a wrong guess", f"198.51.100.{claimed}, 192.0.2.66")
    assert query(site, "SELECT failures_since_start FROM axes_accessattempt") == [(5,)]
    assert sign_in(site, PASSWORD, "192.0.2.66").status_code == 429
    assert sign_in(site, PASSWORD, "192.0.2.7").status_code == 302
