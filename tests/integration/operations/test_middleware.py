"""Caching, sizes, errors and logs, for every request alike."""

import http.client
import json
import logging
from contextlib import closing

import httpx
import pytest
from django.db import IntegrityError, connection, transaction
from django.test import Client

from heartdss.logs import DiscreetFormatter
from heartdss.middleware import client_address
from predictor.services.accounts import accounts
from predictor.services.work_ups import predictions
from predictor.tables.limits import MOST_BYTES
from predictor.web.signing_in import PASSWORD_BACKEND
from tests import made_up
from tests.drills import PATIENT, sign_in
from tests.integration.pages.reading import ANGINA, send

PRIVATE = "Mrs " + "Quillfeather"  # in two parts, because a traceback shows lines of code


def test_only_static_files_may_be_cached(site):
    for path in ("/", "/sign-in/", "/healthz", "/nothing/", "/api/v1/predictions/"):
        assert site.browser().get(path).headers["Cache-Control"] == "no-store"
    assert "max-age" in site.browser().get("/static/heartdss.css").headers["Cache-Control"]


@pytest.mark.parametrize(
    ("path", "kind", "size"),
    [
        ("/api/v1/predictions/", "application/json", 33 * 2**20),
        ("/api/v1/datasets/", "multipart/form-data; boundary=x", MOST_BYTES + 2**21),
        ("/batches/", "multipart/form-data; boundary=x", 10**12),
    ],
)
def test_an_oversized_body_is_refused_before_any_of_it_is_sent(site, path, kind, size):
    with closing(http.client.HTTPConnection("127.0.0.1", site.port, timeout=60)) as client:
        client.request("POST", path, headers={"Content-Type": kind, "Content-Length": str(size)})
        response = client.getresponse()
        assert response.status == 413
        assert b"200 MB" in response.read()
        assert ("json" in response.headers["Content-Type"]) == path.startswith("/api/")


def test_a_strangers_upload_is_turned_away_before_any_of_it_is_sent(site):
    cookie = f"csrftoken={site.browser().get('/sign-in/').cookies['csrftoken']}"
    headers = {
        "Content-Type": "multipart/form-data; boundary=x",
        "Content-Length": MOST_BYTES,
        "Cookie": cookie,
    }
    for path, status in (("/sign-in/", 302), ("/batches/", 302), ("/api/v1/datasets/", 401)):
        with closing(http.client.HTTPConnection("127.0.0.1", site.port, timeout=60)) as client:
            client.request("POST", path, headers=headers)
            assert client.getresponse().status == status


def test_a_body_sent_in_chunks_is_read_like_any_other(site):
    body = json.dumps(PATIENT).encode()
    response = site.client("clinician").post(
        "predictions/", content=iter([body[:9], body[9:]]), headers={"Content-Type": "application/json"}
    )
    assert response.status_code == 201, response.text
    assert response.json()["findings"] == PATIENT["findings"]

    file = {"file": ("ward.csv", made_up.as_csv(made_up.hospital(2000)))}
    upload = httpx.Request("POST", site.url, files=file)
    kind = {"Content-Type": upload.headers["Content-Type"]}
    batch = site.client("clinician").post("batches/", content=iter(upload.stream), headers=kind)
    assert batch.json()["summary"]["rows"] == 2000


def test_the_log_holds_nothing_that_users_sent(site):
    api = site.client("clinician")
    api.post("predictions/", json=PATIENT | {"reference": PRIVATE}).raise_for_status()
    api.post("predictions/", json={"findings": {"chest_pain": PRIVATE}})
    api.post("batches/", files={"file": (f"{PRIVATE}.csv", f"reference,age\n{PRIVATE},{PRIVATE}\n")})
    api.get(f"{PRIVATE}/")
    site.browser().post(f"/assessments/?reference={PRIVATE}", data={"reference": PRIVATE})
    site.stop()
    assert PRIVATE.split()[1] not in site.log


@pytest.fixture
def log(caplog):
    caplog.handler.setFormatter(DiscreetFormatter())
    return caplog


@pytest.mark.parametrize("path", ["/", "/api/v1/predictions/"])
def test_an_unexpected_error_is_logged_with_its_place_but_not_its_data(clinician, monkeypatch, log, path):
    def fail(**given):
        try:
            int(given["reference"])
        except ValueError as error:
            raise KeyError(given) from error

    monkeypatch.setattr(predictions, "assess", fail)
    token = accounts.issue_token(user=None, account=clinician, name="Test")
    client = Client(raise_request_exception=False, headers={"Authorization": f"Bearer {token}"})
    client.force_login(clinician, PASSWORD_BACKEND)
    if path == "/":
        response = send(client, ANGINA | {"reference": PRIVATE})
    else:
        response = client.post(path, PATIENT | {"reference": PRIVATE}, content_type="application/json")
        assert response.json()["errors"][0]["field"] is None
    assert response.status_code == 500
    assert all(words in log.text for words in (path, "KeyError", "ValueError", "in fail"))
    assert all(words not in log.text + response.text for words in (PRIVATE, "typical_angina"))


def test_a_database_error_is_logged_by_its_code_without_the_row(prepared, log):
    insert = "INSERT INTO predictor_worker (name, seen_at) VALUES (%s, NULL)"
    with pytest.raises(IntegrityError) as raised, transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(insert, [PRIVATE])
    logging.getLogger("predictor").error("Failed: %r", raised.value, exc_info=raised.value)
    assert {"sqlite": "SQLITE_CONSTRAINT_NOTNULL", "postgresql": "23502"}[connection.vendor] in log.text
    assert PRIVATE not in log.text


@pytest.mark.parametrize(
    ("proxies", "header", "address"),
    [
        (0, "192.0.2.1", "127.0.0.1"),
        (1, "", "127.0.0.1"),
        (1, "unknown", "127.0.0.1"),
        (1, "192.0.2.1:50123", "192.0.2.1"),
        (1, "[2001:db8::1]:50123", "2001:db8::1"),
        (1, "192.0.2.9, 2001:db8::1", "2001:db8::1"),
        (2, "192.0.2.9,192.0.2.1, 192.0.2.2", "192.0.2.1"),
        (2, "192.0.2.9", "127.0.0.1"),
    ],
)
def test_a_forwarded_address_is_believed_only_from_the_sites_own_proxies(
    rf, settings, proxies, header, address
):
    settings.PROXIES = proxies
    assert client_address(rf.get("/", headers={"X-Forwarded-For": header})) == address


def test_a_sign_in_through_an_unnamed_tls_proxy_names_the_setting(new_site):
    site = new_site(start=False).prepared(staffed=True).start("web")
    browser = site.browser(headers={"Origin": site.url.replace("http:", "https:")})
    for _ in range(2):
        response = sign_in(browser, "clinician")
        assert (response.status_code, "HEARTDSS_URL" in response.text) == (403, True)
    site.stop()
    assert site.log.count("HEARTDSS_URL") == 1
