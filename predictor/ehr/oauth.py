"""The authorisation code flow, with PKCE, state and nonce. Authlib words the requests; `outbound` calls."""

import re
import secrets
import time
from dataclasses import dataclass, field
from typing import TypedDict

from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse

from predictor.ehr import signed_tokens
from predictor.ehr.outbound import CallFailed, JsonObject, OutboundClient
from predictor.ehr.signed_tokens import BadToken
from predictor.models import Identity
from predictor.services.accounts.identities import Person
from predictor.services.errors import Forbidden, Invalid

PENDING = "pending_authorisations"  # in the session, by state
MOST_PENDING = 10  # one for each tab
PENDING_SECONDS = 600


@dataclass(frozen=True)
class AuthorisationServer:
    """An authorisation server, and what HeartDSS is to it."""

    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str
    client_id: str
    client_secret: str = field(default="", repr=False)  # empty for a public client
    secret_in_body: bool = False  # for a server that does not take HTTP Basic


class PendingAuthorisation(TypedDict):
    """What the browser's session holds while its user is at the authorisation server."""

    redirect_uri: str
    verifier: str
    nonce: str
    began: float
    context: dict[str, str]  # the caller's own


def described(
    document: JsonObject, client: OutboundClient, *, client_id: str, client_secret: str
) -> AuthorisationServer:
    """From a discovery document, OpenID's or SMART's. Each of its endpoints must be registered."""
    issuer, *endpoints = (
        text(document, name) for name in ("issuer", "authorization_endpoint", "token_endpoint", "jwks_uri")
    )
    authorize, token, keys = map(client.require_registered, endpoints)
    methods = document.get("token_endpoint_auth_methods_supported")
    in_body = isinstance(methods, list) and "client_secret_basic" not in methods
    return AuthorisationServer(issuer, authorize, token, keys, client_id, client_secret, in_body)


def check_keys(server: AuthorisationServer, client: OutboundClient) -> None:
    if not client.get_json(server.jwks_uri).get("keys"):
        raise CallFailed("Its authorisation server publishes no signing key.")


def text(document: JsonObject, name: str) -> str:
    value = document.get(name)
    if not isinstance(value, str) or not value:
        raise CallFailed(f"The other system's answer has no “{name}”.")
    return value


def public_address(request: HttpRequest, url_name: str) -> str:
    path = reverse(url_name)
    return settings.PUBLIC_URL + path if settings.PUBLIC_URL else request.build_absolute_uri(path)


def begin(
    request: HttpRequest,
    server: AuthorisationServer,
    *,
    callback: str,
    scope: str,
    context: dict[str, str],
    **query: str,
) -> str:
    """The address to send the browser to. `callback` names the URL that it comes back to."""
    from authlib.oauth2.rfc6749.parameters import prepare_grant_uri  # slow to import
    from authlib.oauth2.rfc7636 import create_s256_code_challenge

    state, verifier, nonce = (secrets.token_urlsafe(48) for _ in range(3))
    redirect_uri = public_address(request, callback)
    others = list(request.session.get(PENDING, {}).items())[1 - MOST_PENDING :]
    pending = PendingAuthorisation(
        redirect_uri=redirect_uri, verifier=verifier, nonce=nonce, began=time.time(), context=context
    )
    request.session[PENDING] = {**dict(others), state: pending}
    query |= {
        "nonce": nonce,
        "code_challenge": create_s256_code_challenge(verifier),
        "code_challenge_method": "S256",
    }
    return prepare_grant_uri(
        server.authorization_endpoint, server.client_id, "code", redirect_uri, scope, state, **query
    )


def resume(request: HttpRequest) -> PendingAuthorisation:
    """At the callback: what this browser began there. A state works once."""
    waiting = dict(request.session.get(PENDING, {}))
    pending: PendingAuthorisation | None = waiting.pop(request.GET.get("state"), None)
    if pending:
        request.session[PENDING] = waiting
    is_here = pending and pending["redirect_uri"].endswith(request.path)
    if not pending or not is_here or time.time() - pending["began"] > PENDING_SECONDS:
        raise Invalid(
            "That sign-in has been used, took too long or began in another browser. Start it again."
        )
    if not request.GET.get("code"):
        raise Forbidden(f"The other system did not sign you in{_code(request.GET.get('error'))}.")
    return pending


def redeem(
    request: HttpRequest, server: AuthorisationServer, client: OutboundClient, pending: PendingAuthorisation
) -> JsonObject:
    """The token response for the callback's code."""
    from authlib.oauth2.auth import ClientAuth
    from authlib.oauth2.rfc6749.parameters import prepare_token_request

    if request.GET.get("iss", server.issuer) != server.issuer:  # RFC 9207
        raise Forbidden("The answer came from another issuer than the one that was asked.")
    method = "client_secret_post" if server.secret_in_body else "client_secret_basic"
    address, headers, body = ClientAuth(
        server.client_id, server.client_secret, method if server.client_secret else "none"
    ).prepare(
        "POST",
        server.token_endpoint,
        {"Content-Type": "application/x-www-form-urlencoded"},
        prepare_token_request(
            "authorization_code",
            redirect_uri=pending["redirect_uri"],
            code=request.GET["code"],
            code_verifier=pending["verifier"],
        ),
    )
    reply = client.send("POST", address, headers, body.encode())
    tokens = reply.json()
    if reply.status != 200:
        raise CallFailed(f"The other system gave HeartDSS no token{_code(tokens.get('error'))}.")
    return tokens


def id_claims(
    tokens: JsonObject, server: AuthorisationServer, client: OutboundClient, pending: PendingAuthorisation
) -> JsonObject:
    """Checked as OpenID Connect Core, section 3.1.3.7, says."""
    claims = signed_tokens.verified_claims(
        text(tokens, "id_token"),
        client.get_json(server.jwks_uri),
        issuer=server.issuer,
        audience=server.client_id,
        required=["sub"],
    )
    if claims.get("nonce") != pending["nonce"]:
        raise BadToken("it belongs to another sign-in")
    is_ours_alone = claims["aud"] in (server.client_id, [server.client_id])
    if claims.get("azp", server.client_id if is_ours_alone else None) != server.client_id:
        raise BadToken("it was issued to another client")
    return claims


def person(claims: JsonObject) -> Person:
    subject = text(claims, "sub")
    if not subject.isprintable() or len(subject) > (Identity._meta.get_field("subject").max_length or 0):
        raise BadToken("its subject is malformed")
    names = (claims.get(name) for name in ("preferred_username", "name", "email"))
    return Person(text(claims, "iss"), subject, next((it for it in names if it and isinstance(it, str)), ""))


def _code(error: object) -> str:
    """Only an OAuth error code is shown. Anyone could write the description into a link."""
    return f" ({error})" if isinstance(error, str) and re.fullmatch("[a-z_]{1,40}", error) else ""
