import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from werkzeug import Request, Response

from predictor.ehr import outbound
from predictor.ehr.outbound import CallFailed, OutboundClient
from predictor.services.errors import Invalid
from tests.identity_provider import serving
from tests.servers import wait_until


class Remote:
    def __init__(self):
        self.heard, self.released = [], threading.Event()

    def drip(self):
        while not self.released.wait(0.02):
            yield b" "

    @Request.application
    def __call__(self, request):
        self.heard.append((request.path, request.headers.get("Authorization")))
        if request.path == "/loop":
            return Response(status=302, headers={"Location": "/loop"})
        if "to" in request.args:
            return Response(status=302, headers={"Location": request.args["to"]})
        return Response(
            {"/drip": self.drip(), "/large": b" " * 2000, "/list": b"[]"}.get(request.path, b"{}")
        )


@pytest.fixture
def remotes():
    first, second = Remote(), Remote()
    with serving(first) as first.url, serving(second) as second.url:
        yield first, second
        first.released.set()


@pytest.mark.parametrize(
    ("address", "allowed"),
    [
        ("https://ehr.invalid/fhir", True),
        ("https://EHR.invalid:443/fhir/Patient?page=2", True),
        ("https://ehr.invalid/fhir-test/Patient", False),
        ("https://ehr.invalid/fhir/../admin", False),
        ("https://ehr.invalid/fhir/%2e%2e/admin", False),
        ("https://ehr.invalid.other.invalid/fhir", False),
        ("https://ehr.invalid@other.invalid/fhir", False),
        ("https://ehr.invalid:8443/fhir", False),
        ("http://ehr.invalid/fhir", False),
        ("https://[/fhir", False),
        ("/fhir", False),
    ],
)
def test_an_address_lies_under_a_registered_one_only_by_whole_segments(address, allowed):
    assert outbound.lies_under(address, "https://ehr.invalid/fhir/") == allowed


@pytest.mark.parametrize(
    "address", ["http://ehr.invalid", "ehr.invalid", "https://ehr.invalid/?a=1", "ftp://x"]
)
def test_only_a_plain_https_address_can_be_registered(address):
    with pytest.raises(Invalid):
        outbound.check_address(address)


def test_a_redirect_is_followed_only_to_a_registered_address_and_takes_no_token_to_another_host(remotes):
    first, second = remotes
    address, token = f"{first.url}/?to={second.url}/there", {"Authorization": "Bearer secret"}
    with pytest.raises(CallFailed, match="outside the addresses registered"):
        OutboundClient([first.url]).get(address, token)
    assert second.heard == []
    assert OutboundClient([first.url, second.url]).get_json(address, token) == {}
    assert second.heard == [("/there", None)]
    OutboundClient([first.url]).get(f"{first.url}/?to=/here", token)
    assert first.heard[-1] == ("/here", "Bearer secret")


@pytest.mark.parametrize(
    ("path", "seconds", "message"),
    [
        ("/drip", 0.3, "in time"),
        ("/large", 30, "more than"),
        ("/loop", 30, "too often"),
        ("/list", 30, "not in JSON"),
    ],
)
def test_a_call_is_bounded(remotes, path, seconds, message):
    with pytest.raises(CallFailed, match=message):
        OutboundClient([remotes[0].url], seconds=seconds, most_bytes=1000).get_json(remotes[0].url + path)


def test_a_slow_system_takes_only_some_of_the_threads(remotes, settings):
    slow, allowed = remotes[0], settings.WEB_THREADS // 2

    def call():
        return OutboundClient([slow.url], seconds=60).get(f"{slow.url}/drip")

    with ThreadPoolExecutor(allowed) as pool:
        waiting = [pool.submit(call) for _ in range(allowed)]
        wait_until(lambda: len(slow.heard) == allowed)
        try:
            with pytest.raises(CallFailed, match="too many"):
                call()
        finally:
            slow.released.set()
    assert {each.result().status for each in waiting} == {call().status} == {200}
