"""Calls through an operator's outbound proxy, and to a server with the hospital's own certificate."""

import select
import socket
import ssl
import subprocess
import threading
from socketserver import StreamRequestHandler, ThreadingTCPServer

import pytest
from django.core.exceptions import ImproperlyConfigured
from werkzeug import Response

from heartdss import environment
from predictor.ehr.outbound import CallFailed, OutboundClient
from tests.identity_provider import serving
from tests.servers import program


class Tunnel(StreamRequestHandler):
    """Answers CONNECT, to a port on loopback only."""

    def handle(self):
        target = self.rfile.readline().split()[1].decode()
        while self.rfile.readline().strip():
            pass
        self.server.asked_for.append(target)
        with socket.create_connection(("127.0.0.1", int(target.rpartition(":")[2]))) as onward:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other_end = {self.connection: onward, onward: self.connection}
            while (ready := select.select(list(other_end), [], [], 10)[0]) and (data := ready[0].recv(65536)):
                other_end[ready[0]].sendall(data)


@pytest.fixture
def proxy(settings):
    with ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as server:
        server.asked_for = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        settings.OUTBOUND_PROXY = f"http://127.0.0.1:{server.server_address[1]}"
        yield server
        server.shutdown()


@pytest.fixture
def hospital(tmp_path):
    """The address of an HTTPS server, and the file of the certificate that it signed for itself."""
    names = ["-subj", "/CN=hospital", "-addext", "subjectAltName=IP:127.0.0.1"]
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", "key.pem"]
    command = [program("openssl"), "req", "-x509", *key, *names, "-out", "cert.pem"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    with serving(Response("{}"), context) as address:
        yield address, str(tmp_path / "cert.pem")


def test_only_registered_addresses_are_called_through_the_proxy_and_certificates_are_checked(
    proxy, hospital, settings
):
    address, certificate = hospital
    with pytest.raises(CallFailed, match="does not trust"):
        OutboundClient([address]).get(address)
    settings.CA_FILE = certificate
    assert OutboundClient([address]).get_json(address) == {}
    with pytest.raises(CallFailed, match="outside the addresses registered"):
        OutboundClient([f"{address}/fhir"]).get(f"{address}/other")
    settings.NO_PROXY = ["127.0.0.1"]
    assert OutboundClient([address]).get_json(address) == {}
    assert proxy.asked_for == [address.removeprefix("https://")] * 2


@pytest.mark.parametrize("name", ["absent.pem", "key.pem"])
def test_a_file_that_holds_no_certificate_stops_the_start(hospital, tmp_path, monkeypatch, name):
    monkeypatch.setenv("HEARTDSS_CA_FILE", str(tmp_path / name))
    with pytest.raises(ImproperlyConfigured, match="HEARTDSS_CA_FILE"):
        environment.certificates_file("HEARTDSS_CA_FILE")
