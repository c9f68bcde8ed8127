"""A site with an https address, behind a real nginx with the manual's own block."""

import re
import ssl
from contextlib import closing

import httpx
import pytest

from tests import made_up
from tests.drills import PATIENT, query, sign_in
from tests.servers import Nginx
from tests.site import PASSWORD, ROOT, Site

pytestmark = pytest.mark.one_database

BLOCK = re.search(r"```nginx\n(.*?)```", (ROOT / "docs" / "operators.md").read_text(), re.S)[1]


@pytest.fixture(scope="module")
def nginx():
    server = Nginx()
    yield server
    server.remove()


@pytest.fixture(scope="module")
def site(tmp_path_factory, nginx):
    with closing(Site(tmp_path_factory.mktemp("site"), {"HEARTDSS_URL": nginx.url})) as site:
        site.prepared().start("web").add_user("ward", "clinician", PASSWORD)
        nginx.serve(BLOCK.replace("8000", str(site.port)))
        yield site


@pytest.fixture
def visitor(site, nginx):
    def through_nginx(path="", **headers):
        trust = ssl.create_default_context(cafile=nginx.certificate)
        return site.browser(nginx.url + path, verify=trust, headers={"Origin": nginx.url, **headers})

    return through_nginx


@pytest.fixture
def api(site, visitor):
    return visitor("/api/v1/", Authorization=f"Bearer {site.token('clinician')}")


def test_djangos_deployment_check_is_clean(site):
    assert "no issues (0 silenced)" in site.command("check", "--deploy", "--fail-level", "WARNING").stdout


def test_everything_but_the_health_check_is_sent_to_https(site, nginx):
    assert site.set_up_link.startswith(f"{nginx.url}/set-up/")
    assert site.browser().get("/sign-in/").headers["Location"] == f"{nginx.url}/sign-in/"
    assert site.health().status_code == 200


def test_the_session_travels_only_over_https(visitor):
    response = sign_in(visitor(), "ward")
    assert response.status_code == 302
    assert all("Secure" in cookie for cookie in response.headers.get_list("Set-Cookie"))
    assert "Strict-Transport-Security" in response.headers


def test_a_link_to_the_next_page_keeps_the_port(api, nginx):
    def next_page():
        api.post("predictions/", json=PATIENT).raise_for_status()
        return api.get("predictions/").json()["next"]

    while not (link := next_page()):
        pass
    assert link.startswith(f"{nginx.url}/api/v1/predictions/")
    assert api.get(link).json()["results"]


def test_large_requests_and_answers_pass_without_touching_nginxs_disk(api, nginx):
    table = made_up.hospital(3000)
    upload = httpx.Request("POST", nginx.url, files={"file": ("ward.csv", made_up.as_csv(table))})
    kind = {"Content-Type": upload.headers["Content-Type"]}
    for content in (upload.read(), iter([upload.read()])):  # with its length, and in chunks
        assert api.post("batches/", content=content, headers=kind).is_success
    scored = api.post("predictions/batch/", json={"patients": [PATIENT["findings"]] * 10_000})
    assert len(scored.json()["results"]) == 10_000
    assert "temporary file" not in (nginx.folder / "log").read_text()


def test_lockout_counts_the_address_that_the_proxy_saw_and_not_one_that_the_client_claims(site, visitor):
    for claimed in range(5):
        sign_in(visitor(**{"X-Forwarded-For": f"198.51.100.{claimed}"}), "guessed", "a wrong guess")
    attempts = "SELECT ip_address, failures_since_start FROM axes_accessattempt"
    assert [(str(address), count) for address, count in query(site, attempts)] == [("127.0.0.1", 5)]


def test_a_header_with_underscores_does_not_pass_for_the_proxys(site, nginx):
    """As from a proxy that, unlike nginx, hands such headers on."""

    def attempt(password, seen, claimed):
        headers = {"X-Forwarded-Proto": "https", "X-Forwarded-For": seen, "X_Forwarded_For": claimed}
        browser = site.browser(headers=headers)
        token = browser.get("/sign-in/").cookies["csrftoken"]
        form = {"username": "ward", "password": password, "csrfmiddlewaretoken": token}
        headers = {"Origin": nginx.url, "Cookie": f"csrftoken={token}"}
        return browser.post("/sign-in/", data=form, headers=headers).status_code

    for claimed in range(5):
        attempt("a wrong guess", "192.0.2.66", f"198.51.100.{claimed}")
    assert attempt(PASSWORD, "192.0.2.66", "192.0.2.7") == 429
    assert attempt(PASSWORD, "192.0.2.7", "192.0.2.66") == 302
