"""Clients that stop in the middle of a request, or send odd ones."""

import http.client
import os
import socket
import zlib
from contextlib import ExitStack, closing

import pytest

from tests.drills import PATIENT, count, query
from tests.servers import wait_until
from tests.site import Site

pytestmark = pytest.mark.one_database

FILE_START = b'--x\r\nContent-Disposition: form-data; name="file"; filename="a.csv"\r\n\r\nage\n61\n'
UPLOAD = {"Content-Type": "multipart/form-data; boundary=x"}
STALLED = {
    "a large upload": ("batches/", UPLOAD | {"Content-Length": 50_000_000}, FILE_START),
    "a small upload": ("batches/", UPLOAD | {"Content-Length": 5000}, FILE_START),
    "in chunks": ("batches/", UPLOAD | {"Transfer-Encoding": "chunked"}, b"3\r\n--x\r\n"),
    "a prediction": ("predictions/", {"Content-Type": "application/json", "Content-Length": 50}, b"{"),
}


def begin(site, path, headers, body):
    headers = {"Host": "localhost", "Authorization": f"Bearer {site.token('clinician')}", **headers}
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    client = socket.create_connection(("127.0.0.1", site.port), timeout=60)
    client.sendall(f"POST /api/v1/{path} HTTP/1.1\r\n{head}\r\n".encode() + body)
    return client


def test_requests_that_stop_mid_body_hold_up_nobody_else(new_site):
    site = new_site(start=False, HEARTDSS_STALL_SECONDS=3600).prepared(staffed=True).start("web")
    with ExitStack() as stalled:
        for request in [*STALLED.values()] * 20:
            stalled.enter_context(begin(site, *request))
        api = site.client("clinician")
        assert site.health().status_code == 200
        assert api.post("predictions/", json=PATIENT).status_code == 201
        assert api.post("batches/", files={"file": ("a.csv", b"chest_pain\nnone\n")}).is_success
    site.stop()
    assert (count(site, "batch"), count(site, "prediction")) == (1, 1)
    assert "ERROR" not in site.log


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with closing(Site(tmp_path_factory.mktemp("site"), {"HEARTDSS_STALL_SECONDS": 0.5})) as site:
        yield site.prepared(staffed=True).start("web")


@pytest.mark.parametrize("kind", STALLED)
def test_a_request_that_falls_silent_is_given_up_and_nothing_of_it_is_kept(site, kind):
    with begin(site, *STALLED[kind]) as client, client.makefile("rb") as answer:
        assert answer.read().startswith(b"HTTP/1.1 408")  # and the connection is closed
    assert list((site.data_dir / "incoming").iterdir()) == []
    assert count(site, "batch") == count(site, "prediction") == 0


def test_bytes_outside_ascii_in_a_header_or_an_address_do_no_harm(site):
    browser = site.browser()
    assert browser.get("/sign-in/", headers={b"Cookie": b"ward=Zo\xeb \xc3\xa9"}).status_code == 200
    assert browser.get("/caf%C3%A9%FF/?q=%FF").status_code == 404
    assert "ERROR" not in site.log


def test_a_large_answer_arrives_whole(site):
    path = "/static/drf_spectacular_sidecar/swagger-ui-dist/swagger-ui-bundle.js"
    response = site.browser().get(path)
    assert len(response.content) == int(response.headers["Content-Length"]) > 2**20
    assert site.browser().head(path).headers["Content-Length"] == response.headers["Content-Length"]


def begin_download(site, path):
    client = http.client.HTTPConnection("127.0.0.1", site.port, timeout=60)
    client.request("GET", f"/api/v1/{path}", headers={"Authorization": f"Bearer {site.token('admin')}"})
    return client


def test_downloads_that_are_read_slowly_hold_up_nobody_and_arrive_whole(new_site):
    site = new_site(start=False, HEARTDSS_STALL_SECONDS=3600).prepared(staffed=True).start("web")
    admin = site.client("admin")
    batch = admin.post("batches/", files={"file": ("a.csv", b"chest_pain\nnone\n")}).json()["id"]
    content = os.urandom(20 * 2**20)  # far more than the kernel's buffers hold
    query(
        site,
        "UPDATE predictor_blob SET content = %s WHERE id IN (SELECT results_id FROM predictor_batch)",
        zlib.compress(content, 0),
    )
    with ExitStack() as slow:
        responses = [
            slow.enter_context(closing(begin_download(site, f"batches/{batch}/results/"))).getresponse()
            for _ in range(28)
        ]
        assert [each.status for each in responses] == [200] * 26 + [503] * 2  # their memory is bounded too
        assert admin.post("predictions/", json=PATIENT).status_code == 201
        assert responses[0].read() == content
    wait_until(lambda: admin.get(f"batches/{batch}/results/").status_code == 200)
    assert admin.get("predictions/export/").text.count("\n") == 2
    assert "ERROR" not in site.log
