"""A real OpenID Connect provider on loopback, which here also enforces PKCE and can be made to misbehave."""

import base64
import hashlib
import io
import logging
import os
import threading
import warnings
from contextlib import contextmanager
from unittest import mock
from urllib.parse import parse_qs

import httpx
from werkzeug import Request, Response
from werkzeug.serving import make_server

from tests.site import PLAIN_HTTP


@contextmanager
def serving(application, tls=None):
    """Gives the address of a WSGI application."""
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", 0, application, threaded=True, ssl_context=tls)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    try:
        yield f"{'https' if tls else 'http'}://127.0.0.1:{server.port}"
    finally:
        server.shutdown()
        server.server_close()


class Provider:
    """`tamper[path]` changes the JSON document that the path answers with."""

    def __init__(self):
        with warnings.catch_warnings(record=True):  # the mock uses parts of Authlib that are deprecated
            import oidc_provider_mock

            self.application = oidc_provider_mock.app(require_nonce=True)
        self.tamper, self.challenges, self.url = {}, set(), None

    def __call__(self, environ, start_response):
        request = Request(environ)
        body = request.get_data()
        environ["wsgi.input"] = io.BytesIO(body)
        if request.args.get("code_challenge_method") == "S256":
            self.challenges.add(request.args["code_challenge"])
        if request.path == "/oauth2/token":
            digest = hashlib.sha256(parse_qs(body).get(b"code_verifier", [b""])[0]).digest()
            if base64.urlsafe_b64encode(digest).rstrip(b"=").decode() not in self.challenges:
                return Response('{"error": "invalid_grant"}', 400)(environ, start_response)
        response = Response.from_app(self.application, environ, buffered=True)
        if change := self.tamper.get(request.path):
            response = Response(self.application.json.dumps(change(response.json)))
        return response(environ, start_response)

    def knows(self, subject, **claims):
        httpx.put(f"{self.url}/users/{subject}", json=claims, **PLAIN_HTTP).raise_for_status()

    def authorise(self, address, subject):
        """The callback's address, once that person has signed in."""
        return httpx.post(address, data={"sub": subject}, **PLAIN_HTTP).headers["location"]


@contextmanager
def running():
    provider = Provider()
    with mock.patch.dict(os.environ, AUTHLIB_INSECURE_TRANSPORT="1"), serving(provider) as provider.url:
        yield provider
